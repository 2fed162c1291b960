// Providers cache a request by its start, where the tools are listed. So a tool that the model learns of later is
// `deferred`: the prompt does not list it, and an observation describes it.

import type { Prompt, ToolSpec } from "./events.ts";
import type { State } from "./state.ts";

type Listing = Pick<Prompt, "tools" | "deferred">;

export const listedTools = (prompt: Listing): ToolSpec[] => knownTools({ offered: new Set() }, prompt);

/** Those that the model has been shown so far, and so those that a grammar lets it call. */
export function knownTools({ offered }: Pick<State, "offered">, { tools, deferred }: Listing): ToolSpec[] {
  if (!deferred) return tools;
  const unlisted = new Set(deferred);
  return tools.filter(({ name }) => !unlisted.has(name) || offered.has(name));
}

/** Whether the tools go to the provider as a list. The other protocols write them into the system prompt. */
export const usesToolCalls = ({ protocol }: Pick<Prompt, "protocol">): boolean =>
  protocol === "native" || protocol === "thinking" || protocol === "act";
