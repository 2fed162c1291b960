import { describe, expect, test } from "vitest";
import type { Message, Reply } from "../../src/core/contracts/model.ts";
import { createAgent } from "../../src/index.ts";
import {
  ANTHROPIC_ANSWER,
  ANTHROPIC_CALL,
  message,
  REASONING_ITEM,
  RESPONSES_ANSWER,
  RESPONSES_CALL,
  response,
  WORDS,
} from "./samples.ts";
import { ask, type Body, HELLO, json, KEY, live, refusal, serve, stream, tide, WITH_IMAGE } from "./server.ts";

const afterCompaction = ({ text, native }: Reply): Message[] => [
  HELLO,
  { role: "assistant", text, native, rebased: true, calls: [{ id: "a", name: "tide", arguments: "{}" }] },
  { role: "tool", id: "a", name: "tide", text: "Noon." },
];

describe("anthropic:", () => {
  const turns = [stream(...ANTHROPIC_CALL), stream(...ANTHROPIC_ANSWER)];

  test("thinks between calls, gets every block back in place, and caches", async () => {
    const { model, body, requests } = await serve(turns);
    const result = await createAgent({ model: model("anthropic:claude-sonnet-5-5"), tools: { tide } }).run("When?");
    expect(result).toMatchObject({ answer: "Noon.", usage: { inputTokens: 204, cachedTokens: 180, outputTokens: 60 } });
    expect(result.steps[0]?.thought).toBe("Look it up.");
    expect(result.usage.usd).toBeCloseTo((2 * (5 * 2 + 90 * 0.1 + 7 * 2.5 + 30 * 10)) / 1e6, 9);
    expect(requests[0]?.headers).toMatchObject({ "x-api-key": KEY, "anthropic-version": expect.any(String) });
    const cache_control = { type: "ephemeral" };
    expect(body(1)).toMatchObject({
      cache_control,
      system: [{ cache_control }],
      thinking: { type: "adaptive", display: "summarized" },
    });
    expect(body(1).messages[1].content).toEqual([
      { type: "thinking", thinking: "Look it up.", signature: "one" },
      { type: "text", text: WORDS },
      { type: "redacted_thinking", data: "hidden" },
      { type: "thinking", thinking: "", signature: "two" },
      { type: "tool_use", id: "toolu_1", name: "tide", input: { port: "Hull" } },
    ]);
  });

  test("drops reasoning whose prefix has changed", async () => {
    const { model, body } = await serve(turns);
    await ask(model("anthropic:m"), { messages: afterCompaction(await ask(model("anthropic:m"))) });
    expect(body(1).messages[1].content.map(({ type }: Body) => type)).toEqual(["text", "tool_use"]);
  });

  test("an older model gets a budget and interleaving, as the Models API says", async () => {
    const types = { adaptive: { supported: false }, enabled: { supported: true } };
    const listing = json({ max_tokens: 8192, max_input_tokens: 1e5, capabilities: { thinking: { types } } });
    const { model, requests } = await serve(turns.slice(1), { "/v1/models/old": listing });
    await createAgent({ model: model("anthropic:old") }).run("When?");
    expect(requests[0]?.body).toMatchObject({ max_tokens: 8192, thinking: { type: "enabled", budget_tokens: 2048 } });
    expect(requests[0]?.headers["anthropic-beta"]).toContain("interleaved-thinking");
  });

  test.each([
    ["adaptive thinking is not supported on this model", { thinking: { type: "enabled" } }],
    ["max_tokens: 32000 > 4096, which is the maximum", { max_tokens: 4096 }],
    [
      "The block is bound to a different conversation.",
      { thinking: { block_binding: { prefix_mismatch_behavior: "drop_block" } } },
    ],
  ])("learns from: %s", async (complaint, mended) => {
    const { model, body } = await serve([refusal(400, complaint), stream(...ANTHROPIC_ANSWER)]);
    expect((await ask(model("anthropic:m"), { reasoning: true })).text).toBe("Noon.");
    expect(body(1)).toMatchObject(mended);
  });

  test.each([
    [["adaptive", "disabled"], { type: "disabled" }, undefined],
    [["adaptive", "between_tools"], { type: "between_tools" }, undefined],
    [["adaptive"], undefined, { effort: "low" }],
    [["enabled"], undefined, undefined],
  ])("with the effort none, a model that takes %j gets %j and %j", async (taken, thinking, config) => {
    const types = Object.fromEntries(taken.map((type) => [type, { supported: true }]));
    const server = await serve(turns.slice(1), { "/v1/models/m": json({ capabilities: { thinking: { types } } }) });
    const model = server.model("anthropic:m", { effort: "none" });
    await createAgent({ model }).run("When?");
    expect([server.body(0).thinking, server.body(0).output_config]).toEqual([thinking, config]);
    expect("notice" in (await model.describe(live()))).toBe(config !== undefined);
  });

  test("without a Models API, each way to turn thinking off is tried", async () => {
    const refused = (type: string) => refusal(400, `"thinking.type.${type}" is not supported. Use adaptive.`);
    const { model, requests } = await serve([refused("disabled"), refused("between_tools"), turns[1]]);
    await ask(model("anthropic:m", { effort: "none" }));
    const sent = requests.map(({ body }) => body.thinking?.type ?? body.output_config.effort);
    expect(sent).toEqual(["disabled", "between_tools", "low"]);
  });

  test("asks for a schema to be enforced, until that is refused", async () => {
    const { model, body } = await serve([
      refusal(400, "output_config.format.schema: too complex"),
      stream(...ANTHROPIC_ANSWER),
    ]);
    await ask(model("anthropic:m", { effort: "high" }), { schema: { type: "object" } });
    expect([body(0).output_config.format.schema, body(1).output_config]).toEqual([
      { type: "object" },
      { effort: "high" },
    ]);
  });

  test("puts the results of a turn in one message, with their images and errors", async () => {
    const { model, body } = await serve(turns);
    await ask(model("anthropic:m"), { messages: WITH_IMAGE });
    expect(body(0).messages[2].content).toMatchObject([
      { tool_use_id: "a", content: [{ text: "A chart." }, { source: { media_type: "image/png", data: "aGVsbG8=" } }] },
      { tool_use_id: "b", is_error: true },
    ]);
  });

  test.each([
    ["max_tokens", "length"],
    ["model_context_window_exceeded", "length"],
    ["refusal", "refusal"],
    ["schema_enforcement_failed", "invalid"],
    ["a_reason_of_the_future", "invalid"],
  ])("%s is %s", async (reason, stop) => {
    expect((await ask((await serve([stream(...message(reason))])).model("anthropic:m"))).stop).toBe(stop);
  });
});

describe("openai:", () => {
  const turns = [stream(...RESPONSES_CALL), stream(...RESPONSES_ANSWER)];

  test("stores nothing, and gets its items back in order", async () => {
    const { model, body } = await serve(turns);
    const result = await createAgent({ model: model("openai:gpt-6-luna"), tools: { tide } }).run("When?");
    expect(result).toMatchObject({ answer: "Noon.", steps: [{ thought: "Look it up." }, {}] });
    expect(body(1)).toMatchObject({
      store: false,
      reasoning: { summary: "auto" },
      tools: [{ name: "tide", strict: false }],
    });
    expect(body(1).input.slice(1)).toMatchObject([
      REASONING_ITEM,
      { id: "msg_1", phase: "commentary", content: [{ text: WORDS }] },
      { type: "function_call", id: "fc_1", call_id: "call_1" },
      { type: "function_call_output", call_id: "call_1", output: "High water at Hull is at noon." },
    ]);
  });

  test.each([
    ["gpt-5.1", "medium"],
    ["gpt-5.4-mini", "medium"],
    ["gpt-5.2-pro", undefined],
    ["gpt-6-luna", undefined],
  ])("%s is asked to reason with the effort %s", async (id, effort) => {
    const { model, body } = await serve(turns);
    await ask(model(`openai:${id}`), { reasoning: true });
    await ask(model(`openai:${id}`));
    expect([body(0).reasoning.effort, body(1).reasoning]).toEqual([effort, undefined]);
  });

  test("items lose their ids with their reasoning", async () => {
    const { model, requests } = await serve(turns);
    await ask(model("openai:m"), { messages: afterCompaction(await ask(model("openai:m"))) });
    expect(requests[1]?.raw).not.toMatch(/rs_1|msg_1|fc_1/);
    expect(requests[1]?.raw).toContain("commentary");
  });

  test("asks for no reasoning of an old model, and for no summary where that is refused", async () => {
    const unverified = refusal(400, "Your organization must be verified.", { param: "reasoning.summary" });
    const { model, body } = await serve([unverified, stream(...RESPONSES_ANSWER)]);
    await ask(model("openai:o3", { effort: "low" }), { reasoning: true });
    await ask(model("openai:gpt-4o"), { reasoning: true, messages: WITH_IMAGE });
    expect([body(1).reasoning, body(2).reasoning, body(2).include]).toEqual([{ effort: "low" }, undefined, undefined]);
    expect(body(2).input[3].output[1].image_url).toBe("data:image/png;base64,aGVsbG8=");
  });

  test.each([
    ["max_output_tokens", "length"],
    ["content_filter", "refusal"],
    ["steered", "invalid"],
  ])("%s is %s", async (reason, stop) => {
    const { model } = await serve([stream(...response([], { status: "incomplete", incomplete_details: { reason } }))]);
    expect((await ask(model("openai:m"))).stop).toBe(stop);
  });
});
