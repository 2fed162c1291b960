import type { Model, ModelInfo } from "../core/contracts/model.ts";
import { ThoughtloopError } from "../core/errors.ts";
import { clip, isObject } from "../core/json.ts";
import { checkKey, type Endpoint, resolveEndpoint } from "./endpoint.ts";
import { type AiSdkModel, checkOptions, type ModelOptions } from "./options.ts";
import { PROVIDERS } from "./providers.ts";

export type { ModelOptions };

export type ModelLike = string | Model | AiSdkModel;

/**
 * Creates a model from a spec, `provider:id`, or adds options to an AI SDK model. A wrong spec or option throws here,
 * as `invalid-model`, `invalid-option` or `missing-base-url`. A missing key is reported only when a run starts, as
 * `missing-api-key`, since a replay needs none. Nothing is loaded or contacted before the first use.
 */
export function createModel(spec: string | AiSdkModel, options: ModelOptions = {}): Model {
  checkOptions(options);
  if (isAiSdkModel(spec)) {
    const load = async () => (await import("./ai-sdk/index.ts")).aiSdkModel(spec, options);
    return lazyModel(`ai-sdk:${spec.provider}/${spec.modelId}`, options, [], load);
  }
  const [name, id] = splitSpec(spec);
  const provider = PROVIDERS[name];
  if (!provider)
    return lazyModel(spec, options, [], async () => (await import("./local/index.ts")).localModel(id, options));
  const endpoint = resolveEndpoint(name, provider, id, options);
  return {
    ...lazyModel(spec, options, endpoint.secrets, () => loadAdapter(endpoint)),
    check: () => checkKey(endpoint),
  };
}

export function toModel(model: ModelLike): Model {
  return isObject(model) && typeof model.generate === "function" ? (model as Model) : createModel(model as string);
}

function isAiSdkModel(model: unknown): model is AiSdkModel {
  if (!isObject(model) || typeof model.doStream !== "function") return false;
  if (["v2", "v3", "v4"].includes(model.specificationVersion as string)) return true;
  const found = `This AI SDK model has specification ${model.specificationVersion}`;
  throw new ThoughtloopError("invalid-model", `${found}. Use a version of its package that has v2, v3 or v4.`);
}

function splitSpec(spec: unknown): [provider: string, id: string] {
  const example = 'such as "ollama:qwen3" or "anthropic:claude-sonnet-5-5"';
  if (typeof spec !== "string") {
    throw new ThoughtloopError("invalid-model", `A model is a spec ${example}, a Model, or an AI SDK model.`);
  }
  const [, name = "", id = ""] = /^([^:]*):?(.*)$/s.exec(spec) ?? [];
  if (name !== "local" && !Object.hasOwn(PROVIDERS, name)) {
    const known = [...Object.keys(PROVIDERS), "local"].join(", ");
    const problem = `The model ${JSON.stringify(clip(spec, 60))} names no known provider`;
    throw new ThoughtloopError("invalid-model", `${problem}. Write provider:id, ${example}. Providers: ${known}.`);
  }
  // A llama.cpp server usually has one model, whose name it ignores.
  if (!id.trim() && !(name === "llamacpp" && spec.includes(":"))) {
    throw new ThoughtloopError("invalid-model", `The model "${name}" has no id. Write ${name}:ID, ${example}.`);
  }
  return [name, id];
}

type Adapter = Pick<Model, "describe" | "generate">;

async function loadAdapter(endpoint: Endpoint): Promise<Adapter> {
  checkKey(endpoint);
  switch (endpoint.provider.format) {
    case "chat":
      return (await import("./chat/index.ts")).chatModel(endpoint);
    case "anthropic":
      return (await import("./anthropic/index.ts")).anthropicModel(endpoint);
    case "responses":
      return (await import("./responses/index.ts")).responsesModel(endpoint);
  }
}

function lazyModel(spec: string, options: ModelOptions, secrets: string[], load: () => Promise<Adapter>): Model {
  let loading: Promise<Adapter> | undefined;
  let adapter: Adapter | undefined;
  let overrides: Promise<ModelInfo> | undefined;
  const ready = async () => {
    loading ??= load();
    adapter = await loading;
    return adapter;
  };
  return {
    spec,
    secrets,
    ...(options.retries !== undefined && { retries: options.retries }),
    async describe(call) {
      overrides ??= overridesOf(spec, options);
      const own = await overrides;
      const found = await (await ready()).describe?.(call);
      return { ...found, ...own, ...(options.takes && { takes: { ...found?.takes, ...options.takes } }) };
    },
    generate: (request, call) => adapter?.generate(request, call) ?? ready().then((it) => it.generate(request, call)),
  };
}

async function overridesOf(spec: string, { contextTokens, price }: ModelOptions): Promise<ModelInfo> {
  const file = process.env.THOUGHTLOOP_PRICES;
  const chosen = price ?? (file ? await (await import("./prices.ts")).priceInFile(file, spec) : undefined);
  return { ...(contextTokens && { contextTokens }), ...(chosen && { price: chosen }) };
}
