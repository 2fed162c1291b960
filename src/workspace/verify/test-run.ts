// One run of the test command, and all that can be learnt from it.
import type { WorkingCopy } from "../copy/working-copy.ts";
import { type Sandbox, siteOf } from "../sandbox/index.ts";
import type { Outcome } from "../sandbox/process.ts";
import { observed } from "./reporters/shell.ts";
import { clearReports, type NodeOutput, type Reports, readReports, reporters } from "./reports.ts";
import { reportsFailure, type Tally, tallyOf } from "./tally.ts";

export interface TestSetup {
  command: string;
  /** The command, and the package scripts that it runs. */
  scripts: readonly string[];
  sandbox: Sandbox;
  timeoutMs: number;
  allowTestEdits: boolean;
}

export interface TestRun extends Outcome, Reports {
  passed: boolean;
  tally: Tally | undefined;
}

const BROKEN_PIPE = 141;
/** Node's words when the command names a reporter of its own, or when it is too old to know of them. */
const REPORTER_REFUSED = /--test-reporter.* (must match the number|is not allowed in NODE_OPTIONS)/;

/** On the copy as it is. */
export async function runTests(copy: WorkingCopy, setup: TestSetup, signal: AbortSignal): Promise<TestRun> {
  const { sandbox, command, timeoutMs } = setup;
  const site = siteOf(copy);
  const attempt = (nodeOutput: NodeOutput) => {
    clearReports(site);
    return sandbox.run(
      observed(command),
      site,
      { timeoutMs, signal },
      reporters([...copy.store.files.keys()], nodeOutput),
    );
  };
  let outcome = await attempt(usualOutput(setup));
  for (const other of ["own", "unreported"] as const) {
    if (REPORTER_REFUSED.test(outcome.output)) outcome = await attempt(other);
  }
  signal.throwIfAborted();
  const reports = readReports(site);
  const tally = tallyOf(outcome.output);
  // As in `yes | npm test`. That counts as success only if a runner printed its summary.
  const exitsWell = outcome.code === 0 || (outcome.code === BROKEN_PIPE && tally !== undefined);
  // The output counts too: `|| true` hides the exit code, and a script may drop our reporters.
  const fails = reports.tests.some(({ status }) => status === "failed") || reportsFailure(outcome.output);
  return { ...outcome, ...reports, tally, passed: exitsWell && !outcome.killed && !fails };
}

/** `spec` is shorter to read. A program that reads the output expects Node's default, which was `tap` before version 23. */
function usualOutput({ scripts }: TestSetup): NodeOutput {
  const isRead = scripts.some((script) => /[|>]/.test(script));
  return isRead && Number.parseInt(process.versions.node, 10) < 23 ? "tap" : "spec";
}
