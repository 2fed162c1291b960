import * as fs from "node:fs";
import { join } from "node:path";
import { clip } from "../../core/json.ts";
import type { Findings } from "../../core/record/events.ts";
import { sha256, stage } from "../copy/disk.ts";
import type { Changes } from "../copy/store.ts";
import type { WorkingCopy } from "../copy/working-copy.ts";
import { describeOutcome } from "../sandbox/process.ts";
import { cannotStart, wordsOf } from "./command.ts";
import { compare, listOf, titleOf, titlesOf } from "./compare.ts";
import { evidenceOf, gapsIn, hasNewFailure, missingTests, naming, ranNothing, type Trial } from "./evidence.ts";
import { Protection } from "./protection.ts";
import type { TestResult } from "./reports.ts";
import { Task } from "./task.ts";
import { runTests, type TestRun, type TestSetup } from "./test-run.ts";

export type { TestSetup };

export interface Judgement {
  /** Whether an answer would be verified. */
  passed: boolean;
  /** For the model: a plain sentence or two, and then the runner's output. */
  text: string;
  /** Without `passed`, they allow a model that insists to finish unverified. */
  findings?: Findings;
}

/** The changes, the baseline, the changes with the original tests, and the new tests with the original code. */
export const MAX_TEST_RUNS = 4;
const NOT_FOUND = 127;
const REPORT_CHARS = 6000;
const FAIL = "The tests fail.";

/** Runs the tests for one working copy. Each run sees the baseline and a set of changes, and nothing else. */
export class Judge {
  readonly protection: Protection;
  readonly #copy: WorkingCopy;
  readonly #setup: TestSetup;
  readonly #task: () => string;
  #queue: Promise<unknown> = Promise.resolve();

  constructor(copy: WorkingCopy, setup: TestSetup, task: () => string) {
    this.#copy = copy;
    this.#setup = setup;
    this.#task = task;
    this.protection = new Protection(copy.store, wordsOf(setup.scripts));
  }

  /** One at a time, since each rewrites the copy. */
  judge(signal: AbortSignal): Promise<Judgement> {
    const judgement = this.#queue.then(async () => {
      const changes = this.#copy.changes();
      try {
        return this.#save(this.#keyOf(changes), await this.#evaluate(changes, signal));
      } finally {
        // After a cancellation the copy may have a new owner, who restores it anyway.
        if (!signal.aborted) this.#copy.restore(changes);
      }
    });
    this.#queue = judgement.catch(() => {});
    return judgement;
  }

  /** What `judge` last said of the copy as it is now. It runs nothing. */
  latest(): Judgement | undefined {
    return this.#load(this.#keyOf(this.#copy.changes()));
  }

  async #evaluate(changes: Changes, signal: AbortSignal): Promise<Judgement> {
    const { protection } = this;
    const task = new Task(this.#task());
    const run = await this.#run(changes, signal);
    if (changes.size === 0) this.#save("baseline", run);
    if (run.code === NOT_FOUND) await this.#checkStarts(signal);
    const canBeOld = !run.killed && run.tests.some(({ status }) => status === "failed");
    if (!run.passed && !canBeOld) return this.#refusal(FAIL, run);
    const before = await this.#baseline(signal);
    protection.learn(before.tests);
    const trialOf = (now: TestRun): Trial => ({ before, now, ...compare(before.tests, now.tests) });
    const own = trialOf(run);
    const isDue = (test: TestResult) => task.names(test, changes);
    const failureOf = (trial: Trial) => hasNewFailure(trial) || trial.stillFailing.some(isDue);
    if (failureOf(own)) return this.#refusal(FAIL + priorityHint(own, isDue), run);
    const doubt = ranNothing(run) ?? protection.skipsFromCode(changes) ?? protection.emptied(own.mended, run.tests);
    if (doubt) return this.#refusal(`This pass does not count: ${doubt}`, run);

    const original = protection.withOriginalTests(changes);
    const isFree = this.#setup.allowTestEdits || (!protection.hasTests && before.tests.length === 0);
    const fair = isFree || original.undone.length === 0 ? own : trialOf(await this.#run(original.changes, signal));
    const added =
      fair === own ? (original.undone.length > 0 ? own.added : []) : compare(fair.now.tests, run.tests).added;
    const gone = naming("These tests no longer run", own.missing.map(titleOf));
    const warnings = [...protection.warnings(changes, before), ...gone];
    const findingsOf = (trial: Trial, ...more: string[]): Findings => ({
      warnings: [...more, ...warnings, ...gapsIn(trial, added, this.#setup)],
      evidence: evidenceOf(trial, added, this.#setup),
    });
    if (fair !== own && (failureOf(fair) || protection.emptied(fair.mended, fair.now.tests))) {
      const why = `This pass does not count: the tests fail without your changes to ${listOf(original.undone)}. Fix the code, not the tests or their configuration.`;
      if (protection.edited(changes).length === 0 || !fixesOldFailures(fair, own)) return this.#refusal(why, fair.now);
      const warning =
        "The original tests fail with this change, and only the changed ones pass. If that is meant, --allow-test-edits says so.";
      return this.#refusal(
        `${why} If the task asks for this new behaviour, finish again.`,
        fair.now,
        findingsOf(own, warning),
      );
    }
    const lack = this.#setup.allowTestEdits && original.undone.length > 0 ? undefined : missingTests(fair);
    if (lack) return this.#refusal(`This pass does not count: ${lack}`, fair.now);
    if (run.passed) return { passed: true, text: `The tests pass. ${this.#report(run)}`, findings: findingsOf(fair) };
    return this.#despiteOldFailures({ ...own, mended: fair.mended, added }, changes, findingsOf(fair), signal);
  }

  /** Some tests fail as they did before. So something else must show that the task is done. */
  async #despiteOldFailures(
    trial: Trial,
    changes: Changes,
    findings: Findings,
    signal: AbortSignal,
  ): Promise<Judgement> {
    const { now: run, stillFailing, mended, added } = trial;
    const task = new Task(this.#task());
    const isApart = stillFailing.every((test) => task.overlap(test) === 0);
    const closest = (tests: TestResult[]) => tests.reduce((most, test) => Math.max(most, task.overlap(test)), 0);
    if (mended.length > 0 && closest(stillFailing) > closest(mended)) {
      const left = titlesOf(stillFailing.filter((test) => task.overlap(test) > closest(mended)));
      const warning = `These tests still fail, and seem closer to the task than those that were fixed: ${left}.`;
      const why = `${FAIL} Begin with: ${left}. If that is not your task, finish again.`;
      return this.#refusal(why, run, { ...findings, warnings: [warning, ...(findings.warnings ?? [])] });
    }
    if (mended.length > 0 || (isApart && (await this.#proves(added, changes, task, signal)))) {
      const text = `The tests pass. Only these fail, as they did before, and you may leave them: ${titlesOf(stillFailing)}.`;
      return { passed: true, text, findings };
    }
    if (!isApart || (changes.size === 0 && task.reportsBug)) return this.#refusal(FAIL, run);
    const warning = "No test that failed before passes now, so none shows that the task is done.";
    const why =
      changes.size === 0
        ? FAIL
        : `${FAIL} They did before. If that is not your task, add a test for your change, or finish again.`;
    return this.#refusal(why, run, { ...findings, warnings: [warning, ...(findings.warnings ?? [])] });
  }

  /** New tests show a change to the code if they fail without it. If the task reports no bug, they may be the whole task. */
  async #proves(added: TestResult[], changes: Changes, task: Task, signal: AbortSignal): Promise<boolean> {
    if (added.length === 0) return false;
    const code = this.protection.withOriginalTests(changes).changes;
    if (code.size === 0) return !task.reportsBug;
    const without = await this.#run(new Map([...changes].filter(([path]) => !code.has(path))), signal);
    const { broken, missing } = compare(added, without.tests);
    return missing.length > 0 || broken.some((one) => added.some(({ name }) => name === one.name));
  }

  /** Some commands are found and still cannot start, such as a version manager's shim for another version. */
  async #checkStarts(signal: AbortSignal): Promise<void> {
    const { code, output } = await this.#baseline(signal);
    if (code === NOT_FOUND) throw cannotStart(this.#setup.command, clip(output.trim().replace(/\s+/g, " "), 300));
  }

  async #baseline(signal: AbortSignal): Promise<TestRun> {
    return this.#load("baseline") ?? this.#save("baseline", await this.#run(new Map(), signal));
  }

  #run(changes: Changes, signal: AbortSignal): Promise<TestRun> {
    this.#copy.restore(changes);
    return runTests(this.#copy, this.#setup, signal);
  }

  #refusal(why: string, run: TestRun, findings?: Findings): Judgement {
    return {
      passed: false,
      text: `${why} ${this.#report(run)}`,
      findings: findings && { ...findings, verified: false },
    };
  }

  #report(run: TestRun): string {
    const output = withoutRepeat(run.output);
    const ends = `${output.slice(0, REPORT_CHARS / 3)}\n[truncated, ${output.length} chars total]\n${output.slice((-2 * REPORT_CHARS) / 3)}`;
    return `Ran: ${this.#setup.command}\n${describeOutcome({ ...run, output: output.length > REPORT_CHARS ? ends : output })}`;
  }

  #keyOf(changes: Changes): string {
    return this.#copy.store.save(changes) + this.#task();
  }

  /** Beside the copy, out of the commands' reach, so that a resumed run need not test again. */
  #fileOf(key: string): string {
    const { command, timeoutMs, allowTestEdits } = this.#setup;
    return join(this.#copy.home, `tests-${sha256(JSON.stringify([key, command, timeoutMs, allowTestEdits]))}.json`);
  }

  #save<Value>(key: string, value: Value): Value {
    const content = { mode: 0o100600, bytes: Buffer.from(JSON.stringify(value)) };
    fs.renameSync(stage(this.#copy.home, content), this.#fileOf(key));
    return value;
  }

  #load<Value>(key: string): Value | undefined {
    const file = this.#fileOf(key);
    return fs.existsSync(file) ? (JSON.parse(fs.readFileSync(file, "utf8")) as Value) : undefined;
  }
}

/** Node 20 prints each failure where it happens, and again at the end. */
function withoutRepeat(output: string): string {
  const [first = "", again = ""] = output.split("\n✖ failing tests:\n");
  const error = /^ +\w*Error.*/m.exec(again)?.[0].trim();
  return error && first.includes(error) ? first : output;
}

/** Said only where the output alone would mislead: it does not tell a new failure from an old one. */
function priorityHint({ broken, stillFailing }: Trial, isDue: (test: TestResult) => boolean): string {
  const due = [...broken, ...stillFailing.filter(isDue)];
  return due.length > 0 && !stillFailing.every(isDue) ? ` Begin with: ${titlesOf(due)}.` : "";
}

/** Whether the code itself fixes the old failures, so that none was made to pass by editing its test. */
function fixesOldFailures(fair: Trial, own: Trial): boolean {
  const failed = fair.before.tests.filter(({ status }) => status === "failed").length;
  return fair.before.passed || (failed > 0 && fair.mended.length + own.stillFailing.length >= failed);
}
