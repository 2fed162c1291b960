import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterEach, beforeEach, describe, expect, test, vi } from "vitest";
import { createModel } from "../../src/index.ts";
import { detectModel } from "../../src/models/detect.ts";
import { PROVIDERS } from "../../src/models/providers.ts";
import { tempFolder } from "../support/needs.ts";
import { ask, json, KEY, live, says, serve } from "./server.ts";

beforeEach(() => {
  for (const { keyVariables, urlVariable } of Object.values(PROVIDERS)) {
    for (const name of [...keyVariables, urlVariable ?? "THOUGHTLOOP_PRICES"]) vi.stubEnv(name, "");
  }
});
afterEach(() => vi.unstubAllEnvs());

describe("a mistake throws at once, with its mend", () => {
  test.each([
    ["qwen3", {}, "invalid-model", /provider:id/],
    ["constructor:x", {}, "invalid-model", /Providers: anthropic/],
    ["ollama:", {}, "invalid-model", /no id/],
    [{}, {}, "invalid-model", /spec/],
    ["openai-compatible:m", {}, "missing-base-url", /--base-url/],
    ["ollama:m", { baseUrl: "localhost:11434" }, "invalid-option", /http:\/\//],
    ["ollama:m", { baseURL: "x" }, "invalid-option", /baseUrl/],
    ["ollama:m", { idleMs: 0 }, "invalid-option", /idleMs/],
    ["ollama:m", { price: { input: "3", output: 1 } }, "invalid-option", /million/],
    ["ollama:m", { headers: { a: "b\r\nc: d" } }, "invalid-option", /one line/],
    ["groq:m", { apiKey: "abc\ndef" }, "invalid-option", /^(?!.*abc).*line break/],
  ])("%s %j", (spec, options, code, message) => {
    const thrown = expect.objectContaining({ code, message: expect.stringMatching(message) });
    expect(() => createModel(spec as string, options as object)).toThrow(thrown);
  });
});

test("a spec splits at its first colon, and a key is read from the provider's own variable only", async () => {
  const { baseUrl, requests } = await serve([says("Hi")]);
  vi.stubEnv("OPENAI_API_KEY", "for-openai-only");
  vi.stubEnv("GROQ_API_KEY", " for-groq\n");
  await ask(createModel("openai-compatible:qwen3:4b", { baseUrl: `${baseUrl}/chat/completions` }));
  await ask(createModel("groq:m", { baseUrl: `${baseUrl}/` }));
  expect(requests.map(({ path, body, headers }) => [path, body.model, headers.authorization])).toEqual([
    ["/v1/chat/completions", "qwen3:4b", undefined],
    ["/v1/chat/completions", "m", "Bearer for-groq"],
  ]);
});

test("credentials in the address or in headers are sent, and listed as secrets", async () => {
  const { baseUrl, requests } = await serve([says("Hi")]);
  const address = `${baseUrl.replace("//", "//me:p%40ssword@")}?api-version=1&key=in-the-query`;
  const model = createModel("openai-compatible:m", { baseUrl: address, headers: { "X-Api-Token": "in-a-header" } });
  await ask(model);
  expect(requests[0]).toMatchObject({
    path: "/v1/chat/completions?api-version=1&key=in-the-query",
    headers: { authorization: `Basic ${btoa("me:p@ssword")}`, "x-api-token": "in-a-header" },
  });
  expect(model.secrets).toEqual(expect.arrayContaining(["p@ssword", "in-the-query", "in-a-header"]));
});

describe("prices", () => {
  const infoOf = async (spec: string, options = {}) => (await serve([])).model(spec, options).describe?.(live());

  test("come from the list, with their tiers; unknown stays unknown", async () => {
    expect(await infoOf("anthropic:claude-sonnet-4-5")).toMatchObject({
      price: {
        input: 3,
        output: 15,
        cachedInput: 0.3,
        cacheWrite: 3.75,
        above: { tokens: 200_000, price: { input: 6 } },
      },
    });
    expect(await infoOf("groq:no-such-model")).toEqual({});
    expect(await infoOf("openai-compatible:gpt-4o")).toEqual({});
  });

  test("the option wins over the file, and the file over the list", async () => {
    const file = join(tempFolder(), "prices.json");
    const prices = { "openai:gpt-4o": { input: 1, output: 2 }, "ollama:*": { input: 0, output: 0 } };
    writeFileSync(file, `\ufeff${JSON.stringify(prices)}\r\n`, "utf16le");
    vi.stubEnv("THOUGHTLOOP_PRICES", file);
    expect((await infoOf("openai:gpt-4o"))?.price).toEqual({ input: 1, output: 2 });
    expect((await infoOf("ollama:any"))?.price).toEqual({ input: 0, output: 0 });
    expect((await infoOf("openai:gpt-4o", { price: { input: 5, output: 6 } }))?.price).toEqual({ input: 5, output: 6 });
    writeFileSync(file, '{ "openai:gpt-4o": { "input": 1 } }');
    await expect(infoOf("openai:gpt-4o")).rejects.toMatchObject({
      code: "invalid-prices",
      message: expect.stringContaining("gpt-4o"),
    });
  });
});

describe("presets ask their server", () => {
  test.each([
    [true, "native"],
    [false, "structured"],
  ])("llama.cpp, tools %s", async (supports_tools, protocol) => {
    const { model } = await serve([], {
      "/props": json({ default_generation_settings: { n_ctx: 2048 }, chat_template_caps: { supports_tools } }),
      "/v1/models": json({ data: [{ id: "x.gguf", meta: { n_params: 135e6 } }] }),
    });
    expect(await model("llamacpp:any").describe?.(live())).toEqual({
      protocol,
      local: true,
      contextTokens: 2048,
      parameters: 135e6,
    });
  });

  test("llama.cpp is waited for while it loads", async () => {
    const answers = [json({}, 503), json({ chat_template: "{{ messages }}" })];
    const { model } = await serve([], { "/props": (response, seen) => answers.shift()?.(response, seen) });
    expect(await model("llamacpp:any").describe?.(live())).toEqual({ protocol: "structured", local: true });
  });

  test("Ollama's window is the one it loaded the model with", async () => {
    const models: object[] = [];
    const { model } = await serve([], {
      "/api/show": json({ capabilities: ["completion"], model_info: { "general.parameter_count": 1e9 } }),
      "/api/ps": (response, seen) => json({ models })(response, seen),
      "/api/generate": (response, seen) =>
        json(models.push({ name: "gemma:latest", context_length: 4096 }))(response, seen),
    });
    const notice = expect.stringContaining("OLLAMA_CONTEXT_LENGTH");
    expect(await model("ollama:gemma").describe?.(live())).toEqual({
      protocol: "structured",
      takes: { images: false },
      local: true,
      contextTokens: 4096,
      parameters: 1e9,
      notice,
    });
  });
});

test("detectModel takes a provider with a key, then a running Ollama's chat model, then nothing", async () => {
  const ollama = await serve([], {
    "/api/tags": json({ models: [{ name: "nomic-embed-text" }, { name: "qwen3:4b" }] }),
  });
  vi.stubEnv("OLLAMA_HOST", `0.0.0.0:${ollama.port}`);
  vi.stubEnv("MISTRAL_API_KEY", KEY);
  expect(await detectModel()).toEqual({ spec: "mistral:mistral-medium-latest", why: "MISTRAL_API_KEY is set" });
  vi.stubEnv("MISTRAL_API_KEY", "");
  expect((await detectModel())?.spec).toBe("ollama:qwen3:4b");
  vi.stubEnv("OLLAMA_HOST", (await serve([])).baseUrl);
  expect(await detectModel()).toBeUndefined();
});
