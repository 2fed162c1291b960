import type { Ending, RunEvent, Usage } from "../record/events.ts";

/**
 * Experimental. Where runs are kept. Every rejection is a `ThoughtloopError`: `run-exists`, `run-not-found`,
 * `run-owned`, `lease-lost`, or a `journal-…` code for storage that cannot be used.
 */
export interface Journal {
  /** Stores a new run's first events, all or none, and makes the caller its owner. */
  create(id: string, write: Write): Promise<Lease>;
  /** Stores several runs, all or none, without an owner and without waking a worker. Imports use it. */
  createAll?(writes: readonly Write[]): Promise<void>;
  /** Makes the caller the owner, unless the run has a live owner. */
  claim(id: string): Promise<Lease>;
  /** The events with a `seq` above `afterSeq`, in order. */
  read(id: string, afterSeq?: number): Promise<RunEvent[]>;
  /** Text, or base64 for an image or a PDF. */
  blob(hash: string): Promise<string | undefined>;
  find(id: string): Promise<ListedRun | undefined>;
  /** Newest first. */
  list(filter?: RunFilter): Promise<ListedRun[]>;
  /** The values that listings can be filtered by, each once, in no order. */
  choices?(): Promise<RunChoices>;
  /** Leaves a letter for the run's present or next owner. */
  post(id: string, letter: Letter): Promise<void>;
  /** The letters that no event accounts for yet, oldest first. */
  letters?(id: string): Promise<Letter[]>;
  /** Calls `onChange` soon after any process appends to the run. It may call without cause. Returns the way to stop. */
  watch(id: string, onChange: () => void): () => void;
  /** Removes a run, its children, and the blobs that only they used. Refuses while any of them is owned. */
  delete(id: string): Promise<void>;
  readonly memories: MemoryStore;
  /** Whether a `handoff` event reaches workers. */
  readonly hasQueue?: boolean;
  close(): Promise<void>;
}

export interface Lease {
  /** All or none. Rejects as `lease-lost` if the run has another owner or the first `seq` is not the next. */
  append(write: Write): Promise<void>;
  /** Gives each letter in the inbox once, in order: those already there before it returns, and later ones as they come. */
  onLetter(deliver: (letter: Letter, letterId: number) => void): void;
  /** Never rejects, and does nothing if the lease is lost. */
  release(): Promise<void>;
}

export interface Write {
  events: readonly RunEvent[];
  /** Takes the place of the run's first event, from which it differs only in a higher `format`. */
  start?: RunEvent;
  /** The run's row in listings, after these events. */
  summary: RunSummary;
  /** New blobs, by hash. Events may also refer to blobs that are already stored: see `blobsOf`. */
  blobs?: ReadonlyMap<string, string>;
  /** Letters that these events account for, and that leave the inbox with them. */
  letterIds?: readonly number[];
  /** An effect follows, so the write must survive a power cut. */
  sync?: boolean;
}

/** A steering message or a cancel request, waiting in a run's inbox for the process that owns the run. */
export type Letter = { type: "steer"; text: string; by?: string } | { type: "cancel"; by?: string };

/** `queued` waits for a worker, and `waiting` for children that are with workers. */
export type RunStatus = Ending["status"] | "running" | "queued" | "waiting";

export interface RunSummary {
  id: string;
  /** Its first 300 characters. */
  task: string;
  agent: string;
  model?: string;
  /** The protocol, or the pattern. */
  method?: string;
  status: RunStatus;
  /** It is done, but its answer comes with warnings. */
  warned?: true;
  steps: number;
  usage: Usage;
  startedAt: number;
  updatedAt: number;
  /** Working time, without pauses. */
  ms: number;
  parentId?: string;
  forkOf?: string;
  group?: string;
  /** Set once the run has been left to workers. */
  detached?: true;
}

/** A run that is `running` and not `owned` was interrupted, and can be resumed. */
export interface ListedRun extends RunSummary {
  owned: boolean;
}

export interface RunFilter {
  status?: RunStatus;
  /** The agent's `name`. */
  agent?: string;
  /** A model's spec. */
  model?: string;
  /** The label that the run was started with. */
  group?: string;
  /** The children of this run. Without it or `group`, only runs that have no parent are listed. */
  parentId?: string;
  idPrefix?: string;
  /** Words, or parts of words, that must all occur in its task, user messages, answers or errors, in any case and order. */
  search?: string;
  /** In milliseconds since 1970, as is `startedBefore`. */
  startedAfter?: number;
  startedBefore?: number;
  /** The id of the last run on the page before. */
  cursor?: string;
  /** Default 50. */
  limit?: number;
}

/** Of the runs that have no parent. */
export type RunChoices = Record<"agent" | "model" | "group", string[]>;

export interface Memory {
  id: string;
  user: string;
  kind: "preference" | "conclusion";
  text: string;
  /** The run that it came from. */
  runId?: string;
  at: number;
}

/** Every method keeps to one user's memories. */
export interface MemoryStore {
  /** Adds a memory, or replaces the one with the same user and id. */
  put(memory: Memory): Promise<void>;
  /** Those that share a word with `query`, best first. */
  search(user: string, query: string, limit: number): Promise<Memory[]>;
  /** Newest first. */
  list(user: string, filter?: { kind?: Memory["kind"]; limit?: number }): Promise<Memory[]>;
  get(user: string, id: string): Promise<Memory | undefined>;
  /** Whether there was one. */
  delete(user: string, id: string): Promise<boolean>;
}
