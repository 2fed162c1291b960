import type { APICallError, LanguageModelV4, LanguageModelV4CallOptions } from "@ai-sdk/provider";
import type { Model, ModelCall, ModelInfo, ModelRequest, Reply } from "../../core/contracts/model.ts";
import { isModelError, ModelError, messageOf } from "../../core/errors.ts";
import { isObject } from "../../core/json.ts";
import { TICKS_PER_IDLE } from "../../net/index.ts";
import { type AiSdkModel, idleOf, type ModelOptions } from "../options.ts";
import { listedInfo } from "../prices.ts";
import { Draft } from "../wire/draft.ts";
import { connectionError, errorDetailsOf, lostReply, rejectedCall, rejectionError } from "../wire/errors.ts";
import { type Server, ServerFault } from "../wire/fault.ts";
import { fitting } from "../wire/fitting.ts";
import type { Reader } from "../wire/format.ts";
import { deadlines } from "../wire/receiver.ts";
import { AiSdkReader } from "./reply.ts";
import { callOptions } from "./request.ts";

/** The specification has no way to ask. A gateway's ids begin with the provider's name. */
const TAKES_PDF = /^(gateway\/)?(anthropic|openai|azure|google|vertex|amazon-bedrock|mistral|openrouter)[./]/;

/** Any language model of the AI SDK, called below the SDK's own loop and retries. */
export function aiSdkModel(model: AiSdkModel, options: ModelOptions): Pick<Model, "describe" | "generate"> {
  let known: ModelInfo | undefined;
  return {
    generate: fitting((request, call) => generate(model, options, request, call)),
    async describe() {
      known ??= await listedInfo(model.modelId, { providerId: model.provider.split(".")[0] });
      const pdf = TAKES_PDF.test(`${model.provider}/${model.modelId}`);
      return { ...known, ...(pdf && { takes: { pdf } }), ...unusedOptions(model, options) };
    },
  };
}

function unusedOptions({ specificationVersion: version }: AiSdkModel, options: ModelOptions): ModelInfo {
  const unused = ["baseUrl", "apiKey", ...(version === "v4" ? [] : ["effort"])];
  const given = unused.filter((name) => options[name as keyof ModelOptions] !== undefined);
  const fix =
    "Give an address or a key to the provider's package, and an effort in extraBody, under the provider's name.";
  return given.length > 0 ? { notice: `An AI SDK ${version} model ignores ${given.join(" and ")}. ${fix}` } : {};
}

async function generate(
  model: AiSdkModel,
  options: ModelOptions,
  request: ModelRequest,
  call: ModelCall,
): Promise<Reply> {
  call.signal.throwIfAborted();
  const server: Server = { name: "ai-sdk", id: model.modelId, address: `The provider ${model.provider}`, secrets: [] };
  const draft = new Draft(call.onDelta);
  const reader = new AiSdkReader(draft);
  const watch = watchSilence(draft, idleOf(options), call.signal);
  try {
    const asked = { ...callOptions(request, options, model.specificationVersion), abortSignal: watch.signal };
    const reading = read(model as LanguageModelV4, asked as LanguageModelV4CallOptions, options, reader, watch.heard);
    // Raced, because a provider may ignore its signal.
    await Promise.race([reading, watch.aborted]);
  } catch (thrown) {
    call.signal.throwIfAborted();
    return recover(watch.signal.aborted ? watch.signal.reason : thrown, server);
  } finally {
    watch.stop();
  }
  if (!draft.stop) throw lostReply(server);
  return draft.reply(reader.close());
}

async function read(
  model: LanguageModelV4,
  asked: LanguageModelV4CallOptions,
  { stream = true }: ModelOptions,
  reader: Reader,
  heard: () => void,
): Promise<void> {
  if (!stream) return reader.whole(await model.doGenerate(asked));
  for await (const part of (await model.doStream(asked)).stream) {
    heard();
    if (asked.abortSignal?.aborted || reader.event(part)) return;
  }
}

interface Watch {
  signal: AbortSignal;
  aborted: Promise<never>;
  heard(): void;
  stop(): void;
}

function watchSilence(draft: Draft, idleMs: number, outer: AbortSignal): Watch {
  const controller = new AbortController();
  const { signal } = controller;
  const abort = () => controller.abort(outer.reason);
  const checkProgress = deadlines(draft, idleMs);
  let quietTicks = 0;
  const timer = setInterval(() => {
    try {
      if (++quietTicks > TICKS_PER_IDLE)
        throw Object.assign(new Error(`nothing came for ${idleMs} ms`), { code: "ETIMEDOUT" });
      checkProgress();
    } catch (error) {
      controller.abort(error);
    }
  }, idleMs / TICKS_PER_IDLE);
  outer.addEventListener("abort", abort);
  const aborted = new Promise<never>((_, reject) => signal.addEventListener("abort", () => reject(signal.reason)));
  aborted.catch(() => {});
  return {
    signal,
    aborted,
    heard() {
      quietTicks = 0;
    },
    stop() {
      clearInterval(timer);
      outer.removeEventListener("abort", abort);
      if (!draft.stop) controller.abort();
    },
  };
}

/** Throws a `ModelError`, except for a malformed tool call, which is returned as the model's reply. */
function recover(thrown: unknown, server: Server): Reply {
  if (isModelError(thrown)) throw thrown;
  const { statusCode = 200, responseBody, responseHeaders = {}, data, name } = (thrown ?? {}) as Partial<APICallError>;
  if (thrown instanceof ServerFault || statusCode !== 200) {
    const body = thrown instanceof ServerFault ? thrown.body : (data ?? responseBody ?? messageOf(thrown));
    const details = errorDetailsOf(statusCode, body);
    const reply = rejectedCall(details, server);
    if (reply) return reply;
    // The SDK calls every 429 retryable, also one for lack of credit, so only its "no" is taken.
    const isFinal = Object(thrown instanceof ServerFault ? body : thrown).isRetryable === false;
    throw rejectionError(details, { ...responseHeaders, ...(isFinal && { "x-should-retry": "false" }) }, server);
  }
  let root = thrown;
  for (let depth = 0; depth < 5 && isObject(root) && root.cause; depth++) root = root.cause;
  const broken =
    /APICall|Parse|Validation|Response/.test(String(name)) || (isObject(root) && typeof root.code === "string");
  if (broken) throw connectionError(root, server);
  throw new ModelError("model-error", `${server.address} failed: ${messageOf(thrown)}`);
}
