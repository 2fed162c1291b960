import type { Tracer } from "@opentelemetry/api";
import type { Journal } from "../core/contracts/journal.ts";
import type { Plugin } from "../core/contracts/plugin.ts";
import { type State, stateOf } from "../core/record/state.ts";
import { defaultTracer, Stretch } from "./stretch.ts";

export interface TelemetryOptions {
  /** Default: the global provider's. */
  tracer?: Tracer;
  /** Also record tasks, prompts, replies, tool inputs and outputs, and error messages. Default false. */
  content?: boolean;
}

/** A plugin that reports runs as spans, by OpenTelemetry's GenAI conventions. */
export function telemetry({ tracer = defaultTracer(), content = false }: TelemetryOptions = {}): Plugin {
  const stretches = new Map<string, Stretch>();

  function stretchOf(id: string): Stretch {
    const stretch = stretches.get(id) ?? new Stretch(id, tracer, content);
    stretches.set(id, stretch);
    return stretch;
  }

  function link(stretch: Stretch): void {
    const parentId = stretch.start?.parent?.runId;
    if (parentId) stretch.parent ??= stretches.get(parentId);
  }

  /** A resumed run's relatives may have no `open` hook of their own: a pattern above it, or a member below it. */
  async function adopt(state: State, journal: Journal): Promise<void> {
    const stretch = stretchOf(state.id);
    stretch.adopt(state);
    link(stretch);
    const unknown = [...state.openChildren.values()]
      .map((child) => child.runId)
      .filter((id) => !stretches.get(id)?.start);
    if (stretch.parent && !stretch.parent.start && state.start.parent) unknown.push(state.start.parent.runId);
    for (const id of unknown) if (await journal.find(id)) await adopt(await stateOf(journal, id), journal);
  }

  /** Children that were adopted and never moved go with it. */
  function forget(id: string, stretch: Stretch): void {
    stretches.delete(id);
    for (const [childId, child] of stretches) if (child.parent === stretch) forget(childId, child);
  }

  return {
    name: "telemetry",
    open: ({ state, journal }) => adopt(state, journal).then(() => undefined),
    onEvent(event) {
      if (!("seq" in event)) return;
      const stretch = stretchOf(event.runId);
      stretch.take(event);
      link(stretch);
      if (event.type !== "end" && event.type !== "handoff") return;
      stretch.close(event.type === "end" ? event.ending : undefined);
      forget(event.runId, stretch);
    },
  };
}
