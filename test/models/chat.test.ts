import { describe, expect, test } from "vitest";
import type { Message } from "../../src/core/contracts/model.ts";
import { createAgent } from "../../src/index.ts";
import { ask, delta, fragment, HELLO, json, refusal, says, serve, stream, TIDE, tide, WITH_IMAGE } from "./server.ts";

const END = [delta({}, "tool_calls"), "[DONE]"];
const read = async (...events: unknown[]) => ask((await serve([stream(...events)])).model());
const none = undefined;

describe("call fragments", () => {
  test.each<[string, Parameters<typeof fragment>[]]>([
    [
      "interleaved",
      [
        [0, "x", "a", '{"n"'],
        [1, "y", "b", '{"n"'],
        [0, none, none, ":1}"],
        [1, none, none, ":2}"],
      ],
    ],
    [
      "without indexes",
      [
        [none, "x", "a", '{"n"'],
        [none, none, none, ":1}"],
        [none, "y", "b", '{"n":2}'],
      ],
    ],
    [
      "interleaved by id alone",
      [
        [none, "x", "a", '{"n"'],
        [none, "y", "b", '{"n":2}'],
        [none, "x", none, ":1}"],
      ],
    ],
    [
      "under one index",
      [
        [0, "x", "a", '{"n":1}'],
        [0, "y", "b", '{"n"'],
        [0, "", "", ":2}"],
      ],
    ],
    [
      "under one index, without ids",
      [
        [0, none, "a", '{"n":1}'],
        [0, none, "b", '{"n":2}'],
      ],
    ],
    [
      "under one id",
      [
        [0, "x", "a", '{"n":1}'],
        [1, "x", "b", '{"n"'],
        [1, "x", none, ":2}"],
      ],
    ],
    [
      "with id and name repeated",
      [
        [0, "x", "a", '{"n"'],
        [0, "x", "a", ":1}"],
        [1, "y", "b", '{"n":2}'],
      ],
    ],
    [
      "with a new id on each",
      [
        [0, "x", "a", '{"n"'],
        [0, "z", none, ":1}"],
        [1, "y", "b", '{"n":2}'],
      ],
    ],
    [
      "with objects for arguments",
      [
        [0, "x", "a", { n: 1 }],
        [1, "y", "b", { n: 2 }],
      ],
    ],
  ])("%s", async (_, fragments) => {
    const reply = await read(...fragments.map((parts) => fragment(...parts)), ...END);
    expect(reply.calls?.map((call) => call.name + call.arguments)).toEqual(['a{"n":1}', 'b{"n":2}']);
  });

  test("a second call of the same tool is not glued to the first", async () => {
    const reply = await read(fragment(0, none, "a", '{"n":1}'), fragment(0, none, "a", '{"n":2}'), ...END);
    expect(reply.calls).toHaveLength(2);
  });

  test("one under a stray index joins the only open call, and spoils a turn with two", async () => {
    const stray = fragment(5, none, none, "{}");
    expect(await read(fragment(0, "x", "a", ""), stray, ...END)).toMatchObject({
      stop: "end",
      calls: [{ arguments: "{}" }],
    });
    expect((await read(fragment(0, "x", "a", ""), fragment(1, "y", "b", ""), stray, ...END)).stop).toBe("invalid");
  });
});

test.each([
  ["length", [delta({ content: "It is" }, "length"), delta({}, "stop")]],
  ["refusal", [delta({ refusal: "No." }, "stop")]],
  ["refusal", [delta({}, "content_filter")]],
  ["invalid", [delta({}, "MALFORMED_FUNCTION_CALL")]],
  ["invalid", [delta({ content: "I will look." }, "tool_calls")]],
  ["end", [fragment(0, "x", "a", "{}"), delta({}, "stop")]],
])("the ending is %s for %j", async (stop, events) => {
  expect((await read(...events)).stop).toBe(stop);
});

test("usage counts hidden reasoning, and is absent when the server gives none", async () => {
  const usage = { prompt_tokens: 50, completion_tokens: 5, total_tokens: 75, prompt_cache_hit_tokens: 40 };
  const reply = await read(delta({ content: "Hi" }, "stop"), { choices: null, usage }, "[DONE]");
  expect(reply.usage).toEqual({ inputTokens: 50, cachedTokens: 40, outputTokens: 25, reasoningTokens: 20 });
  expect(await read(delta({ content: "<think>So.</think>Hi" }, "stop"))).toEqual({
    text: "<think>So.</think>Hi",
    stop: "end",
  });
});

test("typed parts are split into text and reasoning", async () => {
  const content = [
    { type: "thinking", thinking: [{ type: "text", text: "Hm." }] },
    { type: "text", text: "Yes" },
  ];
  const { model } = await serve([json({ choices: [{ message: { content }, finish_reason: "stop" }] })]);
  expect(await ask(model(undefined, { stream: false }))).toMatchObject({ text: "Yes", reasoning: "Hm.", stop: "end" });
});

describe("what a server needs back", () => {
  const CALL = fragment(0, "call_1", "tide", '{"port":"Hull"}');
  async function secondRequest(spec: string, ...events: unknown[]) {
    const { model, body } = await serve([stream(...events, ...END), says("Noon.")]);
    expect((await createAgent({ model: model(spec), tools: { tide } }).run("When?")).status).toBe("done");
    return body(1).messages.slice(2);
  }

  test.each(["reasoning_content", "reasoning"])("%s, under that name only", async (field) => {
    const [sent] = await secondRequest(
      "openai-compatible:m",
      delta({ [field]: "Look " }),
      delta({ [field]: "it up." }),
      CALL,
    );
    expect(sent).toEqual({ role: "assistant", content: null, tool_calls: [expect.anything()], [field]: "Look it up." });
  });

  test("DeepSeek gets the field even when there was none", async () => {
    expect((await secondRequest("deepseek:m", CALL))[0].reasoning_content).toBe("");
  });

  test("Mistral gets no reasoning, and ids of nine characters", async () => {
    const [sent, result] = await secondRequest("mistral:m", delta({ reasoning_content: "Hm." }), CALL);
    expect(sent).not.toHaveProperty("reasoning_content");
    expect(result.tool_call_id).toMatch(/^[a-z0-9]{9}$/i);
    expect(sent.tool_calls[0].id).toBe(result.tool_call_id);
  });

  test("Mistral gets its thinking chunks back as one, unless it refuses them", async () => {
    const part = (text: string) => ({ type: "thinking", thinking: [{ type: "text", text }] });
    const first = stream(delta({ content: [part("Look ")] }), delta({ content: [part("it up.")] }), CALL, ...END);
    const { model, body } = await serve([first, refusal(422, "ThinkChunk is not allowed here"), says("Noon.")]);
    expect((await createAgent({ model: model("mistral:m"), tools: { tide } }).run("When?")).answer).toBe("Noon.");
    expect([body(1).messages[2].content, body(2).messages[2].content]).toEqual([[part("Look it up.")], null]);
  });

  test("OpenRouter's details are joined, and Gemini's signature stays on its call", async () => {
    const piece = (rest: object) => delta({ reasoning_details: [{ type: "reasoning.text", index: 0, ...rest }] });
    const extra_content = { google: { thought_signature: "signed" } };
    const signed = delta({ tool_calls: [{ index: 0, extra_content }] });
    const [sent] = await secondRequest(
      "gemini:m",
      piece({ text: "A" }),
      piece({ text: "B" }),
      piece({ signature: "s" }),
      CALL,
      signed,
    );
    expect(sent.reasoning_details).toEqual([{ type: "reasoning.text", index: 0, text: "AB", signature: "s" }]);
    expect(sent.tool_calls[0].extra_content).toEqual(extra_content);
  });
});

describe("a refusal that names its cause is mended, and remembered", () => {
  const messages: Message[] = [
    HELLO,
    { role: "assistant", text: "Hi", native: { message: { reasoning_content: "Hm." } } },
    HELLO,
  ];
  test.each([
    ["Unsupported parameter: 'stop' is not supported with this model.", '"stop"'],
    ["Argument not supported on this model: stop", '"stop"'],
    ["Extra inputs are not permitted: stream_options", "stream_options"],
    ["Use 'max_completion_tokens' instead.", '"max_tokens"'],
    ["'messages.1': property 'reasoning_content' is unsupported", "reasoning_content"],
  ])("%s", async (complaint, field) => {
    const server = await serve([
      (response, seen) => (seen.raw.includes(field) ? refusal(400, complaint) : says("Hi"))(response, seen),
    ]);
    const model = server.model(undefined, { maxOutputTokens: 9 });
    const request = { messages, stop: ["\nObservation"] };
    await Promise.all([ask(model, request), ask(model, request)]);
    await ask(model, request);
    expect(server.requests.map(({ raw }) => raw.includes(field)).toSorted()).toEqual([false, false, false, true, true]);
  });

  test("but not for ever", async () => {
    const { model, requests } = await serve([refusal(400, "stop")]);
    await expect(ask(model(), { stop: ["x"] })).rejects.toMatchObject({ code: "bad-request" });
    expect(requests).toHaveLength(2);
  });
});

test("Groq's rejected call is a reply, and its rejected prose is no answer", async () => {
  const rejected = async (failed_generation: string) =>
    ask((await serve([refusal(400, "Bad call.", { code: "tool_use_failed", failed_generation })])).model());
  const call = { stop: "end", calls: [{ name: "tide", arguments: '{"port":1}' }] };
  expect(await rejected('{"name":"tide","arguments":{"port":1}}')).toMatchObject(call);
  expect(await rejected('<function=tide>{"port":1}</function>')).toMatchObject(call);
  expect(await rejected("Let me see.")).toMatchObject({ stop: "invalid", detail: "Bad call." });
});

describe("openrouter:", () => {
  const charged = (cost: object) =>
    stream(delta({ content: "Hi" }, "stop"), { usage: { prompt_tokens: 30, completion_tokens: 10, ...cost } });
  const cost_details = { upstream_inference_cost: 2 };

  test.each([
    ["openrouter:openrouter/auto", { cost: 2, cost_details }, {}, 2],
    ["openrouter:openrouter/auto", { cost: 0.5, cost_details, is_byok: true }, {}, 2.5],
    ["openrouter:m:free", { cost: 0 }, {}, 0],
    ["openrouter:m", { cost: 2 }, { price: { input: 1e6, output: 1e6 } }, 40],
    ["openai-compatible:m", { cost: 2 }, {}, undefined],
  ])("%s with %j and %j costs %s", async (spec, cost, options, usd) => {
    const { model } = await serve([charged(cost)]);
    const { usage } = await createAgent({ model: model(spec, options) }).run("Hello");
    expect(usage.usd).toEqual(usd === undefined ? usd : expect.closeTo(usd, 9));
  });

  test("asks for caching only of Claude, and only where some endpoint has it", async () => {
    const { model, requests } = await serve([
      refusal(404, "No endpoints found that support cache control"),
      says("Hi"),
    ]);
    await ask(model("openrouter:anthropic/claude-sonnet-5.5"));
    await ask(model("openrouter:qwen/qwen3"));
    expect(requests.map(({ body }) => body.cache_control)).toEqual([{ type: "ephemeral" }, undefined, undefined]);
  });
});

test("images follow all the results of their turn", async () => {
  const { model, body } = await serve([says("Hi")]);
  await ask(model(), { messages: WITH_IMAGE });
  expect(body(0).messages.map(({ role }: Message) => role)).toEqual([
    "system",
    "user",
    "assistant",
    "tool",
    "tool",
    "user",
  ]);
  expect(body(0).messages[5].content[1].image_url.url).toBe("data:image/png;base64,aGVsbG8=");
});

test("Gemini gets a plain copy of each schema", async () => {
  const { model, body } = await serve([says("Hi")]);
  const $defs = {
    tree: { type: "object", additionalProperties: false, properties: { next: { $ref: "#/$defs/tree" } } },
  };
  const input = {
    type: "object",
    $defs,
    properties: { const: { type: ["string", "null"], const: "a" }, tree: { $ref: "#/$defs/tree" } },
  };
  await ask(model("gemini:m"), { tools: [{ ...TIDE, input }] });
  expect(body(0).tools[0].function.parameters).toEqual({
    type: "object",
    properties: {
      const: { type: "string", nullable: true, enum: ["a"] },
      tree: { type: "object", properties: { next: { type: "object" } } },
    },
  });
});

test.each(["openai-compatible:m", "mistral:m", "anthropic:m", "openai:m"])(
  "%s sends the same bytes step by step as all at once",
  async (spec) => {
    const { model, requests } = await serve([refusal(500, "Only the request matters.")]);
    const later: Message[] = [{ role: "user", text: "港 ".repeat(5000) }, { role: "assistant", text: "Yes" }, HELLO];
    const growing: Message[] = [];
    const stepwise = model(spec);
    for (const batch of [WITH_IMAGE.slice(0, 1), WITH_IMAGE.slice(1), later.slice(0, 1), later.slice(1)]) {
      growing.push(...batch);
      await ask(stepwise, { messages: growing }).catch(() => {});
    }
    await ask(model(spec), { messages: [...growing] }).catch(() => {});
    expect(requests[3]?.raw).toBe(requests[4]?.raw);
    expect(requests[3]?.raw.startsWith(requests[2]?.raw.split(/\],"model"/)[0] as string)).toBe(true);
  },
);

test("a message is read once, however many requests hold it", async () => {
  const model = (await serve([says("Hi")])).model();
  let reads = 0;
  const messages: Message[] = [Object.defineProperty({ ...HELLO }, "text", { get: () => `Read ${++reads}` })];
  for (let step = 0; step < 3; step++) {
    await ask(model, { messages });
    messages.push(HELLO);
  }
  expect(reads).toBe(1);
});

test("half a surrogate pair is replaced, and its escaped spelling is not", async () => {
  const { model, body } = await serve([says("Hi")]);
  await ask(model(), { messages: [{ role: "user", text: "\ud83d \\ud83d 🎉" }] });
  expect(body(0).messages[1].content).toBe("\ufffd \\ud83d 🎉");
});
