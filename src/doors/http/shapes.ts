// What the server and the page say to each other. The page imports this file, so it holds types only.

import type { ListedRun } from "../../core/contracts/journal.ts";
import type { Message, ModelRequest } from "../../core/contracts/model.ts";
import type { RunEvent } from "../../core/record/events.ts";

export interface ServerInfo {
  /** Present when the server can start, continue and fork runs. */
  agent?: { name: string };
  /** What a command needs to reach the same journal, ready for a shell. */
  journalFlag?: string;
}

export interface RunList {
  runs: ListedRun[];
  /** The `cursor` of the next page, if there is one. */
  next?: string;
}

export interface RunRecord {
  run: ListedRun;
  events: RunEvent[];
  /** As they stand now, which the run's own events may not tell yet. */
  children: ListedRun[];
  /** Those that the model has not been given yet. */
  steers: string[];
}

/** The state of a run's working copy. */
export interface CopyStatus {
  state: "open" | "kept" | "discarded" | "elsewhere";
  /** While it is open: the project, and whether this server may write there. */
  folder?: string;
  writable?: true;
}

/** The reply to every request that changes a run. */
export interface Receipt {
  id: string;
  /** The command that continues the run, when neither this server nor a worker will. */
  command?: string;
  /** Why this server's agent did not continue it. */
  reason?: string;
}

/** A request, less what it has in common with the one before: the first `kept` messages, and `rest` if absent. */
export interface RequestChange {
  /** Of the step, or the failed attempt. */
  seq: number;
  kept: number;
  messages: Message[];
  rest?: Omit<ModelRequest, "messages">;
}

/** Everything that an exported page shows. */
export interface Bundle {
  id: string;
  reasoning: boolean;
  runs: (Pick<RunRecord, "run" | "events"> & {
    requests: RequestChange[];
    diff?: string;
    copy?: CopyStatus["state"];
  })[];
  blobs: Record<string, string>;
}
