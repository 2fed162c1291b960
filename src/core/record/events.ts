// The stored format. A field may be added; none may change its meaning or go. docs/format.md describes it.

import type { Message, ModelInfo, Progress, ProtocolName, Reply } from "../contracts/model.ts";
import type { Json, JsonObject, JsonSchema } from "../json.ts";

/** The newest format that this version reads. A run is stored in the oldest that fits it: see `formatOf`. */
export const FORMAT = 2;

/** `read` changes nothing. `reversible` runs without asking. `irreversible` waits for a person's approval. */
export type Risk = "read" | "reversible" | "irreversible";

/** Each is a number above 0. They are checked before each request, and a crash resets no count. */
export interface Limits {
  /** Model replies in one user turn, unusable ones included. Default 20. */
  steps?: number;
  /** Input plus output tokens, over the run and its children. Default: no limit. */
  tokens?: number;
  /** US dollars, over the run and its children. It is refused if a model's price is unknown. Default: no limit. */
  usd?: number;
  /** Working time in one user turn, without pauses. It also aborts a request or a tool. Default: no limit. */
  timeMs?: number;
  /** The calls that one script of the `code` protocol may make. Default 1,000. */
  scriptCalls?: number;
  /** Milliseconds that one script may compute, without the time that its calls take. Default 10,000. */
  scriptMs?: number;
  /** The memory of a run's scripts, with the values that they keep, in megabytes. Default 128. */
  scriptMb?: number;
}

/** The limits that stop a run. The others stop only a script. */
export type RunLimit = "steps" | "tokens" | "usd" | "timeMs";

export interface Usage {
  /** Includes cache reads and writes. */
  inputTokens: number;
  /** The cache reads. */
  cachedTokens: number;
  outputTokens: number;
  /** The part of the output spent on thoughts and reasoning. Written thoughts are measured by their share of the text. */
  thoughtTokens: number;
  /** The cost in US dollars. Absent when a price is unknown. */
  usd?: number;
  /** `usd`, in its four parts. */
  cost?: { input: number; cached: number; thought: number; output: number };
  /** Set when a server gave no counts, so that some are estimated at four characters a token. */
  estimated?: true;
}

export interface Source {
  title?: string;
  /** A URL or a file's path. */
  url: string;
}

export interface Call {
  /** Made by the runtime. It is unique and stable across resumes, so it can serve as an idempotency key. */
  callId: string;
  tool: string;
  input: Json;
  /** Set when the protocol could not read the call. It never runs, and this text is its observation. */
  fault?: string;
  origins?: Origin[];
  /** Set on the action of a `code` step, which calls no tool. Its input is `{ code }`. */
  script?: true;
  /** The `callId` of the script that made this call. The model sees the script, and not its calls. */
  parent?: string;
}

/** Where a value in a call's input came from. */
export interface Origin {
  /** Its place in the input, such as `items[0].id`. */
  path: string;
  /** As text, and shortened if it is long. */
  value: string;
  /** `computed` follows from known numbers, and `reworded` from known words. Neither shows that it is right. */
  from: "user" | "instructions" | "schema" | "observation" | "computed" | "reworded" | "nowhere";
  /** The step whose observation holds it. */
  step?: number;
}

export interface Observation {
  /** What the model was shown, or the script that made the call was given. */
  text: string;
  /** `invalid`, `denied` and `skipped` calls never ran. */
  error?: "invalid" | "failed" | "timeout" | "denied" | "skipped" | "unknown";
  /** The hash of the blob with the tool's own text, where `text` is not that. */
  whole?: string;
  /** For a script's call: the text is JSON, and the script gets the parsed value. */
  json?: true;
  /** For a script's call: the hash of the blob with the text that it gets, where `text` is only the start. */
  value?: string;
  /** The length of that text. */
  chars?: number;
  images?: { mediaType: string; hash: string }[];
  sources?: Source[];
  ms?: number;
}

/** A file that came with a user's message. */
export interface StoredAttachment {
  name?: string;
  mediaType: string;
  bytes: number;
  /** Of the blob: base64 for an image or a PDF, and the text itself for a text file. */
  hash: string;
  /** The blob with its text, where it has any. For a text file, that is the same blob. */
  text?: { hash: string; chars: number };
  /** A secret was hidden in its text. */
  redacted?: true;
}

/** A message of a conversation that began elsewhere. */
export interface HistoryMessage {
  role: "user" | "assistant";
  text: string;
}

/** What may differ between the agent that wrote a run's prompt and the one that resumes it. */
export type AgentPart = "model" | "instructions" | "tools" | "settings";

/** A tool call that waits for a person's `Decision`. */
export interface Pending {
  /** The run that made the call, which may be a child of the paused run. */
  runId: string;
  callId: string;
  tool: string;
  /** Exactly what the tool will be called with. */
  input: Json;
  /**
   * `outcome-unknown`: the call was started, and no result was stored.
   * `question`: a call of `askUser`, whose input is `{ question }`.
   */
  why: "approval" | "outcome-unknown" | "question";
  /** The model's own reason for the call, which nothing has checked. */
  thought?: string;
  /** What guards said about the call. */
  flags?: string[];
  /** Where each value in `input` came from. */
  origins?: Origin[];
  /** The `seq` of the `ask` event. A decision answers only that event. */
  asked: number;
}

/** A person's response to a pending call. `by` names the person, for the journal. */
export type Decision =
  /** Runs the call. `input` replaces the model's whole input, and is validated and seen by guards in the same way. */
  | { callId: string; type: "approve"; input?: Json; by?: string }
  /** For a `question`: `text` becomes the observation. */
  | { callId: string; type: "answer"; text: string; by?: string }
  /** The call does not run, and the model is told the `reason`. */
  | { callId: string; type: "deny"; reason?: string; by?: string }
  /** For `outcome-unknown`: the call is not run again, and `observation` becomes its result. */
  | { callId: string; type: "record"; observation: string; by?: string };

export type StopReason = "limit" | "loop" | "unverified" | "refused" | "cancelled";

export type Ending<Answer = Json> =
  | { status: "done"; answer: Answer; verified: boolean; warnings?: string[] }
  | { status: "failed"; report: string; error: Failure }
  | { status: "stopped"; report: string; reason: StopReason; limit?: RunLimit }
  | { status: "paused"; report: string; pending: Pending[] };

/** What `verify` reports about an answer that it accepts. */
export interface Findings {
  /** For people: what the check could not show. They become the result's `warnings`. */
  warnings?: string[];
  /** The check's evidence, which is stored in the journal. */
  evidence?: Json;
  /** The run is done, but not verified. */
  verified?: false;
}

export interface Failure {
  code: string;
  message: string;
  /** Set when the model gave no reply at all. An `outage` may be temporary. */
  provider?: "outage" | "refused";
}

/** What a plugin decides. `text` is for the model, except in `flag`, `ask` and `stop`, where it is for people. */
export type Verdict =
  /** Adds a message for the model to the history. */
  | { kind: "note"; text: string }
  /** Shows a warning in the trace and to whoever approves. */
  | { kind: "flag"; text: string }
  /** Sends the whole reply back to the model. None of its calls runs. */
  | { kind: "reject"; text: string }
  /** The call does not run, and `text` is its observation. */
  | { kind: "deny"; text: string }
  /** The call waits for approval, whatever its risk. */
  | { kind: "ask"; text: string }
  /** The observation becomes `text`. It is stored there, so the recorded verdict has none. */
  | { kind: "reshape"; text: string }
  /** Ends the run as `stopped`. */
  | { kind: "stop"; reason: StopReason; text: string }
  /** The observations of steps 1 to `throughStep` are shown as `text`, except those of `exceptSteps`. */
  | { kind: "mask"; throughStep: number; text: string; exceptSteps?: number[] }
  /** `text` replaces steps 1 to `throughStep`. The user's own messages stay. */
  | { kind: "summary"; throughStep: number; text: string }
  /** An observation has told the model of these tools: deferred ones, or some of the plugin's `reserve`. */
  | { kind: "offer"; tools: string[] }
  /** Data for the record, such as a snapshot's id. The model never sees it. */
  | { kind: "mark"; name: string; data: Json };

export interface ToolSpec {
  name: string;
  description: string;
  input: JsonSchema;
  /** `varies` stands for a function of the input. */
  risk: Risk | "varies";
  repeatable?: true;
}

/** Everything that precedes the task in each request. */
export interface Prompt {
  model: string;
  /** The model's place among the agent's, unless it is the first. Two of them may have the same spec. */
  modelIndex?: number;
  info: ModelInfo;
  protocol: ProtocolName;
  system: string;
  examples: Message[];
  tools: ToolSpec[];
  /** The names of those among `tools` that requests do not list. */
  deferred?: string[];
  /** The schema of the answer. */
  output?: JsonSchema;
  /** With tool calls: whether only `finish` gives an answer. */
  mustFinish?: true;
  parallel?: true;
  /** The aids for a small model that are in use, by name. */
  aids?: string[];
}

export interface Parent {
  runId: string;
  rootId: string;
  key: string;
  /** The path from the root's agent to this run's, through `members`. Its length is the depth. */
  path: string[];
}

export type EventBody =
  | {
      type: "start";
      format: number;
      task: string;
      /** A secret was hidden in the task. A `message` has this too. */
      redacted?: true;
      attachments?: StoredAttachment[];
      history?: HistoryMessage[];
      agent: string;
      /** The pattern that takes the model's place in this run. */
      pattern?: string;
      limits: Limits;
      parent?: Parent;
      /** A label to list runs by, such as an evaluation's id. */
      group?: string;
      seed?: number;
      /** The caller's notes, such as how the command line built the agent. */
      meta?: JsonObject;
    }
  /**
   * Follows `start`, `fork`, a changed agent, the offer of a reserve tool or a server's refusal of tools.
   * `rebased`: it differs from the prompt before it. `agent` has a checksum of each part of the agent that wrote it.
   */
  | { type: "prompt"; prompt: Prompt; rebased?: true; agent?: Record<AgentPart, string> }
  /**
   * The events before this one were copied from another run. `effects` ran there afterwards, and stay done. The model
   * knows of them only from a `note`.
   */
  | { type: "fork"; from: string; afterStep: number; effects: Call[]; note?: string }
  /** A user's turn; or with `steer`, a message in the middle of one. */
  | { type: "message"; text: string; redacted?: true; attachments?: StoredAttachment[]; steer?: true; by?: string }
  /** One reply, beside what was read from it: calls, an answer, or a fault for the model to correct. */
  | {
      type: "step";
      n: number;
      reply: Reply;
      thought: string;
      calls?: Call[];
      answer?: Json;
      fault?: string;
      /** What goes back to the model as its own words, where that is not all of `reply.text`. */
      said?: string;
      usage: Usage;
      ms: number;
    }
  /**
   * The script `callId` ran, with its clock at `now`, until it had to wait for `calls`. With none, it ended, perhaps with
   * an answer. With `reset` nothing ran, and what the scripts before it had kept is gone.
   */
  | { type: "script"; callId: string; now: number; calls?: Call[]; answer?: Json; reset?: true }
  /** A request outside the history, in which nothing runs. */
  | { type: "aside"; purpose: string; request: string; reply: Reply; usage: Usage; ms: number }
  /** A request that failed. With `waitMs`, it is tried again after that long. With `request`, it was an aside. */
  | { type: "model-error"; attempt: number; code: string; message: string; waitMs?: number; request?: string }
  /** After an outage with this `code`, the turn continues with the agent's model number `index`, from 0. */
  | { type: "fallback"; from: string; to: string; index: number; code: string }
  | { type: "verdict"; plugin: string; verdict: Verdict; callId?: string }
  | { type: "ask"; callId: string; why: Pending["why"] }
  /** It answers the `ask` at `seq` `asked` of the run `askedIn`: this one, or a child. */
  | { type: "decision"; decision: Decision; askedIn: string; asked: number }
  /** Intent, synced before the effect. Tools that only read have none. */
  | { type: "action"; callId: string; risk: Risk }
  | { type: "observation"; callId: string; observation: Observation }
  /** The verdict on an answer. With `problem`, it went back to the model. */
  | ({ type: "check"; by: "output" | "verify" | "none"; problem?: string; answer?: Json } & Findings)
  | { type: "child"; key: string; childId: string; member: string; task: string; callId?: string }
  /** A child's spending so far. With `final`, the parent has taken its result, and will not drive it again. */
  | { type: "child-end"; key: string; status: Ending["status"]; usage: Usage; sources?: Source[]; final?: true }
  /** A pattern's own record, such as its plan or a score. */
  | { type: "mark"; key: string; name: string; data: Json }
  /**
   * A process resumed the run, perhaps with other limits. `children` is what its open children did since the
   * event before: how long they worked, and what each has spent so far, by key. With `changed`, the agent is not
   * as it was, and a new prompt follows.
   */
  | { type: "resume"; limits?: Limits; changed?: AgentPart[]; children?: { ms: number; usage: Record<string, Usage> } }
  /** The run is left to workers: at once, or when its children have ended. */
  | { type: "handoff"; until: "worker" | "children" }
  | { type: "end"; ending: Ending };

/** `seq` counts from 1 without gaps. `at` is in milliseconds since 1970. */
export type RunEvent = EventBody & { seq: number; at: number };
export type EventOf<Type extends RunEvent["type"]> = Extract<RunEvent, { type: Type }>;

/**
 * What `onEvent` gets, for a run and all its children. Deltas and progress are never stored.
 * When a delta's `attempt` changes, the request was retried: discard the step's earlier deltas.
 */
export type LiveEvent = { runId: string } & (
  | RunEvent
  | { type: "delta"; step: number; attempt: number; channel: "text" | "reasoning"; text: string }
  /** More of a call's input, as JSON text. The call is not made yet: only a `step` event says that it is. */
  | {
      type: "delta";
      step: number;
      attempt: number;
      channel: "input";
      json: string;
      /** Empty, so that a listener which prints every delta prints only words. */
      text: "";
      callId: string;
      tool: string;
    }
  | ({ type: "progress" } & Progress)
);

/** The hashes of the blobs that an event refers to. */
export function blobsOf(event: RunEvent): string[] {
  if (event.type === "start" || event.type === "message")
    return (event.attachments ?? []).flatMap(({ hash, text }) =>
      text && text.hash !== hash ? [hash, text.hash] : [hash],
    );
  if (event.type !== "observation") return [];
  const { whole, value, images = [] } = event.observation;
  return [whole ?? [], value ?? [], images.map((image) => image.hash)].flat();
}
