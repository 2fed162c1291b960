import { messageOf } from "../core/errors.ts";
import { environmentSecrets, redactor } from "../text/secrets.ts";

/** An entry of a worker's log. It names runs, and contains no task, thought or observation. */
export interface LogEntry {
  time: string;
  level: "info" | "warn" | "error";
  /**
   * - `info`: `health-listening`, `worker-started`, `run-taken`, `run-left` (with `status` and `ms`), `database-back`,
   *   `worker-stopping`, `worker-stopped`
   * - `warn`: `run-taken-over` from a dead or frozen worker, `run-lost` to another worker
   * - `error`: `agent-missing`, `run-postponed` (retried after 10 s), `run-given-up`, `database-lost`
   */
  event: string;
  pid: number;
  runId?: string;
  [field: string]: unknown;
}

export type Log = (level: LogEntry["level"], event: string, fields?: Record<string, unknown>) => void;

const asJsonLine = (entry: LogEntry): void => void process.stdout.write(`${JSON.stringify(entry)}\n`);

export function logTo(sink: (entry: LogEntry) => void = asJsonLine): Log {
  return (level, event, fields) => {
    try {
      sink({ time: new Date().toISOString(), level, event, pid: process.pid, ...fields });
    } catch {
      // A broken log must not stop the runs.
    }
  };
}

export function errorFields(error: unknown): { code: string; message: string } {
  return {
    code: String(Object(error).code ?? "unexpected"),
    message: redactor(environmentSecrets())(messageOf(error)),
  };
}
