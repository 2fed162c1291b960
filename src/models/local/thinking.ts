// A model's thinking mode: it reasons between tags, free of any grammar, before it writes its reply.

import type { ModelCall, Reply } from "../../core/contracts/model.ts";
import { usageOf, type Write } from "../calls/reply.ts";
import type { ModelOptions } from "../options.ts";

export const THINK = { open: "<think>\n", close: "</think>" };

/** The most tokens of reasoning before one reply. */
export const THINKING_TOKENS: Record<NonNullable<ModelOptions["effort"]>, number> = {
  none: 0,
  minimal: 256,
  low: 768,
  medium: 2048,
  high: 4096,
  xhigh: 8192,
  max: 8192,
};

/** Has the model reason, and then gives `reply` a writer that goes on from there. Reasoning that runs out is closed. */
export async function afterThinking(
  limit: number,
  write: Write,
  call: ModelCall,
  reply: (write: Write) => Promise<Reply>,
): Promise<Reply> {
  const onDelta: ModelCall["onDelta"] = (_, text) => call.onDelta?.("reasoning", text);
  const thought = await write({ begun: THINK.open, stop: [THINK.close], limit }, { ...call, onDelta });
  const reasoning = thought.text.trim();
  const before = `${THINK.open}${reasoning}\n${THINK.close}\n`;
  const rest = await reply((part, call) => write({ ...part, begun: before + part.begun }, call));
  const usage = usageOf(thought, rest);
  return { ...rest, reasoning, usage: usage && { ...usage, reasoningTokens: thought.usage?.outputTokens } };
}
