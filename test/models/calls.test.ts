// The templates here are made up, each after one family's way with calls.
import { once } from "node:events";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";
import { describe, expect, onTestFinished, test } from "vitest";
import { z } from "zod";
import { createAgent, createModel, tool } from "../../src/index.ts";
import { withCallsAsText } from "../../src/models/calls/conversation.ts";
import { HERMES, learnFormat } from "../../src/models/calls/format.ts";
import { writeReply } from "../../src/models/calls/reply.ts";

const template =
  ({ call = (_call) => "", result = (text) => `<user>${text}`, listsTools = true } = {}) =>
  async (messages, tools) => {
    const turn = ({ role, content, tool_calls = [] }) =>
      role === "tool" ? result(content) : `<${role}>${content}${tool_calls.map(call).join("")}`;
    return (listsTools ? JSON.stringify(tools) : "") + messages.map((message) => `${turn(message)}<end>`).join("");
  };
const bare = ({ function: f }) => `{"name": "${f.name}", "parameters": ${JSON.stringify(f.arguments)}}`;

describe("a call format, from a template", () => {
  test("that renders calls and results", async () => {
    expect(await learnFormat(template({ call: bare, result: (text) => `<result>${text}` }))).toEqual({
      open: '{"name": "',
      between: '", "parameters": ',
      close: "}",
      rendersCalls: true,
      listsTools: true,
      marksResults: true,
    });
  });

  test("that only lists tools, or knows nothing of them", async () => {
    expect(await learnFormat(template())).toEqual({ ...HERMES, listsTools: true });
    expect(await learnFormat(template({ listsTools: false, result: () => JSON.parse("") }))).toEqual(HERMES);
  });

  test.each([
    ["arguments that are not JSON", ({ function: f }) => `<function=${f.name}><p=probe_key>probe_value</p>`],
    ["an id in the call", (call) => `${bare(call)} ${call.id}`],
  ])("is none with %s", async (_name, call) => {
    expect(await learnFormat(template({ call }))).toBeUndefined();
  });
});

test("calls and results become text, and turns alternate", () => {
  const messages = [
    { role: "assistant", text: "Why.", calls: [{ id: "1", name: "get", arguments: '{"a": 1}' }] },
    { role: "tool", id: "1", name: "get", text: "52" },
    { role: "user", text: "Go on." },
  ];
  const asText = withCallsAsText(
    { system: "Hi.", messages, tools: [{ name: "get", description: "Gets.", input: {} }] },
    HERMES,
  );
  expect(asText.messages.map(({ text }) => text)).toEqual([
    'Why.\n<tool_call>\n{"name": "get", "arguments": {"a": 1}}\n</tool_call>',
    "<tool_response>\n52\n</tool_response>\n\nGo on.",
  ]);
  expect([asText.tools, asText.system]).toEqual([undefined, expect.stringContaining('"description": "Gets."')]);
});

const CALL = '<tool_call>\n{"name": "stock", "arguments": {"part": "A-113"}}\n</tool_call>';

describe("writing a reply", () => {
  const constraint = { thought: { min: 1, max: 99 }, tools: [{ name: "stock", input: {} }], answer: "Answer:" };
  async function written(...texts) {
    let streamed = "";
    const inputs = {};
    const begins = [];
    const write = async ({ begun }, { onDelta }) => {
      const text = texts[begins.push(begun) - 1];
      for (const character of text) onDelta("text", character);
      return { text, stop: "end", usage: { inputTokens: 9, outputTokens: 2 } };
    };
    const reply = await writeReply({ constraint }, HERMES, write, {
      onDelta(channel, delta, call) {
        if (channel === "input") inputs[call.name] = (inputs[call.name] ?? "") + delta;
        else streamed += delta;
      },
    });
    return { reply, streamed, inputs, begins };
  }

  test("the prose and the input are streamed without the markup, and the call is read", async () => {
    const { reply, streamed, inputs } = await written(`As 1 <t 2.\n${CALL}`);
    expect(inputs).toEqual({ stock: '{"part": "A-113"}' });
    expect([streamed, reply.text]).toEqual(["As 1 <t 2.\n", "As 1 <t 2.\n"]);
    expect(reply.calls).toEqual([{ name: "stock", arguments: '{"part": "A-113"}' }]);
  });

  test("a call that is begun without its markup is cut and asked for again, unless it could be an answer", async () => {
    async function reply(offer) {
      const write = async ({ begun, stop = [] }) => {
        const text = begun ? CALL : 'I look.\n```json\n{"name": "stock"}\n```\nAnswer: none';
        return { text: stop.reduce((kept, mark) => kept.split(mark)[0], text), stop: "end" };
      };
      return writeReply({ constraint: offer }, HERMES, write, {});
    }
    expect(await reply({ ...constraint, answer: undefined })).toMatchObject({
      text: "I look.\n",
      calls: [{ name: "stock" }],
    });
    expect((await reply(constraint)).text).toContain('{"name": "stock"}');
  });

  test("a field that is asked for as a code block becomes part of an ordinary call", async () => {
    const codeBlock = { heading: "a.js:", language: "js", input: { path: "a.js" }, field: "content" };
    const offer = { constraint: { thought: constraint.thought, tools: [{ name: "save", input: {} }], codeBlock } };
    const begins = [];
    const writer =
      (ending) =>
      async ({ begun, stop }) => {
        const text = begins.push(begun) % 2 ? "It is this:\n```js\nb" : 'let a = "`";\n\n// end\n```\nDone.';
        return { text: stop.reduce((kept, mark) => kept.split(mark)[0], text), stop: begun ? ending : "end" };
      };
    const { text, calls } = await writeReply(offer, HERMES, writer("end"), {});
    expect([text, begins[1], calls[0].name]).toEqual(["It is this:", "It is this:\n\na.js:\n```js\n", "save"]);
    expect(JSON.parse(calls[0].arguments)).toEqual({ path: "a.js", content: 'let a = "`";\n\n// end\n' });
    expect(await writeReply(offer, HERMES, writer("length"), {})).not.toHaveProperty("calls");
  });

  test("the thought and the code block begin as they are told to", async () => {
    const codeBlock = { heading: "a.py:", language: "py", openings: ["def a", "def b"], input: {}, field: "code" };
    const thought = { ...constraint.thought, opening: "It must" };
    const parts = [];
    const write = async (part) => ({ text: parts.push(part) === 1 ? " add." : "def b(): 1", stop: "end" });
    const offer = { constraint: { thought, tools: [{ name: "save", input: {} }], codeBlock } };
    expect((await writeReply(offer, HERMES, write, {})).text).toBe("It must add.");
    expect(parts.map(({ begun }) => begun)).toEqual(["It must", "It must add.\n\na.py:\n```py\n"]);
    expect(parts[1].grammar).toMatch(/^root ::= \("def a" \| "def b"\) /);
  });

  test.each(["", "```\nDone.", " \n"])(
    "an empty code block (%j) makes no call, which would empty the file",
    async (block) => {
      const codeBlock = { heading: "a.js:", language: "js", input: { path: "a.js" }, field: "content" };
      const offer = { constraint: { thought: constraint.thought, tools: [{ name: "save", input: {} }], codeBlock } };
      const write = async ({ begun }) => ({ text: begun ? block : "It is fine.", stop: "end" });
      const { calls, stop } = await writeReply(offer, HERMES, write, {});
      expect([calls, stop]).toEqual([undefined, "invalid"]);
    },
  );

  test("a model that stops after its thought is asked for the rest", async () => {
    const { reply, streamed, begins } = await written("It is 5.", "Answer: 5");
    expect([reply.text, streamed, begins]).toEqual(["It is 5.\nAnswer: 5", "It is 5.\nAnswer: 5", ["", "It is 5.\n"]]);
    expect(reply.usage).toEqual({ inputTokens: 9, outputTokens: 4 });
  });
});

describe("a mock of llama-server that hands calls back as text", () => {
  async function serve({ hasControlToken = false, refusesField = false } = {}) {
    const chats = [];
    const refused = [];
    const routes = {
      "/props": () => ({ chat_template_caps: { supports_tools: true, supports_tool_calls: false } }),
      "/v1/models": () => ({ data: [{ meta: { n_params: 3e9 } }] }),
      "/apply-template": async ({ messages, tools }) => ({ prompt: await template()(messages, tools) }),
      "/tokenize": ({ parse_special }) => ({ tokens: parse_special && hasControlToken ? [1] : [2, 3] }),
      "/v1/chat/completions": (body) => {
        const content = chats.push(body) === 1 ? `I look.\n${CALL}` : "It says 52.\nAnswer: 52";
        return { choices: [{ message: { role: "assistant", content }, finish_reason: "stop" }] };
      },
    };
    const server = createServer(async (request, response) => {
      const sent = request.method === "POST" ? await json(request) : undefined;
      if (refusesField && sent?.parallel_tool_calls !== undefined) {
        refused.push(sent);
        return response.writeHead(400).end("Unsupported field: parallel_tool_calls");
      }
      const body = await routes[request.url](sent);
      response.setHeader("content-type", "application/json").end(JSON.stringify(body));
    });
    await once(server.listen(0, "127.0.0.1"), "listening");
    onTestFinished(() => void server.close());
    const model = createModel("llamacpp:mock", {
      baseUrl: `http://127.0.0.1:${server.address().port}/v1`,
      stream: false,
    });
    return { chats, refused, model };
  }

  async function ask({ hasControlToken, refusesField, ...options } = {}) {
    const { chats, refused, model } = await serve({ hasControlToken, refusesField });
    const stock = tool({ description: "Counts.", input: z.object({ part: z.string() }), risk: "read", run: () => 52 });
    return {
      chats,
      refused,
      result: await createAgent({ model, tools: { stock }, ...options }).run("How many A-113?"),
    };
  }

  test.each([true, false])("gets our grammar, and its calls run (aids: %s)", async (aids) => {
    const { chats, result } = await ask({ aids });
    expect(result.steps[0]).toMatchObject({ thought: "I look.", actions: [{ observation: { text: "52" } }] });
    expect(chats[1]).toMatchObject({ tool_choice: "none", grammar: expect.stringContaining("stock") });
    expect(chats[1].messages.at(-2)).toEqual({ role: "assistant", content: `I look.\n${CALL}` });
  });

  test("is shown only a code block's own request, and bounds the thought before the block", async () => {
    const { chats, model } = await serve();
    const tools = [{ name: "save", description: "Saves.", input: {} }];
    const codeBlock = { heading: "a.js:", language: "js", request: "Write a.", input: {}, field: "code" };
    const constraint = { thought: { min: 0, max: 100 }, tools, codeBlock };
    const request = { system: "Be brief.", messages: [{ role: "user", text: "Fix a." }], tools, constraint };
    const { calls } = await model.generate({ ...request, examples: 0 }, { signal: new AbortController().signal });
    expect([calls[0].name, chats[0].tools]).toEqual(["save", undefined]);
    expect(chats[0].messages).toEqual([{ role: "user", content: "Write a." }]);
    expect(chats.map(({ max_tokens }) => max_tokens)).toEqual([120, undefined]);
  });

  test("is sent a field that it refuses only once", async () => {
    const { refused, result } = await ask({ refusesField: true });
    expect([result.status, refused.length]).toEqual(["done", 1]);
  });

  test("is left to itself where the markup has a control token", async () => {
    expect((await ask({ hasControlToken: true })).chats[0].grammar).toBeUndefined();
  });
});
