// Cancels, deadlines, crashes and messages, each at the moment where it could do most harm.
import { afterEach, describe, expect, it, vi } from "vitest";
import { z } from "zod";
import { createAgent, tool } from "../../src/index.ts";
import { cancel, decide, steer } from "../../src/runs/index.ts";
import { scriptedModel } from "../../src/testing/index.ts";
import { call, following, noting, passTime, sent, textInput } from "../support/agents.ts";

afterEach(() => void vi.useRealTimers());

const approve = () => ({ type: "approve" });
const approval = ({ callId }) => ({ callId, type: "approve" });
const firstObservation = (result) => result.steps[0].actions[0].observation;

function payer(more = {}) {
  const pay = noting("irreversible");
  return { pay, agent: createAgent({ model: following([call("pay", "a")]), tools: { pay: pay.tool }, ...more }) };
}

describe("an effect", () => {
  it("does not start once the run is cancelled, though its intent is on record", async () => {
    const { agent, pay } = payer({ approve });
    const controller = new AbortController();
    const onEvent = ({ type }) => type === "action" && controller.abort();
    const result = await agent.run("Pay.", { signal: controller.signal, onEvent });
    expect([result.reason, pay.ran, firstObservation(result)?.error]).toEqual(["cancelled", [], "skipped"]);
  });

  it("does not start once the time is up", async () => {
    const save = noting("reversible");
    const model = scriptedModel(() => passTime(2000) ?? call("save", "a"));
    const result = await createAgent({ model, tools: { save: save.tool }, limits: { timeMs: 1000 } }).run("Save.");
    expect([result.limit, save.ran]).toEqual(["timeMs", []]);
  });

  it("stays an unknown outcome when its input no longer validates", async () => {
    const controller = new AbortController();
    const taken = new Set();
    const register = tool({
      description: "Registers a free name.",
      input: z.object({ text: z.string().refine((name) => !taken.has(name)) }),
      risk: "reversible",
      run: ({ text }) => new Promise(() => taken.add(text) && controller.abort()),
    });
    const agent = createAgent({ model: following([call("register", "a")]), tools: { register } });
    const { id } = await agent.run("Register.", { signal: controller.signal });
    expect((await agent.resume(id)).pending).toMatchObject([{ why: "outcome-unknown" }]);
  });

  it("is not called a failure because its result is not JSON", async () => {
    const circle = {};
    circle.self = circle;
    const observed = async (value) => {
      const save = tool({ description: "Saves.", input: textInput, risk: "reversible", run: () => value });
      return firstObservation(await createAgent({ model: following([call("save", "a")]), tools: { save } }).run("Go."));
    };
    expect(await observed({ id: 12n })).toEqual({ text: '{"id":"12"}', ms: expect.any(Number) });
    expect(await observed(circle)).toEqual({ text: expect.stringMatching(/^The tool ran/), ms: expect.any(Number) });
  });
});

describe("a cancel", () => {
  it("holds when it comes just as the run pauses", async () => {
    for (const moment of ["ask", "end"]) {
      const { agent, pay } = payer();
      const onEvent = ({ type }) => type === moment && agent.journal.post("run", { type: "cancel" });
      let result = await agent.run("Pay.", { id: "run", onEvent });
      if (result.status === "paused") result = await agent.resume("run", { decisions: result.pending.map(approval) });
      expect([result.reason, pay.ran]).toEqual(["cancelled", []]);
    }
  });

  it("and then a message leave an approved call unrun", async () => {
    const { agent, pay } = payer();
    const { id, pending } = await agent.run("Pay.");
    await decide(agent.journal, id, pending.map(approval));
    await cancel(agent.journal, id);
    expect([(await agent.resume(id, { message: "Leave it." })).status, pay.ran]).toEqual(["done", []]);
  });
});

describe("working time", () => {
  it("leaves out an approver who takes long to give nothing", async () => {
    const { agent } = payer({ approve: () => passTime(60_000), limits: { timeMs: 30_000 } });
    const { id, pending } = await agent.run("Pay.");
    expect((await agent.resume(id, { decisions: pending.map(approval) })).status).toBe("done");
  });

  it("leaves out the wait between a crash and a cancel", async () => {
    const model = scriptedModel((_, index) => (index === 0 ? agent.journal.close().then(() => "Lost.") : "Done."));
    const agent = createAgent({ model, limits: { timeMs: 30_000 } });
    await expect(agent.run("Go.", { id: "run" })).rejects.toMatchObject({ code: "lease-lost" });
    passTime(60_000);
    await cancel(agent.journal, "run");
    expect((await agent.resume("run")).status).toBe("done");
  });
});

it("a steer is refused where no resume would read it", async () => {
  const agent = createAgent({ model: scriptedModel(() => call("look", "a")), tools: { look: noting("read").tool } });
  const { id, reason } = await agent.run("Look.");
  expect(reason).toBe("loop");
  await expect(steer(agent.journal, id, "Try b.")).rejects.toMatchObject({ code: "run-ended" });
});

it("an async listener that rejects is reported, and does not end the process", async () => {
  const warn = vi.spyOn(console, "warn").mockImplementation(() => {});
  const onEvent = async () => JSON.parse("{");
  expect((await createAgent({ model: following([]) }).run("Go.", { onEvent })).status).toBe("done");
  expect(warn).toHaveBeenCalled();
  warn.mockRestore();
});

it("a cancel ends the wait for a price", async () => {
  const model = { ...following([]), describe: () => new Promise(() => {}) };
  const result = await createAgent({ model, limits: { usd: 1 } }).run("Go.", { signal: AbortSignal.abort() });
  expect(result.reason).toBe("cancelled");
}, 1000);

it("secrets stay out of examples, marks and asides, and the model's key out of its replies", async () => {
  const [key, secret] = ["sk-key-0123456789", "hidden-0123456789"];
  const model = Object.assign(following([`The gateway does not know ${key}.`]), { secrets: [key] });
  const open = async (run) => ({ kind: "mark", name: "seen", data: [secret, await run.aside("test", secret)] });
  const agent = createAgent({
    model,
    secrets: [secret, undefined],
    checklist: [`Use ${secret}`],
    examples: [{ task: secret, steps: [], answer: "Yes." }],
    plugins: [{ name: "noisy", open }],
  });
  const result = await agent.run("Go.");
  const everything = JSON.stringify([result, await agent.journal.read(result.id), model.requests.map(sent)]);
  expect([result.status, everything]).toEqual(["done", expect.not.stringContaining("0123456789")]);
});

it("options of the wrong kind are refused by name", async () => {
  for (const wrong of [{ secrets: "sk-0123456789" }, { checklist: "Think." }, { approve: true }, { journal: "a.db" }])
    expect(() => payer(wrong)).toThrow(Object.keys(wrong)[0]);
  const { agent } = payer();
  const { id, pending } = await agent.run("Pay.");
  await expect(agent.resume(id, { decisions: approval(pending[0]) })).rejects.toMatchObject({
    code: "invalid-decision",
  });
});

it("a listener that hears of the end can resume the run at once", async () => {
  const { agent, pay } = payer();
  const resumed = await new Promise((resolve) => {
    const onEvent = ({ type, runId, ending }) =>
      type === "end" && resolve(agent.resume(runId, { decisions: ending.pending.map(approval) }));
    agent.run("Pay.", { onEvent });
  });
  expect([resumed.status, pay.ran.length]).toEqual(["done", 1]);
});
