import { createOpenAICompatible } from "@ai-sdk/openai-compatible";
import { describe, expect, test } from "vitest";
import { createAgent, createModel } from "../../src/index.ts";
import { CHAT_CALL } from "./samples.ts";
import {
  type Answer,
  ask,
  delta,
  frames,
  json,
  KEY,
  live,
  refusal,
  says,
  serve,
  stream,
  tide,
  WITH_IMAGE,
} from "./server.ts";

async function provided(...answers: Answer[]) {
  const server = await serve(answers);
  const provider = createOpenAICompatible({
    name: "loopback",
    baseURL: server.baseUrl,
    apiKey: KEY,
    includeUsage: true,
  });
  return { ...server, sdk: provider("m") };
}

describe("with the real @ai-sdk/openai-compatible", () => {
  test("a run streams, acts, counts and carries its reasoning", async () => {
    const usage = { prompt_tokens: 20, completion_tokens: 6, prompt_tokens_details: { cached_tokens: 8 } };
    const { sdk, body } = await provided(
      stream(...CHAT_CALL, { choices: [], usage }),
      stream(delta({ content: "Noon." }, "stop"), { choices: [], usage }),
    );
    const deltas: string[] = [];
    const result = await createAgent({ model: sdk, tools: { tide } }).run("When?", {
      onEvent: (event) => event.type === "delta" && deltas.push(event.text),
    });
    expect(result).toMatchObject({ answer: "Noon.", usage: { inputTokens: 40, cachedTokens: 16, outputTokens: 12 } });
    expect(deltas).toContain("Look it up.");
    expect(body(1).messages.slice(2)).toMatchObject([
      { reasoning_content: "Look it up.", tool_calls: [{ id: "call_1" }] },
      { tool_call_id: "call_1", content: "High water at Hull is at noon." },
    ]);
  });

  test("without streaming, and with an image", async () => {
    const { sdk, body } = await provided(
      json({ choices: [{ message: { content: "A cha" }, finish_reason: "length" }] }),
    );
    expect(await ask(createModel(sdk, { stream: false }), { messages: WITH_IMAGE })).toMatchObject({
      text: "A cha",
      stop: "length",
    });
    expect(body(0).messages.at(-1).content[1].image_url.url).toBe("data:image/png;base64,aGVsbG8=");
  });

  const half = frames([delta({ content: "At no" })]);
  test.each<[object, Answer]>([
    [{ code: "rate-limit", retryable: true, retryAfterMs: 2000 }, refusal(429, "Later.", {}, { "retry-after": "2" })],
    [{ code: "authentication", retryable: false }, refusal(401, "No.")],
    [{ code: "context-overflow" }, refusal(400, "Too long.", { code: "context_length_exceeded" })],
    [{ retryable: true }, stream(delta({ content: "At no" }))],
    [{ retryable: true }, stream(delta({ content: "At no" }), { error: { message: "Busy" } })],
    [{ code: "connection-lost" }, (response) => response.write(half, () => response.destroy())],
  ])("an error is %j", async (expected, answer) => {
    await expect(ask(createModel((await provided(answer)).sdk))).rejects.toMatchObject(expected);
  });

  test("silence is a timeout, and the next request works", async () => {
    const { sdk } = await provided(() => {}, says("Hi"));
    await expect(ask(createModel(sdk, { idleMs: 200 }))).rejects.toMatchObject({ code: "timeout" });
    expect((await ask(createModel(sdk))).text).toBe("Hi");
  });
});

test("a scripted v2 model gets its signature back as providerOptions", async () => {
  const providerMetadata = { maker: { signature: "signed" } };
  const prompts: unknown[][] = [];
  const call = { type: "tool-call", toolCallId: "a", toolName: "tide", input: '{"port":"Hull"}' };
  const replies = [[{ type: "reasoning", text: "Hm.", providerMetadata }, call], [{ type: "text", text: "Noon." }]];
  const sdk = {
    ...{ specificationVersion: "v2", provider: "scripted", modelId: "m", doStream: () => Promise.reject() },
    doGenerate: async ({ prompt }: { prompt: unknown[] }) => ({
      content: replies[prompts.push(prompt) - 1],
      finishReason: "stop",
      usage: { inputTokens: 3, outputTokens: 2, cachedInputTokens: 1 },
    }),
  };
  const result = await createAgent({ model: createModel(sdk, { stream: false }), tools: { tide } }).run("When?");
  expect(result).toMatchObject({ answer: "Noon.", usage: { inputTokens: 6, cachedTokens: 2 } });
  expect(prompts[1]?.[2]).toMatchObject({
    content: [{ text: "Hm.", providerOptions: providerMetadata }, { toolCallId: "a" }],
  });
  expect(() => createModel({ ...sdk, specificationVersion: "v1" })).toThrow(/v2, v3 or v4/);
});

test.each([
  [{ statusCode: 400, isRetryable: false }, "bad-request", false],
  [{ statusCode: 429, isRetryable: true }, "rate-limit", true],
  [{ isRetryable: false }, "server-error", false],
])("a scripted error part with %j is %s", async (facts, code, retryable) => {
  const doStream = async () => ({
    stream: ReadableStream.from([{ type: "error", error: { message: "No.", ...facts } }]),
  });
  const sdk = { specificationVersion: "v4", provider: "scripted", modelId: "m", doStream, doGenerate: doStream };
  await expect(ask(createModel(sdk))).rejects.toMatchObject({ code, retryable });
});

test("an option that cannot be passed on is noted", async () => {
  const noticeOf = async (specificationVersion: string) => {
    const sdk = { specificationVersion, provider: "scripted", modelId: "m", doStream() {}, doGenerate() {} };
    return (await createModel(sdk, { effort: "high" }).describe(live())).notice;
  };
  expect([await noticeOf("v3"), await noticeOf("v4")]).toEqual([expect.stringContaining("ignores effort"), undefined]);
});
