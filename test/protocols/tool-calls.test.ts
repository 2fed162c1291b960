import { expect, test } from "vitest";
import { z } from "zod";
import { createAgent, tool } from "../../src/index.ts";
import { writeType } from "../../src/protocols/code/signatures.ts";
import { toolCallProtocol } from "../../src/protocols/tool-calls/index.ts";
import { fields, promptOf, runnable, TOOLS } from "./prompts.ts";

const PROMPT = promptOf(TOOLS, { protocol: "native" });
const read = (reply, prompt = PROMPT) => toolCallProtocol.read({ text: "", stop: "end", ...reply }, prompt);
const raw = (name, json = "{}", id = undefined as string | undefined) => ({ name, arguments: json, id });

/** Runs an agent on replies whose arguments are given as raw text. */
async function runOn(replies, options = {}) {
  const requests = [];
  const ran = [];
  const generate = async (request) => ({
    text: "",
    stop: "end",
    ...replies[requests.push({ ...request, messages: [...request.messages] }) - 1],
  });
  const tools = {
    "maps.find": tool({
      description: "Find.",
      input: TOOLS.find,
      risk: "read",
      run: (input) => `Result ${ran.push(input)}`,
    }),
  };
  const result = await createAgent({ model: { spec: "scripted:raw", generate }, tools, ...options }).run("Go.");
  return { result, requests, ran, history: requests.at(-1).messages };
}

test.each([
  ["book", '{"room": "a", "nights": "2"}', { room: "a", nights: 2 }],
  ["BOOK<|channel|>commentary", "{room: 'a',}", { room: "a" }],
  ["book", JSON.stringify('{"room": "a", "nights": null}'), { room: "a" }],
  ["book", "", {}],
  ["book", "null", {}],
  ["book", '{"room": 17}', { room: 17 }],
  ["book", '{"room": 12345678901234567891}', { room: "12345678901234567891" }],
])("the call %s %s is read", (name, json, input) => {
  expect(read({ calls: [raw(name, json)] }).calls).toEqual([{ tool: "book", input }]);
});

test.each(['{"room": "a"', '{"room": "a"}{"room": "b"}', '["a"]', '"a"', '{"nights": 1e999}'])(
  "%s never runs",
  (json) => {
    expect(read({ calls: [raw("book", json)] }).calls).toEqual([
      { tool: "book", input: {}, fault: expect.any(String) },
    ]);
  },
);

test("values are typed through references, unions and lists", () => {
  const input = {
    ...fields({ rows: { type: "array", items: { $ref: "#/$defs/row" } } }),
    $defs: {
      row: fields({ n: { anyOf: [{ type: "number" }, { type: "null" }] }, id: { type: ["string", "number"] } }),
    },
  };
  const { calls } = read({ calls: [raw("put", '{"rows": [{"n": "1.5", "id": "7"}]}')] }, promptOf({ put: input }));
  expect(calls[0].input).toEqual({ rows: [{ n: 1.5, id: "7" }] });
});

test("every name gets a legal alias of its own, which reads back as the name", () => {
  const names = ["a.b", "a_b", "a b", "3d", "天气", "地图", "x".repeat(80), `${"x".repeat(80)}y`];
  const prompt = promptOf(Object.fromEntries(names.map((name) => [name, {}])));
  const aliases = toolCallProtocol.request(undefined, prompt).tools.map(({ name }) => name);
  for (const alias of aliases) expect(alias).toMatch(/^[a-zA-Z_][\w-]{0,63}$/);
  expect(read({ calls: aliases.map((alias) => raw(alias)) }, prompt).calls.map((call) => call.tool)).toEqual(names);
});

test("the history stays valid whatever the model sent", async () => {
  const good = (text, id?) => raw("maps_find", `{"text": "${text}"}`, id);
  const { history, ran } = await runOn([
    { calls: [good("a", "own_1"), good("b", "own_1"), good("c")] },
    { calls: [good("d", "own_1"), raw("no such tool!", "{", " "), raw("", "[]")] },
    { text: "Done." },
  ]);
  const calls = history.flatMap((message) => message.calls ?? []);
  expect(ran).toHaveLength(4);
  expect(calls[0]).toEqual({ id: "own_1", name: "maps_find", arguments: '{"text": "a"}' });
  expect(new Set(calls.map(({ id }) => id)).size).toBe(6);
  for (const call of calls.slice(1))
    expect(call).toMatchObject({
      id: expect.stringMatching(/^[a-z\d]{9}$/),
      name: expect.stringMatching(/^[a-z_][\w-]*$/),
    });
  expect(calls.slice(4).map((call) => call.arguments)).toEqual(["{}", "{}"]);
  expect(history.filter(({ role }) => role === "tool").map(({ id }) => id)).toEqual(calls.map(({ id }) => id));
});

test("finish is offered only where it is required, and always accepted", async () => {
  const { result, requests } = await runOn([{ calls: [raw("finish", '{"answer": 42}')] }]);
  expect([result.answer, requests[0].tools.map(({ name }) => name)]).toEqual(["42", ["maps_find"]]);
});

test("with an output, only a lone finish that fits is the answer, and each try gets its result", async () => {
  const finish = (n) => raw("finish", JSON.stringify({ answer: { n } }));
  const replies = [
    { text: "3" },
    { calls: [finish(1), raw("maps_find", '{"text": "a"}')] },
    { calls: [finish("x")] },
    { calls: [finish("3")] },
  ];
  const { result, history } = await runOn(replies, { output: z.object({ n: z.number() }) });
  expect(result.answer).toEqual({ n: 3 });
  expect(history.filter(({ role }) => role !== "assistant").map(({ role, text }) => `${role} ${text}`)).toEqual([
    "user Go.",
    expect.stringMatching(/^user .*Call finish/),
    expect.stringMatching(/^tool .*came with other calls/),
    "tool Result 1",
    expect.stringMatching(/^tool .*does not fit/),
  ]);
});

test("an output's references still resolve inside finish", () => {
  const output = {
    ...fields({ next: { $ref: "#" }, leaf: { $ref: "#/$defs/leaf" } }),
    $defs: { leaf: { type: "string" } },
  };
  const [{ input }] = toolCallProtocol.request(undefined, promptOf({}, { output, mustFinish: true })).tools;
  expect(input.$defs).toEqual(output.$defs);
  expect(input.properties.answer.properties).toEqual({
    next: { $ref: "#/properties/answer" },
    leaf: { $ref: "#/$defs/leaf" },
  });
});

test.each([
  ["native", { text: "<think>Deep.</think>Why." }, "Why."],
  ["native", { text: "Deep.</think>" }, "Deep."],
  ["thinking", { text: "Why.", reasoning: "Deep." }, "Deep."],
  ["act", {}, ""],
])("the thought of %s in %j", (protocol, reply, thought) => {
  expect(read({ ...reply, calls: [raw("ping")] }, { ...PROMPT, protocol }).thought).toBe(thought);
});

test.each([
  'Looking. <tool_call>{"name": "find", "arguments": {"text": "a"}}</tool_call>\nIt says no.',
  "<function=find><parameter=text>a</parameter></function>",
  '{"name": "find", "parameters": {"text": "a"}}',
  'I will look.\n```json\n{"name": "find", "arguments": {"text": "a"}}\n```',
  "Thought: Look.\nAction: find[a]",
  'find(text="a")',
  '<TOOLCALL>[{"name": "find", "arguments": {"text": "a"}}]</TOOLCALL>',
  '[TOOL_REQUEST]\n{"name": "find", "arguments": {"text": "a"}}\n[END_TOOL_REQUEST]',
  '{"name": "find", "arguments": {"text": "a"}}\nI will report back.',
])("a call that leaks as %j is rescued", (text) => {
  expect(read({ text }).calls).toEqual([{ tool: "find", input: { text: "a" } }]);
});

test("rescued calls go into the history as real ones", async () => {
  const tagged = (text) => `<tool_call>{"name": "maps_find", "arguments": {"text": "${text}"}}</tool_call>`;
  const { history, ran } = await runOn([
    { text: `Both.\n${tagged("a")}\n${tagged("b")}`, native: ["signed"] },
    { text: "Done." },
  ]);
  expect(ran).toEqual([{ text: "a" }, { text: "b" }]);
  expect(history[1]).toEqual({ role: "assistant", text: "Both.", calls: [expect.anything(), expect.anything()] });
});

test.each([
  '<tool_call>{"name": "find", "argu',
  "<tool_call>",
  '{"name": "find", "arguments": {"te',
  "<think>Still",
  "\u200b",
  "Thought: I should look it up.",
  '[find(text="a"), find(text="b")]',
  '```tool_code\nprint(default_api.find(text="a"))\n```',
  '<tools>\n{"name": "find", "arguments": {"text": "a"}}\n</tools>',
  "<find><text>a</text></find>",
  "<tool_call>\nfind a\n</tool_call>",
  'Let me look.\nfind(text="a")',
  "<|im_end|>",
])("%j is neither a call nor an answer", (text) => {
  const reading = read({ text });
  expect([runnable(reading), reading.answer]).toEqual([[], undefined]);
});

test.each([
  '{"name": "Ada", "born": 1815}',
  '{"name": "find", "description": "Finds.", "parameters": {}}',
  "Minutes\nAction: renew the lease\nOwner: Kim",
  "Action: find a plumber",
  "[find](https://example.org/find) is the page.",
  "<p>find a plumber</p>",
  'Write this:\n```\nfind(text="a")\n```',
  'A call looks like this:\n```\n<tool_call>{"name": "find", "arguments": {"text": "a"}}</tool_call>\n```\nThat is all.',
  "You could write:\n```\nAction: find[a]\n```",
  "Step one.\nStep two.\nFinal Answer: 3",
])("%j is an answer, as it stands", (text) => {
  expect(read({ text }).answer).toBe(text);
});

test("signed reasoning goes back with its calls, and examples become calls with results", async () => {
  const examples = [
    {
      task: "Find x.",
      steps: [{ thought: "Why.", tool: "maps.find", input: { text: "x" }, observation: "y" }],
      answer: "y",
    },
  ];
  const { history } = await runOn(
    [{ calls: [raw("maps_find", '{"text":"a"}')], native: ["signed"] }, { text: "Done." }],
    { examples },
  );
  expect(history.slice(0, 4)).toEqual([
    { role: "user", text: "Find x." },
    { role: "assistant", text: "Why.", calls: [{ id: "x00000000", name: "maps_find", arguments: '{"text":"x"}' }] },
    { role: "tool", id: "x00000000", name: "maps_find", text: "y" },
    { role: "assistant", text: "y" },
  ]);
  expect(history[5].native).toEqual(["signed"]);
});

test("a field is typed through a reference whose path is escaped", () => {
  const input = { ...fields({ n: { $ref: "#/$defs/units~1count" } }), $defs: { "units/count": { type: "integer" } } };
  const prompt = promptOf({ take: input }, { protocol: "native" });
  expect(read({ calls: [raw("take", '{"n": "2"}')] }, prompt).calls).toEqual([{ tool: "take", input: { n: 2 } }]);
  expect(writeType(input)).toBe("{ n: number }");
});
