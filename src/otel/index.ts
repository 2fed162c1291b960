import type { Tracer } from "@opentelemetry/api";
import type { Journal } from "../core/contracts/journal.ts";
import type { Plugin } from "../core/contracts/plugin.ts";
import { stateOf } from "../core/record/fold.ts";
import type { State } from "../core/record/state.ts";
import { warnOfUnknown } from "../core/unknown-options.ts";
import { defaultTracer, RunSpans } from "./run-spans.ts";

export interface TelemetryOptions {
  /** The tracer that creates the spans. Default: the global provider's tracer named "thoughtloop". */
  tracer?: Tracer;
  /**
   * Also record error messages, `gen_ai.system_instructions`, `gen_ai.input.messages`, `gen_ai.output.messages`,
   * `gen_ai.tool.call.arguments` and `gen_ai.tool.call.result`. A `chat` span's input is only what is new since the
   * previous request. Default false.
   */
  content?: boolean;
}

/**
 * A plugin that reports runs as spans, by OpenTelemetry's GenAI conventions. Beside the standard attributes:
 *
 * - A run has `thoughtloop.run.id`, `.protocol`, `.status`, `.stop.reason` and `.verified`, and the events
 *   `thoughtloop.ask`, `.check` and `.verdict`. Its `gen_ai.conversation.id` is the root run's id.
 * - A request has `thoughtloop.step` or `.aside`.
 * - Both have `thoughtloop.usage.thought_tokens`, `.usd` and `.estimated`.
 */
export function telemetry(options: TelemetryOptions = {}): Plugin {
  warnOfUnknown("telemetry()", options, ["tracer", "content"]);
  const { tracer = defaultTracer(), content = false } = options;
  const byRun = new Map<string, RunSpans>();

  function spansOf(id: string): RunSpans {
    const spans = byRun.get(id) ?? new RunSpans(id, tracer, content);
    byRun.set(id, spans);
    return spans;
  }

  function link(spans: RunSpans): void {
    const parentId = spans.start?.parent?.runId;
    if (parentId) spans.parent ??= byRun.get(parentId);
  }

  /** A resumed run's relatives may have no `open` hook of their own: a pattern above it, or a member below it. */
  async function adopt(state: State, journal: Journal): Promise<void> {
    const spans = spansOf(state.id);
    spans.adopt(state);
    link(spans);
    const unknown = [...state.openChildren.values()].map((child) => child.runId).filter((id) => !byRun.get(id)?.start);
    if (spans.parent && !spans.parent.start && state.start.parent) unknown.push(state.start.parent.runId);
    for (const id of unknown) if (await journal.find(id)) await adopt(await stateOf(journal, id), journal);
  }

  /** Also drops children that were adopted and have had no event since. */
  function forget(id: string, spans: RunSpans): void {
    byRun.delete(id);
    for (const [childId, child] of byRun) if (child.parent === spans) forget(childId, child);
  }

  return {
    name: "telemetry",
    open: ({ state, journal }) => adopt(state, journal).then(() => undefined),
    onEvent(event) {
      if (!("seq" in event)) return;
      const spans = spansOf(event.runId);
      spans.take(event);
      link(spans);
      if (event.type !== "end" && event.type !== "handoff") return;
      spans.close(event.type === "end" ? event.ending : undefined);
      forget(event.runId, spans);
    },
  };
}
