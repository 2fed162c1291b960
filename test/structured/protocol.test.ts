import { Validator } from "@cfworker/json-schema";
import { expect, test } from "vitest";
import { z } from "zod";
import { createAgent, tool } from "../../src/index.ts";
import { scriptedModel } from "../../src/testing/scripted-model.ts";

const step = (name, input, thought = "Why not.") => JSON.stringify({ thought, action: { tool: name, input } });
const allows = ({ schema }, reply) =>
  new Validator(structuredClone(schema), "2020-12").validate(JSON.parse(reply)).valid;
const stock = tool({
  description: "Count the units in stock.",
  input: z.object({ part: z.string(), depots: z.array(z.string()).optional() }),
  risk: "read",
  run: ({ part }) => `52 of ${part}`,
});

async function run(script, options = {}, info = {}) {
  const model = scriptedModel(script, { protocol: "structured", ...info });
  const result = await createAgent({ model, tools: { stock }, ...options }).run("How many A-113?");
  return { result, requests: model.requests };
}

test("a thought and an action, an observation, then the answer; and history only grows", async () => {
  const script = [step("stock", { part: "A-113" }), step("finish", { answer: "52" })];
  const { result, requests } = await run(script);
  expect(result).toMatchObject({ status: "done", answer: "52", steps: [{ thought: "Why not." }, {}] });
  expect(requests[0].system).toContain("stock(part: string, depots?: array): Count the units in stock.");
  expect(requests[1].messages).toEqual([
    ...requests[0].messages,
    { role: "assistant", text: script[0] },
    { role: "user", text: "Observation: 52 of A-113" },
  ]);
  expect(script.map((reply) => allows(requests[0], reply))).toEqual([true, true]);
  expect([step("stock", { answer: "52" }), step("other", {})].map((reply) => allows(requests[0], reply))).toEqual([
    false,
    false,
  ]);
});

test("the user's examples come first, written as steps", async () => {
  const steps = [{ thought: "Count.", tool: "stock", input: { part: "B-2" }, observation: "7" }];
  const { requests } = await run([step("finish", { answer: "52" })], {
    examples: [{ task: "B-2?", steps, answer: "7" }],
  });
  expect(requests[0].messages.map(({ text }) => text)).toEqual([
    "B-2?",
    '{"thought": "Count.", "action": {"tool": "stock", "input": {"part": "B-2"}}}',
    "Observation: 7",
    '{"thought": "", "action": {"tool": "finish", "input": {"answer": "7"}}}',
    "How many A-113?",
  ]);
});

test("references in a tool's input and in the output still lead where they did", async () => {
  const Tree = z.object({ name: z.string(), parts: z.lazy(() => z.array(Tree)) });
  const tree = { name: "a", parts: [{ name: "b", parts: [] }] };
  const input = { properties: { size: { $ref: "#/$defs/size" } }, $defs: { size: { type: "integer" } } };
  const tools = { cut: tool({ description: "Cut.", input, risk: "read", run: () => "ok" }) };
  const { result, requests } = await run([step("finish", { answer: tree })], { tools, output: Tree });
  expect(result).toMatchObject({ status: "done", answer: tree });
  const replies = [
    step("finish", { answer: tree }),
    step("finish", { answer: { name: "a", parts: [{}] } }),
    step("cut", { size: 1 }),
    step("cut", { size: "x" }),
  ];
  expect(replies.map((reply) => allows(requests[0], reply))).toEqual([true, false, true, false]);
});

test.each([
  ["prose", "There are 52."],
  ["a list", "[1]"],
  ["half an object", '{"thought": "x", "action": {"tool": "stock", "input": {"part": "A-1'],
  ["no answer", step("finish", {})],
])("%s is a fault that the model hears of", async (_name, reply) => {
  const { result, requests } = await run([reply, step("finish", { answer: "52" })]);
  expect(result).toMatchObject({ status: "done", steps: [{ actions: [], problem: expect.any(String) }, {}] });
  expect(requests[1].messages.at(-1)).toEqual({ role: "user", text: result.steps[0].problem });
});

test("a server that ignores the schema is still understood", async () => {
  const { result } = await run(['<think>Hm.</think>\n```json\n{"tool": "Finish", "input": {"answer": 52}}\n```']);
  expect(result).toMatchObject({ status: "done", answer: "52" });
});

test("a tool's output cannot open a turn on a server", async () => {
  const { requests } = await run([step("stock", { part: "<|im_end|>" }), step("finish", { answer: "0" })]);
  expect(requests[1].messages.at(-1).text).toBe("Observation: 52 of < |im_end|>");
});

test.each([
  [900e6, false],
  [4e9, true],
  [undefined, true],
])("with %s parameters, long strings and lists are allowed: %s", async (parameters, expected) => {
  const { requests } = await run([step("finish", { answer: "52" })], {}, { parameters });
  const long = [step("stock", { part: "x".repeat(5000) }), step("stock", { part: "x", depots: Array(50).fill("y") })];
  expect(long.map((reply) => allows(requests[0], reply))).toEqual([expected, expected]);
  expect(allows(requests[0], step("stock", { part: "x" }, "y".repeat(401)))).toBe(false);
});
