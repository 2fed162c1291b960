// The first events of a fork: those that it copies from its source, and its own.

import type { Journal } from "../core/contracts/journal.ts";
import { ThoughtloopError } from "../core/errors.ts";
import { asText, clip } from "../core/json.ts";
import type { Call, EventBody, Parent, RunEvent } from "../core/record/events.ts";
import { fold } from "../core/record/fold.ts";
import { openActions, type State } from "../core/record/state.ts";
import type { FirstEvents } from "../core/step/recorder.ts";
import type { Setup } from "../core/step/setup.ts";
import type { Attached, Attachment } from "./attachments.ts";
import { effectsOf } from "./family.ts";
import { abandon, messageEvent, type StartOptions, startEvent } from "./run-events.ts";

export interface Forking extends StartOptions {
  /** The fork copies steps 1 to this one. With 0, it copies only the task. */
  afterStep: number;
  /** A user's message, added after the copied steps. */
  message?: string;
  /** They go with the `message`. */
  attachments?: readonly Attachment[];
}

/** Not public. A chat forks at a user's message, which the number of a step cannot name. */
export interface ExactForking extends Forking {
  /** The last event to share. It lies between step `afterStep` and the next. With 0, `message` replaces the task. */
  throughSeq?: number;
  /** The fork is no experiment, but replaces its source, so its model must know what was done there. */
  replaces?: true;
}

const NOTED_EFFECTS = 20;

/** What belongs to a step itself. Whatever trails after the last of these is about the next step, or the ending. */
const SHARED: ReadonlySet<RunEvent["type"]> = new Set([
  "start",
  "prompt",
  "fork",
  "step",
  "script",
  "observation",
  "check",
  "verdict",
]);

/** The events that a fork takes over from `source`, and those that make it a run of its own. */
export async function forkEvents(
  setup: Setup,
  journal: Journal,
  source: State,
  options: ExactForking,
  { parent, attachments, blobs }: Attached & { parent?: Parent },
): Promise<FirstEvents> {
  const { afterStep, message } = options;
  if (source.start.pattern || setup.pattern) {
    throw new ThoughtloopError(
      "invalid-fork",
      "A pattern has no steps of its own to fork at. Fork one of its children.",
    );
  }
  if (!Number.isInteger(afterStep) || afterStep < 0 || afterStep > source.steps.length) {
    throw new ThoughtloopError(
      "invalid-fork",
      `Run ${source.id} can be forked after step 0 to ${source.steps.length}, not ${afterStep}.`,
    );
  }
  const nextStep = source.events.findIndex((event) => event.type === "step" && event.n > afterStep);
  const before = nextStep < 0 ? source.events : source.events.slice(0, nextStep);
  const lastOwn = before.findLastIndex(({ type }) => SHARED.has(type) || (type === "message" && message === undefined));
  const { history, meta } = source.start;
  const isAnew = options.throughSeq === 0;
  const first = isAnew ? { task: message ?? "", attachments, at: Date.now() } : source.start;
  const start = startEvent(setup, first.task, { ...options, meta: options.meta ?? meta }, parent);
  const copied = [
    { ...start, attachments: first.attachments, history, seq: 1, at: first.at },
    ...before.slice(1, options.throughSeq ?? lastOwn + 1),
  ];

  // A call left open is not the fork's to run: its id is the parent's idempotency key, and its approval the parent's.
  const isOpen = new Set(openActions(fold(source.id, copied)).map(({ callId }) => callId));
  const open = source.steps[afterStep - 1]?.actions.filter(({ callId }) => isOpen.has(callId)) ?? [];
  const later = source.steps.slice(afterStep).flatMap((step) => step.actions);
  const effects = await effectsOf(journal, source, [...open, ...later]);
  // Where the source is a fork at a later point, what it knew to be done stays done.
  for (const event of source.events.slice(copied.length)) if (event.type === "fork") effects.push(...event.effects);
  const bodies: EventBody[] = [
    { type: "fork", from: source.id, afterStep, effects, ...(options.replaces && noteOn(effects)) },
    ...open.filter(({ script }) => !script).map((action) => abandon(source, action)),
  ];
  if (message !== undefined && !isAnew) bodies.push(messageEvent(message, attachments, setup.redact));
  return { copied, bodies, blobs };
}

function noteOn(effects: readonly Call[]): { note?: string } {
  if (effects.length === 0) return {};
  const calls = effects.slice(0, NOTED_EFFECTS).map(({ tool, input }) => `- ${tool} ${clip(asText(input), 500)}`);
  const more = effects.length > NOTED_EFFECTS ? [`- and ${effects.length - NOTED_EFFECTS} more`] : [];
  const head = "A reply that has since been replaced made these calls, and what they did is not undone:";
  return { note: [head, ...calls, ...more, "Repeat one only if the user wants it done again."].join("\n") };
}
