import type { RunView } from "../../core/contracts/plugin.ts";
import { type Tool, tool } from "../../core/contracts/tool.ts";
import { type Sandbox, siteOf } from "../sandbox/index.ts";
import { describeOutcome } from "../sandbox/process.ts";
import { type Judge, MAX_TEST_RUNS, type TestSetup } from "../verify/judge.ts";
import { type CopyOf, fields, text } from "./input.ts";

/** Our own deadline comes first, so that the command has ended, and its output is there, when the tool returns. */
const MARGIN_MS = 60_000;

export function commandTool(copyOf: CopyOf, sandbox: Sandbox, timeoutMs: number): Tool {
  const confined = sandbox.name !== "none";
  return tool<{ command: string }>({
    description: `Run a shell command in the project's folder. ${confined ? "There is no network." : "The user must approve."}`,
    input: fields({ command: { ...text(), minLength: 1 } }),
    risk: confined ? "reversible" : "irreversible",
    idempotent: confined,
    isolated: confined,
    timeoutMs: timeoutMs + MARGIN_MS,
    run: async ({ command }, { run, signal }) =>
      describeOutcome(await sandbox.run(command, siteOf(copyOf(run)), { timeoutMs, signal })),
  });
}

export function testTool(judgeOf: (run: RunView) => Judge, { command, sandbox, timeoutMs }: TestSetup): Tool {
  return tool({
    description: `Run the tests (${command}).`,
    input: fields({}),
    // Tests run the agent's code, so without a sandbox they are a command like any other.
    risk: sandbox.name === "none" ? "irreversible" : "read",
    timeoutMs: MAX_TEST_RUNS * timeoutMs + MARGIN_MS,
    maxChars: 8000,
    run: async (_, { run, signal }) => (await judgeOf(run).judge(signal)).text,
  });
}
