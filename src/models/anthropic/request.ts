import type * as Anthropic from "@anthropic-ai/sdk/resources/messages";
import type { FilePart, Image, Message, ModelRequest } from "../../core/contracts/model.ts";
import { parseExactJson } from "../../text/digits.ts";
import type { Endpoint } from "../endpoint.ts";
import { partsOf, type SentPart } from "../wire/draft.ts";

/** What the Models API, or a refusal, has said about the model. */
export interface Abilities {
  thinking: "adaptive" | "enabled" | undefined;
  /** How thinking is turned off, for the effort `none`. Some models always think. */
  off: "disabled" | "between_tools" | undefined;
  maxTokens: number;
  caching: boolean;
  /** Only some models enforce a schema, and only some schemas. */
  schemas: boolean;
  /** Reasoning was refused because what came before it had changed, so the server is told to drop such blocks. */
  unbinding?: true;
}

const DEFAULT_MAX_TOKENS = 32_000;
const MIN_THINKING_TOKENS = 1024;

export function anthropicFields(
  request: Omit<ModelRequest, "messages">,
  { id, options }: Endpoint,
  abilities: Abilities,
): Record<string, unknown> {
  const { system, tools, parallel, reasoning, schema, stop } = request;
  const { effort, stream = true, maxOutputTokens = DEFAULT_MAX_TOKENS } = options;
  const maxTokens = Math.min(maxOutputTokens, abilities.maxTokens);
  const cache = abilities.caching ? ({ type: "ephemeral" } as const) : undefined;
  const off = effort === "none" && abilities.off && !abilities.unbinding ? { type: abilities.off } : undefined;
  const least = off || abilities.thinking !== "adaptive" ? undefined : "low";
  const level = effort === "none" ? least : effort === "minimal" ? "low" : effort;
  const format = schema && abilities.schemas ? ({ type: "json_schema", schema } as const) : undefined;
  const stops = stop?.filter((sequence) => sequence.trim());
  return {
    model: id,
    max_tokens: maxTokens,
    stream,
    // Two breakpoints: this one is shared by all runs of an agent, and the one below moves with the conversation.
    system: system ? [{ type: "text", text: system, cache_control: cache }] : undefined,
    cache_control: cache,
    tools: tools?.length ? tools.map(({ name, description, input }) => toolOf(name, description, input)) : undefined,
    tool_choice: tools?.length && !parallel ? { type: "auto", disable_parallel_tool_use: true } : undefined,
    thinking: off ?? (reasoning || abilities.unbinding ? thinkingOf(abilities, maxTokens) : undefined),
    output_config: level || format ? { effort: level, format } : undefined,
    stop_sequences: stops?.length ? stops : undefined,
    temperature: options.temperature,
    top_p: options.topP,
  } satisfies Omit<Anthropic.MessageCreateParams, "messages"> & { temperature: unknown; top_p: unknown };
}

function toolOf(name: string, description: string, input: object): Anthropic.Tool {
  return { name, description, input_schema: input as Anthropic.Tool.InputSchema };
}

/** Unless a summary is asked for, newer models send a signature and no words. */
function thinkingOf({ thinking, unbinding }: Abilities, maxTokens: number): Anthropic.ThinkingConfigParam | undefined {
  const binding = unbinding && ({ block_binding: { prefix_mismatch_behavior: "drop_block" } } as const);
  if (thinking === "adaptive") return { type: "adaptive", display: "summarized", ...binding };
  if (!thinking || maxTokens <= MIN_THINKING_TOKENS) return undefined;
  return { type: "enabled", budget_tokens: Math.max(MIN_THINKING_TOKENS, maxTokens >> 2), ...binding };
}

export function anthropicMessages(messages: readonly Message[], from: number): object[] {
  const entries: Anthropic.MessageParam[] = [];
  let results: Anthropic.ToolResultBlockParam[] | undefined;
  for (const message of messages.slice(from)) {
    if (message.role === "tool") {
      if (!results) {
        results = [];
        entries.push({ role: "user", content: results });
      }
      const content = contentOf(message);
      results.push({ type: "tool_result", tool_use_id: idOf(message.id), content, is_error: message.isError });
      continue;
    }
    results = undefined;
    const content =
      message.role === "user"
        ? [...(message.files ?? []).map(documentOf), ...contentOf(message)]
        : partsOf(message).map(blockOf);
    if (content.length > 0) entries.push({ role: message.role, content });
  }
  return entries;
}

function documentOf({ data, name }: FilePart): Anthropic.DocumentBlockParam {
  return { type: "document", source: { type: "base64", media_type: "application/pdf", data }, title: name };
}

/** Blank text is refused. */
function contentOf({
  text,
  images = [],
}: {
  text: string;
  images?: Image[];
}): (Anthropic.TextBlockParam | Anthropic.ImageBlockParam)[] {
  const pictures = images.map(({ mediaType, data }): Anthropic.ImageBlockParam | Anthropic.TextBlockParam =>
    isViewable(mediaType)
      ? { type: "image", source: { type: "base64", media_type: mediaType, data } }
      : { type: "text", text: `[An image of type ${mediaType}, which this model cannot view.]` },
  );
  return text.trim() || pictures.length === 0
    ? [{ type: "text", text: text.trim() ? text : "(empty)" }, ...pictures]
    : pictures;
}

const isViewable = (type: string): type is Anthropic.Base64ImageSource["media_type"] =>
  /^image\/(jpeg|png|gif|webp)$/.test(type);

function blockOf(part: SentPart): Anthropic.ContentBlockParam {
  if (part.kind === "reasoning") return part.extra as object as Anthropic.ThinkingBlockParam;
  if (part.kind === "text") return { type: "text", text: part.text };
  const { id, name, arguments: input } = part.call;
  return { type: "tool_use", id: idOf(id), name, input: parseExactJson(input) };
}

/** An id inherited from another provider may hold characters that are refused here. */
const idOf = (id: string): string => id.replace(/[^\w-]/g, (char) => `_${char.charCodeAt(0)}`);
