import { derived, type Plugin } from "../core/contracts/plugin.ts";
import type { Call, Observation, RunEvent } from "../core/record/events.ts";
import { ownActions } from "../core/record/state.ts";
import { canonical } from "./actions.ts";

const NAME = "loop";

interface Repeats {
  calls: readonly Call[];
  /** By action, then by observation: how often the pair came, and how many different pairs were known at the last time. */
  seen: Map<string, Map<string, { count: number; known: number }>>;
  known: number;
  lastAction?: string;
  /** The repeats of the latest step that the guard has not yet given a verdict on. */
  open: { tool: string; count: number; stuckAt?: number }[];
}

const repeatsOf = derived<Repeats>(() => ({ calls: [], seen: new Map(), known: 0, open: [] }), track);

/**
 * Warns the model when it repeats a call back to back, or gets the same result from the same call again. From the third
 * such result on, it stops the run if nothing new was seen in between. A user's message resets the counts, and
 * `repeatable` tools are exempt.
 */
export function loopGuard(): Plugin {
  return {
    name: NAME,
    // Here, not after the action: only now are the observations on record as all plugins have left them.
    beforeRequest({ state, tools }) {
      const { open, known } = repeatsOf(state);
      if (open.length === 0) return undefined;
      const repeats = open.filter(({ tool }) => !tools.get(tool)?.repeatable);
      const stuck = repeats.find(({ stuckAt }) => stuckAt === known);
      if (stuck) {
        const text = `${stuck.tool} was called ${stuck.count} times with the same input and the same result.`;
        return { kind: "stop", reason: "loop", text };
      }
      const [repeat] = repeats;
      if (!repeat) return undefined;
      // A repeat that gave something new may be just right: that is how `lookup` reaches its next match.
      const what =
        repeat.count > 1
          ? "with this input before, and got the same result. Try something else, or give your answer."
          : "twice in a row with this input. Repeat it only while the results are new and useful.";
      return { kind: "note", text: `You have called ${repeat.tool} ${what}` };
    },
  };
}

function track(repeats: Repeats, event: RunEvent): void {
  if (event.type === "step") Object.assign(repeats, { calls: event.calls ?? [], open: [] });
  else if (event.type === "script") repeats.calls = [...ownActions(repeats.calls), ...(event.calls ?? [])];
  else if (event.type === "message")
    Object.assign(repeats, { seen: new Map(), known: 0, lastAction: undefined, open: [] });
  else if (event.type === "fork" || (event.type === "verdict" && event.plugin === NAME)) repeats.open = [];
  else if (event.type === "observation") {
    const call = repeats.calls.find(({ callId }) => callId === event.callId);
    // Invalid calls have a limit of their own, in the core loop.
    const { error } = event.observation;
    if (call && error !== "invalid" && error !== "skipped") count(repeats, call, event.observation);
  }
}

function count(
  repeats: Repeats,
  { tool, input, parent }: Call,
  { text, whole = text, value = whole, images }: Observation,
): void {
  const action = tool + canonical(input);
  const result = images ? value + images.map(({ hash }) => hash).join() : value;
  const results = repeats.seen.get(action) ?? new Map<string, { count: number; known: number }>();
  const before = results.get(result);
  const count = (before?.count ?? 0) + 1;
  const stuckAt = count >= 3 && before?.known === repeats.known ? repeats.known : undefined;
  if (!before) repeats.known++;
  repeats.seen.set(action, results.set(result, { count, known: repeats.known }));
  // A script may well repeat a call. Its calls only show whether the script brought anything new.
  if (parent) return;
  if (before || action === repeats.lastAction) repeats.open.push({ tool, count, stuckAt });
  repeats.lastAction = action;
}
