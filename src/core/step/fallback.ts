// An agent may have several models. When one has an outage, the next goes on from the same step.

import type { Model, ModelInfo, ProtocolName } from "../contracts/model.ts";
import type { ModelError } from "../errors.ts";
import type { State } from "../record/state.ts";
import { modelsOf, type Setup } from "./setup.ts";

/** Beyond what is worth a retry, since a server may ask for none. A bad request or key is for the user to mend. */
const OUTAGES = ["quota", "rate-limit", "server-error", "unreachable"];
const WITH_TOOL_CALLS: readonly unknown[] = ["native", "thinking", "act"];

export const isOutage = ({ retryable, code }: ModelError): boolean => retryable || OUTAGES.includes(code);

/** The model that a run asks now, and its place among the agent's. A deploy may have taken that place away. */
export function modelInUse({ setup, state }: { setup: Setup; state: State }): { model: Model; index: number } {
  const model = modelsOf(setup)[state.modelIndex];
  return model ? { model, index: state.modelIndex } : { model: setup.model, index: 0 };
}

/** The agent's choice was made for its first model, so it gives way for a later one that cannot call tools. */
export function protocolFor(
  { protocol: chosen }: Setup,
  index: number,
  { protocol: best = "native" }: ModelInfo,
): ProtocolName {
  if (chosen === "auto") return best;
  return index > 0 && WITH_TOOL_CALLS.includes(chosen) && !WITH_TOOL_CALLS.includes(best) ? best : chosen;
}
