import { clip } from "../../core/json.ts";
import type { Changes } from "../copy/store.ts";
import type { WorkingCopy } from "../copy/working-copy.ts";
import { type Sandbox, siteOf } from "../sandbox/index.ts";
import { describeOutcome, type Outcome } from "../sandbox/process.ts";
import { cannotStart } from "./command.ts";
import { Protection } from "./protection.ts";
import { ASSERT_COUNTER, type Tally, tallyOf, tellsOfFailure } from "./tally.ts";

export interface TestSetup {
  command: string;
  /** Of the command, and of the scripts that it runs. */
  words: readonly string[];
  sandbox: Sandbox;
  timeoutMs: number;
  allowTestEdits: boolean;
}

export interface Judgement {
  passed: boolean;
  /** For the model. */
  text: string;
}

interface TestRun extends Outcome {
  passed: boolean;
  tally: Tally | undefined;
}

export const PASSED = "The tests pass.";
/** The changes, the changes with the original tests, and the baseline. */
export const MAX_TEST_RUNS = 3;
const NOT_FOUND = 127;
const REPORT_CHARS = 6000;

/** Runs the tests for one working copy. Each run sees the baseline and a set of changes, and nothing else. */
export class Judge {
  readonly protection: Protection | undefined;
  readonly #copy: WorkingCopy;
  readonly #setup: TestSetup;
  #baseline: TestRun | undefined;
  #queue: Promise<unknown> = Promise.resolve();

  constructor(copy: WorkingCopy, setup: TestSetup) {
    this.#copy = copy;
    this.#setup = setup;
    this.protection = setup.allowTestEdits ? undefined : new Protection(copy.store, setup.words);
  }

  /** One at a time, since each rewrites the copy. */
  judge(signal: AbortSignal): Promise<Judgement> {
    const judgement = this.#queue.then(() => this.#judge(signal));
    this.#queue = judgement.catch(() => {});
    return judgement;
  }

  async #judge(signal: AbortSignal): Promise<Judgement> {
    const changes = this.#copy.changes();
    try {
      const run = await this.#run(changes, signal);
      if (changes.size === 0 && !run.killed) this.#baseline = run;
      if (run.code === NOT_FOUND) await this.#checkStarts(signal);
      if (!run.passed) return { passed: false, text: `The tests fail. ${this.#report(run)}` };
      const doubt = await this.#doubt(changes, run, signal);
      if (doubt) return { passed: false, text: `This pass does not count: ${doubt}` };
      return { passed: true, text: `${PASSED} ${this.#report(run)}` };
    } finally {
      // After a cancellation the copy may have a new owner, who restores it anyway.
      if (!signal.aborted) this.#copy.restore(changes);
    }
  }

  /** Some commands are found and still cannot start, such as a version manager's shim for another version. */
  async #checkStarts(signal: AbortSignal): Promise<void> {
    this.#baseline ??= await this.#run(new Map(), signal);
    if (this.#baseline.code === NOT_FOUND)
      throw cannotStart(this.#setup.command, clip(this.#baseline.output.trim().replace(/\s+/g, " "), 300));
  }

  async #doubt(changes: Changes, run: TestRun, signal: AbortSignal): Promise<string | undefined> {
    if (run.tally?.passed === 0) return `no test ran. ${this.#report(run)}`;
    if (!this.protection || changes.size === 0) return undefined;
    const original = this.protection.withOriginalTests(changes);
    const fair = original.undone.length > 0 ? await this.#run(original.changes, signal) : run;
    if (!fair.passed) {
      const files = original.undone.join(", ");
      return `the tests fail without your changes to ${files}. Fix the code, not the tests or their configuration. ${this.#report(fair)}`;
    }
    // The bug may be an endless loop, so the baseline gets little more time than the pass took.
    this.#baseline ??= await this.#run(new Map(), signal, Math.min(this.#setup.timeoutMs, 5000 + 3 * run.ms));
    const before = this.#baseline.tally;
    const [expected, passed] = [before ? before.passed + before.failed : 0, fair.tally?.passed ?? 0];
    if (before && expected === 0 && !fair.tally)
      return `the runner gave no count of the tests, as it did before. Your code must not end them early. ${this.#report(fair)}`;
    if (passed >= expected) return undefined;
    return `${expected} tests ran before your change, and only ${passed} pass now. Your code must not skip tests or end them early. ${this.#report(fair)}`;
  }

  async #run(changes: Changes, signal: AbortSignal, timeoutMs = this.#setup.timeoutMs): Promise<TestRun> {
    const { sandbox, command } = this.#setup;
    this.#copy.restore(changes);
    const outcome = await sandbox.run(command, siteOf(this.#copy), { timeoutMs, signal }, ASSERT_COUNTER);
    signal.throwIfAborted();
    const tally = tallyOf(outcome.output);
    // The output counts too: a pipe hides the exit code, and a script may set NODE_OPTIONS itself.
    return { ...outcome, tally, passed: outcome.code === 0 && !outcome.killed && !tellsOfFailure(outcome.output) };
  }

  #report(run: TestRun): string {
    const { output } = run;
    const ends = `${output.slice(0, REPORT_CHARS / 3)}\n[truncated, ${output.length} chars total]\n${output.slice((-2 * REPORT_CHARS) / 3)}`;
    return `Ran: ${this.#setup.command}\n${describeOutcome(output.length > REPORT_CHARS ? { ...run, output: ends } : run)}`;
  }
}
