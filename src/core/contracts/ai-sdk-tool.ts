// A tool that was written for the AI SDK, in our terms. It is known by its shape, so the SDK is never loaded.

import type { StandardSchemaV1 } from "@standard-schema/spec";
import { messageOf, ThoughtloopError } from "../errors.ts";
import { asText, isObject, type JsonSchema } from "../json.ts";
import type { State } from "../record/state.ts";
import { isThenable } from "../wait.ts";
import type { Image } from "./model.ts";

/** What `tool()` and `dynamicTool()` of the `ai` package give. */
export interface AiSdkTool {
  inputSchema: unknown;
  description?: string | ((run: never) => string);
  execute?: (input: never, options: never) => unknown;
}

interface Hooks {
  type?: string;
  contextSchema?: unknown;
  execute?(input: unknown, options: object): unknown;
  needsApproval?: boolean | ((input: unknown, options: object) => unknown);
  toModelOutput?(call: { toolCallId: string; input: unknown; output: unknown }): Output | PromiseLike<Output>;
}

/** What `jsonSchema()` and `zodSchema()` give. */
interface SdkSchema {
  jsonSchema: JsonSchema;
  validate?(value: unknown): PromiseLike<{ success: boolean; value?: unknown; error?: unknown }>;
}

type Output = { type: string; value?: unknown; reason?: string };
type Content = { type: string; text?: string; mediaType?: string; data?: unknown; url?: string };
type Call = { callId: string; signal: AbortSignal; context: unknown; run: { state: State } };

export const isAiSdkTool = (value: unknown): value is AiSdkTool =>
  isObject(value) && "inputSchema" in value && !("run" in value);

const misuse = (fault: string): ThoughtloopError => new ThoughtloopError("invalid-tool", `This AI SDK tool ${fault}.`);

export function adapt(given: AiSdkTool): {
  input: StandardSchemaV1 | JsonSchema;
  run(input: unknown, call: Call): Promise<unknown>;
  needsApproval?(input: unknown, call: Call): Promise<unknown>;
} {
  const { type, execute, needsApproval, toModelOutput, contextSchema } = given as Hooks;
  if (type?.startsWith("provider")) throw misuse("belongs to one provider's API. Write it as a function tool");
  if (!execute) throw misuse("has no execute function. Add one, or use askUser where a person answers");
  const input = schemaOf(given.inputSchema);
  if (isStandard(input) && !("jsonSchema" in input["~standard"]))
    throw misuse("has a schema that cannot give its JSON Schema. Use zod 4, or wrap it in the SDK's zodSchema()");
  const ofContext = contextSchema ? schemaOf(contextSchema) : undefined;

  async function optionsOf({ callId, signal, context: own, run }: Call): Promise<object> {
    const checked = isStandard(ofContext) ? await ofContext["~standard"].validate(own) : { value: own };
    if (checked.issues) throw new Error(`the run's context does not fit this tool: ${checked.issues[0]?.message}`);
    const context = checked.value;
    // Before version 7, the context had the longer name.
    return {
      toolCallId: callId,
      abortSignal: signal,
      messages: messagesOf(run.state),
      context,
      experimental_context: context,
    };
  }
  return {
    input,
    async run(input, call) {
      const output = await lastOf(await execute.call(given, input, await optionsOf(call)), call.signal);
      return toModelOutput ? shown(await toModelOutput({ toolCallId: call.callId, input, output })) : plain(output);
    },
    ...(needsApproval && {
      needsApproval: async (input, call) => needsApproval === true || needsApproval(input, await optionsOf(call)),
    }),
  };
}

const isStandard = (schema: unknown): schema is StandardSchemaV1 => "~standard" in Object(schema);

function schemaOf(given: unknown): StandardSchemaV1 | JsonSchema {
  if (isStandard(given)) return given;
  if (typeof given === "function") return schemaOf(given());
  const { jsonSchema, validate } = Object(given) as SdkSchema;
  if (!jsonSchema) throw misuse("needs a zod schema, or one made with the SDK's jsonSchema()");
  if (isThenable(jsonSchema)) throw misuse("has a promise as its schema. Await that first");
  if (!validate) return jsonSchema;
  const standard = {
    ...({ version: 1, vendor: "ai", jsonSchema: { input: () => jsonSchema } } as const),
    async validate(value: unknown) {
      const result = await validate(value);
      return result.success ? { value: result.value } : { issues: [{ message: messageOf(result.error) }] };
    },
  };
  return { "~standard": standard };
}

/** What the user has said and the agent has answered. */
function messagesOf({ history }: State): object[] {
  return history.flatMap((entry) => {
    if (entry.type === "note") return [];
    if (entry.type !== "step") return [{ role: entry.type === "user" ? "user" : entry.role, content: entry.text }];
    const { answer, problem } = entry.step;
    return answer === undefined || problem !== undefined ? [] : [{ role: "assistant", content: asText(answer) }];
  });
}

/** Each value of a streaming tool takes the place of the one before, where ours are joined. */
async function lastOf(result: unknown, signal: AbortSignal): Promise<unknown> {
  if (!isObject(result) || !(Symbol.asyncIterator in result)) return result;
  let last: unknown;
  let count = 0;
  for await (last of result as AsyncIterable<unknown>) {
    // A stream that never waits would keep the deadline's timer from firing.
    if (++count % 10_000 === 0) await new Promise((resolve) => setTimeout(resolve));
    signal.throwIfAborted();
  }
  return last;
}

/** So that a value with `sources` or `images` is not taken for our parts, and loses nothing. */
const plain = (value: unknown): unknown =>
  isObject(value) && ("sources" in value || "images" in value) ? { toJSON: () => value } : value;

function shown({ type, value, reason }: Output): unknown {
  if (type === "execution-denied") throw new Error(reason ?? "the tool refused the call.");
  if (type?.startsWith("error-")) throw new Error(asText(value));
  if (type !== "content") return plain(value);
  const texts: string[] = [];
  const images: Image[] = [];
  for (const part of value as Content[]) {
    const { mediaType = "", url } = part;
    const { data, text = part.text } = isObject(part.data) && "type" in part.data ? part.data : { data: part.data };
    if (typeof text === "string") texts.push(text);
    else if (/^image(\/|$)/.test(mediaType) && data) images.push({ mediaType, data: base64(data) });
    else texts.push(`[A file that cannot be shown: ${url ?? (mediaType || part.type)}]`);
  }
  return { text: texts.join("\n"), images };
}

function base64(data: unknown): string {
  if (typeof data === "string") return data;
  return btoa(Array.from(new Uint8Array(data as ArrayBuffer), (byte) => String.fromCharCode(byte)).join(""));
}
