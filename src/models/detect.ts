import { isObject } from "../core/json.ts";
import { probeJson } from "../net/index.ts";
import { keyInEnvironment, resolveEndpoint, urlOf } from "./endpoint.ts";
import { PROVIDERS, type Provider } from "./providers.ts";

export interface DetectedModel {
  spec: string;
  /** Completes "using this model because …". */
  why: string;
}

const OLLAMA_WAIT_MS = 500;

/** A provider whose key is set, else the newest chat model of a running Ollama. */
export async function detectModel(): Promise<DetectedModel | undefined> {
  for (const [name, provider] of Object.entries(PROVIDERS)) {
    if (provider.defaultModel && keyInEnvironment(provider)) {
      return { spec: `${name}:${provider.defaultModel}`, why: `${provider.keyVariables[0]} is set` };
    }
  }
  const ollama = resolveEndpoint("ollama", PROVIDERS.ollama as Provider, "", {});
  const tags = await probeJson({ url: urlOf(ollama, "../api/tags"), headers: ollama.headers, idleMs: OLLAMA_WAIT_MS });
  const models = isObject(tags) && Array.isArray(tags.models) ? tags.models.filter(isObject) : [];
  const chat = models.find(({ name, details }) => {
    const family = isObject(details) ? details.family : "";
    return typeof name === "string" && !/embed|bert|rerank/i.test(`${name} ${family}`);
  });
  return chat && { spec: `ollama:${chat.name}`, why: "Ollama is running" };
}
