import type * as OpenAI from "openai/resources/chat/completions";
import type { Image, Message, ModelRequest, WireCall } from "../../core/contracts/model.ts";
import { isObject, type JsonObject, type JsonSchema } from "../../core/json.ts";
import type { Endpoint } from "../endpoint.ts";
import type { Quirk } from "../providers.ts";
import { dataUrl, IMAGES_FOLLOW } from "../wire/format.ts";

/** The fields that a server added to its message and its calls, and wants back. */
export type ChatNative = { message?: JsonObject; calls?: (JsonObject | null)[] };

type Entry = OpenAI.ChatCompletionMessageParam;
type Quirks = ReadonlySet<Quirk>;

/** Google's stand-in for the signature of a call that Gemini did not make. */
const UNSIGNED = { extra_content: { google: { thought_signature: "skip_thought_signature_validator" } } };

export function chatFields(
  request: Omit<ModelRequest, "messages">,
  { id, options }: Endpoint,
  quirks: Quirks,
): Record<string, unknown> {
  const { tools, parallel = false, schema, stop, seed } = request;
  const stream = options.stream ?? true;
  const shape = (input: JsonSchema) => (quirks.has("plain-schemas") ? plainSchema(input, input, []) : input);
  return {
    model: id,
    stream,
    stream_options: stream ? { include_usage: true } : undefined,
    tools: tools?.length
      ? tools.map(({ name, description, input }) => ({
          type: "function",
          function: { name, description, parameters: shape(input) },
        }))
      : undefined,
    parallel_tool_calls: tools?.length ? parallel : undefined,
    response_format: schema && { type: "json_schema", json_schema: { name: "reply", schema: shape(schema) } },
    stop: stop?.length ? stop.slice(0, 4) : undefined,
    seed,
    reasoning_effort: options.effort,
    max_tokens: quirks.has("completion-tokens") ? undefined : options.maxOutputTokens,
    max_completion_tokens: quirks.has("completion-tokens") ? options.maxOutputTokens : undefined,
  } satisfies Omit<OpenAI.ChatCompletionCreateParams, "messages">;
}

export function chatMessages(messages: readonly Message[], from: number, system: string, quirks: Quirks): object[] {
  const entries: Entry[] = from === 0 && system ? [{ role: "system", content: system }] : [];
  const addUser = (text: string, images: readonly Image[] | undefined, afterTool: boolean) => {
    if (afterTool && quirks.has("no-user-after-tool")) entries.push({ role: "assistant", content: "Noted." });
    const pictures = images?.map((image) => ({ type: "image_url" as const, image_url: { url: dataUrl(image) } }));
    entries.push({ role: "user", content: pictures?.length ? [{ type: "text", text }, ...pictures] : text });
  };
  let images: Image[] = [];
  for (let at = from; at < messages.length; at++) {
    const message = messages[at] as Message;
    if (message.role === "user") addUser(message.text, message.images, messages[at - 1]?.role === "tool");
    else if (message.role === "assistant") {
      if (message.text || message.calls?.length) entries.push(assistantEntry(message, quirks));
    } else {
      entries.push({ role: "tool", tool_call_id: idOf(message.id, quirks), content: message.text });
      if (message.images) images.push(...message.images);
      // A tool message cannot hold an image, and nothing may come between the results of one turn.
      if (images.length > 0 && messages[at + 1]?.role !== "tool") {
        addUser(IMAGES_FOLLOW, images, true);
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

const PLAIN_KEYWORDS = new Set(
  "type description enum required nullable minimum maximum minItems maxItems minLength maxLength pattern".split(" "),
);

/** A copy with only the keywords that Gemini takes. Input is still validated against the original. */
function plainSchema(schema: unknown, root: JsonSchema, within: string[]): JsonSchema {
  if (!isObject(schema)) return {};
  const { $ref, properties, items, anyOf = schema.oneOf } = schema;
  if (typeof $ref === "string") {
    if (within.includes($ref)) return { type: "object" };
    const target = $ref
      .split("/")
      .slice(1)
      .reduce<unknown>((at, key) => (isObject(at) ? at[key] : undefined), root);
    return plainSchema(target, root, [...within, $ref]);
  }
  const copy = (inner: unknown) => plainSchema(inner, root, within);
  const plain: JsonSchema = Object.fromEntries(Object.entries(schema).filter(([key]) => PLAIN_KEYWORDS.has(key)));
  if (typeof schema.const === "string") plain.enum = [schema.const];
  if (Array.isArray(schema.type)) {
    plain.type = schema.type.find((type) => type !== "null");
    if (schema.type.includes("null")) plain.nullable = true;
  }
  if (isObject(properties)) {
    plain.properties = Object.fromEntries(Object.entries(properties).map(([name, inner]) => [name, copy(inner)]));
  }
  if (items) plain.items = copy(items);
  if (Array.isArray(anyOf)) plain.anyOf = anyOf.map(copy);
  return plain;
}
