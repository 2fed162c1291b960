import type { Json, JsonSchema } from "../json.ts";

export type ProtocolName = "text" | "structured" | "native" | "thinking" | "act" | "code";

/** Experimental. One attempt at one request: the loop owns retries, so that the journal sees them. */
export interface Model {
  /** `provider:id`. It is journaled, so it holds no secret. */
  readonly spec: string;
  /** Attempts after the first, for errors that are `retryable`. Default 3. */
  readonly retries?: number;
  /** Values to redact wherever they turn up, such as the API key. */
  readonly secrets?: readonly string[];
  /** Throws if it cannot be used here, as without a key. A run is then refused; a replay does not ask. */
  check?(): void;
  /** Called before a run's first request. It may download, load or probe, and should remember the outcome. */
  describe?(options: ModelCall): Promise<ModelInfo>;
  /** Resolves only with a reply that reached its terminal event. Rejects with a `ModelError`. */
  generate(request: ModelRequest, options: ModelCall): Promise<Reply>;
}

export interface ModelCall {
  signal: AbortSignal;
  /** Absent when nobody listens. An `input` is more of the arguments of the reply's call number `index`, from 0. */
  onDelta?: (channel: "text" | "reasoning" | "input", text: string, call?: { index: number; name: string }) => void;
  onProgress?: (progress: Progress) => void;
}

/** Slow work before the first reply, such as a download. */
export interface Progress {
  label: string;
  done?: number;
  total?: number;
  unit?: "bytes" | "items";
}

export interface ModelInfo {
  /** What `auto` picks. Default `native`. */
  protocol?: ProtocolName;
  contextTokens?: number;
  /** Known only for some local models. */
  parameters?: number;
  /** It runs in this process, or on a server for local models such as Ollama. */
  local?: true;
  /** What it takes as it is. Unless it says otherwise, images are sent to it, and a PDF goes as its text. */
  takes?: { images?: boolean; pdf?: boolean };
  /** Absent means unknown, which is not zero. */
  price?: Price;
  /** Something the user should know about this model. */
  notice?: string;
}

/** A model under a billion parameters imitates examples well, but follows instructions poorly. */
export const isTiny = (parameters = Infinity): boolean => parameters < 1e9;

/** US dollars for a million tokens. */
export interface Price {
  input: number;
  output: number;
  cachedInput?: number;
  cacheWrite?: number;
  /** The price of a request with more input tokens than `tokens`. */
  above?: { tokens: number; price: Price };
}

export interface ModelRequest {
  system: string;
  /**
   * Messages never change, and one array only ever grows: compaction starts a new one. So an adapter may key a
   * `WeakMap` on the array, or on a message, and serialise each message once.
   */
  messages: readonly Message[];
  /** The same array on every request of a run. Names are already legal for every provider. */
  tools?: readonly ModelTool[];
  /** Whether to invite several calls in one reply. */
  parallel?: boolean;
  /** Ask for the provider's own reasoning, with a readable summary. */
  reasoning?: boolean;
  /** The reply must be JSON of this shape, enforced while decoding where the server can. */
  schema?: JsonSchema;
  /** Stop sequences. They only save tokens, so drop them for a server that refuses them. */
  stop?: readonly string[];
  /** Asks for an independent sample. Matters only to models that would otherwise decode greedily. */
  seed?: number;
  /** With `tools`: what this reply may be. A model that decodes under a grammar enforces it, and others ignore it. */
  constraint?: Constraint;
  /** How many of the messages are examples. With `system` and `tools`, they open every run of the agent. */
  examples?: number;
}

/** A thought, and then one call or the answer. */
export interface Constraint {
  /** The words that the thought opens with, and about the fewest and the most characters after them. */
  thought: { opening?: string; min: number; max: number };
  /** Those that may be called now, with inputs that may be narrower than their own. */
  tools: readonly Pick<ModelTool, "name" | "input">[];
  /** The label that opens the answer. Absent where the reply must be a call. */
  answer?: string;
  /** The one tool is called with `input`, and with a code block under `heading` as its `field`. */
  codeBlock?: {
    heading: string;
    language: string;
    /** The block begins with one of these, if there are any. */
    openings?: string[];
    /** The model writes in reply to this text alone, and does not see the conversation. */
    request?: string;
    input: Record<string, string>;
    field: string;
  };
}

export interface ModelTool {
  name: string;
  description: string;
  input: JsonSchema;
}

/** Every call of an assistant message is followed directly by exactly one tool message, in order. */
export type Message =
  | { role: "user"; text: string; images?: Image[]; files?: FilePart[] }
  | { role: "assistant"; text: string; calls?: WireCall[]; native?: Json; rebased?: true }
  | { role: "tool"; id: string; name: string; text: string; images?: Image[]; isError?: true };

/**
 * `id` is unique in the request and `arguments` is a valid JSON object. Where the message has `native`, it is this
 * model's own `Reply.native`, and its calls are in the same order as these; ids, names and arguments come from here.
 * `rebased` says that the history before the message has since changed, so reasoning signed against it must be dropped.
 */
export interface WireCall {
  id: string;
  name: string;
  arguments: string;
}

export interface Image {
  mediaType: string;
  /** Base64. */
  data: string;
}

/** A PDF that the user attached. Only a model whose `takes` has `pdf` is sent one. */
export interface FilePart {
  mediaType: string;
  /** Base64. */
  data: string;
  name: string;
  /** Its text, which stands in for it if the server refuses it. */
  text?: string;
}

/** A reply as it came. Nothing in it has been parsed or repaired. */
export interface Reply {
  text: string;
  reasoning?: string;
  calls?: { id?: string; name: string; arguments: string }[];
  /** `end` covers a turn that ends in calls. `invalid` is any ending that must not be trusted. */
  stop: "end" | "length" | "refusal" | "invalid";
  /** The provider's words on a refusal or an invalid ending. */
  detail?: string;
  /** What the user should know, such as that an image had to be left out. */
  notice?: string;
  /** Absent when the server did not say. */
  usage?: ReplyUsage;
  /** What the provider needs back beyond the fields above, such as signed reasoning. Omit it when there is none. */
  native?: Json;
}

export interface ReplyUsage {
  /** Includes cache reads and writes. */
  inputTokens: number;
  cachedTokens?: number;
  cacheWriteTokens?: number;
  /** Includes reasoning. */
  outputTokens: number;
  reasoningTokens?: number;
  /** What the server says that it charged. It wins over any price. */
  usd?: number;
}
