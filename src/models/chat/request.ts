import type * as OpenAI from "openai/resources/chat/completions";
import type { FilePart, Image, Message, ModelRequest, WireCall } from "../../core/contracts/model.ts";
import type { JsonObject } from "../../core/json.ts";
import type { Endpoint } from "../endpoint.ts";
import type { Quirk } from "../providers.ts";
import { dataUrl, IMAGES_FOLLOW, inlineFile } from "../wire/format.ts";

/** The fields that a server added to its message and its calls, and wants back. */
export type ChatNative = { message?: JsonObject; calls?: (JsonObject | null)[]; thinking?: JsonObject };

type Entry = OpenAI.ChatCompletionMessageParam;
type Quirks = ReadonlySet<Quirk>;

/** Google's stand-in for the signature of a call that Gemini did not make. */
const UNSIGNED = { extra_content: { google: { thought_signature: "skip_thought_signature_validator" } } };

export function chatFields(
  request: Omit<ModelRequest, "messages">,
  { name, id, options }: Endpoint,
  quirks: Quirks,
): Record<string, unknown> {
  const { tools, parallel = false, schema, stop, seed } = request;
  const stream = options.stream ?? true;
  return {
    model: id,
    stream,
    stream_options: stream ? { include_usage: true } : undefined,
    tools: tools?.length
      ? tools.map(({ name, description, input }) => ({
          type: "function",
          function: { name, description, parameters: input },
        }))
      : undefined,
    parallel_tool_calls: tools?.length ? parallel : undefined,
    response_format: schema && { type: "json_schema", json_schema: { name: "reply", schema } },
    stop: stop?.length ? stop.slice(0, 4) : undefined,
    seed,
    temperature: options.temperature,
    top_p: options.topP,
    reasoning_effort: options.effort,
    max_tokens: quirks.has("completion-tokens") ? undefined : options.maxOutputTokens,
    max_completion_tokens: quirks.has("completion-tokens") ? options.maxOutputTokens : undefined,
    // OpenRouter caches for Claude only on request.
    cache_control: name === "openrouter" && /claude/i.test(id) ? { type: "ephemeral" } : undefined,
  } satisfies Omit<OpenAI.ChatCompletionCreateParams, "messages"> & { cache_control: unknown };
}

export function chatMessages(messages: readonly Message[], from: number, system: string, quirks: Quirks): object[] {
  const entries: Entry[] = from === 0 && system ? [{ role: "system", content: system }] : [];
  const addUser = (
    { text, images = [], files = [] }: { text: string; images?: Image[]; files?: FilePart[] },
    afterTool: boolean,
  ) => {
    if (afterTool && quirks.has("no-user-after-tool")) entries.push({ role: "assistant", content: "Noted." });
    const media = [
      ...images.map((image) => ({ type: "image_url" as const, image_url: { url: dataUrl(image) } })),
      ...files.map((file) => ({ type: "file" as const, file: inlineFile(file) })),
    ];
    entries.push({ role: "user", content: media.length > 0 ? [{ type: "text", text }, ...media] : text });
  };
  let images: Image[] = [];
  for (let at = from; at < messages.length; at++) {
    const message = messages[at] as Message;
    if (message.role === "user") addUser(message, messages[at - 1]?.role === "tool");
    else if (message.role === "assistant") {
      if (message.text || message.calls?.length) entries.push(assistantEntry(message, quirks));
    } else {
      entries.push({ role: "tool", tool_call_id: idOf(message.id, quirks), content: message.text });
      if (message.images) images.push(...message.images);
      // A tool message cannot hold an image, and nothing may come between the results of one turn.
      if (images.length > 0 && messages[at + 1]?.role !== "tool") {
        addUser({ text: IMAGES_FOLLOW, images }, true);
        images = [];
      }
    }
  }
  return entries;
}

function assistantEntry(message: Extract<Message, { role: "assistant" }>, quirks: Quirks): Entry {
  const native = message.native as ChatNative | undefined;
  const callOf = ({ id, name, arguments: input }: WireCall, at: number): OpenAI.ChatCompletionMessageToolCall => ({
    id: idOf(id, quirks),
    type: "function",
    function: { name, arguments: input },
    ...(native?.calls?.[at] ?? (at === 0 && quirks.has("signed-calls") ? UNSIGNED : undefined)),
  });
  const entry: Entry = { role: "assistant", content: message.text || null };
  if (native?.thinking && !quirks.has("thinking-refused")) {
    Object.assign(entry, {
      content: [native.thinking, ...(message.text ? [{ type: "text", text: message.text }] : [])],
    });
  }
  if (message.calls?.length) entry.tool_calls = message.calls.map(callOf);
  if (quirks.has("reasoning-required")) Object.assign(entry, { reasoning_content: "" });
  for (const [field, value] of Object.entries(native?.message ?? {})) {
    const refused = quirks.has("reasoning-refused") && field.startsWith("reasoning");
    if (!refused && !(message.rebased && field === "reasoning_details")) Object.assign(entry, { [field]: value });
  }
  return entry;
}

function idOf(id: string, quirks: Quirks): string {
  if (!quirks.has("short-ids") || /^[a-zA-Z0-9]{9}$/.test(id)) return id;
  const hash = process.getBuiltinModule("node:crypto").createHash("sha256").update(id);
  return hash.digest("base64").replace(/\W/g, "").slice(0, 9);
}
