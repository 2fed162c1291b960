import type * as Anthropic from "@anthropic-ai/sdk/resources/messages";
import type { Reply } from "../../core/contracts/model.ts";
import { asText, type Json } from "../../core/json.ts";
import { type Draft, type Part, tokenCount, usageFrom } from "../wire/draft.ts";
import { ServerFault } from "../wire/fault.ts";
import type { Reader } from "../wire/format.ts";

type Ending = Pick<Anthropic.Message, "stop_reason" | "stop_details">;

/** `pause_turn` is absent: only server tools cause it, and we offer none. */
const STOPS = new Map<unknown, Reply["stop"]>([
  ["end_turn", "end"],
  ["stop_sequence", "end"],
  ["tool_use", "end"],
  ["max_tokens", "length"],
  ["model_context_window_exceeded", "length"],
  ["refusal", "refusal"],
]);

export class AnthropicReader implements Reader {
  readonly #draft: Draft;
  readonly #blocks = new Map<number, Part>();
  readonly #usage: Partial<Anthropic.Usage> = {};
  #ending: Ending | undefined;

  constructor(draft: Draft) {
    this.#draft = draft;
  }

  event(data: unknown): boolean {
    const event = data as Anthropic.RawMessageStreamEvent | { type: "error" };
    switch (event.type) {
      case "content_block_delta":
        this.#extend(this.#blocks.get(event.index), event.delta);
        return false;
      case "content_block_start":
        this.#start(event.content_block, event.index);
        return false;
      case "message_start":
        this.#count(event.message.usage);
        return false;
      case "message_delta":
        if (event.delta.stop_reason) this.#ending = event.delta;
        this.#count(event.usage);
        return false;
      case "message_stop":
        this.#end(this.#ending);
        return true;
      case "error":
        throw new ServerFault(event);
      default:
        return false;
    }
  }

  whole(data: unknown): void {
    const message = data as Anthropic.Message;
    if (!Array.isArray(message.content)) throw new ServerFault(data);
    for (const [index, block] of message.content.entries()) this.#start(block, index);
    this.#count(message.usage);
    this.#end(message);
  }

  close(): Json | undefined {
    for (const part of this.#draft.parts) {
      if (part.kind === "call") part.text ||= "{}";
      if (part.extra?.type === "thinking") part.extra.thinking = part.text;
    }
    return this.#draft.layout();
  }

  #start(block: Anthropic.ContentBlock, index: number): void {
    const draft = this.#draft;
    let part: Part;
    if (block.type === "text") {
      part = draft.open("text");
      draft.append(part, block.text);
    } else if (block.type === "tool_use") {
      part = Object.assign(draft.open("call"), { id: block.id, name: block.name });
      draft.count(`${block.id}${block.name}`.length);
      // A stream opens a call with `{}`, and sends the real input after it.
      if (asText(block.input) !== "{}") draft.append(part, asText(block.input));
    } else if (block.type === "thinking") {
      part = draft.open("reasoning");
      part.extra = { type: block.type, thinking: "", signature: block.signature ?? "" };
      draft.count(asText(block.signature).length);
      draft.append(part, block.thinking);
    } else if (block.type === "redacted_thinking") {
      part = draft.open("reasoning");
      part.extra = { type: block.type, data: block.data };
      draft.count(asText(block.data).length);
    } else return;
    this.#blocks.set(index, part);
  }

  #extend(part: Part | undefined, delta: Anthropic.RawContentBlockDelta): void {
    if (!part) return;
    if (delta.type === "text_delta") this.#draft.append(part, delta.text);
    else if (delta.type === "input_json_delta") this.#draft.append(part, delta.partial_json);
    else if (delta.type === "thinking_delta") this.#draft.append(part, delta.thinking);
    else if (delta.type === "signature_delta" && part.extra) {
      this.#draft.count(delta.signature.length);
      part.extra.signature = `${part.extra.signature}${delta.signature}`;
    }
  }

  /** Counts are cumulative, so each replaces the last. */
  #count(usage: Partial<Anthropic.MessageDeltaUsage> | undefined): void {
    const { input_tokens, cache_read_input_tokens, cache_creation_input_tokens, output_tokens, output_tokens_details } =
      usage ?? {};
    const known = this.#usage;
    known.input_tokens = input_tokens || known.input_tokens;
    known.cache_read_input_tokens = cache_read_input_tokens ?? known.cache_read_input_tokens;
    known.cache_creation_input_tokens = cache_creation_input_tokens ?? known.cache_creation_input_tokens;
    known.output_tokens = output_tokens ?? known.output_tokens;
    known.output_tokens_details = output_tokens_details ?? known.output_tokens_details;
  }

  #end(ending: Ending | undefined): void {
    if (!ending?.stop_reason) return;
    const { stop_reason: reason, stop_details: details } = ending;
    const { input_tokens, cache_read_input_tokens: read, cache_creation_input_tokens: written } = this.#usage;
    this.#draft.stop = STOPS.get(reason) ?? "invalid";
    this.#draft.detail = [details?.category, details?.explanation].filter(Boolean).join(": ") || reason;
    this.#draft.usage = usageFrom({
      inputTokens: tokenCount(input_tokens) + tokenCount(read) + tokenCount(written),
      cachedTokens: read,
      cacheWriteTokens: written,
      outputTokens: this.#usage.output_tokens,
      reasoningTokens: this.#usage.output_tokens_details?.thinking_tokens,
    });
  }
}
