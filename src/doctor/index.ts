import type { Model, ModelCall, ModelInfo, ModelTool, ProtocolName } from "../core/contracts/model.ts";
import { isThoughtloopError } from "../core/errors.ts";
import { formatDuration, formatNumber } from "../text/format.ts";
import type { Finding } from "./finding.ts";
import { checkProtocols } from "./protocols.ts";
import { ask, checkLongPrompts, checkToolsArrive } from "./server.ts";
import { checkTools } from "./tools.ts";

export type { Finding };

export interface Subject {
  model: Model;
  fallbacks?: readonly Model[];
  /** The one that its runs use. */
  protocol?: ProtocolName | "auto" | undefined;
  tools?: readonly ModelTool[] | undefined;
}

/** Tries a model with real requests, and reads an agent's tools without running any. */
export async function* examine(subject: Subject, call: ModelCall): AsyncGenerator<Finding> {
  const { model, fallbacks = [], protocol = "auto", tools } = subject;
  let info: ModelInfo = {};
  try {
    info = (await model.describe?.(call)) ?? {};
    const startedAt = performance.now();
    const greeting = await ask(model, call);
    yield* introduce(model, info, performance.now() - startedAt);
    const chosen = protocol === "auto" ? (info.protocol ?? "native") : protocol;
    const isEmbedded = model.spec.startsWith("local:");
    if (!isEmbedded) yield* checkToolsArrive(model, greeting, chosen, call);
    yield* checkProtocols(model, chosen, call.signal);
    if (!isEmbedded) yield await checkLongPrompts(model, info, call);
  } catch (error) {
    if (call.signal.aborted || !isThoughtloopError(error)) throw error;
    yield { topic: "model", level: "problem", message: error.message };
  }
  if (tools) yield* checkTools(tools, info);
  for (const fallback of fallbacks) yield* examine({ model: fallback, protocol }, call);
}

function* introduce({ spec }: Model, { contextTokens, price, notice }: ModelInfo, ms: number): Generator<Finding> {
  const facts = [
    `${spec} answered in ${formatDuration(ms)}.`,
    contextTokens ? `Its context is ${formatNumber(contextTokens)} tokens.` : "Its context size is unknown.",
    price ? `A million tokens cost $${price.input} in and $${price.output} out.` : "Its price is unknown.",
  ];
  yield { topic: "model", level: "ok", message: facts.join(" ") };
  if (notice) yield { topic: "model", level: "warning", message: notice };
}
