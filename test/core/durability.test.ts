import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { createAgent, tool } from "../../src/index.ts";
import { sqliteJournal } from "../../src/journals/sqlite/index.ts";
import { cancel, decide, follow, readRun, steer } from "../../src/runs/index.ts";
import { scriptedModel } from "../../src/testing/index.ts";
import { atEveryBoundary, call, finish, following, noting, sent, stepsIn, textInput } from "../support/agents.ts";
import { tempFolder } from "../support/needs.ts";

const approve = ({ callId }) => ({ callId, type: "approve" });

function payer(replies = [call("pay", "a")], more = {}) {
  const pay = noting("irreversible");
  const model = following(replies);
  return { pay, model, agent: createAgent({ model, tools: { pay: pay.tool, look: noting("read").tool }, ...more }) };
}

describe("a stop at any journal boundary", () => {
  it("resumes to the same result, with each effect once", async () => {
    const replies = [
      call("look", "1"),
      call("pay", "a"),
      "",
      call("nothing", ""),
      call("save", "b"),
      finish("no"),
      call("pay", "c"),
      finish("yes"),
    ];
    const world = () => {
      const [pay, save] = [noting("irreversible"), noting("reversible")];
      const tools = { pay: pay.tool, save: save.tool, look: noting("read").tool };
      const taken = (request) => stepsIn(request) + Number(sent(request).includes("was empty"));
      const agent = createAgent({
        model: scriptedModel((request) => replies[taken(request)]),
        tools,
        verify: (answer) => answer === "yes" || "No.",
      });
      const effects = () => [...pay.ran, ...save.ran];
      const decide = ({ callId, why, input }) =>
        why === "outcome-unknown" && effects().includes(input.text)
          ? { callId, type: "record", observation: `saw ${input.text}` }
          : { callId, type: "approve" };
      return { agent, decide, effects };
    };
    const withoutTimes = (result) =>
      JSON.parse(JSON.stringify(result, (key, value) => (key === "ms" ? undefined : value)));
    const undisturbed = world().agent.with({ approve });
    const expected = withoutTimes(await undisturbed.run("Work.", { id: "run" }));
    expect(expected).toMatchObject({ status: "done", answer: "yes", verified: true });

    const check = (result, { effects }) =>
      expect([withoutTimes(result), effects()]).toEqual([expected, ["a", "c", "b"]]);
    const boundaries = await atEveryBoundary("Work.", world, check, () => sqliteJournal(join(tempFolder(), "runs.db")));
    expect(boundaries).toBeGreaterThan(25);
  });
});

describe("approval", () => {
  it("pauses, takes a decision through the journal alone, and records who gave it", async () => {
    const { agent, pay } = payer();
    const { id, pending } = await agent.run("Pay.");
    expect(pending).toMatchObject([
      { runId: id, tool: "pay", input: { text: "a" }, why: "approval", thought: "I will use pay." },
    ]);
    const decision = { ...approve(pending[0]), by: "reviewer" };

    expect(await decide(agent.journal, id, [decision])).toEqual({ id, pending: [], queued: false });
    await expect(decide(agent.journal, id, [decision])).rejects.toMatchObject({ code: "not-pending" });
    expect(pay.ran).toEqual([]);
    expect(await agent.resume(id)).toMatchObject({ status: "done" });
    expect(pay.ran).toEqual(["a"]);
    expect(await agent.journal.read(id)).toContainEqual(expect.objectContaining({ type: "decision", decision }));
  });

  it("changes nothing on a wrong decision or a changed agent", async () => {
    const { agent, pay } = payer();
    const { id, pending } = await agent.run("Pay.");
    const before = await agent.journal.read(id);
    const decisions = pending.map(approve);
    const refusals = [
      [agent, [{ callId: "other", type: "approve" }], "not-pending"],
      [agent, [...decisions, ...decisions], "not-pending"],
      [agent, [{ ...decisions[0], type: "record", observation: "Paid." }], "invalid-decision"],
      [agent.with({ tools: {} }), decisions, "agent-changed"],
      [agent.with({ tools: { ...agent.options.tools, pay: noting("read").tool } }), decisions, "agent-changed"],
    ];
    for (const [who, given, code] of refusals)
      await expect(who.resume(id, { decisions: given })).rejects.toMatchObject({ code });
    expect([await agent.journal.read(id), pay.ran]).toEqual([before, []]);
  });

  it("is denied by a message", async () => {
    const { agent, pay, model } = payer();
    const result = await agent.resume((await agent.run("Pay.")).id, { message: "Leave it." });
    expect([result.status, pay.ran]).toEqual(["done", []]);
    expect(sent(model.requests.at(-1))).toMatch(/denied.*Leave it/);
  });

  it("is asked for where the risk cannot be told, or a plugin wants it", async () => {
    const vague = noting(() => JSON.parse("{"));
    const plugins = [{ name: "wary", beforeAction: () => ({ kind: "ask", text: "Unusual." }) }];
    const unclassified = await createAgent({
      model: following([call("vague", "a")]),
      tools: { vague: vague.tool },
    }).run("Go.");
    const flagged = await payer([call("look", "a")], { plugins }).agent.run("Go.");
    expect([unclassified.status, vague.ran, flagged.pending[0].flags]).toEqual(["paused", [], ["Unusual."]]);
  });

  it("treats a call that was cancelled while it ran as an unknown outcome", async () => {
    const controller = new AbortController();
    const save = tool({
      description: "Saves.",
      input: textInput,
      risk: "reversible",
      run: () => new Promise(() => controller.abort()),
    });
    const agent = createAgent({ model: following([call("save", "a")]), tools: { save } });
    const cancelled = await agent.run("Save.", { signal: controller.signal });
    expect(cancelled.reason).toBe("cancelled");
    expect((await agent.resume(cancelled.id)).pending).toMatchObject([{ why: "outcome-unknown" }]);
  });
});

describe("the inbox", () => {
  it("brings a steer to the model before its next step, even one that would have been the answer", async () => {
    const model = scriptedModel(async (_, index) => {
      if (index === 0) await steer(agent.journal, "run", "In French.");
      return index === 0 ? "Hello." : "Bonjour.";
    });
    const agent = createAgent({ model });
    expect((await agent.run("Greet.", { id: "run" })).answer).toBe("Bonjour.");
    await expect(steer(agent.journal, "run", "Again.")).rejects.toMatchObject({ code: "run-ended" });
  });

  it("cancels a run that is waiting for its model, while another follows it", async () => {
    const agent = createAgent({ model: scriptedModel([], { latencyMs: 60_000 }) });
    const running = agent.run("Wait.", { id: "run" });
    await new Promise(setImmediate);
    const seen = [];
    for await (const { type } of follow(agent.journal, "run")) {
      seen.push(type);
      if (type === "prompt") await cancel(agent.journal, "run", { by: "operator" });
    }
    expect(seen).toEqual(["start", "prompt", "end"]);
    expect(await running).toMatchObject({ reason: "cancelled", report: "Cancelled by operator." });
  });

  it("cancels a paused run, whose call can then no longer be approved", async () => {
    const { agent } = payer();
    const { id, pending } = await agent.run("Pay.");
    await cancel(agent.journal, id);
    await expect(decide(agent.journal, id, pending.map(approve))).rejects.toMatchObject({ code: "not-pending" });
  });
});

describe("a fork", () => {
  it("shares steps, names the parent's later effects, and may change the model and protocol", async () => {
    const { agent } = payer([call("look", "1"), call("pay", "a")], { approve });
    const parent = await agent.run("Pay.");
    const other = scriptedModel(["Final Answer: Not paid."], { name: "other" });
    const fork = await agent
      .with({ model: other, protocol: "text" })
      .fork(parent.id, { afterStep: 1, message: "Do not pay." });

    expect(fork).toMatchObject({ answer: "Not paid.", usage: { inputTokens: 10 }, steps: { length: 2 } });
    expect(sent(other.requests[0])).toMatch(/Action: look.*saw 1.*Do not pay/);
    const { events } = await readRun(agent.journal, fork.id);
    expect(events.find(({ type }) => type === "fork").effects).toMatchObject([{ tool: "pay", input: { text: "a" } }]);
    expect(await agent.resume(parent.id)).toEqual(parent);
    await expect(agent.fork(parent.id, { afterStep: 9 })).rejects.toMatchObject({ code: "invalid-fork" });
  });

  it("inherits no approval", async () => {
    const { agent, pay } = payer([call("pay", "a"), call("pay", "a")]);
    const { id, pending } = await agent.run("Pay.");
    await decide(agent.journal, id, pending.map(approve));
    const fork = await agent.fork(id, { afterStep: 1 });
    expect([fork.status, pay.ran]).toEqual(["paused", []]);
    expect(fork.pending[0].callId).not.toBe(pending[0].callId);
  });
});
