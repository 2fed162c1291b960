import { afterEach, describe, expect, it, vi } from "vitest";
import { createAgent, memoryJournal } from "../../src/index.ts";
import { asTool } from "../../src/patterns/index.ts";
import { exportRun, importRun, steer } from "../../src/runs/index.ts";
import { replay } from "../../src/testing/index.ts";
import { askUser } from "../../src/tools/index.ts";
import { atEveryBoundary, call, following, noting, passTime } from "../support/agents.ts";
import { giving, RECEIPTS, REFUND_LATE, shop, told } from "./shop.ts";

afterEach(() => vi.useRealTimers());

const risk = "irreversible";
const approve = ({ callId }) => ({ callId, type: "approve" });
const approveAll = (agent, { id, pending }) => agent.resume(id, { decisions: pending.map(approve) });

describe("a script that is interrupted", () => {
  it("pauses in its loop, and goes on days later with its values, clock and random numbers", async () => {
    const scripts = [
      "const orders = await list(); const luck = Math.random(); const began = Date.now()",
      `const lots = [];
      for (const { id } of orders.slice(0, 3)) {
        lots.push(Math.random());
        try { await refund({ id, amount: luck + lots.at(-1) + Date.now() }) } catch (error) { console.log(error.name, error.message) }
      }
      console.log(new Set(lots).size, Math.round((Date.now() - began) / 864e5))`,
      "finish(luck)",
    ];
    const journal = memoryJournal();
    const first = shop(scripts, { risk, journal });
    let result = await first.agent.run("Go.");
    const ran = [...first.ran];
    const asked: string[] = [];
    while (result.status === "paused") {
      passTime(2 * 864e5);
      const later = shop(scripts, { risk, journal });
      const [{ callId, input }] = result.pending;
      asked.push(`${input.id} ${input.amount}`);
      const decision = input.id === "O-1002" ? { type: "deny", reason: "Disputed." } : { type: "approve" };
      result = await later.agent.resume(result.id, { decisions: [{ callId, ...decision }] });
      ran.push(...later.ran);
    }
    expect(ran).toEqual(["list", asked[0], asked[2]]);
    expect(told(result)[1]).toMatch(/^DeniedError .*Disputed\.\n3 6$/);
    expect(await replay(first.agent, { journal, id: result.id })).toEqual({ id: result.id, runs: 1, steps: 3 });
  });

  it("repeats no effect, at whichever write its process dies", async () => {
    const world = () => {
      const made = shop(["const more = 1", REFUND_LATE], { risk });
      const decide = ({ callId, why, input }) =>
        why === "outcome-unknown" && made.ran.includes(input.id)
          ? { callId, type: "record", observation: `{"receipt":"R${input.id}"}` }
          : { callId, type: "approve" };
      return { ...made, decide };
    };
    const boundaries = await atEveryBoundary("Go.", world, (result, { ran }) => {
      expect(result).toMatchObject({ status: "done", answer: RECEIPTS });
      expect(ran.filter((made) => made !== "list")).toEqual(["O-1001", "O-1002", "O-1004"]);
    });
    expect(boundaries).toBeGreaterThan(25);
  });

  it("is ended by a message, and the model hears what it had done", async () => {
    const { agent, model, ran } = shop([REFUND_LATE, "finish(receipts.length)"], { risk });
    const paused = await approveAll(agent, await agent.run("Go."));
    expect(await agent.resume(paused.id, { message: "Stop." })).toMatchObject({ answer: "1" });
    expect(ran).toEqual(["list", "O-1001"]);
    expect(model.requests[1].messages[2].text).toMatch(/interrupted.*\n.*not undone:\n- refund\(\{"id":"O-1001"\}\)$/);
    expect((await replay(agent, { journal: agent.journal, id: paused.id })).difference).toBeUndefined();
  });

  it("does not answer over a steer that came while it ran", async () => {
    const tools = { wait: giving((_, { runId, run }) => steer(run.journal, runId, "In French.").then(() => 1)) };
    const { agent } = shop(['await wait(); finish("Hello.")', 'finish("Bonjour.")'], { tools });
    expect(await agent.run("Greet.")).toMatchObject({ answer: "Bonjour." });
  });

  it("stops, and makes no call, if it does not do again what is on record", async () => {
    const { agent, ran } = shop([REFUND_LATE, "finish(typeof receipts)"], { risk });
    const paused = await agent.run("Go.");
    const events = JSON.stringify(await agent.journal.read(paused.id)).replaceAll(
      "if (order.late)",
      "if (!order.late)",
    );
    const journal = memoryJournal();
    await (
      await journal.create(paused.id, { events: JSON.parse(events), summary: await agent.journal.find(paused.id) })
    ).release();
    const result = await approveAll(agent.with({ journal }), paused);
    expect([told(result)[0], result.answer]).toEqual([expect.stringContaining("could not be restored"), "undefined"]);
    expect(ran).toEqual(["list", "O-1001"]);
  });

  it("waits for a member that pauses", async () => {
    const send = noting(risk);
    const clerk = createAgent({ model: following([call("send", "hi"), "Sent."]), tools: { send: send.tool } });
    const { agent } = shop(['finish(await clerk({ task: "Send it." }))'], {
      tools: { clerk: asTool(clerk, "Sends.") },
    });
    expect(await approveAll(agent, await agent.run("Go."))).toMatchObject({ answer: "Sent." });
    expect(send.ran).toEqual(["hi"]);
  });
});

describe("a script in a conversation", () => {
  it("has all the calls of a Promise.all wait at once, and runs them in order", async () => {
    const script =
      "finish((await Promise.allSettled((await list()).map(({ id }) => refund({ id })))).map(({ status }) => status[0]).join())";
    const { agent, ran } = shop([script], { risk });
    const { id, pending } = await agent.run("Go.");
    const [first, second, ...rest] = pending;
    expect((await agent.resume(id, { decisions: rest.map(approve) })).pending).toHaveLength(2);
    expect(ran).toEqual(["list"]);
    const decisions = [approve(first), { callId: second.callId, type: "deny" }];
    expect(await agent.resume(id, { decisions })).toMatchObject({ answer: "f,r,f,f" });
    expect(ran).toEqual(["list", "O-1001", "O-1003", "O-1004"]);
  });

  it("goes on after an edit, and the model hears of it before it answers", async () => {
    const scripts = [
      'const { receipt } = await refund({ id: "O-1" }); await refund({ id: "O-3" }); finish("O-1")',
      "finish(receipt)",
    ];
    const { agent, model, ran } = shop(scripts, { risk });
    const { id, pending } = await agent.run("Go.");
    const edited = await agent.resume(id, { decisions: [{ ...approve(pending[0]), input: { id: "O-2" } }] });
    expect([(await approveAll(agent, edited)).answer, ran]).toEqual(["RO-2", ["O-2", "O-3"]]);
    expect(model.requests[1].messages.at(-1).text).toMatch(
      /changed the input of refund to \{"id":"O-2"\}\n.*not taken/,
    );
    expect((await replay(agent, { journal: agent.journal, id })).difference).toBeUndefined();
  });

  it("gets the user's answer as text", async () => {
    const { agent } = shop(['finish((await askUser({ question: "How many?" })) + 1)'], { tools: { askUser } });
    const { id, pending } = await agent.run("Go.");
    const decisions = [{ callId: pending[0].callId, type: "answer", text: "4" }];
    expect([pending[0].why, (await agent.resume(id, { decisions })).answer]).toEqual(["question", "41"]);
  });

  it("asks whether a tool is available before each call", async () => {
    const made = (steps, name) =>
      steps.some(({ actions }) => actions.some(({ tool, observation }) => tool === name && !observation.error));
    const tools = {
      once: giving(() => "ran", { available: ({ steps }) => made(steps, "list") && !made(steps, "once") }),
    };
    const script =
      "const attempt = () => once().catch(({ name }) => name); finish([await attempt(), (await list()).length, await attempt(), await attempt()].join())";
    expect(await shop([script], { tools }).agent.run("Go.")).toMatchObject({ answer: "DeniedError,4,ran,DeniedError" });
  });

  it("outlives a deploy, even to another protocol, unless the tool that waits has changed", async () => {
    const { agent, ran } = shop(["const kept = await list()", REFUND_LATE.replace("await list()", "kept")], { risk });
    let result = await agent.run("Go.");
    const { refund } = agent.options.tools;
    const changed = agent.with({ tools: { refund: { ...refund, description: "Refund twice." } } });
    await expect(approveAll(changed, result)).rejects.toMatchObject({ code: "agent-changed" });
    const deployed = agent.with({
      protocol: "native",
      instructions: "Be brief.",
      tools: { refund, other: giving(() => 1) },
    });
    while (result.status === "paused") result = await approveAll(deployed, result);
    expect([result.answer, ran]).toEqual([RECEIPTS, ["list", "O-1001", "O-1002", "O-1004"]]);
  });
});

describe("a recorded script", () => {
  it("gives a fork its values, and none of its approvals", async () => {
    const scripts = ["const orders = await list()", REFUND_LATE];
    const { agent } = shop(scripts, { risk });
    const { id } = await approveAll(agent, await agent.run("Go."));
    const other = shop(["", "finish(orders.length)", "finish(receipts.length)"], { risk, journal: agent.journal });
    const early = await other.agent.fork(id, { afterStep: 1 });
    expect([early.answer, (await other.agent.fork(id, { afterStep: 2 })).answer, other.ran]).toEqual(["4", "1", []]);
    const fork = (await agent.journal.read(early.id)).find(({ type }) => type === "fork");
    expect(fork.effects).toMatchObject([{ tool: "refund", input: { id: "O-1001" } }]);
  });

  it("goes on after an export and an import, and a replay finds a changed tool", async () => {
    const tools = { page: giving(() => ({ text: "x".repeat(100_000), more: false })) };
    const scripts = ['const { text } = await page(); await refund({ id: "O-1" }); finish(text.length)'];
    const { agent } = shop(scripts, { risk, tools });
    const paused = await agent.run("Go.");
    const journal = memoryJournal();
    await importRun(journal, await exportRun(agent.journal, paused.id));
    expect(await approveAll(agent.with({ journal }), paused)).toMatchObject({ answer: "100000" });

    const source = { journal, id: paused.id };
    expect((await replay(agent, source)).difference).toBeUndefined();
    const { difference } = await replay(shop(scripts, { tools }).agent, source, { ignorePrompt: true });
    expect(difference.summary).toContain("step 1");
  });
});
