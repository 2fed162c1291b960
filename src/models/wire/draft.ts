import type { Message, ModelCall, Reply, ReplyUsage, WireCall } from "../../core/contracts/model.ts";
import { ModelError } from "../../core/errors.ts";
import type { Json, JsonObject } from "../../core/json.ts";

/** About a million tokens: several times what any model writes in one reply. */
export const MAX_REPLY_CHARS = 4_000_000;
/** Each piece takes memory beyond its text, until the string is flattened. */
const MAX_PIECES = 500_000;
/** Counted for each part, so that an endless run of empty ones meets the limit too. */
const PART_CHARS = 1000;

/** A part of a reply. `text` is its prose, its reasoning or a call's arguments; `extra` is for the provider alone. */
export interface Part {
  kind: "text" | "reasoning" | "call";
  text: string;
  id?: string | undefined;
  name?: string | undefined;
  extra?: JsonObject | undefined;
}

/** A reply while it arrives, in the same form for every wire format. */
export class Draft {
  parts: Part[] = [];
  /** Set only by the terminal event. */
  stop: Reply["stop"] | undefined;
  detail: string | undefined;
  usage: ReplyUsage | undefined;
  size = 0;
  #pieces = 0;
  readonly #onDelta: ModelCall["onDelta"];
  /** Each call's number, and the input that waits to be shown until the call has a name. */
  readonly #calls = new Map<Part, { index: number; unshown: string }>();

  constructor(onDelta: ModelCall["onDelta"]) {
    this.#onDelta = onDelta;
  }

  open(kind: Part["kind"]): Part {
    const part: Part = { kind, text: "", id: undefined, name: undefined, extra: undefined };
    this.count(PART_CHARS);
    this.parts.push(part);
    if (kind === "call") this.#calls.set(part, { index: this.#calls.size, unshown: "" });
    return part;
  }

  append(part: Part, text: unknown): void {
    if (typeof text !== "string" || text === "") return;
    this.count(text.length);
    part.text += text;
    if (part.kind === "call") this.#showInput(part, text);
    else this.#onDelta?.(part.kind, text);
  }

  /** For a part that came in pieces, perhaps not all, and then comes whole. */
  complete(part: Part, text: string): void {
    if (text.startsWith(part.text)) this.append(part, text.slice(part.text.length));
    else this.count(text.length);
    part.text = text;
  }

  /** Takes parts out of the reply, though they may have been shown. */
  discard(isUnwanted: (part: Part) => boolean): void {
    this.parts = this.parts.filter((part) => !isUnwanted(part));
  }

  #showInput(part: Part, text: string): void {
    const call = this.#onDelta && this.#calls.get(part);
    if (!call) return;
    call.unshown += text;
    if (!part.name) return;
    this.#onDelta?.("input", call.unshown, { index: call.index, name: part.name });
    call.unshown = "";
  }

  /** For whatever a reader keeps outside `append`. */
  count(chars: number): void {
    this.size += chars;
    if (this.size > MAX_REPLY_CHARS) throw endless(`${MAX_REPLY_CHARS / 1e6} million characters`);
    if (++this.#pieces > MAX_PIECES) throw endless(`${MAX_PIECES.toLocaleString("en")} pieces`);
  }

  reply(native: Json | undefined): Reply {
    const reply: Reply = { text: "", stop: this.stop ?? "invalid" };
    for (const { kind, text, id, name = "" } of this.parts) {
      if (kind === "text") reply.text += text;
      else if (kind === "call") reply.calls = [...(reply.calls ?? []), { ...(id && { id }), name, arguments: text }];
      else if (text) reply.reasoning = reply.reasoning ? `${reply.reasoning}\n\n${text}` : text;
    }
    if (this.detail && reply.stop !== "end") reply.detail = this.detail;
    if (this.usage) reply.usage = this.usage;
    if (native !== undefined) reply.native = native;
    return reply;
  }

  /** The order of the parts and their extras, for `partsOf`. Text and calls are in the reply already. */
  layout(): Slot[] | undefined {
    if (!this.parts.some(({ extra }) => extra)) return undefined;
    return this.parts.map(({ kind, text, extra }) => ({
      kind,
      ...(kind === "text" && { chars: text.length }),
      ...(extra && { extra }),
    }));
  }
}

export function endless(limit: string): ModelError {
  const fix = "Set maxOutputTokens, or check the server.";
  return new ModelError("reply-too-long", `The model's reply was cut off at the limit of ${limit}. ${fix}`);
}

type Slot = { kind: Part["kind"]; chars?: number; extra?: JsonObject };

export type SentPart =
  | { kind: "reasoning"; extra: JsonObject }
  | { kind: "text"; text: string; extra?: JsonObject | undefined }
  | { kind: "call"; call: WireCall; extra?: JsonObject | undefined };

/** An assistant message in the order in which it came, with its reasoning in place between its text and its calls. */
export function partsOf(message: Extract<Message, { role: "assistant" }>): SentPart[] {
  const { text, calls = [], native, rebased } = message;
  const slots = Array.isArray(native) ? (native as Slot[]) : [];
  const unchanged = slots.reduce((sum, { chars = 0 }) => sum + chars, 0) === text.length;
  const parts: SentPart[] = [];
  let textAt = 0;
  let callAt = 0;
  const addText = (chars: number, extra?: JsonObject) => {
    const piece = text.slice(textAt, textAt + chars);
    textAt += chars;
    if (piece.trim()) parts.push({ kind: "text", text: piece, extra });
  };
  for (const { kind, chars = 0, extra } of slots) {
    if (kind === "text") addText(unchanged ? chars : text.length, extra);
    else if (kind === "reasoning" && extra && !rebased) parts.push({ kind, extra });
    else if (kind === "call" && calls[callAt]) parts.push({ kind, call: calls[callAt++] as WireCall, extra });
  }
  addText(text.length);
  for (const call of calls.slice(callAt)) parts.push({ kind: "call", call });
  // Providers refuse reasoning without what followed it.
  while (parts.at(-1)?.kind === "reasoning") parts.pop();
  return parts;
}

export const tokenCount = (value: unknown): number => (Number.isFinite(value) ? Math.max(0, value as number) : 0);

/** Counts of zero are left out, and so is a usage without input: some servers send zeros for "not counted". */
export function usageFrom(counts: Partial<Record<keyof ReplyUsage, unknown>>): ReplyUsage | undefined {
  const usage: ReplyUsage = {
    inputTokens: tokenCount(counts.inputTokens),
    outputTokens: tokenCount(counts.outputTokens),
  };
  for (const key of ["cachedTokens", "cacheWriteTokens", "reasoningTokens"] as const) {
    if (tokenCount(counts[key]) > 0) usage[key] = counts[key] as number;
  }
  return usage.inputTokens > 0 ? usage : undefined;
}
