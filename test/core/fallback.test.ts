import { describe, expect, test } from "vitest";
import { createAgent, ModelError, memoryJournal } from "../../src/index.ts";
import { exportRun, importRun } from "../../src/runs/index.ts";
import { replay, scriptedModel } from "../../src/testing/index.ts";
import { ANTHROPIC_ANSWER, ANTHROPIC_CALL, RESPONSES_ANSWER, RESPONSES_CALL } from "../models/samples.ts";
import { calls, delta, KEY, refusal, says, serve, stream, tide } from "../models/server.ts";
import { atEveryBoundary, call, noting, sent, stepsIn } from "../support/agents.ts";

const down = (options = {}) => new ModelError("busy", "It is down.", { retryable: true, ...options });
const first = (script, info = {}) => scriptedModel(script, { name: "first", retries: 0, ...info });
const second = (script, info = {}) => scriptedModel(script, { name: "second", retries: 0, ...info });
const eventsOf = async (agent, { id }, type) => (await agent.journal.read(id)).filter((event) => event.type === type);

describe("across wire formats", () => {
  test("the next model goes on from the same step, without the signed reasoning of the first", async () => {
    const claude = await serve([stream(...ANTHROPIC_CALL), refusal(529, "Overloaded"), stream(...ANTHROPIC_ANSWER)]);
    const gpt = await serve([stream(...RESPONSES_CALL), stream(...RESPONSES_ANSWER)]);
    const model = [
      claude.model("anthropic:a", { retries: 0, price: { input: 1e6, output: 0 } }),
      gpt.model("openai:b", { price: { input: 0, output: 1e6 } }),
    ];
    const agent = createAgent({ model, tools: { tide } });
    const result = await agent.run("When?");
    expect([result.answer, result.steps.map(({ usage }) => usage.usd)]).toEqual(["Noon.", [102, 4, 4]]);
    expect(await eventsOf(agent, result, "fallback")).toMatchObject([
      { from: "anthropic:a", to: "openai:b", index: 1, code: "server-error" },
    ]);
    expect(gpt.body(0).input.slice(-2)).toMatchObject([
      { type: "function_call", name: "tide", arguments: '{"port":"Hull"}' },
      { type: "function_call_output", output: "High water at Hull is at noon." },
    ]);
    expect(gpt.requests[0].raw).not.toMatch(/signature|hidden/);
    expect(gpt.requests[1].raw).toContain("sealed");

    await agent.resume(result.id, { message: "And tomorrow?" });
    expect([claude.requests.length, gpt.requests.length]).toEqual([3, 2]);
    expect(claude.requests[2].raw).not.toMatch(/sealed|signature/);
  });

  test.each([
    [429, "You exceeded your quota: insufficient_quota", "done"],
    [503, "Unavailable", "done"],
    [400, "Unknown field.", "failed"],
    [401, "Wrong key.", "failed"],
    [404, "No such model.", "failed"],
  ])("after %i, %s, the run is %s", async (status, message, ending) => {
    const [one, two] = [await serve([refusal(status, message)]), await serve([says("Noon.")])];
    const result = await createAgent({ model: [one.model(undefined, { retries: 0 }), two.model()] }).run("When?");
    expect([result.status, two.requests.length]).toEqual([ending, ending === "done" ? 1 : 0]);
  });

  test("a reply that broke off is erased by a later attempt, and the next model's key is a secret too", async () => {
    const one = await serve([stream(delta({ content: "Mid" }))]);
    const two = await serve([says(`Noon, ${KEY}.`)]);
    const deltas = [];
    const onEvent = (event) => event.type === "delta" && deltas.push(event.attempt);
    const model = [one.model(undefined, { retries: 0, apiKey: "none" }), two.model()];
    const { answer } = await createAgent({ model }).run("When?", { onEvent });
    expect([answer, deltas]).toEqual(["Noon, [redacted].", [1, 2]]);
  });

  test("a model that refuses tools gets the text protocol, whatever was chosen for the first", async () => {
    const one = await serve([calls("tide", { port: "Hull" }), refusal(500, "Oops")]);
    const two = await serve([refusal(400, "This model does not support tools"), says("Final Answer: Noon.")]);
    const model = [one.model(undefined, { retries: 0 }), two.model()];
    expect((await createAgent({ model, protocol: "native", tools: { tide } }).run("When?")).answer).toBe("Noon.");
    expect(two.body(1).messages.at(-2).content).toBe('Action: tide(port="Hull")');
  });
});

test("a short outage is retried, and a long wait or a silence is not sat out", async () => {
  for (const [error, answer] of [
    [down({ retryAfterMs: 1 }), "First."],
    [down({ retryAfterMs: 60_000 }), "Second."],
    [new ModelError("timeout", "Silent.", { retryable: true }), "Second."],
  ]) {
    const model = [first([error, "First."], { retries: 1 }), second(["Second."])];
    expect((await createAgent({ model }).run("Go.")).answer).toBe(answer);
  }
});

test("the next model keeps the turn through a pause, and a fork begins with the first", async () => {
  const model = [first([down(), "Forked."]), second([call("send", "a"), "Sent."])];
  const agent = createAgent({ model, tools: { send: noting("irreversible").tool } });
  const { id, pending } = await agent.run("Send.");
  expect((await agent.resume(id, { decisions: [{ callId: pending[0].callId, type: "approve" }] })).answer).toBe(
    "Sent.",
  );
  expect((await agent.fork(id, { afterStep: 1 })).answer).toBe("Forked.");
});

test("when all are out the run fails, and a resume begins with the first", async () => {
  const agent = createAgent({ model: [first([down(), "Back."]), second([down()])] });
  const result = await agent.run("Go.");
  expect(result.error).toMatchObject({ provider: "outage" });
  expect((await agent.resume(result.id)).answer).toBe("Back.");
});

test("a deploy that takes the next model away leaves the turn to the one that is left", async () => {
  const agent = createAgent({
    model: [first([down()]), second([call("send", "a")])],
    tools: { send: noting("irreversible").tool },
  });
  const { id, pending } = await agent.run("Send.");
  const decisions = [{ callId: pending[0].callId, type: "approve" }];
  expect((await agent.with({ model: first(["Sent."]) }).resume(id, { decisions })).answer).toBe("Sent.");
});

test("a request on the side falls back too, at the next model's price", async () => {
  const model = [first([call("look", "a"), down()]), second(["It was a."], { price: { input: 1e6, output: 0 } })];
  const agent = createAgent({ model, tools: { look: noting("read").tool }, limits: { steps: 1 } });
  const result = await agent.run("Look.");
  expect(result.report).toContain("It was a.");
  expect(await eventsOf(agent, result, "aside")).toMatchObject([{ usage: { usd: 10 } }]);
  expect((await replay(agent, { journal: agent.journal, id: result.id })).difference).toBeUndefined();
});

test("what would only fail in an outage is refused at once", async () => {
  const priced = first(["Done."], { price: { input: 1, output: 1 } });
  const keyless = { ...second([]), check: () => JSON.parse("no key") };
  expect(() => createAgent({ model: [] })).toThrow("needs a model");
  await expect(createAgent({ model: [priced, keyless] }).run("Go.")).rejects.toThrow("no key");
  await expect(createAgent({ model: [priced, second([])], limits: { usd: 1 } }).run("Go.")).rejects.toThrow(
    "scripted:second",
  );
});

/** The first has an outage at step 2, the second cannot even be described, and the third writes its actions as text. */
function world() {
  const { ran, tool } = noting("irreversible", { idempotent: true });
  const lost = { ...second([]), describe: () => Promise.reject(down()) };
  const third = scriptedModel(
    (request) => (sent(request).includes("saw b") ? "Final Answer: Done." : 'Action: send(text="b")'),
    { protocol: "text" },
  );
  const model = [first((request) => (stepsIn(request) === 0 ? call("send", "a") : down())), lost, third];
  const agent = createAgent({ model, protocol: "native", tools: { send: tool } });
  return { ran, agent, decide: ({ callId }) => ({ callId, type: "approve" }) };
}

test("a crash at any write loses nothing, and the run replays", async () => {
  await atEveryBoundary("Send.", world, async (result, { agent, ran }, journal) => {
    expect([result.answer, [...new Set(ran)]]).toEqual(["Done.", ["a", "b"]]);
    expect(await replay(agent, { journal, id: "run" })).toEqual({ id: "run", runs: 1, steps: 3 });
  });
});

test("a run that fell back is exported, imported and goes on", async () => {
  const agent = createAgent({ model: [first([down(), "Again."]), second(["Once."])] });
  const { id } = await agent.run("Go.");
  const journal = memoryJournal();
  await importRun(journal, await exportRun(agent.journal, id));
  expect((await agent.with({ journal }).resume(id, { message: "More." })).answer).toBe("Again.");
  expect(await replay(agent.with({ model: first([]) }), { journal, id })).toEqual({ id, runs: 1, steps: 2 });
});
