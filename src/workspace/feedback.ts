// The test runs that nobody asks for: one before the first step, and one after each edit where they are quick.
import type { RunView } from "../core/contracts/plugin.ts";
import type { Verdict } from "../core/record/events.ts";
import { isSmall } from "../small-models/aids.ts";
import { briefing, essence, ROOM, type Room, SMALL_ROOM } from "./briefing.ts";
import type { WorkingCopy } from "./copy/working-copy.ts";
import { stepsOnThisCopy } from "./take-up.ts";
import type { Judge } from "./verify/judge.ts";

/** Without a judge, no test may run unasked. */
interface Site {
  copy: WorkingCopy;
  judge: Judge | undefined;
}

const BRIEFED = "briefed";
const QUICK_MS = 5000;
/** An edit may have made an endless loop. */
const PATIENCE_MS = 4 * QUICK_MS;

const isAided = ({ state: { prompt } }: RunView): boolean => prompt?.aids !== undefined && isSmall(prompt);
const roomOf = (run: RunView): Room => (isAided(run) ? SMALL_ROOM : ROOM);

function briefedMark({ state }: RunView): { quick: boolean } | undefined {
  for (const event of state.events) {
    if (event.type === "verdict" && event.verdict.kind === "mark" && event.verdict.name === BRIEFED)
      return event.verdict.data as { quick: boolean };
  }
  return undefined;
}

export async function openingNote(
  run: RunView,
  { copy, judge }: Site,
): Promise<Extract<Verdict, { kind: "note" | "mark" }>[]> {
  if (run.state.steps.length > 0 || briefedMark(run)) return [];
  const started = performance.now();
  const tests = await judge?.judge(run.signal);
  const quick = tests !== undefined && performance.now() - started < QUICK_MS;
  const text = briefing(copy, run.state.turn.task, tests, roomOf(run));
  return [{ kind: "mark", name: BRIEFED, data: { quick } }, ...(text ? [{ kind: "note" as const, text }] : [])];
}

/** How the tests stand after the last edit of a step, if that is cheap to say. */
export async function testsAfterEdit(run: RunView, { copy, judge }: Site): Promise<string | undefined> {
  const steps = stepsOnThisCopy(run.state);
  const isLast = steps.at(-1)?.actions.filter(({ observation }) => !observation).length === 1;
  // A test run clears away what commands have built.
  const hasBuilt = steps.some(({ actions }) => actions.some(({ tool }) => tool === "run_command"));
  if (!judge || !isLast || hasBuilt || !briefedMark(run)?.quick) return undefined;
  const changes = copy.changes();
  const late = new AbortController();
  const timer = setTimeout(() => late.abort(), PATIENCE_MS);
  try {
    const { passed, text } = await judge.judge(AbortSignal.any([run.signal, late.signal]));
    return passed ? "The tests pass now." : essence(copy, text, roomOf(run));
  } catch (error) {
    if (run.signal.aborted || !late.signal.aborted) throw error;
    copy.restore(changes);
    return `The tests, which were quick before, were stopped after ${PATIENCE_MS / 1000} s.`;
  } finally {
    clearTimeout(timer);
  }
}

/** Why an answer is sent back, at the length that the model can take. */
export const failureFor = (run: RunView, copy: WorkingCopy, text: string): string => essence(copy, text, roomOf(run));
