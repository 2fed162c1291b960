import { describe, expect, it } from "vitest";
import { createAgent } from "../../src/index.ts";
import { asTool, planAndExecute, vote } from "../../src/patterns/index.ts";
import { decide, readRun, requestAt } from "../../src/runs/index.ts";
import { replay, scriptedModel } from "../../src/testing/index.ts";
import { call, finish, following, noting, sent } from "../support/agents.ts";

const CHANGED = { code: "agent-changed" };
const decisionOf =
  (type) =>
  ({ callId }) => ({ callId, type });
const [approve, deny] = [decisionOf("approve"), decisionOf("deny")];
const eventsOf = async ({ journal }, id, type) => (await journal.read(id)).filter((event) => event.type === type);

async function paused(replies = [call("pay", "a")]) {
  const pay = noting("irreversible");
  const model = following(replies);
  const agent = createAgent({
    model,
    instructions: "Up to 500. Or more.",
    tools: { pay: pay.tool, look: noting("read").tool },
  });
  return { agent, pay, model, ...(await agent.run("Pay.")) };
}

describe("after a deploy", () => {
  it("a new turn has today's agent, and an agent that is the same keeps its prompt", async () => {
    const { agent, model, id } = await paused(["Hello."]);
    await agent.with({}).resume(id, { message: "Again." });
    expect(await eventsOf(agent, id, "prompt")).toHaveLength(1);
    const other = following([], { name: "other" });
    await agent
      .with({ model: other, instructions: "Up to 500.", tools: { new: noting("read").tool } })
      .resume(id, { message: "Now." });
    expect(other.requests[0].system).not.toContain("Or more");
    expect(other.requests[0]).toMatchObject({ tools: [{ name: "new" }], messages: { length: 5 } });
    expect((await eventsOf(agent, id, "resume")).map(({ changed }) => changed)).toEqual([
      undefined,
      ["model", "instructions", "tools"],
    ]);
    expect((await requestAt(agent.journal, id, 2)).system).toBe(model.requests[1].system);
    expect((await replay(agent, { journal: agent.journal, id })).difference).toMatchObject({ step: 2 });
  });

  it("a turn under way goes on with it too", async () => {
    const { agent, pay, model, id, pending } = await paused();
    const today = agent.with({ instructions: "Be brief.", tools: { pay: pay.tool, new: noting("read").tool } });
    expect(await today.resume(id, { decisions: pending.map(approve) })).toMatchObject({ status: "done" });
    expect([pay.ran, model.requests[1].system]).toEqual([["a"], expect.stringContaining("Be brief.")]);
  });

  it.each([
    ["gone", {}],
    ["changed", { pay: noting("irreversible", { description: "Pays double." }).tool }],
  ])("a call whose tool is %s cannot be approved, but a denial or a message goes on", async (_, tools) => {
    const twoCalls = { calls: ["a", "b"].map((text) => ({ name: "pay", input: { text } })) };
    for (const way of [(pending) => ({ decisions: pending.map(deny) }), () => ({ message: "Leave it." })]) {
      const { agent, id, pending } = await paused([twoCalls]);
      const today = agent.with({ tools });
      await expect(today.resume(id, { decisions: [deny(pending[0]), approve(pending[1])] })).rejects.toMatchObject(
        CHANGED,
      );
      const { status, steps } = await today.resume(id, way(pending));
      expect([status, steps[0].actions.map(({ observation }) => observation.error)]).toEqual([
        "done",
        ["denied", "denied"],
      ]);
    }
  });

  it("denying one call does not carry the next one's approval over to a changed tool", async () => {
    const { agent, id, pending } = await paused([
      { calls: ["a", "b"].map((text) => ({ name: "pay", input: { text } })) },
    ]);
    const pay = noting("irreversible", { description: "Pays double." });
    const today = agent.with({ tools: { pay: pay.tool } });
    const next = await today.resume(id, { decisions: [deny(pending[0])] });
    await expect(today.resume(id, { decisions: next.pending.map(approve) })).rejects.toMatchObject(CHANGED);
    expect(pay.ran).toEqual([]);
  });

  it("an approval on record is taken back, so that the call can be denied, or approved again", async () => {
    const { agent, pay, id, pending } = await paused();
    await decide(agent.journal, id, [{ ...approve(pending[0]), input: { text: "edited" } }]);
    await expect(agent.with({ tools: {} }).resume(id)).rejects.toMatchObject(CHANGED);
    expect((await readRun(agent.journal, id)).result.pending).toMatchObject([
      { input: { text: "a" }, flags: [expect.stringContaining("its tool is gone")] },
    ]);
    expect([(await agent.with({ approve: () => undefined }).resume(id)).status, pay.ran]).toEqual(["paused", []]);
    await agent.resume(id, { decisions: pending.map(approve) });
    expect(pay.ran).toEqual(["a"]);
  });

  it.each(["its tool", "the member"])("a member's call can be denied when %s is gone", async (gone) => {
    const { agent: member, pay } = await paused();
    const teamOf = (clerk) => ({ tools: clerk ? { clerk: asTool(clerk, "Pays.") } : {} });
    const model = following([{ calls: [{ name: "clerk", input: { task: "Pay." } }] }]);
    const team = createAgent({ model, ...teamOf(member) });
    const { id, pending } = await team.run("Settle.");
    const today = team.with(teamOf(gone === "its tool" && member.with({ tools: {} })));
    await decide(team.journal, id, pending.map(approve));
    await expect(today.resume(id)).rejects.toMatchObject(CHANGED);
    expect([(await today.resume(id, { decisions: pending.map(deny) })).status, pay.ran]).toEqual(["done", []]);
    expect((await team.journal.find(`${id}.1`)).status).not.toBe("paused");
  });
});

describe("instructions and tools as functions", () => {
  const pay = noting("irreversible").tool;
  const options = {
    instructions: async ({ context }) => `You serve ${context.user}.`,
    tools: ({ context }) => (context.user === "root" ? { pay } : {}),
  };

  it("follow the context of each turn, and write no new prompt while it is the same", async () => {
    const model = following([]);
    const agent = createAgent({ model, ...options });
    const { id } = await agent.run("Hello.", { context: { user: "guest" } });
    await agent.resume(id, { message: "Again.", context: { user: "guest" } });
    const replayed = await replay(agent, { journal: agent.journal, id }, { context: { user: "guest" } });
    expect([replayed.difference, (await eventsOf(agent, id, "prompt")).length]).toEqual([undefined, 1]);
    await agent.resume(id, { message: "Pay.", context: { user: "root" } });
    await agent.fork(id, { afterStep: 0, context: { user: "other" } });
    expect(model.requests.map(({ system, tools = [] }) => `${/serve (\w+)/.exec(system)[1]} ${tools.length}`)).toEqual([
      "guest 0",
      "guest 0",
      "root 1",
      "other 0",
    ]);
  });

  it("are refused before anything is written, if they throw or give something else", async () => {
    const agent = createAgent({ model: following([]), ...options });
    await expect(agent.run("Hello.")).rejects.toThrow(/"tools" failed.*No context was given/);
    for (const wrong of [{ tools: () => [] }, { tools: () => ({ pay: 1 }) }, { instructions: () => 7 }])
      await expect(agent.with(wrong).run("Hello.", { context: {} })).rejects.toMatchObject({ code: "invalid-agent" });
    expect(await agent.journal.list()).toEqual([]);
  });

  it("serve in teams and patterns, which still refuse to repeat an effect", async () => {
    const model = scriptedModel(() => finish("Yes."));
    const agent = createAgent({ model, ...options });
    const context = { user: "root" };
    await expect(vote(agent).run("Pay?", { context })).rejects.toMatchObject({ code: "unsafe-tools" });
    await planAndExecute(agent).run("Pay.", { context });
    expect(model.requests[0].system).toMatch(/- pay: .*You serve root/s);
    const chief = following([{ calls: [{ name: "clerk", input: { task: "Pay." } }] }]);
    await createAgent({ model: chief, tools: () => ({ clerk: asTool(agent, "Pays.") }) }).run("Go.", { context });
    expect(sent(model.requests.at(-1))).toMatch(/You serve root.*Pay\./);
  });
});
