import type { Model, ModelCall, ModelInfo } from "../../core/contracts/model.ts";
import { isLoopback } from "../../net/index.ts";
import { addressOf, type Endpoint } from "../endpoint.ts";
import type { Quirk } from "../providers.ts";
import { Client } from "../wire/client.ts";
import type { WireFormat } from "../wire/format.ts";
import type { Connection } from "./llama-server.ts";
import { ChatReader } from "./reply.ts";
import { chatFields, chatMessages } from "./request.ts";

/** The quirk that a server's error message reveals. Only the first pattern that matches applies. */
const QUIRK_PATTERNS: [RegExp, Quirk][] = [
  [/max_completion_tokens/, "completion-tokens"],
  [/reasoning_content.{0,80}(passed back|missing|required)|missing.{0,20}reasoning_content/is, "reasoning-required"],
  [/reasoning_(content|details)|(property|messages\W[^ ]*\W|field) ?\W?reasoning\b/i, "reasoning-refused"],
  [/call.id.{0,80}length (of )?9/is, "short-ids"],
  [/role 'user' after role 'tool'/i, "no-user-after-tool"],
  [/think(ing)?.?chunk|\bcontent\b.{0,200}\bthinking\b|\bthinking\b.{0,200}\bcontent\b/is, "thinking-refused"],
  [/missing a .?thought_signature/i, "signed-calls"],
];

/** Chat Completions, as the many compatible servers speak it. */
export function chatModel(endpoint: Endpoint): Pick<Model, "describe" | "generate"> {
  const quirks = new Set(endpoint.provider.quirks);
  const wire: WireFormat = {
    path: "chat/completions",
    listName: "messages",
    entries: (messages, from, system) => chatMessages(messages, from, system, quirks),
    fields: (request) => chatFields(request, endpoint, quirks),
    optional: ["stop", "stream_options", "parallel_tool_calls", "seed", "response_format", "cache_control"],
    learn(errorText) {
      const quirk = QUIRK_PATTERNS.find(([pattern]) => pattern.test(errorText))?.[1];
      return quirk !== undefined && !quirks.has(quirk) && Boolean(quirks.add(quirk));
    },
    reader: (draft) => new ChatReader(draft, endpoint.name === "openrouter" && !endpoint.options.price),
  };
  const client = new Client(endpoint, wire);
  let known: Connection | undefined;
  const connect = async (call: ModelCall): Promise<Connection | undefined> => {
    if (endpoint.name === "llamacpp")
      return (await import("./llama-server.ts")).connectLlamaServer(endpoint, wire, client, call);
    const info = await describeServer(endpoint, call);
    return info && { info, client };
  };
  return {
    async generate(request, call) {
      // A run that another process resumes never calls `describe`, so the server is probed here.
      // `examples` is set only for a prompt that was written for a local model, which needs the grammar.
      if (request.examples !== undefined && endpoint.name === "llamacpp") known ??= await connect(call);
      return (known?.client ?? client).generate(request, call);
    },
    async describe(call) {
      known ??= await connect(call);
      return known?.info ?? {};
    },
  };
}

/** Undefined when the server did not answer, so that it is asked again by the next run. */
async function describeServer(endpoint: Endpoint, call: ModelCall): Promise<ModelInfo | undefined> {
  const { name, id, base, provider } = endpoint;
  if (name === "ollama") return (await import("./probes.ts")).describeOllama(endpoint, call);
  if (name === "lmstudio") return (await import("./probes.ts")).describeLmStudio(endpoint, call);
  if (name === "vllm") return (await import("./probes.ts")).describeVllm(endpoint, call);
  if (!provider.hosted && (base.protocol === "http:" || isLoopback(base))) return {};
  const { listedInfo } = await import("../prices.ts");
  const where = provider.hosted ? { providerId: provider.hosted } : { providerApiUrl: addressOf(endpoint) };
  // OpenRouter reads a PDF for any model that cannot.
  return { ...(await listedInfo(id, where)), ...(name === "openrouter" && { takes: { pdf: true } }) };
}
