import type { ModelInfo as Listing } from "@anthropic-ai/sdk/resources/models";
import type { Model, ModelInfo } from "../../core/contracts/model.ts";
import type { Endpoint } from "../endpoint.ts";
import { setsSampling } from "../options.ts";
import { listedInfo } from "../prices.ts";
import { Client } from "../wire/client.ts";
import { probe } from "../wire/probe.ts";
import { AnthropicReader } from "./reply.ts";
import { type Abilities, anthropicFields, anthropicMessages } from "./request.ts";

const VERSION = "2026-10-21";
/** The version that gateways and other vendors' copies of this API know. Only it has `temperature` and `top_p`. */
const OLDER_VERSION = "2023-06-01";

/** Anthropic's Messages API. */
export function anthropicModel(given: Endpoint): Pick<Model, "describe" | "generate"> {
  const samples = setsSampling(given.options);
  const version = given.base.hostname === "api.anthropic.com" && !samples ? VERSION : OLDER_VERSION;
  const headers = { "anthropic-version": version, "x-api-key": given.apiKey ?? "", ...given.headers };
  const endpoint = { ...given, headers };
  const abilities: Abilities = {
    thinking: "adaptive",
    off: "disabled",
    maxTokens: Number.POSITIVE_INFINITY,
    caching: true,
    schemas: true,
  };
  const client = new Client(endpoint, {
    path: "messages",
    listName: "messages",
    entries: anthropicMessages,
    fields: (request) => anthropicFields(request, endpoint, abilities),
    headers: ({ reasoning }) =>
      withBetas(headers, [
        reasoning && abilities.thinking === "enabled" && "interleaved-thinking-2025-05-14",
        abilities.unbinding && "thinking-binding-controls-2026-08-01",
      ]),
    optional: ["stop_sequences"],
    learn: (errorText) => learn(errorText, abilities),
    reader: (draft) => new AnthropicReader(draft),
  });
  let known: ModelInfo | undefined;
  return {
    generate: (request, call) => client.generate(request, call),
    async describe(call) {
      if (known) return known;
      const [listing, listed] = await Promise.all([
        probe<Listing>(endpoint, `models/${encodeURIComponent(endpoint.id)}`, call),
        listedInfo(endpoint.id, { providerId: "anthropic" }),
      ]);
      const types = listing?.capabilities?.thinking?.types;
      if (types) abilities.thinking = (["adaptive", "enabled"] as const).find((type) => types[type]?.supported);
      if (types) abilities.off = (["disabled", "between_tools"] as const).find((type) => types[type]?.supported);
      if (listing?.max_tokens) abilities.maxTokens = listing.max_tokens;
      const thinks = abilities.thinking && endpoint.options.effort !== "none";
      const contextTokens = listing?.max_input_tokens;
      const { image_input: images, pdf_input: pdf } = listing?.capabilities ?? {};
      known = {
        ...listed,
        // A temperature is refused together with thinking.
        protocol: thinks && !samples ? "thinking" : "native",
        takes: { images: images?.supported ?? true, pdf: pdf?.supported ?? true },
        ...(contextTokens && { contextTokens }),
      };
      if (!thinks && abilities.thinking === "adaptive" && !abilities.off)
        known.notice = `${endpoint.id} always thinks, so the effort "none" is sent as "low".`;
      return known;
    },
  };
}

function withBetas(headers: Record<string, string>, betas: (string | false | undefined)[]): Record<string, string> {
  if (!betas.some(Boolean)) return headers;
  return { ...headers, "anthropic-beta": [headers["anthropic-beta"], ...betas].filter(Boolean).join(",") };
}

/** Mostly for gateways, which have no Models API to ask. */
function learn(errorText: string, abilities: Abilities): boolean {
  const cap = Number(/max_tokens: \d+ > (\d+)/.exec(errorText)?.[1]);
  if (cap < abilities.maxTokens) abilities.maxTokens = cap;
  else if (!abilities.unbinding && /bound to a different conversation/.test(errorText)) abilities.unbinding = true;
  else if (abilities.schemas && /output.(config.)?format|structured output|compiled grammar/i.test(errorText))
    abilities.schemas = false;
  else if (abilities.caching && /cache_control/.test(errorText)) abilities.caching = false;
  else if (abilities.off === "disabled" && /thinking.type.disabled/.test(errorText)) abilities.off = "between_tools";
  else if (abilities.off === "between_tools" && /between_tools/.test(errorText)) abilities.off = undefined;
  else if (abilities.thinking === "adaptive" && /adaptive/i.test(errorText)) abilities.thinking = "enabled";
  else if (abilities.thinking && /not support (extended )?thinking/i.test(errorText)) abilities.thinking = undefined;
  else return false;
  return true;
}
