import { createOpenAICompatible } from "@ai-sdk/openai-compatible";
import { describe, expect, test } from "vitest";
import { createAgent, createModel } from "../../src/index.ts";
import { ask, HELLO, json, live, PICTURE, refusal, says, serve } from "./server.ts";

const KINDS = ["anthropic:m", "openai:m", "openai-compatible:m", "ai-sdk"];

async function sentBy(kind: string, options: object, request?: object) {
  const { model, baseUrl, body } = await serve([refusal(401, "Only the request matters.")]);
  const sdk = createOpenAICompatible({ name: "loopback", baseURL: baseUrl })("m");
  await ask(kind === "ai-sdk" ? createModel(sdk, options) : model(kind, options), request).catch(() => {});
  return body(0);
}

describe("temperature and topP", () => {
  test.each(KINDS)("%s is sent each only when it is given", async (kind) => {
    const sampling = async (options) =>
      Object.entries(await sentBy(kind, options)).filter(([name]) => /temperature|top_p/.test(name));
    expect(await sampling({})).toEqual([]);
    expect(await sampling({ temperature: 0 })).toEqual([["temperature", 0]]);
    expect(await sampling({ topP: 0.5 })).toEqual([["top_p", 0.5]]);
  });

  test.each(["anthropic:m", "openai:gpt-5.2"])(
    "%s is not asked to think beside them, which it would refuse",
    async (spec) => {
      const { model } = await serve([]);
      expect((await model(spec).describe(live())).protocol).toBe("thinking");
      expect((await model(spec, { temperature: 0 }).describe(live())).protocol).toBe("native");
    },
  );

  test("a model that refuses one fails with the mend, and is not asked again without it", async () => {
    const { model, requests } = await serve([refusal(400, "Unsupported parameter: 'temperature'.")]);
    const { error } = await createAgent({ model: model("openai:m", { temperature: 1 }) }).run("Hello");
    expect([error.code, requests.length]).toEqual(["bad-request", 1]);
    expect(error.message).toContain("Leave out temperature");
  });

  test.each([{ temperature: -1 }, { temperature: "0" }, { topP: 2 }, { takes: { audio: true } }])(
    "%o is refused",
    (options) => {
      expect(() => createModel("ollama:m", options)).toThrow(`The model option ${Object.keys(options)[0]} must be`);
    },
  );
});

describe("attachments", () => {
  const file = { mediaType: "application/pdf", data: "JVBERi0=", name: "receipt", text: "Total: 12" };
  const messages = [{ ...HELLO, images: [PICTURE], files: [file] }];
  const [pdfUrl, imageUrl] = [file, PICTURE].map(({ mediaType, data }) => `data:${mediaType};base64,${data}`);
  const inChat = (filename) => [
    { type: "text", text: "Hello" },
    { type: "image_url", image_url: { url: imageUrl } },
    { type: "file", file: { filename, file_data: pdfUrl } },
  ];

  test.each(
    Object.entries({
      "anthropic:m": [
        { type: "document", title: "receipt", source: { type: "base64", media_type: file.mediaType, data: file.data } },
        { type: "text", text: "Hello" },
        { type: "image", source: { type: "base64", media_type: "image/png", data: PICTURE.data } },
      ],
      "openai:m": [
        { type: "input_file", filename: "receipt.pdf", file_data: pdfUrl },
        { type: "input_text", text: "Hello" },
        { type: "input_image", image_url: imageUrl, detail: "auto" },
      ],
      "openrouter:m": inChat("receipt.pdf"),
      "ai-sdk": inChat("receipt"),
    }),
  )("%s is sent an image and a PDF in its own form", async (kind, content) => {
    const body = await sentBy(kind, {}, { messages });
    expect((body.input ?? body.messages).at(-1)).toEqual({ role: "user", content });
  });

  test("a PDF that the server refuses goes again as its text, and the image stays", async () => {
    const { model, body, requests } = await serve([refusal(400, "At most 100 PDF pages may be provided."), says("Hi")]);
    const same = model();
    expect((await ask(same, { messages })).notice).toContain("100 PDF pages");
    expect(body(1).messages.at(-1).content).toEqual([
      { type: "text", text: "The attached file receipt:\nTotal: 12\n\nHello" },
      inChat("")[1],
    ]);
    await ask(same, { messages });
    expect(requests[2].raw).toBe(requests[1].raw);
  });

  test("what a model takes is asked of its server, known from its name, or given", async () => {
    const { model } = await serve([], {
      "/v1/models/blind": json({
        capabilities: { image_input: { supported: false }, pdf_input: { supported: false } },
      }),
      "/api/show": json({ capabilities: ["tools"], parameters: "num_ctx 8192" }),
      "/props": json({ modalities: { vision: true } }),
    });
    const sdk = (provider, modelId) => createModel({ specificationVersion: "v4", provider, modelId, doStream() {} });
    const [both, neither] = [true, false].map((is) => ({ images: is, pdf: is }));
    const expected = new Map([
      [model("anthropic:m"), both],
      [model("anthropic:blind"), neither],
      [model("openai:gpt-4o"), both],
      [model("openai:o3-mini"), neither],
      [model("openrouter:m"), { pdf: true }],
      [model("groq:m"), undefined],
      [model("ollama:m"), { images: false }],
      [model("llamacpp:m"), { images: true }],
      [model("anthropic:m", { takes: { pdf: false } }), { images: true, pdf: false }],
      [sdk("google.generative-ai", "m"), { pdf: true }],
      [sdk("gateway", "anthropic/m"), { pdf: true }],
      [sdk("openai-compatible.chat", "m"), undefined],
    ]);
    for (const [each, takes] of expected)
      expect([each.spec, (await each.describe(live())).takes]).toEqual([each.spec, takes]);
  });
});
