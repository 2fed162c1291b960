import { createHash } from "node:crypto";
import type * as OpenAI from "openai/resources/responses/responses";
import type { FilePart, Image, Message, ModelRequest } from "../../core/contracts/model.ts";
import type { Endpoint } from "../endpoint.ts";
import { partsOf } from "../wire/draft.ts";
import { dataUrl, inlineFile } from "../wire/format.ts";

export interface Abilities {
  summaries: boolean;
  encrypts: boolean;
}

/** Their default effort is none. That of the models before and after them is medium. */
export const REASONS_ON_REQUEST = /^(ft:)?gpt-5\.[1-4](?!\d|-(pro|chat))/;

export function responsesFields(
  request: Omit<ModelRequest, "messages">,
  { id, options }: Endpoint,
  abilities: Abilities,
): Record<string, unknown> {
  const { system, tools, parallel = false, schema } = request;
  const { stream = true, maxOutputTokens } = options;
  const effort = options.effort ?? (request.reasoning && REASONS_ON_REQUEST.test(id) ? "medium" : undefined);
  const summary = request.reasoning && abilities.summaries ? "auto" : undefined;
  return {
    model: id,
    stream,
    store: false,
    instructions: system || undefined,
    tools: tools?.length
      ? tools.map(({ name, description, input }) => ({
          type: "function",
          name,
          description,
          parameters: input,
          strict: false,
        }))
      : undefined,
    parallel_tool_calls: tools?.length ? parallel : undefined,
    reasoning: summary || effort ? { effort, summary } : undefined,
    include: abilities.encrypts ? ["reasoning.encrypted_content"] : undefined,
    text: schema && { format: { type: "json_schema", name: "reply", schema, strict: false } },
    max_output_tokens: maxOutputTokens,
    temperature: options.temperature,
    top_p: options.topP,
    // Sends the requests of one agent to the machine that has its prefix.
    prompt_cache_key: createHash("sha256").update(system).digest("hex").slice(0, 32),
  } satisfies Omit<OpenAI.ResponseCreateParams, "input">;
}

export function responsesInput(messages: readonly Message[], from: number): object[] {
  return messages.slice(from).flatMap((message): OpenAI.ResponseInputItem[] => {
    if (message.role === "assistant") return assistantItems(message);
    if (message.role === "user") return [{ role: "user", content: contentOf(message) }];
    return [{ type: "function_call_output", call_id: message.id, output: contentOf(message) }];
  });
}

function contentOf({
  text,
  images = [],
  files = [],
}: {
  text: string;
  images?: Image[];
  files?: FilePart[];
}): string | (OpenAI.ResponseInputText | OpenAI.ResponseInputImage | OpenAI.ResponseInputFile)[] {
  if (images.length + files.length === 0) return text;
  const documents = files.map((file) => ({ type: "input_file", ...inlineFile(file) }) as const);
  const pictures = images.map((image) => ({ type: "input_image", image_url: dataUrl(image), detail: "auto" }) as const);
  return [...documents, { type: "input_text", text }, ...pictures];
}

/** An item's id ties it to the reasoning before it, so the two go back together or not at all. */
function assistantItems(message: Extract<Message, { role: "assistant" }>): OpenAI.ResponseInputItem[] {
  const parts = partsOf(message);
  const reasoned = parts.some(({ kind }) => kind === "reasoning");
  return parts.map((part) => {
    if (part.kind === "reasoning") return part.extra as object as OpenAI.ResponseReasoningItem;
    const { id: itemId, phase } = (part.extra ?? {}) as Partial<OpenAI.ResponseOutputMessage>;
    const id = reasoned ? itemId : undefined;
    if (part.kind === "call") {
      return { type: "function_call", id, call_id: part.call.id, name: part.call.name, arguments: part.call.arguments };
    }
    if (!id) return { role: "assistant", content: part.text, phase };
    const content: OpenAI.ResponseOutputText[] = [{ type: "output_text", text: part.text, annotations: [] }];
    return { type: "message", id, role: "assistant", status: "completed", content, phase };
  });
}
