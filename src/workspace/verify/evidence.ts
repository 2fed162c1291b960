// What a test run shows beside the run on the untouched project, and what it cannot show.
import type { Findings } from "../../core/record/events.ts";
import { type Comparison, listOf, titleOf, titlesOf } from "./compare.ts";
import type { TestResult } from "./reports.ts";
import type { TestRun, TestSetup } from "./test-run.ts";

/** `now` is a run of the original tests, unless the user lets the agent change them. */
export interface Trial extends Comparison {
  before: TestRun;
  now: TestRun;
}

const MAX_LISTED = 50;
const MAX_WARNED = 10;
/** A stage of a command that runs no tests, and so is not where it ended. */
const PREPARES = /^\s*((cd|export|source|\.|true|tsc)(\s[^;|]*)?|(npm|pnpm|yarn)( run)? build\s*)$/;
const KEEP_RUNNING = "Your code must not skip tests or end them early.";

/** Vitest's report leaves out an error that belongs to no test. */
const crashes = ({ unfinished, output }: TestRun): boolean => unfinished || /^ +Errors +\d+ errors?$/m.test(output);

/** Whether the run failed for another cause than tests that failed before. */
export function hasNewFailure({ before, now, broken, stillFailing }: Trial): boolean {
  if (now.passed) return false;
  // Mocha's exit code is its count of failures.
  const exitsAsBefore = !now.killed && [before.code, stillFailing.length].includes(now.code);
  return !exitsAsBefore || (crashes(now) && !crashes(before)) || broken.length > 0 || stillFailing.length === 0;
}

export function ranNothing({ tests, tally, unfinished }: TestRun): string | undefined {
  if (tests.length === 0 && unfinished) return `the tests ended before their runner had finished. ${KEEP_RUNNING}`;
  const isEmpty = tests.length > 0 ? tests.every(({ status }) => status === "skipped") : tally?.passed === 0;
  return isEmpty ? "no test ran." : undefined;
}

/** Which of the tests that ran before did not run now. */
export function missingTests({ before, now, missing }: Trial): string | undefined {
  if (missing.length > 0) return `these tests ran before, and not now: ${titlesOf(missing)}. ${KEEP_RUNNING}`;
  if (!before.tally || before.tests.length > 0) return undefined;
  if (!now.tally) return `the runner gave no count of the tests, as it did before. ${KEEP_RUNNING}`;
  const expected = before.tally.passed + before.tally.failed;
  if (now.tally.passed >= expected) return undefined;
  return `${expected} tests ran before your change, and only ${now.tally.passed} pass now. ${KEEP_RUNNING}`;
}

/** For people. `added` are the agent's own tests. */
export function gapsIn(trial: Trial, added: readonly TestResult[], { scripts }: TestSetup): string[] {
  const { before, now, mended, renamed, stillFailing } = trial;
  const scriptsMended = mended.filter(
    ({ name, file }) => !name && !now.tests.some((one) => one.file === file && one.name),
  );
  const isUnexplained =
    !before.passed && before.tests.length > 0 && !before.tests.some(({ status }) => status === "failed");
  return [
    stillFailing.length > 0 &&
      `These tests failed before and still do, and the task does not name them: ${titlesOf(stillFailing, MAX_WARNED)}.`,
    stillFailing.length > 0 &&
      scripts.some((script) =>
        script
          .split("&&")
          .slice(0, -1)
          .some((stage) => !PREPARES.test(stage)),
      ) &&
      'What the test command would run after that failure, behind "&&", has not run.',
    now.tests.length === 0 &&
      (now.tally
        ? "The runner does not report on each test, so only its counts were compared."
        : "The test command names no tests and gives no count, so only its exit code shows that it passed."),
    before.killed
      ? `The first run of the tests was stopped because ${before.killed}, so it is not known which tests there were, or which failed.`
      : isUnexplained &&
        "The test command failed before in a part that reports no tests. Only its exit code shows that this passes now.",
    now.unfinished && "One of the test runners ended without a report.",
    scriptsMended.length > 0 && `These end without an error now, but report no tests: ${titlesOf(scriptsMended)}.`,
    renamed.length > 0 && `These tests are gone, and as many with other names pass: ${titlesOf(renamed)}.`,
    before.passed &&
      added.length === 0 &&
      "The tests passed before too, and no new one was seen to run, so none shows that the task is done.",
  ].filter((gap) => typeof gap === "string");
}

export function evidenceOf(trial: Trial, added: readonly TestResult[], { command }: TestSetup): Findings["evidence"] {
  const { tests, tally } = trial.now;
  const listed = (list: readonly TestResult[]) => list.slice(0, MAX_LISTED).map(titleOf);
  const passed = tests.length > 0 ? tests.filter(({ status }) => status === "passed").length : tally?.passed;
  return {
    command,
    basis: tests.length > 0 ? "tests" : tally ? "counts" : "exit-code",
    ...(passed !== undefined && { passed }),
    mended: listed(trial.mended),
    added: listed(added),
    stillFailing: listed(trial.stillFailing),
  };
}

export const naming = (sentence: string, paths: readonly string[]): string[] =>
  paths.length > 0 ? [`${sentence}: ${listOf(paths, MAX_WARNED)}.`] : [];
