import type { ModelCall, ModelInfo } from "../../core/contracts/model.ts";
import { sleep } from "../../core/wait.ts";
import type { Endpoint } from "../endpoint.ts";
import { idleOf } from "../options.ts";
import { probe } from "../wire/probe.ts";

interface ModelList {
  data?: { id?: string; max_model_len?: number; meta?: { n_params?: number } }[];
}

interface LlamaCppProps {
  role?: string;
  default_generation_settings?: { n_ctx?: number };
  modalities?: { vision?: boolean };
  chat_template?: string;
  chat_template_caps?: { supports_tools?: boolean; supports_tool_calls?: boolean };
}

/** A template without tool support drops `tools` in silence, so the server has to be asked. */
export async function describeLlamaCpp(endpoint: Endpoint, call: ModelCall): Promise<ModelInfo | undefined> {
  const props = await propsOnceLoaded(endpoint, call);
  if (!props) return undefined;
  const list = await probe<ModelList>(endpoint, "models", call);
  const { chat_template: template, chat_template_caps: abilities } = props;
  const stated = abilities?.supports_tools ?? abilities?.supports_tool_calls;
  const takesTools = stated ?? (typeof template === "string" ? /\btools\b/.test(template) : true);
  const parameters = entryOf(list, endpoint.id)?.meta?.n_params;
  const window = props.default_generation_settings?.n_ctx;
  return { ...infoOf(takesTools, window, parameters, props.modalities?.vision), local: true };
}

const LOADING_POLL_MS = 250;

/** While it loads its model, the server answers 503 to everything. */
async function propsOnceLoaded(endpoint: Endpoint, call: ModelCall): Promise<LlamaCppProps | undefined> {
  for (let waited = 0; ; waited += LOADING_POLL_MS) {
    let isLoading = false;
    const onStatus = (status: number) => {
      isLoading = status === 503;
    };
    const props = await probe<LlamaCppProps>(endpoint, "../props", call, { onStatus });
    if (props?.role === "router") return routedProps(endpoint, call);
    if (!isLoading || waited >= idleOf(endpoint.options)) return props;
    call.onProgress?.({ label: "Waiting for llama-server to load its model" });
    await sleep(LOADING_POLL_MS, call.signal);
  }
}

/** In router mode, the server describes a model only when it is named, and loads it first, as the first step would have to. */
function routedProps(endpoint: Endpoint, call: ModelCall): Promise<LlamaCppProps | undefined> | undefined {
  if (!endpoint.id) return undefined;
  call.onProgress?.({ label: `Loading ${endpoint.id}` });
  return probe(endpoint, "../props", call, { query: { model: endpoint.id }, patienceMs: Infinity });
}

export async function describeVllm(endpoint: Endpoint, call: ModelCall): Promise<ModelInfo | undefined> {
  const list = await probe<ModelList>(endpoint, "models", call);
  return list && infoOf(true, entryOf(list, endpoint.id)?.max_model_len, undefined);
}

interface LmStudioList {
  models?: { key?: string; loaded_instances?: { id?: string; config?: { context_length?: number } }[] }[];
  /** Before LM Studio 0.4. */
  data?: { id?: string; state?: string; loaded_context_length?: number }[];
}

/** LM Studio loads a model with a window far below what it could take, and lists that window only once it has. */
export async function describeLmStudio(endpoint: Endpoint, call: ModelCall): Promise<ModelInfo | undefined> {
  let window = endpoint.options.contextTokens ?? (await lmStudioWindow(endpoint, call));
  if (window === "not-loaded") {
    call.onProgress?.({ label: `Loading ${endpoint.id}` });
    // Its route for loading would keep the model in memory for good, whereas after a request it is unloaded when idle.
    const body = { model: endpoint.id, messages: [{ role: "user", content: "Hi" }], max_tokens: 1 };
    await probe(endpoint, "chat/completions", call, { body, patienceMs: Infinity });
    window = await lmStudioWindow(endpoint, call);
  }
  return typeof window === "number" ? { ...infoOf(true, window, undefined), local: true } : undefined;
}

async function lmStudioWindow(endpoint: Endpoint, call: ModelCall): Promise<number | "not-loaded" | undefined> {
  const { id } = endpoint;
  const models = (await probe<LmStudioList>(endpoint, "../api/v1/models", call))?.models;
  if (!Array.isArray(models)) {
    const older = (await probe<LmStudioList>(endpoint, "../api/v0/models", call))?.data;
    const model = Array.isArray(older) ? older.find((each) => each?.id === id) : undefined;
    return model?.state === "not-loaded" ? model.state : model?.loaded_context_length;
  }
  const model = models.find((each) => each?.key === id.split("@")[0]);
  const instances = models.flatMap((each) => each?.loaded_instances ?? []);
  const instance = instances.find((each) => each?.id === id) ?? model?.loaded_instances?.[0];
  return instance ? instance.config?.context_length : model && "not-loaded";
}

interface OllamaModel {
  capabilities?: string[];
  /** Set for a model that Ollama only passes on to its cloud. */
  remote_host?: string;
  parameters?: string;
  model_info?: { "general.parameter_count"?: number };
}

/** What Ollama gives a model on a small machine, whatever the model could take. */
const OLLAMA_DEFAULT_CONTEXT = 4096;

/** Ollama cuts a long prompt in silence, so what counts is the window that it has given the model. */
export async function describeOllama(endpoint: Endpoint, call: ModelCall): Promise<ModelInfo | undefined> {
  const { id, options } = endpoint;
  const shown = await probe<OllamaModel>(endpoint, "../api/show", call, { body: { model: id } });
  if (!shown) return undefined;
  const can = (ability: string) =>
    Array.isArray(shown.capabilities) ? shown.capabilities.includes(ability) : undefined;
  const configured = Number(/^num_ctx\s+(\d+)/m.exec(String(shown.parameters))?.[1]);
  const window = options.contextTokens || configured || (await loadedWindow(endpoint, call));
  const info = infoOf(can("tools") ?? true, window, shown.model_info?.["general.parameter_count"], can("vision"));
  if (!shown.remote_host) info.local = true;
  if (window && window > OLLAMA_DEFAULT_CONTEXT) return info;
  const size = window ? `gives ${id} only ${window}` : `may give ${id} as few as ${OLLAMA_DEFAULT_CONTEXT}`;
  const fix = "For longer runs, start it with OLLAMA_CONTEXT_LENGTH=32768.";
  return { ...info, notice: `Ollama ${size} tokens of context, and cuts longer prompts in silence. ${fix}` };
}

async function loadedWindow(endpoint: Endpoint, call: ModelCall): Promise<number | undefined> {
  const ask = async () => {
    const loaded = await probe<{ models?: { name?: string; context_length?: number }[] }>(endpoint, "../api/ps", call);
    const models = Array.isArray(loaded?.models) ? loaded.models : [];
    return models.find((model) => [endpoint.id, `${endpoint.id}:latest`].includes(model?.name ?? ""))?.context_length;
  };
  const window = await ask();
  if (window) return window;
  // A request without a prompt loads the model, as the first step would have to.
  call.onProgress?.({ label: `Loading ${endpoint.id}` });
  await probe(endpoint, "../api/generate", call, { body: { model: endpoint.id, stream: false }, patienceMs: Infinity });
  return ask();
}

function entryOf(list: ModelList | undefined, id: string): NonNullable<ModelList["data"]>[number] | undefined {
  const models = Array.isArray(list?.data) ? list.data : [];
  return models.length === 1 ? models[0] : models.find((model) => model?.id === id);
}

function infoOf(takesTools: boolean, contextTokens: unknown, parameters: unknown, images?: unknown): ModelInfo {
  const isCount = (value: unknown): value is number => typeof value === "number" && value > 0;
  return {
    protocol: takesTools ? "native" : "structured",
    ...(isCount(contextTokens) && { contextTokens }),
    ...(isCount(parameters) && { parameters }),
    ...(typeof images === "boolean" && { takes: { images } }),
  };
}
