// An agent may have several models. When one has an outage, the next continues from the same step.

import type { Model, ModelInfo, ProtocolName } from "../contracts/model.ts";
import type { ModelError } from "../errors.ts";
import { usesToolCalls } from "../record/offer.ts";
import type { State } from "../record/state.ts";
import { modelsOf, type Setup } from "./setup.ts";

/** These are outages even if the server forbids a retry. A bad request or API key is not: the user must fix that. */
const OUTAGES = ["quota", "rate-limit", "server-error", "unreachable"];

export const isOutage = ({ retryable, code }: ModelError): boolean => retryable || OUTAGES.includes(code);

/** The model that a run asks now, and its place among the agent's. A deploy may have taken that place away. */
export function modelInUse({ setup, state }: { setup: Setup; state: State }): { model: Model; index: number } {
  const model = modelsOf(setup)[state.modelIndex];
  return model ? { model, index: state.modelIndex } : { model: setup.model, index: 0 };
}

/** The agent's protocol was chosen for its first model, so a fallback that cannot call tools uses its own instead. */
export function protocolFor(
  { protocol: chosen }: Setup,
  index: number,
  { protocol: best = "native" }: ModelInfo,
): ProtocolName {
  if (chosen === "auto") return best;
  return index > 0 && usesToolCalls({ protocol: chosen }) && !usesToolCalls({ protocol: best }) ? best : chosen;
}
