// With the real `ai` package, and a scripted model.
import { dynamicTool, jsonSchema, tool as sdkTool, zodSchema } from "ai";
import { expect, test } from "vitest";
import { z } from "zod";
import { z as z3 } from "zod/v3";
import { createAgent, tool } from "../../src/index.ts";
import { replay, scriptedModel } from "../../src/testing/index.ts";
import { call, textInput } from "../support/agents.ts";
import { warnings } from "../support/needs.ts";

const inputSchema = z.object({ text: z.string() });
const echo = (more = {}) => sdkTool({ description: "Echo.", inputSchema, execute: ({ text }) => text, ...more });

async function runWith(given, text: unknown = "a", options = {}) {
  const model = scriptedModel([call("it", text), "Done."]);
  const agent = createAgent({ model, tools: { it: given } });
  const result = await agent.run("Go.", options);
  return { agent, model, result, seen: result.steps[0].actions[0].observation };
}
const asRead = (given, ...rest) => runWith({ ...given, risk: "read" }, ...rest);

test("it waits for approval until it is given a risk", async () => {
  const said = warnings();
  const { agent, result } = await runWith(echo({ needsApproval: false }));
  const { id, steps } = await agent.resume(result.id, {
    decisions: [{ callId: result.pending[0].callId, type: "approve" }],
  });
  expect(steps[0].actions[0].observation.text).toBe("a");
  expect((await replay(agent, { journal: agent.journal, id })).difference).toBeUndefined();
  expect((await asRead(echo())).seen.text).toBe("a");
  expect((await runWith(tool({ ...echo({ title: "Echo" }), risk: "read" }))).seen.text).toBe("a");
  expect(said).toEqual([]);
});

test.each([
  ["zod", inputSchema],
  ["zodSchema() of zod 3", zodSchema(z3.object({ text: z3.string() }))],
  ["jsonSchema()", jsonSchema(textInput)],
  ["a lazy schema", () => jsonSchema(() => textInput)],
])("with %s, the model sees the schema and input must fit it", async (_, schema) => {
  const given = dynamicTool({ inputSchema: schema, execute: ({ text }) => text });
  const { model, seen } = await asRead(given);
  expect([seen.text, model.requests[0].tools[0].input]).toMatchObject(["a", textInput]);
  expect((await asRead(given, [7])).seen.error).toBe("invalid");
});

test("execute gets the validated input and context, the call's id, a signal and the conversation", async () => {
  const got = [];
  const given = echo({
    description: ({ context }) => `Echo for ${context.user}.`,
    inputSchema: jsonSchema(textInput, { validate: ({ text }) => ({ success: true, value: { text: `${text}!` } }) }),
    contextSchema: z.object({ user: z.string(), role: z.string().default("guest") }),
    execute: (...all) => got.push(...all),
  });
  const history = [
    { role: "user", text: "Hi." },
    { role: "assistant", text: "Hello." },
  ];
  const { model } = await asRead(given, "a", { id: "r", context: { user: "ada" }, history });
  expect(model.requests[0].tools[0].description).toBe("Echo for ada.");
  const messages = [...history, { role: "user", text: "Go." }].map(({ role, text }) => ({ role, content: text }));
  expect(got).toMatchObject([
    { text: "a!" },
    { toolCallId: "r-1-1", abortSignal: expect.any(AbortSignal), context: { user: "ada", role: "guest" }, messages },
  ]);
  expect((await asRead(given, "a", { context: { user: 7 } })).seen.text).toContain("context does not fit");
});

test("the last value of a streaming tool is its result, and none of it is lost", async () => {
  const found = { text: "Found.", sources: [{ url: "a.md", quote: "Noon." }] };
  async function* execute() {
    yield { status: "searching" };
    yield found;
  }
  expect(JSON.parse((await asRead(echo({ execute }))).seen.text)).toEqual(found);
});

test("a streaming tool that never ends times out", async () => {
  async function* execute() {
    for (;;) yield "more";
  }
  expect((await asRead({ ...echo({ execute }), timeoutMs: 20 })).seen.error).toBe("timeout");
});

test.each([
  [{ type: "text", value: "Short." }, { text: "Short." }],
  [{ type: "json", value: { n: 1 } }, { text: '{"n":1}' }],
  [
    { type: "error-text", value: "No." },
    { text: "Error: No.", error: "failed" },
  ],
  [
    { type: "execution-denied", reason: "Not yours." },
    { text: "Error: Not yours.", error: "failed" },
  ],
])("toModelOutput's %j is what the model sees", async (output, expected) => {
  expect((await asRead(echo({ toModelOutput: async () => output }))).seen).toMatchObject(expected);
});

test("toModelOutput can give images", async () => {
  const toModelOutput = ({ output }) => ({
    type: "content",
    value: [
      { type: "text", text: output },
      { type: "image-data", mediaType: "image/png", data: "aGk=" },
      { type: "file", mediaType: "image/png", data: { type: "data", data: new TextEncoder().encode("hi") } },
      { type: "file-data", mediaType: "audio/wav", data: "aGk=" },
    ],
  });
  const image = { mediaType: "image/png", data: "aGk=" };
  expect((await asRead(echo({ toModelOutput }))).model.requests[1].messages.at(-1)).toMatchObject({
    text: "a\n[A file that cannot be shown: audio/wav]",
    images: [image, image],
  });
});

test.each([
  [true, "a", "paused"],
  [async ({ text }) => text === "all", "all", "paused"],
  [async ({ text }) => text === "all", "one", "done"],
  [() => JSON.parse("broken"), "a", "paused"],
])("needsApproval holds whatever the risk: %s of %s is %s", async (needsApproval, text, status) => {
  const { agent, result } = await asRead(echo({ needsApproval }), text);
  expect(result.status).toBe(status);
  const decisions = (result.pending ?? []).map(({ callId }) => ({ callId, type: "approve" }));
  expect((await agent.resume(result.id, { decisions })).steps[0].actions[0].observation.text).toBe(text);
});

test.each([
  [{ execute: undefined }, "has no execute function"],
  [{ type: "provider", id: "openai.web_search" }, "one provider's API"],
  [{ inputSchema: z3.object({}) }, "zodSchema()"],
  [{ inputSchema: jsonSchema(Promise.resolve(textInput)) }, "Await"],
])("one that cannot work here is refused by name, with the mend (%#)", (more, mend) => {
  const make = () => createAgent({ model: scriptedModel([]), tools: { it: echo(more) } });
  expect(make).toThrow('"it" cannot be used');
  expect(make).toThrow(mend);
});
