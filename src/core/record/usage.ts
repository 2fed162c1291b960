import type { Price, Reply, ReplyUsage } from "../contracts/model.ts";
import type { Usage } from "./events.ts";

export const NO_USAGE: Usage = Object.freeze({ inputTokens: 0, cachedTokens: 0, outputTokens: 0, thoughtTokens: 0 });

export const tokensOf = (usage: Usage): number => usage.inputTokens + usage.outputTokens;

/** For text that no server has counted. */
export const estimateTokens = (chars: number): number => Math.ceil(chars / 4);

/** One unknown price makes the sum unknown. */
export function addUsage(a: Usage, b: Usage): Usage {
  if (tokensOf(b) === 0 && !b.cost) return a;
  if (tokensOf(a) === 0 && !a.cost) return b;
  const sum: Usage = {
    inputTokens: a.inputTokens + b.inputTokens,
    cachedTokens: a.cachedTokens + b.cachedTokens,
    outputTokens: a.outputTokens + b.outputTokens,
    thoughtTokens: a.thoughtTokens + b.thoughtTokens,
  };
  if (a.estimated || b.estimated) sum.estimated = true;
  if (!a.cost || !b.cost) return sum;
  return withCost(sum, {
    input: a.cost.input + b.cost.input,
    cached: a.cost.cached + b.cost.cached,
    thought: a.cost.thought + b.cost.thought,
    output: a.cost.output + b.cost.output,
  });
}

/** What one reply used. `requestChars` is asked for only if the server gave no counts. */
export function usageOf(reply: Reply, thought: string, price: Price | undefined, requestChars: () => number): Usage {
  let written = reply.text.length;
  for (const call of reply.calls ?? []) written += call.name.length + call.arguments.length;
  const reasoned = reply.reasoning?.length ?? 0;
  const counts = reply.usage ?? {
    inputTokens: estimateTokens(requestChars()),
    outputTokens: estimateTokens(written + reasoned),
  };
  const { inputTokens, outputTokens, cachedTokens = 0 } = counts;
  const reasoning = counts.reasoningTokens || (outputTokens * reasoned) / (written + reasoned || 1);
  const writtenShare =
    reasoned && thought === reply.reasoning?.trim() ? 0 : Math.min(1, thought.length / (written || 1));
  const thoughtTokens = Math.min(outputTokens, Math.round(reasoning + (outputTokens - reasoning) * writtenShare));
  const usage: Usage = { inputTokens, cachedTokens, outputTokens, thoughtTokens };
  if (!reply.usage) usage.estimated = true;
  if (counts.usd !== undefined) return withCost(usage, sharesOf(counts.usd, counts, thoughtTokens, price));
  return price ? withCost(usage, costOf(counts, thoughtTokens, price)) : usage;
}

function costOf(counts: ReplyUsage, thoughtTokens: number, price: Price): NonNullable<Usage["cost"]> {
  if (price.above && counts.inputTokens > price.above.tokens) return costOf(counts, thoughtTokens, price.above.price);
  const { inputTokens, outputTokens, cachedTokens = 0, cacheWriteTokens = 0 } = counts;
  const fresh = Math.max(0, inputTokens - cachedTokens - cacheWriteTokens);
  return {
    input: (fresh * price.input + cacheWriteTokens * (price.cacheWrite ?? price.input)) / 1e6,
    cached: (cachedTokens * (price.cachedInput ?? price.input)) / 1e6,
    thought: (thoughtTokens * price.output) / 1e6,
    output: ((outputTokens - thoughtTokens) * price.output) / 1e6,
  };
}

/** A stated cost, split as the price would split it, or else by tokens. */
function sharesOf(usd: number, counts: ReplyUsage, thoughtTokens: number, price?: Price): NonNullable<Usage["cost"]> {
  const { input, cached, thought, output } = costOf(
    counts,
    thoughtTokens,
    price?.input ? price : { input: 1, output: 1 },
  );
  const scale = usd / (input + cached + thought + output || 1);
  return { input: input * scale, cached: cached * scale, thought: thought * scale, output: output * scale };
}

function withCost(usage: Usage, cost: NonNullable<Usage["cost"]>): Usage {
  usage.usd = cost.input + cost.cached + cost.thought + cost.output;
  usage.cost = cost;
  return usage;
}
