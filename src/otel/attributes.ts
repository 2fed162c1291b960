// OpenTelemetry's GenAI conventions, version 1.41. They are still in development, so their names are kept in one file.
import type { Attributes } from "@opentelemetry/api";
import type { Reply } from "../core/contracts/model.ts";
import { asText } from "../core/json.ts";
import type { Call, Ending, EventOf, Usage } from "../core/record/events.ts";

const PROVIDERS = new Map([
  ["gemini", "gcp.gemini"],
  ["mistral", "mistral_ai"],
  ["xai", "x_ai"],
]);

export const modelId = (spec: string): string => spec.slice(spec.indexOf(":") + 1);

export function modelAttributes(spec: string | undefined): Attributes {
  if (spec === undefined) return {};
  const [provider = ""] = spec.split(":");
  return { "gen_ai.provider.name": PROVIDERS.get(provider) ?? provider, "gen_ai.request.model": modelId(spec) };
}

export function usageAttributes(usage: Usage, reply?: Reply): Attributes {
  return {
    "gen_ai.usage.input_tokens": usage.inputTokens,
    "gen_ai.usage.output_tokens": usage.outputTokens,
    "gen_ai.usage.cache_read.input_tokens": usage.cachedTokens,
    "gen_ai.usage.cache_write.input_tokens": reply?.usage?.cacheWriteTokens,
    // Its name in version 1.41, which many backends still read.
    "gen_ai.usage.cache_creation.input_tokens": reply?.usage?.cacheWriteTokens,
    "gen_ai.usage.reasoning.output_tokens": reply?.usage?.reasoningTokens,
    "thoughtloop.usage.thought_tokens": usage.thoughtTokens,
    "thoughtloop.usage.usd": usage.usd,
    "thoughtloop.usage.estimated": usage.estimated,
  };
}

export function toolAttributes({ callId, tool }: Call): Attributes {
  return {
    "gen_ai.operation.name": "execute_tool",
    "gen_ai.tool.name": tool,
    "gen_ai.tool.call.id": callId,
    "gen_ai.tool.type": "function",
  };
}

export function endingAttributes(ending: Ending): Attributes {
  return {
    "thoughtloop.status": ending.status,
    "thoughtloop.stop.reason": ending.status === "stopped" ? ending.reason : undefined,
    "thoughtloop.verified": ending.status === "done" ? ending.verified : undefined,
  };
}

export function finishReason({ stop, calls }: Reply): string {
  if (stop === "end") return calls?.length ? "tool_call" : "stop";
  return { length: "length", refusal: "content_filter", invalid: "error" }[stop];
}

export interface ChatMessage {
  role: "user" | "assistant" | "tool";
  parts: object[];
  finish_reason?: string;
}

export const textParts = (content: string): object[] => (content ? [{ type: "text", content }] : []);
export const userMessage = (text: string): ChatMessage => ({ role: "user", parts: textParts(text) });
export const toolMessage = (id: string, response: string): ChatMessage => ({
  role: "tool",
  parts: [{ type: "tool_call_response", id, response }],
});
export const answerMessage = (answer: unknown): ChatMessage => ({
  role: "assistant",
  parts: textParts(asText(answer)),
  finish_reason: "stop",
});

export function replyMessage(event: EventOf<"step" | "aside">): ChatMessage {
  const { reply } = event;
  const reasoning = reply.reasoning ? [{ type: "reasoning", content: reply.reasoning }] : [];
  const calls = (event.type === "step" && event.calls) || [];
  const callParts = calls.map(({ callId, tool, input }) => ({
    type: "tool_call",
    id: callId,
    name: tool,
    arguments: input,
  }));
  return {
    role: "assistant",
    parts: [...reasoning, ...textParts(reply.text), ...callParts],
    finish_reason: finishReason(reply),
  };
}
