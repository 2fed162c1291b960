// How the tests have stood on a run's present working copy, as its marks record it.
import { derived } from "../core/contracts/plugin.ts";
import type { Verdict } from "../core/record/events.ts";
import { markIn } from "./copy/locate.ts";

export type Mark = Extract<Verdict, { kind: "mark" }>;

/**
 * The test run before the first step. `shown` are the files that may be rewritten. `suspect` is one of those, if it is the
 * only source file that the task names, or else the only one that the failing tests lead to. `output` is how they failed, as a
 * small model was told.
 */
export type FirstRun = { quick: boolean; passed: boolean; shown: string[]; suspect?: string; output?: string };
/**
 * `failure` is a hash of how the tests fail, and is absent when they pass. `passing` is how many pass, if the runner says.
 * `cannotLoad` says that the code is malformed or lacks a name.
 */
export type Outcome = { failure?: string; passing?: number; asBefore?: boolean; cannotLoad?: boolean };

const BRIEFED = "briefed";
const TESTED = "tested";
/** The user has undone a turn. */
export const UNDO = "undo";

export const firstRunMark = (data: FirstRun): Mark => ({ kind: "mark", name: BRIEFED, data });
export const outcomeMark = (data: Outcome): Mark => ({ kind: "mark", name: TESTED, data });

interface TestHistory {
  baseline?: string;
  first?: FirstRun;
  latest?: Outcome;
}

/** After `keep` or `discard` the run has a new copy, whose history begins again. */
export const testHistory = derived<TestHistory>(
  () => ({}),
  (history, event) => {
    const baseline = markIn(event)?.baseline ?? history.baseline;
    if (baseline !== history.baseline) Object.assign(history, { baseline, first: undefined, latest: undefined });
    if (event.type !== "verdict" || event.verdict.kind !== "mark") return;
    if (event.verdict.name === BRIEFED) history.first = event.verdict.data as FirstRun;
    if (event.verdict.name === TESTED) history.latest = event.verdict.data as Outcome;
    if (event.verdict.name === UNDO) history.latest = undefined;
  },
);
