import type * as OpenAI from "openai/resources/responses/responses";
import { asText, type Json, type JsonObject } from "../../core/json.ts";
import { Draft, type Part, usageFrom } from "../wire/draft.ts";
import { ServerFault } from "../wire/fault.ts";
import type { Reader } from "../wire/format.ts";

/** Deltas are only shown. The reply is made from finished items, since only those are sure to be complete. */
export class ResponsesReader implements Reader {
  readonly #draft: Draft;
  readonly #finished: OpenAI.ResponseOutputItem[] = [];
  readonly #shown: Partial<Record<Part["kind"], Part>> = {};
  /** The calls that are being shown, by their item's place in the output, or else its id. */
  readonly #calls = new Map<unknown, Part>();
  /** Counts the finished items against the size limit, apart from the deltas that spelled them out. */
  readonly #kept = new Draft(undefined);

  constructor(draft: Draft) {
    this.#draft = draft;
  }

  event(data: unknown): boolean {
    const event = data as OpenAI.ResponseStreamEvent;
    switch (event.type) {
      case "response.output_text.delta":
        return this.#show("text", event.delta);
      case "response.reasoning_summary_text.delta":
      case "response.reasoning_text.delta":
        return this.#show("reasoning", event.delta);
      case "response.reasoning_summary_part.added":
        return this.#shown.reasoning ? this.#show("reasoning", "\n\n") : false;
      case "response.output_item.added":
        if (event.item?.type !== "function_call") return false;
        this.#shown.call = Object.assign(this.#draft.open("call"), { name: event.item.name });
        this.#calls.set(event.output_index ?? event.item.id, this.#shown.call);
        return false;
      case "response.function_call_arguments.delta": {
        const call = this.#calls.get(event.output_index ?? event.item_id);
        if (call) this.#draft.append(call, event.delta);
        else this.#draft.count(event.delta.length);
        return false;
      }
      case "response.refusal.delta":
        this.#draft.count(event.delta.length);
        return false;
      case "response.output_item.done": {
        const call = this.#calls.get(event.output_index ?? event.item.id);
        if (call && event.item.type === "function_call") this.#draft.complete(call, asText(event.item.arguments));
        this.#kept.count(asText(event.item).length);
        this.#draft.count(1);
        this.#finished.push(event.item);
        return false;
      }
      case "response.completed":
      case "response.incomplete":
      case "response.failed":
        this.#end({ status: event.type.slice("response.".length) as OpenAI.ResponseStatus, ...event.response });
        return true;
      default:
        if (event.type === "error" || (data as JsonObject).error) throw new ServerFault(data);
        return false;
    }
  }

  whole(data: unknown): void {
    const response = data as OpenAI.Response;
    if (!Array.isArray(response.output)) throw new ServerFault(data);
    this.#end(response);
  }

  close(): Json | undefined {
    const needed = this.#draft.parts.some(({ kind, extra }) => (kind === "reasoning" ? extra : extra?.phase));
    return needed ? this.#draft.layout() : undefined;
  }

  #show(kind: Part["kind"], text: string): false {
    this.#shown[kind] ??= this.#draft.open(kind);
    this.#draft.append(this.#shown[kind], text);
    return false;
  }

  #end(response: OpenAI.Response): void {
    const { status, error, incomplete_details: why, usage, output } = response;
    if (error || status === "failed") throw new ServerFault({ error: error ?? "the response failed" });
    const draft = this.#draft;
    const reason = why?.reason;
    const stop = reason === "content_filter" ? "refusal" : reason === "max_output_tokens" ? "length" : "invalid";
    draft.stop = status === "completed" ? "end" : stop;
    draft.detail = reason ?? status;
    const items = this.#finished.length >= (output?.length ?? 0) ? this.#finished : output;
    draft.discard(({ kind }) => items.length > 0 || kind === "call");
    for (const item of items) this.#add(item);
    draft.usage = usageFrom({
      inputTokens: usage?.input_tokens,
      cachedTokens: usage?.input_tokens_details?.cached_tokens,
      cacheWriteTokens: usage?.input_tokens_details?.cache_write_tokens,
      outputTokens: usage?.output_tokens,
      reasoningTokens: usage?.output_tokens_details?.reasoning_tokens,
    });
  }

  #add(item: OpenAI.ResponseOutputItem): void {
    const draft = this.#draft;
    const add = (kind: Part["kind"], text: string, rest: Partial<Part>) => {
      const part = Object.assign(draft.open(kind), rest);
      if (this.#shown[kind]) part.text = text;
      else draft.append(part, text);
    };
    if (item.type === "function_call") {
      if (item.status === "incomplete" && draft.stop === "end") draft.stop = "length";
      add("call", asText(item.arguments), { id: item.call_id, name: item.name, extra: { id: item.id } });
    } else if (item.type === "message") {
      const refusal = item.content.find((part) => part.type === "refusal");
      if (refusal) [draft.stop, draft.detail] = ["refusal", refusal.refusal];
      const text = item.content.map((part) => (part.type === "output_text" ? part.text : "")).join("");
      add("text", text, { extra: { id: item.id, ...(item.phase && { phase: item.phase }) } });
    } else if (item.type === "reasoning") {
      const { type, id, summary = [], content, encrypted_content } = item;
      const text = (summary?.length ? summary : (content ?? [])).map((part) => part.text).join("\n\n");
      // Nothing is stored on the server, so an item that does not carry its reasoning cannot go back.
      const carried = { ...(encrypted_content && { encrypted_content }), ...(content?.length && { content }) };
      const extra = encrypted_content || content?.length ? { type, id, summary, ...carried } : undefined;
      add("reasoning", text, { extra: extra as JsonObject | undefined });
    }
  }
}
