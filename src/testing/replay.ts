// A recorded run as a regression test: today's agent gets the same replies and observations, and must do the same.

import { fileURLToPath } from "node:url";
import { ThoughtloopError } from "../core/errors.ts";
import { clip } from "../core/json.ts";
import type { AgentPart, RunEvent } from "../core/record/events.ts";
import { findState, fold, stateOf } from "../core/record/fold.ts";
import { inContext, type Setup } from "../core/step/setup.ts";
import { warnOfUnknown } from "../core/unknown-options.ts";
import { readArchive } from "../runs/archive.ts";
import { type Agent, setupOf } from "../runtime/agent.ts";
import { setupFor } from "../runtime/entries.ts";
import {
  type Fact,
  factsOf,
  firstMismatch,
  isFromOutside,
  isOfPrompt,
  isOwnEnding,
  type Mismatch,
} from "./replay-facts.ts";
import { holdsResources, PLUGIN_TEXT, play, type Recording, type Segment } from "./replay-segment.ts";

/** The path of an exported run, or a run in a journal. */
export type ReplaySource = string | URL | { journal: Recording; id: string };

export interface ReplayOptions<Context = unknown> {
  /** Passed to `verify`, plugins, and the options that are functions. A run's context is never recorded. */
  context?: Context;
  /** Compare only what the agent does, not the instructions and the tools that it shows the model. */
  ignorePrompt?: boolean;
  /**
   * Take the outcomes of `verify` from the record, for a check that calls a network or a model. Default: only if
   * a plugin has an `open` hook, as a working copy does. Such a plugin never runs in a replay.
   */
  recordedChecks?: boolean;
}

export interface Difference {
  /** The run, or the child of it, that differs. */
  runId: string;
  /** 0 for the prompt, and for a pattern. */
  step: number;
  /** One line that says where. */
  summary: string;
  /** A unified diff, from the record to today. */
  diff: string;
}

export interface Replayed {
  id: string;
  /** The runs and the steps that came out the same, children's included. */
  runs: number;
  steps: number;
  /** The steps that were not compared, since the record shows that the agent got other tools or settings after them. */
  skipped?: number;
  /** The first difference. Absent if today's agent does exactly what was recorded. */
  difference?: Difference;
}

const MAX_DIFF_CHARS = 20_000;

/**
 * Feeds a recorded run, and then each of its children, through today's agent. No tool runs, no model is called, nobody
 * is asked for approval, and nothing is written.
 *
 * Compared: the prompt, how each reply is parsed and validated, each call's risk and need for approval, what guards and
 * plugins do, `verify`, the ending, and the children that a pattern starts.
 *
 * Taken from the record: the model's replies, errors, price and window, tool results, decisions, messages, cancels,
 * crashes, limits, the text that plugins add to the instructions, a fork's shared steps, and a pattern's checks and
 * scores.
 *
 * If the agent changed during a conversation, today's agent and `context` stand for the last version. Steps that had
 * other instructions are compared without their prompt, and steps that had other tools or settings are `skipped`.
 */
export async function replay<Answer, Context>(
  agent: Agent<Answer, Context>,
  source: ReplaySource,
  options: ReplayOptions<Context> = {},
): Promise<Replayed> {
  warnOfUnknown("replay()", options, ["context", "ignorePrompt", "recordedChecks"]);
  const root = await inContext(setupOf(agent), options.context);
  const { journal, id } = await opened(source);
  const setup = await setupFor(root, journal, await stateOf(journal, id));
  const replayed: Replayed = { id, runs: 0, steps: 0 };
  const difference = await replayRun(setup, id, { ...options, source: journal, replayed });
  return difference ? { ...replayed, difference } : replayed;
}

/** For any test runner: rejects with the first difference, as `replay-differs`. */
export async function assertReplay<Answer, Context>(
  agent: Agent<Answer, Context>,
  source: ReplaySource,
  options?: ReplayOptions<Context>,
): Promise<void> {
  const { difference } = await replay(agent, source, options);
  if (difference) throw new ThoughtloopError("replay-differs", `${difference.summary}\n${difference.diff}`);
}

async function opened(source: ReplaySource): Promise<{ journal: Recording; id: string }> {
  if (typeof source === "string" || source instanceof URL) {
    const archive = await readArchive(source instanceof URL ? fileURLToPath(source) : source);
    return { journal: archive, id: archive.id };
  }
  if (typeof source?.journal?.read === "function" && typeof source.id === "string") return source;
  throw new ThoughtloopError("invalid-replay", "A replay needs the path of an exported run, or { journal, id }.");
}

type Job = ReplayOptions & { source: Recording; replayed: Replayed };

async function replayRun(setup: Setup, id: string, job: Job): Promise<Difference | undefined> {
  const { start, events, fork, agent: last } = await stateOf(job.source, id);
  if (start.pattern !== setup.pattern?.name) {
    const [recorded = "", today = ""] = [start.pattern, setup.pattern?.name].map(
      (name) => `Pattern: ${name ?? "none"}\n`,
    );
    return differenceOf(id, { step: 0, subject: "Pattern", recorded, today });
  }
  // The steps that a fork shares with its source were another agent's.
  const own = events.slice(fork?.seq ?? 0);
  const compared: RunEvent[] = [];
  for (const [from, to] of segmentsOf(id, own)) {
    const [before, recorded] = [events.slice(0, events.length - own.length + from), own.slice(from, to)];
    const then = [...before, ...recorded].findLast((event) => event.type === "prompt")?.agent;
    // Today's agent stands for the last one on record, since no agent could match both sides of a deploy.
    const wasOther = (part: AgentPart): boolean => Boolean(then && last && then[part] !== last[part]);
    if (wasOther("tools") || wasOther("settings")) {
      job.replayed.skipped = (job.replayed.skipped ?? 0) + stepsAmong(recorded);
      continue;
    }
    const ignorePrompt = job.ignorePrompt || wasOther("instructions");
    const mismatch = await replaySegment(setup, { id, source: job.source, before, recorded }, { ...job, ignorePrompt });
    if (mismatch) return differenceOf(id, mismatch);
    for (const event of recorded) compared.push(event);
  }
  job.replayed.runs++;
  job.replayed.steps += stepsAmong(compared);

  const children = new Map(
    compared.flatMap((event) => (event.type === "child" ? [[event.childId, event.member]] : [])),
  );
  for (const [runId, name] of children) {
    // A crash may have come between a child's announcement and its start.
    if (!(await findState(job.source, runId))) continue;
    const member = setup.members.get(name);
    const difference = member
      ? await replayRun(member, runId, job)
      : await differenceOf(id, { step: 0, subject: "Member", recorded: `Member: ${name}\n`, today: "" });
    if (difference) return difference;
  }
  return undefined;
}

const stepsAmong = (events: readonly RunEvent[]): number => events.filter(({ type }) => type === "step").length;

function* segmentsOf(id: string, events: readonly RunEvent[]): Generator<[from: number, to: number]> {
  let from = 0;
  let isRunning = false;
  for (const [index, event] of [...events, undefined].entries()) {
    // The agent's own `approve` decides without a pause. A script may ask it a thousand times.
    if (event?.type === "decision" && event.askedIn === id && isRunning) continue;
    isRunning = event !== undefined && !isFromOutside(event) && event.type !== "end" && event.type !== "handoff";
    if (event && !isFromOutside(event)) continue;
    if (index > from) yield [from, index];
    from = index + 1;
  }
}

async function replaySegment(setup: Setup, segment: Segment, job: Job): Promise<Mismatch | undefined> {
  const leftOut = new Set(setup.plugins.filter(holdsResources).map(({ name }) => name));
  const latest = fold(segment.id, segment.before).steps.at(-1);
  const announced = new Set(segment.before.flatMap((event) => (event.type === "child" ? [event.key] : [])));
  const compared = (events: readonly RunEvent[]): Fact[] =>
    factsOf(
      withoutOnDone(events).filter((event) => event.type !== "child" || !announced.has(event.key)),
      latest,
      (plugin) => !leftOut.has(plugin),
    ).filter((fact) => !(job.ignorePrompt && isOfPrompt(fact)));
  const recorded = compared(segment.recorded);
  if (recorded.length === 0) return undefined;

  const { events, wanted } = await play(setup, segment, job);
  const today = compared(events).map((fact) => withPluginText(fact, recorded));
  if (wanted)
    today.push({
      step: today.at(-1)?.step ?? latest?.n ?? 0,
      title: "Wants",
      text: `${wanted}, which is not on record`,
      rank: 0,
    });
  const endsEarly = !segment.recorded.some((event) => event.type === "end" && isOwnEnding(event.ending));
  return firstMismatch(recorded, today, endsEarly);
}

/** A replay does not call `onDone`, which may have effects. Its verdicts are those stored directly before a `done`. */
function withoutOnDone(events: readonly RunEvent[]): readonly RunEvent[] {
  const end = events.findIndex((event) => event.type === "end" && event.ending.status === "done");
  if (end < 0) return events;
  const from = events.slice(0, end).findLastIndex(({ type }) => type !== "verdict") + 1;
  return events.toSpliced(from, end - from);
}

/** Fills in the `PLUGIN_TEXT` placeholder from the record, if the text around it is the same. */
function withPluginText(fact: Fact, recorded: readonly Fact[]): Fact {
  if (!isOfPrompt(fact) || !fact.text.includes(PLUGIN_TEXT)) return fact;
  const [head = "", tail = ""] = fact.text.split(PLUGIN_TEXT);
  const old = recorded.find(({ step, title }) => step === fact.step && title === fact.title)?.text;
  const fits = old?.startsWith(head.trimEnd()) && old.endsWith(tail.trimStart());
  return { ...fact, text: fits && old ? old : head.trimEnd() + tail };
}

async function differenceOf(runId: string, { step, subject, recorded, today }: Mismatch): Promise<Difference> {
  const { structuredPatch } = await import("diff");
  const patch = structuredPatch("", "", recorded, today, "", "", { context: 3, maxEditLength: 2000 });
  const whole = (sign: string, text: string) => text.trimEnd().replace(/^/gm, sign);
  const hunks = patch?.hunks.map(({ lines }) => lines.join("\n")) ?? [`${whole("-", recorded)}\n${whole("+", today)}`];
  const summary = `Run ${runId} differs${step > 0 ? ` at step ${step}` : ""}: ${subject}.`;
  return { runId, step, summary, diff: clip(`--- recorded\n+++ today\n${hunks.join("\n@@\n")}`, MAX_DIFF_CHARS) };
}
