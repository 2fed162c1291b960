import { describe, expect, it } from "vitest";
import { z } from "zod";
import { createAgent, tool } from "../../src/index.ts";
import { asTool } from "../../src/patterns/index.ts";
import { decide } from "../../src/runs/index.ts";
import { replay } from "../../src/testing/index.ts";
import { askUser } from "../../src/tools/index.ts";
import { atEveryBoundary, call, following, noting, sent } from "../support/agents.ts";

const calls = (...pairs) => ({ text: "Now.", calls: pairs.map(([name, text]) => ({ name, input: { text } })) });
const approve = ({ callId }, more = {}) => ({ callId, type: "approve" as const, ...more });
const deny = ({ callId }) => ({ callId, type: "deny" as const });
const textsOf = ({ pending }) => pending.map(({ input }) => input.text);

function payer(replies, options = {}) {
  const pay = noting("irreversible");
  const look = { ...noting("read").tool, run: ({ text }) => pay.ran.push(`look ${text}`) };
  const model = following(replies);
  return { pay, model, agent: createAgent({ model, tools: { pay: pay.tool, look, askUser }, ...options }) };
}

describe("an approval with another input", () => {
  it("runs that, keeps both, tells the model, and replays", async () => {
    const { agent, pay, model } = payer([call("pay", "forty")]);
    const { id, pending } = await agent.run("Pay.");
    const result = await agent.resume(id, { decisions: [approve(pending[0], { input: { text: "fifteen" } })] });
    expect(pay.ran).toEqual(["fifteen"]);
    expect(result.steps[0].actions).toMatchObject([{ input: { text: "fifteen" }, proposed: { text: "forty" } }]);
    expect(model.requests[1].messages.slice(1)).toMatchObject([
      { calls: [{ arguments: '{"text":"forty"}' }] },
      { text: 'The user changed the input of pay to {"text":"fifteen"}\nsaw fifteen' },
    ]);
    expect((await replay(agent, { journal: agent.journal, id })).difference).toBeUndefined();
    await agent.fork(id, { afterStep: 1 });
    expect([model.requests[2].messages, pay.ran.length]).toEqual([model.requests[1].messages, 1]);
  });

  it("is refused where it does not fit or holds a secret, and the call still waits", async () => {
    const { agent, pay } = payer([call("pay", "a")], { secrets: ["hunter2-0123456789"] });
    const { id, pending } = await agent.run("Pay.");
    const before = await agent.journal.read(id);
    for (const input of [{ text: 7 }, {}, null, "b", { text: "hunter2-0123456789" }]) {
      const decisions = [approve(pending[0], { input })];
      await expect(agent.resume(id, { decisions })).rejects.toMatchObject({ code: "invalid-decision" });
    }
    await expect(decide(agent.journal, id, [approve(pending[0], { input: {} })])).rejects.toThrow(/does not fit pay/);
    expect([await agent.journal.read(id), pay.ran]).toEqual([before, []]);
  });

  it("must pass the tool's own schema, and the plugins", async () => {
    const pay = noting("irreversible", { input: z.object({ text: z.string().refine((text) => text !== "odd") }) });
    const beforeAction = (_, { input }) => (input.text === "much" ? { kind: "deny", text: "Too much." } : undefined);
    const { agent } = payer([call("pay", "a")], { tools: { pay: pay.tool }, plugins: [{ name: "cap", beforeAction }] });
    for (const [text, error] of Object.entries({ odd: "invalid", much: "denied" })) {
      const { id, pending } = await agent.run("Pay.");
      const { steps } = await agent.resume(id, { decisions: [approve(pending[0], { input: { text } })] });
      expect(steps[0].actions[0].observation.error).toBe(error);
    }
    expect(pay.ran).toEqual([]);
  });

  it("reaches a member of a team, and may come from approve()", async () => {
    const { agent: member, pay } = payer([call("pay", "a")]);
    const model = following([{ calls: [{ name: "clerk", input: { task: "Pay." } }] }]);
    const team = createAgent({ model, tools: { clerk: asTool(member, "Pays.") } });
    const { id, pending } = await team.run("Settle.");
    await expect(team.resume(id, { decisions: [approve(pending[0], { input: {} })] })).rejects.toThrow(/not fit/);
    await team.resume(id, { decisions: [approve(pending[0], { input: { text: "b" } })] });
    await member.with({ approve: () => ({ type: "approve", input: { text: "c" } }) }).run("Pay.");
    expect(pay.ran).toEqual(["b", "c"]);
  });
});

describe("a question", () => {
  const asking = [{ calls: [{ name: "askUser", input: { question: "Which order?" } }] }, call("pay", "A-113")];

  it("pauses the run, and its answer is the observation and the user's word", async () => {
    const { agent } = payer(asking);
    const { id, pending } = await agent.run("Refund me.");
    expect(pending).toMatchObject([{ why: "question", input: { question: "Which order?" } }]);
    for (const wrong of [{ type: "approve" }, { type: "answer", text: " " }]) {
      await expect(agent.resume(id, { decisions: [approve(pending[0], wrong)] })).rejects.toThrow(/"answer"/);
    }
    const next = await agent.resume(id, { decisions: [approve(pending[0], { type: "answer", text: "A-113" })] });
    expect(next.steps[0].actions[0].observation).toEqual({ text: "A-113" });
    expect(next.pending[0].origins).toMatchObject([{ value: "A-113", from: "user" }]);
    expect((await replay(agent, { journal: agent.journal, id })).difference).toBeUndefined();
  });

  it("is not answered by an approver that says yes to all, and gives way to a message", async () => {
    const { agent, model } = payer(asking, { approve: () => ({ type: "approve" }) });
    const { id, status } = await agent.run("Refund me.");
    expect(status).toBe("paused");
    await agent.resume(id, { message: "It is A-113." });
    expect(sent(model.requests[1])).toMatch(/did not answer.*It is A-113/);
  });
});

describe("several calls that need a person", () => {
  const reply = calls(["pay", "a"], ["look", "b"], ["pay", "c"], ["pay", 4], ["pay", "e"]);

  it("wait at once, may be decided in any order, and run in theirs", async () => {
    const { agent, pay } = payer([reply]);
    const first = await agent.run("Pay.");
    const [a, c, e] = first.pending;
    expect(textsOf(first)).toEqual(["a", "c", "e"]);
    expect([textsOf(await agent.resume(first.id, { decisions: [approve(e)] })), pay.ran]).toEqual([["a", "c"], []]);
    expect(textsOf(await agent.resume(first.id, { decisions: [approve(a)] }))).toEqual(["c"]);
    expect(await agent.resume(first.id, { decisions: [deny(c)] })).toMatchObject({ status: "done" });
    expect(pay.ran).toEqual(["a", "look b", "e"]);
    expect((await replay(agent, { journal: agent.journal, id: first.id })).difference).toBeUndefined();
  });

  it("each show their own flags, and are judged again once an earlier one has run", async () => {
    const beforeAction = ({ state }, { input }) =>
      state.steps[0].actions.some(({ observation }) => observation)
        ? { kind: "deny", text: "One a day." }
        : { kind: "flag", text: `About ${input.text}.` };
    const { agent, pay } = payer([calls(["pay", "a"], ["pay", "b"])], { plugins: [{ name: "daily", beforeAction }] });
    const { id, pending } = await agent.run("Pay.");
    expect(pending.map(({ flags }) => flags)).toEqual([["About a."], ["About b."]]);
    await agent.resume(id, { decisions: pending.map((each) => approve(each)) });
    expect(pay.ran).toEqual(["a"]);
  });

  it("run once each, as edited, wherever the process dies", async () => {
    const decide = (each) => {
      if (each.why === "question") return approve(each, { type: "answer", text: "Yes." });
      // No process dies between a start and its effect here.
      if (each.why === "outcome-unknown") return approve(each, { type: "record", observation: "It ran." });
      return approve(each, { input: { text: `${each.input.text}!` } });
    };
    const both = calls(["pay", "a"], ["pay", "b"]);
    both.calls.splice(1, 0, { name: "askUser", input: { question: "Sure?" } });
    const world = () => ({ ...payer([both]), decide });
    const boundaries = await atEveryBoundary("Pay.", world, (result, { pay }) => {
      expect([result.status, pay.ran]).toEqual(["done", ["a!", "b!"]]);
    });
    expect(boundaries).toBeGreaterThan(10);
  });
});

it("a tool that is not available does not run, and the requests still only grow", async () => {
  const seen = [];
  const pay = noting("reversible", {
    available: ({ context, steps }) => seen.push(steps.length) && context.isClerk && steps.length >= 2,
  });
  const { agent, model } = payer([call("pay", "a"), call("look", "b"), call("pay", "c")]);
  const guarded = agent.with({ tools: { ...agent.options.tools, pay: pay.tool } });
  const { id, steps } = await guarded.run("Pay.", { context: { isClerk: true } });
  expect([pay.ran, seen, steps[0].actions[0].observation.error]).toEqual([["c"], [0, 1, 2, 3], "denied"]);
  expect(sent(model.requests[3])).toMatch(/Not available now: pay\..*Available now: pay\./);
  expect(model.requests[3]).toMatchObject({ system: model.requests[0].system, tools: model.requests[0].tools });
  const replayed = await replay(guarded, { journal: agent.journal, id }, { context: { isClerk: true } });
  expect(replayed.difference).toBeUndefined();
  expect([(await guarded.run("Pay.")).status, pay.ran]).toEqual(["failed", ["c"]]);
});

it("a tool that stops being available while its call waits does not run", async () => {
  const pay = noting("irreversible", { available: ({ context, steps }) => context.isClerk && steps.length === 0 });
  const { agent } = payer([call("pay", "a")], { tools: { pay: pay.tool } });
  for (const isClerk of [false, true]) {
    const { id, pending } = await agent.run("Pay.", { context: { isClerk: true } });
    await agent.resume(id, { decisions: [approve(pending[0])], context: { isClerk } });
    expect(pay.ran).toEqual(isClerk ? ["a"] : []);
  }
});

it("risk gets the context", async () => {
  const risk = (_, { context }) => (context.isTrusted ? "reversible" : "irreversible");
  const pay = tool({ description: "Pay.", input: { type: "object" }, risk, run: () => "Paid." });
  const { agent } = payer([call("pay", "a")], { tools: { pay } });
  const results = await Promise.all(
    [{ isTrusted: true }, {}, undefined].map((context) => agent.run("Pay.", { context })),
  );
  expect(results.map(({ status }) => status)).toEqual(["done", "paused", "paused"]);
});
