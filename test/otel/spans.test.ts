import { AsyncLocalStorage } from "node:async_hooks";
import { context, ROOT_CONTEXT, SpanKind, SpanStatusCode } from "@opentelemetry/api";
import { BasicTracerProvider, InMemorySpanExporter, SimpleSpanProcessor } from "@opentelemetry/sdk-trace-base";
import { expect, onTestFinished, test } from "vitest";
import { ModelError } from "../../src/core/errors.ts";
import { memoryJournal } from "../../src/journals/memory.ts";
import { telemetry } from "../../src/otel/index.ts";
import { asTool, vote } from "../../src/patterns/index.ts";
import { REFUND_LATE, shop } from "../code/shop.ts";
import { call, EMAIL, SHIPPING, shopAgent } from "../server/shop.ts";

function traced(options = {}) {
  const exporter = new InMemorySpanExporter();
  const tracer = new BasicTracerProvider({ spanProcessors: [new SimpleSpanProcessor(exporter)] }).getTracer("test");
  const spans = () => exporter.getFinishedSpans();
  const outline = (parentId, depth = 0) =>
    spans()
      .filter((span) => span.parentSpanContext?.spanId === parentId)
      .flatMap((span) => [" ".repeat(depth) + span.name, ...outline(span.spanContext().spanId, depth + 1)]);
  const everything = () =>
    JSON.stringify(spans().map(({ name, attributes, events, status }) => ({ name, attributes, events, status })));
  return { plugins: [telemetry({ tracer, ...options })], tracer, spans, outline, everything };
}

const ms = ([seconds, nanos]) => Math.round(seconds * 1000 + nanos / 1e6);

test("a script's calls are spans under its own, also after a pause", async () => {
  const { plugins, outline } = traced();
  const { agent } = shop([REFUND_LATE], {
    plugins,
    risk: ({ id }) => (id === "O-1004" ? "irreversible" : "reversible"),
  });
  const { id, pending } = await agent.run("Refund.");
  await agent.resume(id, { decisions: [{ callId: pending[0].callId, type: "approve" }] });
  const script = (...tools) => [" execute_tool script", ...tools.map((tool) => `  execute_tool ${tool}`)];
  expect(outline()).toEqual([
    ...["invoke_agent agent", " chat model", ...script("list", "refund", "refund")],
    ...["invoke_agent agent", ...script("refund")],
  ]);
});

test("a run is an agent span over its requests and tool calls", async () => {
  const { plugins, spans, outline } = traced();
  const journal = memoryJournal();
  const result = await shopAgent(journal, SHIPPING, { plugins }).run("Can we ship?");
  const step = (tool) => [" chat shop", ` execute_tool ${tool}`];
  expect(outline()).toEqual([
    "invoke_agent support",
    ...step("find_order"),
    ...step("stock"),
    ...step("stock"),
    " chat shop",
  ]);

  const [chat, found, , failed] = spans();
  const run = spans().at(-1);
  expect(run.attributes).toMatchObject({
    "gen_ai.operation.name": "invoke_agent",
    "gen_ai.agent.name": "support",
    "gen_ai.conversation.id": result.id,
    "gen_ai.usage.input_tokens": result.usage.inputTokens,
    "gen_ai.usage.cache_read.input_tokens": result.usage.cachedTokens,
    "thoughtloop.usage.usd": result.usage.usd,
    "thoughtloop.status": "done",
  });
  expect(chat.kind).toBe(SpanKind.CLIENT);
  expect(chat.attributes).toMatchObject({
    "gen_ai.provider.name": "scripted",
    "gen_ai.request.model": "shop",
    "gen_ai.response.finish_reasons": ["tool_call"],
  });
  expect(found.attributes).toMatchObject({
    "gen_ai.tool.name": "find_order",
    "gen_ai.tool.call.id": result.steps[0].actions[0].callId,
  });
  expect([failed.status.code, failed.attributes["error.type"]]).toEqual([SpanStatusCode.ERROR, "failed"]);
  const events = await journal.read(result.id);
  expect([ms(run.startTime), ms(run.endTime)]).toEqual([events[0].at, events.at(-1).at]);
  expect(ms(chat.duration)).toBe(result.steps[0].ms);
});

test("content is left out unless asked for", async () => {
  const replies = [
    new ModelError("busy", "WORDS error", { retryable: true, retryAfterMs: 1 }),
    call("WORDS thought", "stock", { part: "WORDS input" }),
    call("", "WORDS_tool", {}),
    { text: "WORDS answer" },
  ];
  const [bare, full] = [traced(), traced({ content: true })];
  for (const { plugins } of [bare, full])
    await shopAgent(memoryJournal(), replies, { plugins, instructions: "WORDS system" }).run("WORDS task");
  expect(bare.everything()).not.toContain("WORDS");
  expect(bare.spans()[0].attributes["error.type"]).toBe("busy");
  for (const part of ["error", "thought", "input", "answer", "system", "task"])
    expect(full.everything()).toContain(`WORDS ${part}`);
  expect(JSON.parse(full.spans()[1].attributes["gen_ai.input.messages"])).toEqual([
    { role: "user", parts: [{ type: "text", content: "WORDS task" }] },
  ]);
});

test("a failed run is an error", async () => {
  const { plugins, spans } = traced();
  await shopAgent(memoryJournal(), [new ModelError("unauthorized", "No.")], { plugins }).run("Go.");
  expect(spans().at(-1)).toMatchObject({
    status: { code: SpanStatusCode.ERROR },
    attributes: { "error.type": "unauthorized" },
  });
});

test("children nest, also when another process resumes them", async () => {
  const journal = memoryJournal();
  const team = ({ plugins }, own, theirs) =>
    shopAgent(journal, own, {
      plugins,
      tools: { writer: asTool(shopAgent(journal, theirs, { name: "writer" }), "Writes.") },
    });
  const [first, second] = [traced(), traced()];
  const { id, pending } = await team(
    first,
    [call("", "writer", { task: "Tell them." })],
    [call("", "send_email", EMAIL)],
  ).run("Go.");
  expect(first.outline()).toEqual([
    "invoke_agent support",
    " chat shop",
    " execute_tool writer",
    "  invoke_agent writer",
    "   chat shop",
  ]);

  await team(second, [{ text: "Done." }], [{ text: "Told." }]).resume(id, {
    decisions: [{ callId: pending[0].callId, type: "approve" }],
  });
  expect(second.outline()).toEqual([
    "invoke_agent support",
    " execute_tool writer",
    "  invoke_agent writer",
    "   execute_tool send_email",
    "   chat shop",
    " chat shop",
  ]);
  expect(first.spans().flatMap((span) => span.events)).toMatchObject([
    { name: "thoughtloop.ask", attributes: { why: "approval" } },
  ]);
});

test("a pattern is a workflow, and runs side by side keep apart", async () => {
  const { plugins, outline } = traced();
  const agent = vote(
    shopAgent(memoryJournal(), () => ({ text: "4" }), { plugins, tools: {} }),
    { samples: 2 },
  );
  await Promise.all([agent.run("2 + 2?"), agent.run("1 + 3?")]);
  const one = ["invoke_workflow vote", " invoke_agent support", "  chat shop", " invoke_agent support", "  chat shop"];
  expect(outline()).toEqual([...one, ...one]);
});

test("a run joins the span that is active where it starts", async () => {
  const storage = new AsyncLocalStorage();
  const manager = {
    active: () => storage.getStore() ?? ROOT_CONTEXT,
    with: (active, work, _, ...args) => storage.run(active, work, ...args),
    disable() {},
  };
  context.setGlobalContextManager(manager);
  onTestFinished(() => context.disable());
  const { plugins, outline, tracer } = traced();
  await tracer.startActiveSpan("request", async (span) => {
    await shopAgent(memoryJournal(), [{ text: "Yes." }], { plugins }).run("Well?");
    span.end();
  });
  expect(outline()).toEqual(["request", " invoke_agent support", "  chat shop"]);
});
