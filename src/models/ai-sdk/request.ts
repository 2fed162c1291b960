import type * as Sdk from "@ai-sdk/provider";
import type { FilePart, Image, Message, ModelRequest } from "../../core/contracts/model.ts";
import { parseExactJson } from "../../text/digits.ts";
import type { ModelOptions } from "../options.ts";
import { partsOf, type SentPart } from "../wire/draft.ts";
import { IMAGES_FOLLOW } from "../wire/format.ts";

type AssistantPart = Extract<Sdk.LanguageModelV4Message, { role: "assistant" }>["content"][number];

/** Written for specification v4. Of what we send, v2 and v3 differ only in how a file holds its data. */
export function callOptions(request: ModelRequest, options: ModelOptions, version: string): object {
  const { tools, schema, stop, seed } = request;
  return {
    prompt: promptOf(request, version),
    tools: tools?.length
      ? tools.map(({ name, description, input }) => ({
          type: "function",
          name,
          description,
          inputSchema: input as object,
        }))
      : undefined,
    responseFormat: schema && { type: "json", schema: schema as object },
    stopSequences: stop && [...stop],
    seed,
    temperature: options.temperature,
    topP: options.topP,
    maxOutputTokens: options.maxOutputTokens,
    reasoning: options.effort,
    headers: options.headers,
    providerOptions: options.extraBody as Sdk.SharedV4ProviderOptions | undefined,
  } satisfies Sdk.LanguageModelV4CallOptions;
}

function promptOf({ system, messages }: ModelRequest, version: string): Sdk.LanguageModelV4Prompt {
  const prompt: Sdk.LanguageModelV4Prompt = system ? [{ role: "system", content: system }] : [];
  const fileOf = ({ mediaType, data, name }: Image & Partial<FilePart>) =>
    ({
      type: "file",
      mediaType,
      ...(name && { filename: name }),
      data: version === "v4" ? { type: "data", data } : data,
    }) as Sdk.LanguageModelV4FilePart;
  const addUser = (text: string, media: Image[]) =>
    prompt.push({ role: "user", content: [{ type: "text", text }, ...media.map(fileOf)] });
  const images: Image[] = [];
  for (const [at, message] of messages.entries()) {
    if (message.role === "user") addUser(message.text, [...(message.images ?? []), ...(message.files ?? [])]);
    else if (message.role === "assistant") {
      const content = partsOf(message).map(partOf);
      if (content.length > 0) prompt.push({ role: "assistant", content });
    } else {
      const last = prompt.at(-1);
      if (last?.role === "tool") last.content.push(resultOf(message));
      else prompt.push({ role: "tool", content: [resultOf(message)] });
      // Many providers turn an image inside a result into base64 text, while all take one from the user.
      images.push(...(message.images ?? []));
      if (images.length > 0 && messages[at + 1]?.role !== "tool") addUser(IMAGES_FOLLOW, images.splice(0));
    }
  }
  return prompt;
}

function resultOf({ id, name, text, isError }: Extract<Message, { role: "tool" }>): Sdk.LanguageModelV4ToolResultPart {
  return {
    type: "tool-result",
    toolCallId: id,
    toolName: name,
    output: { type: isError ? "error-text" : "text", value: text },
  };
}

/** Signatures come as `providerMetadata` and go back as `providerOptions`. */
function partOf(part: SentPart): AssistantPart {
  const providerOptions = part.extra?.metadata as Sdk.SharedV4ProviderOptions | undefined;
  if (part.kind === "reasoning") return { type: "reasoning", text: String(part.extra.text), providerOptions };
  if (part.kind === "text") return { type: "text", text: part.text, providerOptions };
  const { id, name, arguments: input } = part.call;
  return { type: "tool-call", toolCallId: id, toolName: name, input: parseExactJson(input), providerOptions };
}
