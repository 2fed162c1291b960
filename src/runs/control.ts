// Controlling a run from any process. None of this needs the agent's code.

import type { Journal } from "../core/contracts/journal.ts";
import { ThoughtloopError } from "../core/errors.ts";
import { isConclusive } from "../core/record/endings.ts";
import type { Decision, Pending } from "../core/record/events.ts";
import { stateOf } from "../core/record/fold.ts";
import { decisionEvents, pendingOf } from "../core/step/approval.ts";
import { Inbox } from "../core/step/inbox.ts";
import { Recorder } from "../core/step/recorder.ts";
import { warnOfUnknown } from "../core/unknown-options.ts";
import { attachToMessage } from "../runtime/attachments.ts";
import { checkEdits } from "../runtime/edits.ts";
import { cancelIfOpen } from "../runtime/family.ts";
import { type Reopening, reopenEvents, TO_WORKER, userText } from "../runtime/run-events.ts";
import { environmentSecrets, redactor } from "../text/secrets.ts";

const redact = (text: string): string => redactor(environmentSecrets())(text);

export async function rootOf(journal: Journal, id: string): Promise<string> {
  return (await stateOf(journal, id)).start.parent?.rootId ?? id;
}

export interface Decided {
  /** The run to resume: the root, where the call is a child's. */
  id: string;
  /** The calls that still wait. */
  pending: Pending[];
  /** Whether workers will continue the run. If not, call `agent.resume(id)`. */
  queued: boolean;
}

/** Records decisions on a paused run, all or none. `id` may be the run that made the call, or any above it. */
export async function decide(journal: Journal, id: string, decisions: readonly Decision[]): Promise<Decided> {
  return (await Recorder.claim(journal, await rootOf(journal, id))).during(async (recorder) => {
    const { state } = recorder;
    const waiting = pendingOf(state);
    const events = decisionEvents(waiting, decisions, redact);
    await checkEdits(journal, state, events);
    const pending = waiting.filter((call) => !decisions.some(({ callId }) => callId === call.callId));
    // A running run accepts no decisions, so it is queued only once it, or one of its children, has all that it needs.
    const isFree = waiting.some(({ runId }) => !pending.some((call) => call.runId === runId));
    const queued = isFree && state.detached && journal.hasQueue === true;
    if (events.length > 0) await recorder.record(queued ? [...events, TO_WORKER] : events, { sync: true });
    return { id: state.id, pending, queued };
  });
}

/** `agent.resume`, done by workers: records the decisions, the message or the limits, and queues the run. */
export async function requeue(journal: Journal, id: string, options: Reopening = {}): Promise<void> {
  warnOfUnknown("requeue()", options, ["decisions", "message", "attachments", "limits"]);
  return requeueFor(redact, journal, id, options);
}

/** Not public: for a caller that has the agent, and so knows its secrets too. */
export async function requeueFor(
  redact: (text: string) => string,
  journal: Journal,
  id: string,
  options: Reopening,
): Promise<void> {
  if (!journal.hasQueue) {
    throw new ThoughtloopError("no-queue", "Only a PostgreSQL journal has workers to leave a run to. Resume it here.");
  }
  await (await Recorder.claim(journal, await rootOf(journal, id))).during(async (recorder) => {
    const { state } = recorder;
    const isBare = options.message === undefined && !options.decisions?.length && !options.attachments?.length;
    if (state.ending?.status === "done" && isBare) return;
    const attached = await attachToMessage(options, { info: () => state.prompt?.info, redact, state });
    const events = reopenEvents(state, options, redact, attached);
    await checkEdits(journal, state, events);
    const inbox = new Inbox(recorder, redact, () => {}); // A cancel stays there, for the worker.
    const opened = inbox.withOlderSteers(events);
    await recorder.record([...opened.events, TO_WORKER], { blobs: attached.blobs, letterIds: opened.letterIds });
  });
}

/**
 * Sends a message to a run that has not finished. The model reads it before its next step, and before any newer
 * message. A pattern passes it to its open children, and to those that start later in the turn.
 */
export async function steer(journal: Journal, id: string, text: string, { by }: { by?: string } = {}): Promise<void> {
  const { ending } = await stateOf(journal, id);
  if (ending && isConclusive(ending)) {
    throw new ThoughtloopError(
      "run-ended",
      `Run ${id} has ended, so it cannot be steered. Resume it with a message instead.`,
    );
  }
  await journal.post(id, { type: "steer", text: userText(text, "message", redact), by });
}

/** Stops a run and its children: at once if nobody owns it, and otherwise as soon as its owner hears. */
export async function cancel(journal: Journal, id: string, { by }: { by?: string } = {}): Promise<void> {
  if (!(await cancelIfOpen(journal, id, by))) {
    throw new ThoughtloopError("run-ended", `Run ${id} has already ended, so there is nothing to cancel.`);
  }
}
