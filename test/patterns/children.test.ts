// What a parent owes to children that are still open: at a crash, a message, a steer or a fork.
import { afterEach, describe, expect, it, vi } from "vitest";
import { createAgent, ModelError, tool } from "../../src/index.ts";
import { asTool, planAndExecute, reflect, vote } from "../../src/patterns/index.ts";
import { cancel, decide, readRun, steer } from "../../src/runs/index.ts";
import { scriptedModel } from "../../src/testing/index.ts";
import { call, finish, following, noting, passTime, sent, stepsIn, taskOf, textInput } from "../support/agents.ts";

afterEach(() => void vi.useRealTimers());

const approval = ({ callId }) => ({ callId, type: "approve" });
const reading = (run) => tool({ description: "Reads.", input: textInput, risk: "read", run });

function team(more = {}, payTool?) {
  const pay = noting("irreversible");
  const clerk = createAgent({ model: following([call("pay", "a")]), tools: { pay: payTool ?? pay.tool } });
  const model = following([{ calls: [{ name: "clerk", input: { task: "Pay." } }] }]);
  return { pay, model, agent: createAgent({ model, tools: { clerk: asTool(clerk, "Pays.") }, ...more }) };
}

/** A plan of one task, which pays. */
function planned(more = {}, fault = () => undefined) {
  const model = scriptedModel((request) => {
    if (request.system.includes("Split the job")) return fault() ?? finish({ tasks: [{ task: "Pay." }] });
    return taskOf(request).startsWith("Pay.") && stepsIn(request) === 0 ? call("pay", "a") : "Done.";
  });
  return { model, agent: planAndExecute(createAgent({ model, tools: { pay: noting("irreversible").tool }, ...more })) };
}

describe("a crash while a child works", () => {
  /** The first child takes two steps, and the process dies in its second call. */
  async function crashed(limits) {
    const deaths = [() => agent.journal.close()];
    const look = reading(({ text }) => (text === "b" && deaths.pop()?.()) || text);
    const model = scriptedModel(
      (request) => passTime(10_000) ?? [call("look", "a"), call("look", "b")][stepsIn(request)] ?? "Done.",
    );
    const agent = vote(createAgent({ model, tools: { look }, limits }), { samples: 1 });
    await expect(agent.run("Look.", { id: "run" })).rejects.toMatchObject({ code: "lease-lost" });
    passTime(3_600_000);
    return { agent, model };
  }

  it("forgets none of its spending, though a message leaves it behind", async () => {
    const { agent, model } = await crashed({ tokens: 30 });
    const result = await agent.resume("run", { message: "Look again." });
    expect([result.limit, result.usage.inputTokens, model.requests.length]).toEqual(["tokens", 20, 2]);
  });

  it("forgets none of its time", async () => {
    const { ms } = await (await crashed({})).agent.resume("run");
    expect(Math.round(ms / 10_000)).toBe(3);
  });
});

describe("a member that waits for approval", () => {
  it("is checked against today's agent before anything is written", async () => {
    const { agent } = team();
    const { id, pending } = await agent.run("Settle.");
    const before = await agent.journal.read(id);
    const changed = team({ journal: agent.journal }, noting("read").tool).agent;
    await expect(changed.resume(id, { decisions: pending.map(approval) })).rejects.toMatchObject({
      code: "agent-changed",
    });
    expect(await agent.journal.read(id)).toEqual(before);
  });

  it("is ended by a message, and its caller is not told that nothing happened", async () => {
    const { agent, pay } = team();
    const { id, pending } = await agent.run("Settle.");
    await expect(agent.resume(id, { decisions: pending.map(approval), message: "And?" })).rejects.toMatchObject({
      code: "invalid-decision",
    });
    const { steps } = await agent.resume(id, { message: "Leave it." });
    expect([steps[0].actions[0].observation.error, pay.ran]).toEqual(["unknown", []]);
    expect((await agent.journal.find(pending[0].runId)).status).toBe("stopped");
  });
});

it("a child's call that is shown as pending again does not run on an earlier approval", async () => {
  const pay = noting("irreversible");
  const model = scriptedModel((request) => {
    if (request.system.includes("Split the job")) return finish({ tasks: [{ task: "a" }, { task: "b" }] });
    return stepsIn(request) === 0 ? call("pay", taskOf(request)[0]) : "Done.";
  });
  const agent = planAndExecute(createAgent({ model, tools: { pay: pay.tool } }));
  const { id, pending } = await agent.run("Settle.");
  await decide(agent.journal, id, [approval(pending[0])]);
  await cancel(agent.journal, id);
  expect((await agent.resume(id)).pending).toHaveLength(2);
  await agent.resume(id, { decisions: [approval(pending[1])] });
  expect(pay.ran).toEqual([pending[1].input.text]);
});

it("a message after a cancel leaves no grandchild waiting", async () => {
  const agent = reflect(planned().agent);
  const controller = new AbortController();
  const onEvent = (event) => event.type === "child-end" && event.status === "paused" && controller.abort();
  await agent.run("Settle.", { id: "run", signal: controller.signal, onEvent });
  await agent.resume("run", { message: "Try again." });
  expect((await agent.journal.find("run.1.2")).status).toBe("stopped");
});

it("a steer to a paused pattern reaches the child that waits, and those that start later", async () => {
  const { agent, model } = planned();
  const { id, pending } = await agent.run("Settle.");
  await steer(agent.journal, id, "In French.");
  await agent.resume(id, { decisions: pending.map(approval) });
  expect(model.requests.slice(2).map((request) => sent(request).split("In French.").length - 1)).toEqual([1, 1]);
});

it("a steer to a running pattern is on its record", async () => {
  const { agent, model } = planned({ approve: approval });
  const onEvent = (event) => event.type === "mark" && event.key.startsWith("1/") && steer(agent.journal, "run", "Oui.");
  await agent.run("Settle.", { id: "run", onEvent });
  expect(sent(model.requests.at(-1))).toContain("Oui.");
  expect(await agent.journal.read("run")).toContainEqual(expect.objectContaining({ text: "Oui.", steer: true }));
});

it("a refused key fails a pattern for that reason, and it goes on once the key is mended", async () => {
  const faults = [new ModelError("authentication", "The key was refused.")];
  const { agent } = planned({ approve: approval }, () => faults.pop());
  const failed = await agent.run("Settle.");
  expect(failed.error.code).toBe("authentication");
  expect((await agent.resume(failed.id)).status).toBe("done");
});

it("a member keeps its caller's secrets", async () => {
  const { agent } = team(
    { secrets: ["hidden-0123456789"] },
    reading(() => "hidden-0123456789"),
  );
  await agent.run("Settle.", { id: "run" });
  expect(JSON.stringify(await agent.journal.read("run.1"))).not.toContain("0123456789");
});

it("a run that happens to have a child's id is never taken for that child", async () => {
  const agent = createAgent({ model: following([]) });
  await agent.run("Something else.", { id: "run.1" });
  const voters = vote(agent, { samples: 1 });
  await expect(voters.run("Vote.", { id: "run" })).rejects.toMatchObject({ code: "run-exists" });
  await expect(voters.resume("run")).rejects.toMatchObject({ code: "run-exists" });
});

describe("a fork", () => {
  it("names what a member did afterwards", async () => {
    const { agent } = team({ approve: approval });
    const fork = await agent.fork((await agent.run("Settle.")).id, { afterStep: 0 });
    const { events } = await readRun(agent.journal, fork.id);
    expect(events.find(({ type }) => type === "fork").effects).toMatchObject([{ tool: "pay" }]);
  });

  it("of a pattern's child keeps the user's budget, and is resumed by the agent that made it", async () => {
    const model = following([call("look", "a"), call("look", "b")]);
    const agent = reflect(createAgent({ model, tools: { look: noting("read").tool }, limits: { tokens: 15 } }), {
      check: () => true,
    });
    await agent.run("Look.", { id: "run" });
    const fork = await agent.fork("run.1", { afterStep: 0 });
    expect(fork.limit).toBe("tokens");
    expect((await agent.resume(fork.id, { limits: { tokens: 1000 } })).status).toBe("done");
  });
});
