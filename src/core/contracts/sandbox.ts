import type { Json } from "../json.ts";
import type { Call } from "../record/events.ts";
import type { RunView } from "./tool.ts";

/** What a script did in one slice, which lasts until it must wait for tool calls, or ends. */
export type ScriptProgress =
  | { calls: Omit<Call, "callId">[] }
  | {
      /** What it logged, and why it failed. */
      text: string;
      error?: "invalid" | "failed" | "timeout";
      answer?: Json;
      /** Set if the slice was aborted. It is then never recorded or rerun. With `all`, kept values are lost too. */
      broken?: "slice" | "all";
    };

/** Where the scripts of one run are run. Its state can always be rebuilt from the journal. */
export interface Sandbox {
  /** Continues the latest step's script with the results of the calls that it waits for. Its clock reads `now`. */
  advance(run: RunView, now: number): Promise<ScriptProgress>;
  close(): void;
}
