import type { Reply, ReplyUsage } from "../../core/contracts/model.ts";
import { asText, type JsonObject } from "../../core/json.ts";
import { type Draft, type Part, tokenCount, usageFrom } from "../wire/draft.ts";
import { ServerFault } from "../wire/fault.ts";
import type { Reader } from "../wire/format.ts";
import type { ChatNative } from "./request.ts";

// What compatible servers send, which is looser than what OpenAI's types allow.
interface Chunk {
  error?: unknown;
  object?: string;
  choices?: { delta?: Delta; message?: Delta; finish_reason?: string | null; error?: unknown }[] | null;
  usage?: Usage | null;
  x_groq?: { usage?: Usage };
}
type Delta = JsonObject & {
  content?: string | ContentPart[] | null;
  refusal?: string | null;
  reasoning_details?: JsonObject[] | null;
  tool_calls?: CallDelta[] | null;
};
type ContentPart = { type?: string; text?: string; thinking?: string | ContentPart[]; signature?: string };
type CallDelta = JsonObject & { index?: number; id?: string; function?: { name?: string; arguments?: string } };
type Usage = Record<string, unknown> & {
  prompt_tokens_details?: Record<string, unknown> | null;
  cost_details?: Record<string, unknown> | null;
  completion_tokens_details?: Record<string, unknown> | null;
};

const STOPS: [RegExp, Reply["stop"]][] = [
  [/^(stop|tool_calls|function_call|tool_use|eos|eos_token|end_turn|stop_sequence)$/i, "end"],
  [/^(length|model_length|max_tokens)$/i, "length"],
  [/^(content_filter|safety|sensitive|refusal|prohibited_content|recitation)/i, "refusal"],
];
/** Any other field of a call goes back as it came. */
const CALL_FIELDS = new Set(["index", "id", "type", "function"]);

export class ChatReader implements Reader {
  readonly #draft: Draft;
  readonly #calls: Part[] = [];
  readonly #callAt = new Map<number, Part>();
  #text: Part | undefined;
  #reasoning: Part | undefined;
  /** Reasoning goes back only under the name that this server gave it. */
  #reasoningField: string | undefined;
  #details: JsonObject[] | undefined;
  #kept: JsonObject | undefined;
  /** Set if the reasoning came as a part of the content, as Mistral's does. It goes back as one. */
  #thinking: JsonObject | undefined;
  #refusal = "";
  readonly #takesCost: boolean;

  /** `takesCost` says that the server's `usage.cost` is in US dollars, and is wanted. */
  constructor(draft: Draft, takesCost: boolean) {
    this.#takesCost = takesCost;
    this.#draft = draft;
  }

  event(data: unknown): boolean {
    this.#read(data as Chunk, false);
    return false;
  }

  whole(data: unknown): void {
    if (!(data as Chunk).choices) throw new ServerFault(data);
    this.#read(data as Chunk, true);
  }

  close(): ChatNative | undefined {
    const draft = this.#draft;
    if (this.#refusal) [draft.stop, draft.detail] = ["refusal", this.#refusal];
    if (draft.stop === "end") {
      // Some servers swallow a call that they cannot parse. Others leave it in the text, where it can still be read.
      const swallowed = draft.detail === "tool_calls" && !this.#calls[0] && !/[[{<(]/.test(this.#text?.text ?? "");
      if (swallowed) [draft.stop, draft.detail] = ["invalid", "a tool call was announced, but none came"];
      if (this.#calls.some(({ name }) => !name)) [draft.stop, draft.detail] = ["invalid", "a tool call had no name"];
    }
    if (this.#details) this.#keep("reasoning_details", this.#details);
    else if (this.#reasoningField) this.#keep(this.#reasoningField, this.#reasoning?.text ?? "");
    const calls = this.#calls.some(({ extra }) => extra) ? this.#calls.map(({ extra }) => extra ?? null) : undefined;
    const text = this.#reasoning?.text;
    const thinking = text && this.#thinking && { ...this.#thinking, thinking: [{ type: "text", text }] };
    const native = {
      ...(this.#kept && { message: this.#kept }),
      ...(calls && { calls }),
      ...(thinking && { thinking }),
    };
    return Object.keys(native).length > 0 ? native : undefined;
  }

  #read(chunk: Chunk, whole: boolean): void {
    const choice = chunk.choices?.[0];
    if (chunk.error || choice?.error || chunk.object === "error") throw new ServerFault(choice?.error ? choice : chunk);
    const usage = chunk.usage ?? chunk.x_groq?.usage;
    if (usage) this.#draft.usage = usageOf(usage, this.#takesCost) ?? this.#draft.usage;
    if (!choice) return;
    const delta = choice.delta ?? (whole || this.#draft.size === 0 ? choice.message : undefined);
    if (delta) this.#readDelta(delta, whole);
    const reason = choice.finish_reason;
    // A later `stop` must not hide an earlier `length`.
    if (reason && (this.#draft.stop ?? "end") === "end") {
      this.#draft.stop = STOPS.find(([names]) => names.test(reason))?.[1] ?? "invalid";
      this.#draft.detail = reason;
    }
  }

  #readDelta(delta: Delta, whole: boolean): void {
    const { content, reasoning_content, reasoning, refusal, reasoning_details, tool_calls } = delta;
    if (typeof reasoning_content === "string" || typeof reasoning === "string") {
      if (typeof reasoning_content === "string") this.#reasoningField ??= "reasoning_content";
      else if (reasoning) this.#reasoningField ??= "reasoning";
      this.#reason(reasoning_content || reasoning);
    }
    if (typeof content === "string") this.#say(content);
    else if (content) for (const part of content) this.#readPart(part);
    if (refusal) {
      this.#draft.count(refusal.length);
      this.#refusal += refusal;
    }
    if (reasoning_details) for (const detail of reasoning_details) this.#readDetail(detail);
    if (tool_calls) for (const call of tool_calls) this.#readCall(call, whole);
    // Only what is signed is kept: other fields, such as `annotations`, are refused when they come back.
    if (delta.extra_content) this.#keep("extra_content", delta.extra_content);
    if (delta.thought_signature) this.#keep("thought_signature", delta.thought_signature);
    if (delta.thinking_blocks) this.#keep("thinking_blocks", delta.thinking_blocks);
  }

  #say(text: unknown): void {
    if (!text) return;
    this.#text ??= this.#draft.open("text");
    this.#draft.append(this.#text, text);
  }

  #reason(text: unknown): void {
    if (!text) return;
    this.#reasoning ??= this.#draft.open("reasoning");
    this.#draft.append(this.#reasoning, text);
  }

  #readPart({ type, text, thinking, signature }: ContentPart): void {
    if (type !== "thinking") {
      this.#say(text);
      return;
    }
    this.#reason(Array.isArray(thinking) ? thinking.map((part) => part.text ?? "").join("") : thinking);
    this.#thinking = { type, ...this.#thinking, ...(signature && { signature: this.#counted(signature) }) };
  }

  /** OpenRouter streams each block in pieces, and wants it back whole. */
  #readDetail(detail: JsonObject): void {
    this.#draft.count(asText(detail.text ?? detail.summary ?? "").length);
    this.#details ??= [];
    const last = this.#details.at(-1);
    const field = detail.type === "reasoning.summary" ? "summary" : "text";
    const continues = last && last.type === detail.type && last.index === detail.index && !last.signature && !last.data;
    if (!continues) {
      this.#draft.count(asText(detail).length);
      this.#details.push({ ...detail });
      return;
    }
    last[field] = `${last[field] ?? ""}${detail[field] ?? ""}`;
    for (const key of ["signature", "data", "id", "format"]) if (detail[key]) last[key] = detail[key];
  }

  #readCall(delta: CallDelta, whole: boolean): void {
    const { index, id } = delta;
    const name = delta.function?.name;
    const input = delta.function?.arguments;
    let call = whole ? undefined : this.#continued(index, id, name, input);
    if (!call) {
      call = this.#draft.open("call");
      this.#calls.push(call);
    }
    if (typeof index === "number") this.#callAt.set(index, call);
    if (id && !call.id) call.id = this.#counted(id);
    if (name && !call.name) call.name = this.#counted(name);
    if (input !== null) this.#draft.append(call, asText(input));
    for (const field in delta) {
      if (CALL_FIELDS.has(field) || delta[field] === null || call.extra?.[field] !== undefined) continue;
      this.#counted(field + asText(delta[field]));
      call.extra ??= {};
      call.extra[field] = delta[field];
    }
  }

  /** The call that a fragment belongs to, if it does not start one. Neither ids nor indexes can be relied on alone. */
  #continued(index: unknown, id: string | undefined, name: string | undefined, input: unknown): Part | undefined {
    const calls = this.#calls;
    if (typeof index === "number" && !this.#callAt.has(index)) return !id && !name && !calls[1] ? calls[0] : undefined;
    const near = typeof index === "number" ? this.#callAt.get(index) : calls.at(-1);
    if (!near || !name) return (id && id !== near?.id && calls.findLast((call) => call.id === id)) || near;
    const call = id && near.id && id !== near.id ? calls.findLast((other) => other.id === id) : near;
    if (!call?.name) return call;
    // A name is either repeated on every fragment, or begins a second call under the same index and id.
    return name === call.name && !(asText(input).startsWith("{") && isWhole(call.text)) ? call : undefined;
  }

  #counted(value: unknown): string {
    const text = asText(value);
    this.#draft.count(text.length);
    return text;
  }

  #keep(field: string, value: JsonObject[string]): void {
    this.#kept ??= {};
    this.#kept[field] = value;
  }
}

function isWhole(json: string): boolean {
  try {
    return json.trimEnd().endsWith("}") && Boolean(JSON.parse(json));
  } catch {
    return false;
  }
}

function usageOf(usage: Usage, takesCost: boolean): ReplyUsage | undefined {
  const { prompt_tokens: input, prompt_tokens_details: details } = usage;
  const written = tokenCount(usage.completion_tokens);
  // Gemini and xAI count reasoning in the total only, and charge for it all the same.
  const hidden = Math.max(0, tokenCount(usage.total_tokens) - tokenCount(input) - written);
  const counts = usageFrom({
    inputTokens: input,
    cachedTokens:
      details?.cached_tokens ?? usage.prompt_cache_hit_tokens ?? usage.num_cached_tokens ?? usage.cached_tokens,
    cacheWriteTokens: details?.cache_write_tokens,
    outputTokens: written + hidden,
    reasoningTokens: usage.completion_tokens_details?.reasoning_tokens || hidden,
  });
  if (!counts || !takesCost || typeof usage.cost !== "number") return counts;
  // With the user's own key for the provider, `cost` is only OpenRouter's fee.
  const upstream = usage.is_byok === true ? usage.cost_details?.upstream_inference_cost : 0;
  return { ...counts, usd: tokenCount(usage.cost) + tokenCount(upstream) };
}
