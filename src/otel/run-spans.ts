import type { Attributes, Context, Span, Tracer } from "@opentelemetry/api";
import type { Call, Ending, EventOf, Prompt, RunEvent, Usage } from "../core/record/events.ts";
import { openActions, type State } from "../core/record/state.ts";
import { addUsage, NO_USAGE } from "../core/record/usage.ts";
import { loadOptional } from "../package/optional.ts";
import * as genAi from "./attributes.ts";

const need = { for: "thoughtloop/otel", install: "@opentelemetry/api" };
const { context, SpanKind, SpanStatusCode, trace } = await loadOptional(() => import("@opentelemetry/api"), need);

export const defaultTracer = (): Tracer => trace.getTracer("thoughtloop");

/**
 * The spans of one run, from when this process starts or resumes it until it ends, pauses or is requeued. They are made
 * from events, with the events' times. The run's own span is created lazily, since a resumed run's agent and parent
 * become known only after its first event.
 */
export class RunSpans {
  parent: RunSpans | undefined;
  start: EventOf<"start"> | undefined;
  readonly #id: string;
  readonly #tracer: Tracer;
  readonly #content: boolean;
  readonly #calls = new Map<string, Call>();
  readonly #toolSpans = new Map<string, Span>();
  readonly #early: [name: string, attributes: Attributes, at: number][] = [];
  #began: { at: number; context: Context } | undefined;
  #span: Span | undefined;
  #prompt: Prompt | undefined;
  #usage: Usage = NO_USAGE;
  /** When the run last did anything, which is when the next thing began. */
  #lastAt = 0;
  #task: string | undefined;
  /** What the model has not been shown yet. */
  #unsent: genAi.ChatMessage[] = [];

  constructor(id: string, tracer: Tracer, content: boolean) {
    this.#id = id;
    this.#tracer = tracer;
    this.#content = content;
  }

  /** Takes from a resumed run's state what its new events do not repeat. */
  adopt(state: State): void {
    this.start ??= state.start;
    this.#prompt ??= state.prompt;
    this.#task ??= state.turn.task;
    for (const action of openActions(state)) this.#calls.set(action.callId, action);
  }

  take(event: RunEvent): void {
    // A fork's start bears the time of the run that it came from.
    if (!this.#began || event.type === "fork") this.#began = { at: event.at, context: context.active() };
    if (event.type === "start") this.start = event;
    if (event.type === "start" || event.type === "message")
      this.#userSaid(event.type === "start" ? event.task : event.text);
    else if (event.type === "prompt") this.#prompt = event.prompt;
    else if (event.type === "step" || event.type === "aside") this.#replied(event);
    else if (event.type === "model-error")
      this.#fail(this.#chat(this.#lastAt), event.code, event.message).end(event.at);
    else if (event.type === "script") this.#ranScript(event);
    else if (event.type === "observation") this.#observed(event);
    else this.#note(event);
    this.#lastAt = event.at + (event.type === "model-error" ? (event.waitMs ?? 0) : 0);
  }

  /** Without an ending, the run was handed to workers. */
  close(ending?: Ending): void {
    if (!this.#began) return;
    const span = this.#runSpan();
    for (const open of this.#toolSpans.values()) open.end(this.#lastAt);
    span.setAttributes({
      ...genAi.modelAttributes(this.#prompt?.model),
      "thoughtloop.protocol": this.#prompt?.protocol,
    });
    if (!this.start?.pattern) span.setAttributes(genAi.usageAttributes(this.#usage));
    if (ending) span.setAttributes(genAi.endingAttributes(ending));
    if (ending?.status === "failed") this.#fail(span, ending.error.code, ending.error.message);
    this.#record(span, {
      "gen_ai.system_instructions": this.#prompt && genAi.textParts(this.#prompt.system),
      "gen_ai.input.messages": this.#task && [genAi.userMessage(this.#task)],
      "gen_ai.output.messages": ending?.status === "done" ? [genAi.answerMessage(ending.answer)] : undefined,
    });
    span.end(this.#lastAt);
  }

  #runSpan(): Span {
    if (this.#span) return this.#span;
    const { agent, pattern, parent } = this.start ?? {};
    const operation = pattern ? "invoke_workflow" : "invoke_agent";
    const attributes = {
      "gen_ai.operation.name": operation,
      [pattern ? "gen_ai.workflow.name" : "gen_ai.agent.name"]: pattern ?? agent,
      "gen_ai.conversation.id": parent?.rootId ?? this.#id,
      "thoughtloop.run.id": this.#id,
    };
    const { at, context: active } = this.#began ?? { at: Date.now(), context: context.active() };
    // The key of a child that serves as a tool is its call's id.
    const above = this.parent && parent && (this.parent.#toolSpan(parent.key, at) ?? this.parent.#runSpan());
    const name = `${operation} ${pattern ?? agent ?? ""}`.trim();
    this.#span = this.#tracer.startSpan(
      name,
      { attributes, startTime: at },
      above ? trace.setSpan(active, above) : active,
    );
    for (const early of this.#early) this.#span.addEvent(...early);
    return this.#span;
  }

  #child(
    name: string,
    startTime: number,
    attributes: Attributes,
    kind = SpanKind.INTERNAL,
    above = this.#runSpan(),
  ): Span {
    return this.#tracer.startSpan(name, { attributes, startTime, kind }, trace.setSpan(context.active(), above));
  }

  #chat(startTime: number): Span {
    const spec = this.#prompt?.model;
    const attributes = {
      "gen_ai.operation.name": "chat",
      "gen_ai.conversation.id": this.start?.parent?.rootId ?? this.#id,
      ...genAi.modelAttributes(spec),
    };
    const kind = spec?.startsWith("local:") ? SpanKind.INTERNAL : SpanKind.CLIENT;
    return this.#child(spec ? `chat ${genAi.modelId(spec)}` : "chat", startTime, attributes, kind);
  }

  #userSaid(text: string): void {
    this.#task = text;
    this.#unsent.push(genAi.userMessage(text));
  }

  #replied(event: EventOf<"step" | "aside">): void {
    const span = this.#chat(event.at - event.ms);
    this.#usage = addUsage(this.#usage, event.usage);
    span.setAttributes({
      ...genAi.usageAttributes(event.usage, event.reply),
      "gen_ai.response.finish_reasons": [genAi.finishReason(event.reply)],
      ...(event.type === "step" ? { "thoughtloop.step": event.n } : { "thoughtloop.aside": event.purpose }),
    });
    const input = event.type === "step" ? this.#unsent.splice(0) : [genAi.userMessage(event.request)];
    this.#record(span, { "gen_ai.input.messages": input, "gen_ai.output.messages": [genAi.replyMessage(event)] });
    span.end(event.at);
    if (event.type !== "step") return;
    this.#calls.clear();
    for (const call of event.calls ?? []) this.#calls.set(call.callId, call);
    if (event.fault) this.#unsent.push(genAi.userMessage(event.fault));
  }

  #ranScript({ callId, now, calls = [] }: EventOf<"script">): void {
    this.#toolSpan(callId, now);
    for (const call of calls) this.#calls.set(call.callId, call);
  }

  #toolSpan(callId: string, startTime: number): Span | undefined {
    const call = this.#calls.get(callId);
    if (!call || this.#toolSpans.has(callId)) return this.#toolSpans.get(callId);
    // A name that the model made up is content, and would make the set of span names unbounded.
    const isKnown = call.script || this.#prompt?.tools.some(({ name }) => name === call.tool);
    const script = call.parent === undefined ? undefined : this.#toolSpan(call.parent, startTime);
    const named = isKnown ? call : { ...call, tool: "(unknown)" };
    const span = this.#child(
      `execute_tool ${named.tool}`,
      startTime,
      genAi.toolAttributes(named),
      SpanKind.INTERNAL,
      script,
    );
    this.#record(span, { "gen_ai.tool.call.arguments": call.input });
    this.#toolSpans.set(callId, span);
    return span;
  }

  #observed({ callId, at, observation: { text, error, ms = 0 } }: EventOf<"observation">): void {
    if (!this.#calls.get(callId)?.parent) this.#unsent.push(genAi.toolMessage(callId, text));
    const span = this.#toolSpan(callId, at - ms);
    if (!span) return;
    this.#toolSpans.delete(callId);
    if (error) this.#fail(span, error, text);
    else this.#record(span, { "gen_ai.tool.call.result": text });
    span.end(at);
  }

  /** Questions, and what guards and checks decided, without their text. */
  #note(event: RunEvent): void {
    const add = (attributes: Attributes): void => {
      if (this.#span) this.#span.addEvent(`thoughtloop.${event.type}`, attributes, event.at);
      else this.#early.push([`thoughtloop.${event.type}`, attributes, event.at]);
    };
    if (event.type === "ask") add({ "gen_ai.tool.call.id": event.callId, why: event.why });
    else if (event.type === "check" && event.by !== "none") add({ by: event.by, passed: event.problem === undefined });
    else if (event.type === "verdict" && event.verdict.kind !== "mark")
      add({ plugin: event.plugin, kind: event.verdict.kind });
    const told =
      event.type === "verdict" && event.verdict.kind === "note"
        ? event.verdict.text
        : event.type === "check" && event.problem;
    if (told) this.#unsent.push(genAi.userMessage(told));
  }

  /** An error's message may quote the task or a tool's output, so it counts as content. */
  #fail(span: Span, type: string, message: string): Span {
    return span
      .setAttribute("error.type", type)
      .setStatus({ code: SpanStatusCode.ERROR, ...(this.#content && { message }) });
  }

  #record(span: Span, content: Record<string, unknown>): void {
    if (!this.#content) return;
    for (const [name, value] of Object.entries(content)) {
      if (value !== undefined) span.setAttribute(name, typeof value === "string" ? value : JSON.stringify(value));
    }
  }
}
