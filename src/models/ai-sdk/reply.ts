import type * as Sdk from "@ai-sdk/provider";
import type { Reply } from "../../core/contracts/model.ts";
import { asText, type Json, type JsonObject } from "../../core/json.ts";
import { type Draft, type Part, usageFrom } from "../wire/draft.ts";
import { ServerFault } from "../wire/fault.ts";
import type { Reader } from "../wire/format.ts";

/** Specification v2 has a plain reason and flat counts. */
interface Ending {
  finishReason: Sdk.LanguageModelV4FinishReason | Sdk.LanguageModelV2FinishReason;
  usage: Sdk.LanguageModelV4Usage | Sdk.LanguageModelV2Usage;
}

const STOPS = new Map<string, Reply["stop"]>([
  ["stop", "end"],
  ["tool-calls", "end"],
  ["length", "length"],
  ["content-filter", "refusal"],
]);

export class AiSdkReader implements Reader {
  readonly #draft: Draft;
  readonly #open = new Map<string, Part>();
  /** The calls whose input is still arriving, by id. */
  readonly #begun = new Map<string, Part>();
  /** Only a call that came whole is made. */
  readonly #whole = new Set<Part>();

  constructor(draft: Draft) {
    this.#draft = draft;
  }

  event(data: unknown): boolean {
    const event = data as Sdk.LanguageModelV4StreamPart;
    if (event.type === "error") throw event.error instanceof Error ? event.error : new ServerFault(event.error);
    if (event.type === "finish") this.#end(event);
    else if (event.type === "tool-input-start" && !event.providerExecuted) {
      this.#begun.set(event.id, Object.assign(this.#draft.open("call"), { name: event.toolName }));
    } else if (event.type === "tool-input-delta") {
      const call = this.#begun.get(event.id);
      if (call) this.#draft.append(call, event.delta);
      else this.#draft.count(event.delta.length);
    } else if (event.type === "tool-call") this.#add(event);
    else if (/^(text|reasoning)-(start|delta|end)$/.test(event.type) && "id" in event) {
      const kind = event.type.startsWith("text") ? "text" : "reasoning";
      const key = `${kind} ${event.id}`;
      const part = (event.type.endsWith("start") ? undefined : this.#open.get(key)) ?? this.#draft.open(kind);
      this.#open.set(key, part);
      this.#fill(
        part,
        "delta" in event ? event.delta : "",
        "providerMetadata" in event ? event.providerMetadata : undefined,
      );
    }
    return event.type === "finish";
  }

  whole(data: unknown): void {
    const result = data as Sdk.LanguageModelV4GenerateResult;
    for (const content of result.content) this.#add(content);
    this.#end(result);
  }

  close(): Json | undefined {
    this.#draft.discard((part) => part.kind === "call" && !this.#whole.has(part));
    for (const part of this.#draft.parts)
      if (part.kind === "reasoning") part.extra = { ...part.extra, text: part.text };
    return this.#draft.layout();
  }

  #add(content: Sdk.LanguageModelV4Content): void {
    if (content.type === "text" || content.type === "reasoning") {
      this.#fill(this.#draft.open(content.type), content.text, content.providerMetadata);
    } else if (content.type === "tool-call" && !content.providerExecuted) {
      const { toolCallId: id, toolName: name } = content;
      const part = Object.assign(this.#begun.get(id) ?? this.#draft.open("call"), { id, name });
      this.#begun.delete(id);
      this.#whole.add(part);
      this.#draft.complete(part, asText(content.input));
      this.#fill(part, "", content.providerMetadata);
    }
  }

  #fill(part: Part, text: string, metadata: object | undefined): void {
    this.#draft.append(part, text);
    if (metadata) part.extra = { metadata: metadata as JsonObject };
  }

  #end({ finishReason, usage }: Ending): void {
    const { unified, raw } =
      typeof finishReason === "string" ? { unified: finishReason, raw: undefined } : finishReason;
    // Providers report a stream that just stopped as finished for an unknown reason.
    if (!STOPS.has(unified) && !raw) return;
    const { inputTokens: input, outputTokens: output } = usage;
    const flat = usage as Sdk.LanguageModelV2Usage;
    this.#draft.stop = STOPS.get(unified) ?? "invalid";
    this.#draft.detail = raw ?? unified;
    this.#draft.usage = usageFrom(
      typeof input === "object" && typeof output === "object"
        ? {
            inputTokens: input.total,
            cachedTokens: input.cacheRead,
            cacheWriteTokens: input.cacheWrite,
            outputTokens: output.total,
            reasoningTokens: output.reasoning,
          }
        : { ...flat, cachedTokens: flat.cachedInputTokens },
    );
  }
}
