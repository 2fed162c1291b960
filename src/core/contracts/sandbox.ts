import type { Json } from "../json.ts";
import type { Call } from "../record/events.ts";
import type { RunView } from "./tool.ts";

/** What a script did before it had to wait, or ended. */
export type ScriptProgress =
  | { calls: Omit<Call, "callId">[] }
  | {
      /** What it logged, and why it failed. */
      text: string;
      error?: "invalid" | "failed" | "timeout";
      answer?: Json;
      /** Set where the slice was broken off. It is then not recorded, and so never runs again. */
      broken?: "slice" | "all";
    };

/** Where the scripts of one run are run. It holds nothing that the journal cannot give again. */
export interface Sandbox {
  /** Runs the latest step's script on, with the results of the calls that it waits for. `now` is what its clock says. */
  advance(run: RunView, now: number): Promise<ScriptProgress>;
  close(): void;
}
