// The test runs that nobody asks for: one before the first step on a copy, and one after each edit where they are quick.
import type { RunView } from "../core/contracts/plugin.ts";
import type { Verdict } from "../core/record/events.ts";
import { briefing, essence, ROOM, type Room, SMALL_ROOM } from "./briefing.ts";
import { sha256 } from "./copy/disk.ts";
import type { WorkingCopy } from "./copy/working-copy.ts";
import { dueAtFirst, isAided } from "./due-call.ts";
import { stepsOnThisCopy } from "./open-copy.ts";
import { firstRunMark, type Outcome, outcomeMark, testHistory } from "./test-history.ts";
import type { Judge } from "./verify/judge.ts";
import { tallyOf } from "./verify/tally.ts";

/** Without a judge, no test may run unasked. */
interface Site {
  copy: WorkingCopy;
  judge: Judge | undefined;
}

const QUICK_MS = 5000;
/** An edit may have made an endless loop. */
const PATIENCE_MS = 4 * QUICK_MS;

/** A duration or a time of day, which differs in each run of the same failure. */
const TIMING = /\b\d+(?:\.\d+)? ?m?s\b|\b\d\d:\d\d:\d\d\b/g;
const LOAD_ERROR = /\b(?:Syntax|Indentation|Import|Reference|Name)Error\b|\bis not a function\b/;

const STOPPED = "stopped";

const AS_BEFORE = "The tests fail as before.";
const ANSWER_NOW = "If nothing else was asked, give the answer.";

const roomOf = (run: RunView): Room => (isAided(run) ? SMALL_ROOM : ROOM);

export const needsBriefing = ({ state }: RunView): boolean =>
  stepsOnThisCopy(state).length === 0 && !testHistory(state).first;

export async function openingNote(
  run: RunView,
  { copy, judge }: Site,
): Promise<Extract<Verdict, { kind: "note" | "mark" }>[]> {
  const started = performance.now();
  const tests = await judge?.judge(run.signal);
  const quick = tests !== undefined && performance.now() - started < QUICK_MS;
  const { text, ...files } = briefing(copy, run.state.turn.task, tests, roomOf(run), (text) => run.redact(text));
  const fails = tests?.passed === false;
  // Tests that have nothing to do with the task cannot tell a good rewrite from a bad one.
  const isUnrelated = fails && tests.findings !== undefined;
  const failure = fails && failureOf(run, copy, tests.text);
  const output = failure && isAided(run) && { output: run.redact(failure.text) };
  const first = { quick, passed: tests?.passed === true, ...(isUnrelated ? { shown: [] } : files), ...output };
  return [
    firstRunMark(first),
    ...(failure ? [outcomeMark(failure.outcome)] : []),
    ...(fails && isAided(run) ? [dueAtFirst(run, copy, first)] : []),
    ...(text ? [{ kind: "note" as const, text }] : []),
  ];
}

/** How the tests stand after the last edit of a step, if that is cheap to say. */
export async function testsAfterEdit(
  run: RunView,
  { copy, judge }: Site,
): Promise<{ outcome: Outcome; text: string } | undefined> {
  const steps = stepsOnThisCopy(run.state);
  const isLast = steps.at(-1)?.actions.filter(({ observation }) => !observation).length === 1;
  // A test run clears away what commands have built.
  const hasBuilt = steps.some(({ actions }) => actions.some(({ tool }) => tool === "run_command"));
  const { first } = testHistory(run.state);
  if (!judge || !isLast || hasBuilt || !first?.quick) return undefined;
  const changes = copy.changes();
  const late = new AbortController();
  const timer = setTimeout(() => late.abort(), PATIENCE_MS);
  try {
    const { passed, text } = await judge.judge(AbortSignal.any([run.signal, late.signal]));
    if (!passed) return failureOf(run, copy, text);
    const pass = first.passed ? "The tests pass, as they did at the start." : "The tests pass now.";
    // A small model whose edit has worked would go on editing.
    return { outcome: {}, text: isAided(run) ? `${pass} ${ANSWER_NOW}` : pass };
  } catch (error) {
    if (run.signal.aborted || !late.signal.aborted) throw error;
    copy.restore(changes);
    const text = `The tests, which were quick before, were stopped after ${PATIENCE_MS / 1000} s.`;
    return { outcome: { failure: STOPPED }, text };
  } finally {
    clearTimeout(timer);
  }
}

/** How the tests fail, at the length that the model can take. A small one is not made to read the same output again. */
export function failureOf(run: RunView, copy: WorkingCopy, output: string): { outcome: Outcome; text: string } {
  const text = essence(copy, output, roomOf(run));
  const failure = sha256(text.replace(TIMING, "")).slice(0, 16);
  const asBefore = failure === testHistory(run.state).latest?.failure;
  const passing = tallyOf(output)?.passed;
  return {
    outcome: { failure, asBefore, cannotLoad: LOAD_ERROR.test(text), ...(passing !== undefined && { passing }) },
    text: asBefore && isAided(run) ? AS_BEFORE : text,
  };
}

/** Whether an edit has left the tests as they were, or made them worse. */
export function isNoBetter({ state }: RunView, now: Outcome): boolean {
  const before = testHistory(state).latest;
  if (now.asBefore || now.failure === STOPPED) return true;
  if (now.failure === undefined) return false;
  const gain = (now.passing ?? 0) - (before?.passing ?? 0);
  return gain === 0 ? now.cannotLoad === true && !before?.cannotLoad : gain < 0;
}
