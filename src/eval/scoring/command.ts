import { asText, clip, type Json } from "../../core/json.ts";
import { warnOfUnknown } from "../../core/unknown-options.ts";
import { within } from "../../core/wait.ts";
import { startShell } from "../shell.ts";
import type { Scorer } from "./scorer.ts";

/** An environment variable cannot contain NUL, and its length is limited. */
const variable = (value: Json | undefined): string => clip(asText(value).replaceAll("\0", ""), 30_000);

/**
 * Runs a shell command for each answer: exit code 0 is right, 1 is wrong, and any other is an error. It gets
 * `{ id, task, expected, answer, runId, data }` as JSON on standard input, and TASK, EXPECTED and ANSWER as variables.
 */
export function commandScorer(
  command: string,
  options: {
    /** A command that takes longer is an error. In milliseconds, default 60,000. */
    timeoutMs?: number;
  } = {},
): Scorer {
  warnOfUnknown("commandScorer()", options, ["timeoutMs"]);
  const { timeoutMs = 60_000 } = options;
  return {
    name: "command",
    async score(answer, { task: { id, task, answer: expected, data }, result, signal }) {
      const shell = startShell(command, {
        TASK: variable(task),
        EXPECTED: variable(expected),
        ANSWER: variable(answer),
      });
      shell.child.once("exit", shell.kill); // What it left running would hold its output open.
      shell.child.stdout.resume();
      shell.child.stdin.end(`${JSON.stringify({ id, task, expected, answer, runId: result.id, data })}\n`);
      try {
        const code = await within(shell.ended, signal, timeoutMs);
        if (code === 0 || code === 1) return code === 0;
        throw new Error(`the command's exit code was ${code}, not 0 or 1.${shell.lastError()}`);
      } finally {
        shell.kill();
      }
    },
  };
}
