// What is known of a run at one moment. `fold.ts` computes it from the run's events.

import { isObject, type Json } from "../json.ts";
import type {
  AgentPart,
  Call,
  Decision,
  Ending,
  EventOf,
  HistoryMessage,
  Limits,
  Observation,
  Pending,
  Prompt,
  Risk,
  RunEvent,
  Source,
  StoredAttachment,
  Usage,
  Verdict,
} from "./events.ts";

export interface Action extends Call {
  /** The model's own input, where a person approved the call with another. `input` is then theirs. */
  proposed?: Json;
  /** What guards said of this call. */
  flags?: string[];
  /** Absent until the call has a result. */
  observation?: Observation;
  /** Set once the intent of a call that does more than read is on record. */
  started?: Risk;
  /** The open question about this call, or the latest one. */
  asked?: { why: Pending["why"]; seq: number };
  /** The answer to `asked`. Starting the call consumes it. */
  decision?: Decision;
}

export interface Step {
  n: number;
  thought: string;
  actions: Action[];
  answer?: Json;
  /** Why the reply could not be used, or was sent back. None of its calls then runs. */
  problem?: string;
  /** What guards said for people. */
  flags?: string[];
  usage: Usage;
  ms: number;
}

/** What the model is shown, in order. */
export type Entry =
  | ({ type: "history" } & HistoryMessage)
  | { type: "user"; text: string; attachments?: StoredAttachment[] }
  | { type: "note"; text: string; afterStep: number }
  | { type: "step"; step: Step; event: EventOf<"step">; prompt: Prompt | undefined };

export interface Child {
  runId: string;
  usage: Usage;
  /** It is `halted` when it ends in a way that can be resumed, and `reported` once the parent has ended for that. */
  status: "running" | "halted" | "reported" | "final";
}

export interface State {
  readonly id: string;
  readonly start: EventOf<"start">;
  readonly events: RunEvent[];
  readonly history: Entry[];
  readonly steps: Step[];
  /** By key. `openChildren` are those whose result has not been taken. */
  readonly children: Map<string, Child>;
  readonly openChildren: Map<string, Child>;
  readonly marks: Map<string, Json>;
  /** The tools that `offer` verdicts have named. */
  readonly offered: Set<string>;
  readonly sources: Map<string, Source>;
  /** The text of the user's files, by hash. It is in blobs, so the run's owner fills this in, and not the fold. */
  readonly attachedTexts: Map<string, string>;
  /** Decisions on children's calls, by `askingKey`, to be passed to those children. */
  readonly handedDown: Map<string, Decision>;
  prompt?: Prompt;
  /** The checksums of the agent that wrote the prompt. */
  agent?: Record<AgentPart, string>;
  /** True at the start, after a fork, and when the agent or the model has changed. */
  needsPrompt: boolean;
  /** Which of the agent's models is in use. */
  modelIndex: number;
  /** The requests that have failed since the last step. */
  failedRequests: number;
  fork?: EventOf<"fork">;
  limits: Limits;
  /** Of this run's own requests. */
  usage: Usage;
  /** Of the children whose results were taken. */
  childUsage: Usage;
  ms: number;
  turn: UserTurn;
  /** The latest compaction of each kind. */
  mask?: Extract<Verdict, { kind: "mask" }>;
  summary?: Extract<Verdict, { kind: "summary" }>;
  /** The last step that was taken before the history or the prompt changed. */
  rebasedThrough: number;
  ending?: Ending;
  handoff?: EventOf<"handoff">["until"];
  detached: boolean;
}

/** What starts afresh with each user turn. */
export interface UserTurn {
  n: number;
  task: string;
  /** What the user has said since. */
  steers: string[];
  steps: number;
  ms: number;
  /** Unusable replies, refusals and answers sent back by `verify`: each counts how many came in a row. */
  unusable: number;
  refusals: number;
  unverified: number;
  /** An answer that has not been checked or superseded yet. */
  proposed?: Step;
  accepted?: { answer: Json; verified: boolean; warnings?: string[] };
  stop?: Extract<Verdict, { kind: "stop" }>;
  /** The latest aside since the last step, so that a crash does not pay for it twice. */
  aside?: EventOf<"aside">;
}

/** Identifies an `ask` event across runs. */
export const askingKey = (asking: { runId: string; asked: number }): string => `${asking.asked}@${asking.runId}`;

/** The source of a script, and nothing for any other call. */
export const codeOf = ({ script, input }: Pick<Call, "script" | "input">): string =>
  script && isObject(input) ? String(input.code) : "";

/** The calls that the model made itself, and is shown. The others were made by its scripts. */
export const ownActions = <Made extends Pick<Call, "parent">>(actions: readonly Made[]): Made[] =>
  actions.filter(({ parent }) => parent === undefined);

export function openActions(state: State): Action[] {
  const step = state.steps.at(-1);
  return step && step.problem === undefined ? step.actions.filter((action) => !action.observation) : [];
}
