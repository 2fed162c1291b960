import fc from "fast-check";
import { expect, test } from "vitest";
import { createAgent, tool } from "../../src/index.ts";
import { loadProtocol } from "../../src/runtime/protocols.ts";
import { losesDigits, parseExactJson } from "../../src/text/digits.ts";
import { serve } from "../models/server.ts";
import { fields, promptOf, readText, runnable } from "./prompts.ts";

const ID = "1290384756102938475";

test.each([
  [ID, true],
  [`-${ID}`, true],
  [`${ID}.0`, true],
  ["1.290384756102938475e18", true],
  ["9007199254740993", true],
  // The first prints as it is written, and the second is the double that it stands for.
  ["1290384756102938400", true],
  ["1290384756102938368", true],
  ["0.123456789012345678", true],
  ["1e999", true],
  ["1e-999", true],
  ["9007199254740991", false],
  ["10000000000000000000", false],
  ["6.02214076e23", false],
  ["1e300", false],
  ["0.30000000000000004", false],
  ["0.10000000000000001", false],
  ["2.50000000000000000000", false],
  ["0.00000000000000000000", false],
  ["1.2.3.4.5.6.7.8.9", false],
])("%s loses digits: %s", (text, loses) => {
  expect(losesDigits(text)).toBe(loses);
});

test("JSON is read as usual, but for the numbers that would be rounded", () => {
  const usual = fc
    .jsonValue({ maxDepth: 2 })
    .filter((value) => !/\d{16}/.test(JSON.stringify(value).replace(/\.\d+/g, "")));
  fc.assert(
    fc.property(usual, (value) => {
      const json = JSON.stringify([value, `"${ID}\\`]);
      expect(parseExactJson(`{"usual":${json},"id":${ID}}`)).toEqual({ usual: JSON.parse(json), id: ID });
    }),
    { seed: 7, numRuns: 300 },
  );
});

const WRITERS: [string, (id: string) => object][] = [
  ["native", (id) => ({ calls: [{ name: "drop", arguments: `{"ids": [${id}]}` }] })],
  ["native", (id) => ({ calls: [{ name: "drop", arguments: `{"ids": ["${id}"]}` }] })],
  ["native", (id) => ({ text: `<tool_call>{"name": "drop", "arguments": {"ids": [${id}]}}</tool_call>` })],
  ["native", (id) => ({ text: `<function=drop><parameter=ids>[${id}]</parameter></function>` })],
  ["text", (id) => ({ text: `Action: drop(ids=[${id}])` })],
  ["text", (id) => ({ text: `Action: drop\nAction Input: {"ids": [${id}]}` })],
  ["structured", (id) => ({ text: `{"thought": "", "action": {"tool": "drop", "input": {"ids": [${id}]}}}` })],
];

test("in every protocol a whole number arrives with all its digits, or the model is told why not", async () => {
  const id = fc.bigInt(-(10n ** 21n), 10n ** 21n).map(String);
  const items = fc.constantFrom({ type: "integer" }, { type: "number" }, { type: ["integer", "string"] }, {});
  await fc.assert(
    fc.asyncProperty(id, items, fc.constantFrom(...WRITERS), async (id, items, [protocol, write]) => {
      const prompt = promptOf({ drop: fields({ ids: { type: "array", items } }) }, { protocol });
      const reading = (await loadProtocol(protocol)).read({ text: "", stop: "end", ...write(id) }, prompt);
      const [call] = runnable(reading);
      if (call) expect([String(call.input.ids[0]), BigInt(call.input.ids[0])]).toEqual([id, BigInt(id)]);
      else
        expect([typeof items.type, reading.calls[0].fault]).toEqual([
          "string",
          expect.stringContaining(`${id} has too many`),
        ]);
    }),
    { seed: 7, numRuns: 400 },
  );
});

test("an answer's number is not rounded either", () => {
  const prompt = promptOf({}, { output: fields({ id: "integer" }) });
  expect(readText(`Final Answer: {"id": ${ID}}`, prompt).fault).toContain("too many digits");
  expect(readText(`Action: finish({"answer": ${ID}})`).answer).toBe(ID);
});

test.each([
  [
    "anthropic:m",
    `{"content":[{"type":"tool_use","id":"a","name":"drop","input":{"id":${ID}}}],"stop_reason":"tool_use"}`,
  ],
  [
    "openai-compatible:m",
    `{"choices":[{"message":{"tool_calls":[{"function":{"name":"drop","arguments":{"id":${ID}}}}]},"finish_reason":"stop"}]}`,
  ],
])("%s keeps the digits of arguments that come as an object, there and back", async (spec, body) => {
  const server = await serve([(response) => response.end(body)]);
  const ran: unknown[] = [];
  const drop = tool({ description: "Drop.", input: fields({ id: {} }), risk: "read", run: ({ id }) => ran.push(id) });
  await createAgent({ model: server.model(spec), tools: { drop }, limits: { steps: 2 } }).run("Go.");
  expect(ran[0]).toBe(ID);
  expect(server.requests[1]?.raw).toContain(ID);
});
