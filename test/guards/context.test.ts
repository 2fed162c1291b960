import { expect, test } from "vitest";
import { contextGuard } from "../../src/guards/index.ts";
import { ModelError } from "../../src/index.ts";
import { call, reader, runOn } from "./harness.ts";

const steps = (count, text = "") => Array.from({ length: count }, (_, n) => call("get", { n }, text));
const giving = (chars, letter = "x") => ({ get: reader(({ n }) => `${n} ${letter.repeat(chars)}`) });
const bytesOf = ({ messages }) => Buffer.byteLength(messages.map(({ text }) => text).join());
const overflowAt = (bytes) => (request) =>
  bytesOf(request) > bytes ? new ModelError("context-overflow", "Too long.") : undefined;

function expectPaired({ messages }) {
  const ids = messages.flatMap((message) => (message.calls ?? []).map(({ id }) => id));
  expect(messages.filter(({ role }) => role === "tool").map(({ id }) => id)).toEqual(ids);
}

test("masks in batches, keeps the latest observations, and otherwise only appends", async () => {
  const { model, verdicts } = await runOn(steps(40), {
    tools: giving(4000),
    plugins: [contextGuard({ batchTokens: 8000 })],
  });
  expect(verdicts.map(({ kind, throughStep }) => `${kind} ${throughStep}`)).toEqual([
    "mask 9",
    "mask 18",
    "mask 27",
    "mask 36",
  ]);
  const texts = model.requests.map(({ messages }) => messages.map(({ text }) => text).join("|"));
  expect(texts.filter((text, index) => !text.startsWith(texts[index - 1] ?? ""))).toHaveLength(4);
  for (const text of texts.slice(3)) expect(text.split("x".repeat(4000)).length).toBeGreaterThan(3);
});

test.each([
  [200_000, []],
  [64_000, ["mask 33"]],
])("with 50,000 tokens of observations and a window of %i, masks %j", async (contextTokens, expected) => {
  const { verdicts } = await runOn(steps(50), { tools: giving(4000), info: { contextTokens } });
  expect(verdicts.map(({ kind, throughStep }) => `${kind} ${throughStep}`)).toEqual(expected);
});

test("a skill that takes a third of the window outlasts every mask", async () => {
  const load_skill = { ...reader(() => "Round to whole crowns. ".repeat(480)), maxChars: 20_000 };
  const options = { tools: { ...giving(1500), load_skill }, info: { contextTokens: 8000 } };
  const { model, kinds } = await runOn([call("load_skill", { name: "a" }), ...steps(30)], options);
  expect(kinds).toContain("mask");
  const later = model.requests.filter(({ tools }) => tools).slice(1);
  expect(later.filter(({ messages }) => !JSON.stringify(messages).includes("whole crowns"))).toEqual([]);
  expect(Math.max(...later.map(bytesOf))).toBeLessThan(4 * 8000);
});

test("of skills that leave no room to work the oldest gives way, which is flagged once", async () => {
  const load_skill = {
    ...reader(({ name }) => `Skill ${name}. ${"Round to whole crowns. ".repeat(510)}`),
    maxChars: 30_000,
  };
  const options = { tools: { ...giving(1500), load_skill }, info: { contextTokens: 8000 } };
  const loading = ["a", "b"].map((name) => call("load_skill", { name }));
  const { model, result, kinds } = await runOn([...loading, ...steps(30)], options);
  expect(JSON.stringify(model.requests.at(-1).messages).match(/Skill \w\./g)).toEqual(["Skill b."]);
  expect([result.status, kinds.filter((kind) => kind === "flag").length]).toEqual(["done", 1]);
});

test("masks nothing in a vast window", async () => {
  const { result, kinds } = await runOn(steps(1000), { tools: giving(1024), info: { contextTokens: 10_000_000 } });
  expect([result.steps.length, kinds]).toEqual([1001, []]);
});

test.each([
  ["observations", steps(40), giving(1500)],
  ["thoughts", steps(40, "why".repeat(300)), giving(5)],
  ["Chinese", steps(40, "想".repeat(90)), giving(600, "字")],
])("stays inside a small window that fills with %s", async (_what, replies, tools) => {
  const { result, model, kinds } = await runOn(replies, { tools, info: { contextTokens: 4000 } });
  expect(result.status).toBe("done");
  expect(Math.max(...model.requests.map(bytesOf))).toBeLessThan(4 * 4000 * 0.8);
  expect(kinds.filter((kind) => kind === "summary").length).toBeLessThan(8);
  model.requests.forEach(expectPaired);
});

test("a summary takes the place of the steps, after the task", async () => {
  const { model } = await runOn(steps(20, "why".repeat(300)), { tools: giving(5), info: { contextTokens: 4000 } });
  const [task, summary] = model.requests.at(-1).messages;
  expect([task.text, summary.text]).toEqual(["Go.", expect.stringMatching(/steps 1 to \d+.*\nThe gist\./)]);
});

test("where the model gives no summary, the steps cut short are one", async () => {
  const refuse = ({ tools }) => (tools ? undefined : new ModelError("bad-request", "No."));
  const { result, verdicts } = await runOn(steps(20, "why".repeat(300)), {
    tools: giving(5),
    info: { contextTokens: 4000 },
    refuse,
  });
  expect(result.status).toBe("done");
  expect(verdicts.find(({ kind }) => kind === "summary").text).toMatch(/Step \d+\. why.*\nget .* gave/);
});

test.each([
  ["observations", steps(30), giving(2000)],
  ["thoughts", steps(30, "why".repeat(700)), giving(5)],
])("learns the window from an overflow of %s, and has no second", async (_what, replies, tools) => {
  const { result, model } = await runOn(replies, { tools, refuse: overflowAt(12_000) });
  expect([result.status, model.requests.filter(overflowAt(12_000)).length]).toEqual(["done", 1]);
});

test("recovers when the latest step alone is too long", async () => {
  const { result, kinds } = await runOn(steps(1), { tools: giving(15_000), refuse: overflowAt(4000) });
  expect([result.status, kinds]).toEqual(["done", ["summary"]]);
});

test("an overflow that nothing can mend ends the run with that reason", async () => {
  let requests = 0;
  const refuse = () => (++requests > 3 ? new ModelError("context-overflow", "Too long.") : undefined);
  const { result } = await runOn(steps(9), { tools: giving(2000), refuse });
  expect(result.error.code).toBe("context-overflow");
  expect(requests).toBeLessThan(15);
});

test("goes by the server's count where that is higher", async () => {
  const replies = steps(6).map((reply, n) => ({ ...reply, usage: { inputTokens: 1500 * n, outputTokens: 1 } }));
  expect((await runOn(replies, { tools: giving(3000), info: { contextTokens: 8000 } })).kinds).toContain("mask");
});

test.each([
  [1, 2048, 1],
  [4, 2048, 1],
  [4, 6000, 0],
])("in %i steps, a server that counts %i of 10,000 tokens is flagged %i times", async (count, inputTokens, flags) => {
  const usage = { inputTokens, outputTokens: 5 };
  const replies = [...steps(count - 1), { text: "Done." }].map((reply) => ({ ...reply, usage }));
  const { verdicts } = await runOn(replies, { tools: giving(10), instructions: "word ".repeat(8000) });
  expect(verdicts).toEqual(Array(flags).fill({ kind: "flag", text: expect.stringMatching(/cutting.*2048 tokens/) }));
});

test.each([
  ["mask", steps(20), giving(1500)],
  ["summary", steps(40, "why".repeat(300)), giving(5)],
])("a loaded skill outlasts a %s, and its other files do not", async (kind, replies, tools) => {
  const load_skill = reader(({ file }) => (file ? "A reference. " : "Round to whole crowns. ").repeat(30));
  const loading = [call("load_skill", { name: "a" }), call("load_skill", { name: "a", file: "b" })];
  const options = { tools: { ...tools, load_skill }, info: { contextTokens: 4000 } };
  const { model, kinds } = await runOn([...loading, ...replies], options);
  const texts = model.requests.filter(({ tools }) => tools).map(({ messages }) => JSON.stringify(messages));
  expect(kinds).toContain(kind);
  expect(texts.slice(1).filter((text) => !text.includes("Round to whole crowns."))).toEqual([]);
  expect(texts.at(-1)).not.toContain("A reference.");
});
