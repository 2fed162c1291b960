// A `code` action runs in slices: the script runs until it waits, and the calls that it has made are recorded. The
// loop then acts on those as on any others, and comes back here when all have their results.

import type { ScriptProgress } from "../contracts/sandbox.ts";
import { asText, clip, type Json } from "../json.ts";
import type { Call, EventBody } from "../record/events.ts";
import type { Action, Step } from "../record/state.ts";
import { type Outcome, observe } from "./observe.ts";
import type { Run } from "./run.ts";

const MAX_LISTED = 5;
const MAX_LISTED_CHARS = 200;
const OUTDATED = "The answer was not taken, since you wrote it before that change. Give it again as things now stand.";

export async function advanceScript(run: Run, script: Action): Promise<undefined> {
  const { state } = run;
  const { callId } = script;
  const step = state.steps.at(-1) as Step;
  const end = ({ text, ...rest }: Outcome, causes?: EventBody[]) =>
    observe(run, script, { text: rest.error ? text + changesIn(step) : text, ...rest }, causes);
  // A message or a fork has begun another turn since.
  if (state.turn.steps === 0) return end({ text: "This script was interrupted before its end.", error: "unknown" });

  const now = run.host.clock?.(callId, step.actions.length - 1) ?? Date.now();
  let progress: ScriptProgress;
  try {
    progress = await (await run.sandbox()).advance(run, now);
  } catch (error) {
    if (!run.interruption) run.fail(error, "sandbox-error", "The sandbox for scripts failed");
    return undefined;
  }
  if ("calls" in progress) {
    const calls = progress.calls.map(
      (call, index): Call => ({ callId: `${callId}.${step.actions.length + index}`, ...call, parent: callId }),
    );
    await run.findOrigins(calls);
    await run.record([{ type: "script", callId, now, calls }]);
    return undefined;
  }
  const { answer, broken, ...outcome } = progress;
  if (broken) return end(outcome, broken === "all" ? [{ type: "script", callId, now, reset: true }] : []);
  if (answer === undefined) return end(outcome, [{ type: "script", callId, now }]);
  if (step.actions.some(({ proposed }) => proposed !== undefined))
    return end({ text: `${outcome.text}\n${OUTDATED}`.trim() }, [{ type: "script", callId, now }]);
  return end(outcome, [{ type: "script", callId, now, answer }, ...(await verdictsOn(run, step, answer))]);
}

/** Plugins see an answer as they do one that stands in a reply. */
function verdictsOn(run: Run, { thought }: Step, answer: Json): Promise<EventBody[]> {
  return run.consult("afterReply", (plugin) => plugin.afterReply?.(run, { thought, answer }));
}

/** A model that is not told what a failed script had done will fix the script and repeat every call. */
function changesIn({ actions }: Step): string {
  const begun = actions.filter(({ started, observation }) => started && observation?.error !== "skipped");
  if (begun.length === 0) return "";
  const line = ({ tool, input, observation }: Action): string =>
    `- ${clip(`${tool}(${asText(input)})`, MAX_LISTED_CHARS)}${observation?.error ? ", which did not succeed" : ""}`;
  const which =
    begun.length > MAX_LISTED
      ? `${begun.length} calls, which are not undone. The last`
      : "these calls, which are not undone";
  return [`\nIt had made ${which}:`, ...begun.slice(-MAX_LISTED).map(line)].join("\n");
}
