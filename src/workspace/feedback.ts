// The test runs that nobody asks for: one before the first step on a copy, and one after each edit where they are quick.
import type { RunView } from "../core/contracts/plugin.ts";
import type { Call, Observation, RunEvent, Verdict } from "../core/record/events.ts";
import { type DueCall, isSmall, UNFINISHED } from "../small-models/aids.ts";
import { briefing, essence, ROOM, type Room, SMALL_ROOM } from "./briefing.ts";
import { lastMark, markIn } from "./copy/locate.ts";
import type { WorkingCopy } from "./copy/working-copy.ts";
import { stepsOnThisCopy } from "./take-up.ts";
import type { Judge } from "./verify/judge.ts";

/** Without a judge, no test may run unasked. */
interface Site {
  copy: WorkingCopy;
  judge: Judge | undefined;
}

type Mark = Extract<Verdict, { kind: "mark" }>;

const BRIEFED = "briefed";
const QUICK_MS = 5000;
/** An edit may have made an endless loop. */
const PATIENCE_MS = 4 * QUICK_MS;

const AS_BEFORE = "The tests fail as before.";
const REWRITE = "Write the whole file anew with write_file: all of its code, with the bug mended.";
const ANSWER_NOW = "If nothing else was asked, give the answer.";

const isAided = ({ state: { prompt } }: RunView): boolean => prompt?.aids !== undefined && isSmall(prompt);
const roomOf = (run: RunView): Room => (isAided(run) ? SMALL_ROOM : ROOM);
const unfinished = (data: DueCall = {}): Mark => ({ kind: "mark", name: UNFINISHED, data });

/** How the first test run on a working copy went, and the files that the model was then shown. */
type FirstRun = { quick: boolean; passed: boolean; shown: string[] };

/** After `keep` or `discard` the run has a new copy, with a first test run of its own. */
function firstRunOf({ state: { events } }: RunView): FirstRun | undefined {
  const baseline = lastMark(events)?.baseline;
  for (const event of events.slice(events.findIndex((one) => markIn(one)?.baseline === baseline))) {
    if (event.type === "verdict" && event.verdict.kind === "mark" && event.verdict.name === BRIEFED)
      return event.verdict.data as FirstRun;
  }
  return undefined;
}

export const needsBriefing = (run: RunView): boolean => stepsOnThisCopy(run.state).length === 0 && !firstRunOf(run);

export async function openingNote(
  run: RunView,
  { copy, judge }: Site,
): Promise<Extract<Verdict, { kind: "note" | "mark" }>[]> {
  const started = performance.now();
  const tests = await judge?.judge(run.signal);
  const quick = tests !== undefined && performance.now() - started < QUICK_MS;
  const { text, shown } = briefing(copy, run.state.turn.task, tests, roomOf(run));
  const marks = tests?.passed === false && isAided(run) ? [unfinished()] : [];
  return [
    { kind: "mark", name: BRIEFED, data: { quick, passed: tests?.passed === true, shown } },
    ...marks,
    ...(text ? [{ kind: "note" as const, text }] : []),
  ];
}

/**
 * What to add to the result of an edit. A small model whose edit has missed would repeat it, or patch its own patch, so it
 * must write the file whole. One whose edit has worked would go on editing.
 */
export async function afterEdit(
  run: RunView,
  site: Site,
  { call, observation, hasChanged }: { call: Call; observation: Observation; hasChanged: boolean },
): Promise<{ text?: string; mark?: Mark }> {
  const tests = hasChanged ? await testsAfterEdit(run, site) : undefined;
  if (!isAided(run)) return { text: tests?.text };
  if (tests?.passed) return { text: `${tests.text} ${ANSWER_NOW}` };
  const { path } = call.input as { path: string };
  const hasMissed = call.tool === "edit_file" && (observation.error === "failed" || tests?.text === AS_BEFORE);
  if (!hasMissed || !mayRewrite(run, path)) return { text: tests?.text, mark: tests && unfinished() };
  const text = [tests?.text, REWRITE].filter(Boolean).join("\n");
  return { text, mark: unfinished({ tool: "write_file", fixed: { path } }) };
}

/** Only a file that the model was shown whole, and only while the tests are known to fail. */
function mayRewrite(run: RunView, path: string): boolean {
  const first = firstRunOf(run);
  const actions = stepsOnThisCopy(run.state).flatMap((step) => step.actions);
  const havePassed = actions.some(({ observation }) => observation?.text.includes(ANSWER_NOW));
  return first?.quick === true && !first.passed && !havePassed && first.shown.includes(path);
}

/** How the tests stand after the last edit of a step, if that is cheap to say. */
async function testsAfterEdit(
  run: RunView,
  { copy, judge }: Site,
): Promise<{ passed: boolean; text: string } | undefined> {
  const steps = stepsOnThisCopy(run.state);
  const isLast = steps.at(-1)?.actions.filter(({ observation }) => !observation).length === 1;
  // A test run clears away what commands have built.
  const hasBuilt = steps.some(({ actions }) => actions.some(({ tool }) => tool === "run_command"));
  const first = firstRunOf(run);
  if (!judge || !isLast || hasBuilt || !first?.quick) return undefined;
  const changes = copy.changes();
  const late = new AbortController();
  const timer = setTimeout(() => late.abort(), PATIENCE_MS);
  try {
    const { passed, text } = await judge.judge(AbortSignal.any([run.signal, late.signal]));
    if (!passed) return { passed, text: failureFor(run, copy, text) };
    return { passed, text: first.passed ? "The tests pass, as they did at the start." : "The tests pass now." };
  } catch (error) {
    if (run.signal.aborted || !late.signal.aborted) throw error;
    copy.restore(changes);
    const text = `The tests, which were quick before, were stopped after ${PATIENCE_MS / 1000} s.`;
    return { passed: false, text };
  } finally {
    clearTimeout(timer);
  }
}

/** How the tests fail, at the length that the model can take. A small one is not made to read the same output again. */
export function failureFor(run: RunView, copy: WorkingCopy, text: string): string {
  const failure = essence(copy, text, roomOf(run));
  const output = failure.split("\n").slice(1).join("\n");
  const wasShown = (event: RunEvent): boolean =>
    (event.type === "observation" && event.observation.text.includes(output)) ||
    (event.type === "verdict" && event.verdict.kind === "note" && event.verdict.text.includes(output));
  return isAided(run) && output && run.state.events.some(wasShown) ? AS_BEFORE : failure;
}
