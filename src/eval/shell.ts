import { type ChildProcessWithoutNullStreams, spawn } from "node:child_process";
import { clip } from "../core/json.ts";

export interface Shell {
  child: ChildProcessWithoutNullStreams;
  /** The exit code, or null if it was killed or never started. */
  ended: Promise<number | null>;
  /** The last line on its standard error, to end a message with. */
  lastError(): string;
  /** Ends it, and whatever it started. */
  kill(): void;
}

/** Starts the user's own command. Tasks and answers reach it as data only, never as part of this line. */
export function startShell(command: string, env: NodeJS.ProcessEnv = {}): Shell {
  const grouped = process.platform !== "win32";
  const child = spawn(command, { shell: true, detached: grouped, env: { ...process.env, ...env } });
  let errors = "";
  child.stderr.setEncoding("utf8").on("data", (text: string) => {
    errors = (errors + text).slice(-4000);
  });
  child.stdin.on("error", () => {}); // It need not read its input.
  return {
    child,
    ended: new Promise((resolve) => child.once("close", resolve).once("error", () => resolve(null))),
    lastError: () => (errors.trim() ? ` It said: ${clip(errors.trim().split("\n").at(-1) ?? "", 300)}` : ""),
    kill() {
      try {
        if (child.pid) process.kill(grouped ? -child.pid : child.pid, "SIGKILL");
      } catch {
        // It has ended already.
      }
    },
  };
}
