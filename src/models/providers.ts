import type { DIALECTS } from "./schemas/dialects.ts";

export interface Provider {
  format: "chat" | "anthropic" | "responses";
  baseUrl?: string;
  /** An environment variable that replaces `baseUrl`. */
  urlVariable?: string;
  /** Environment variables that may hold the key, best first. */
  keyVariables: readonly string[];
  /** Its name in the price list. A provider that has one is hosted, and so needs a key. */
  hosted?: string;
  /** The model to use when a key is set and no model was chosen. */
  defaultModel?: string;
  /** What it accepts of JSON Schema. Default `full`. */
  schemas?: keyof typeof DIALECTS;
  /** Known from the start. Others are learned from a server's refusals. */
  quirks?: readonly Quirk[];
}

export type Quirk =
  /** Takes `max_completion_tokens` and not `max_tokens`. */
  | "completion-tokens"
  /** Wants `reasoning_content` on every assistant message, even when empty. */
  | "reasoning-required"
  /** Refuses its own reasoning when it comes back. */
  | "reasoning-refused"
  /** Call ids must be nine letters or digits. */
  | "short-ids"
  /** A user message may not follow a tool message. */
  | "no-user-after-tool"
  /** Refuses the thinking parts of its own content when they come back. */
  | "thinking-refused"
  /** The first call of a turn needs a thought signature. */
  | "signed-calls"
  /** Refuses this optional field of the request. */
  | `no-${string}`;

const hostedChat = (hosted: string, baseUrl: string, key: string, rest?: Partial<Provider>): Provider => ({
  format: "chat",
  baseUrl,
  keyVariables: [key],
  hosted,
  ...rest,
});

/** In the order in which `detectModel` looks for keys. */
export const PROVIDERS: Readonly<Record<string, Provider>> = {
  anthropic: {
    format: "anthropic",
    baseUrl: "https://api.anthropic.com/v1",
    urlVariable: "ANTHROPIC_BASE_URL",
    keyVariables: ["ANTHROPIC_API_KEY"],
    hosted: "anthropic",
    defaultModel: "claude-sonnet-5-5",
  },
  openai: {
    format: "responses",
    baseUrl: "https://api.openai.com/v1",
    urlVariable: "OPENAI_BASE_URL",
    keyVariables: ["OPENAI_API_KEY"],
    hosted: "openai",
    defaultModel: "gpt-6-sol",
  },
  gemini: hostedChat("google", "https://generativelanguage.googleapis.com/v1beta/openai", "GEMINI_API_KEY", {
    defaultModel: "gemini-flash-latest",
    schemas: "gemini",
    quirks: ["signed-calls", "no-parallel_tool_calls", "no-seed"],
  }),
  deepseek: hostedChat("deepseek", "https://api.deepseek.com/v1", "DEEPSEEK_API_KEY", {
    defaultModel: "deepseek-flash",
    quirks: ["reasoning-required"],
  }),
  mistral: hostedChat("mistral", "https://api.mistral.ai/v1", "MISTRAL_API_KEY", {
    defaultModel: "mistral-medium-latest",
    quirks: ["reasoning-refused", "short-ids", "no-user-after-tool", "no-stream_options", "no-seed"],
  }),
  groq: hostedChat("groq", "https://api.groq.com/openai/v1", "GROQ_API_KEY", {
    defaultModel: "openai/gpt-oss-120b",
    quirks: ["completion-tokens"],
  }),
  openrouter: hostedChat("openrouter", "https://openrouter.ai/api/v1", "OPENROUTER_API_KEY", {
    defaultModel: "openrouter/auto",
  }),
  xai: hostedChat("x-ai", "https://api.x.ai/v1", "XAI_API_KEY", { defaultModel: "grok-4.7" }),
  cerebras: hostedChat("cerebras", "https://api.cerebras.ai/v1", "CEREBRAS_API_KEY", {
    defaultModel: "gpt-oss-120b",
    quirks: ["completion-tokens"],
  }),
  ollama: {
    format: "chat",
    baseUrl: "http://127.0.0.1:11434/v1",
    urlVariable: "OLLAMA_HOST",
    keyVariables: [],
    schemas: "ollama",
  },
  llamacpp: { format: "chat", baseUrl: "http://127.0.0.1:8080/v1", keyVariables: ["LLAMA_API_KEY"] },
  lmstudio: { format: "chat", baseUrl: "http://127.0.0.1:1234/v1", keyVariables: [] },
  vllm: { format: "chat", baseUrl: "http://127.0.0.1:8000/v1", keyVariables: ["VLLM_API_KEY"] },
  // Not OPENAI_API_KEY: a key must not reach a server that it was not made for.
  "openai-compatible": { format: "chat", urlVariable: "THOUGHTLOOP_BASE_URL", keyVariables: ["THOUGHTLOOP_API_KEY"] },
};
