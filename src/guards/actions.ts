// What guards ask about the actions so far.

import { isObject } from "../core/json.ts";
import type { Call } from "../core/record/events.ts";
import type { Action, State } from "../core/record/state.ts";

/** The prefix of the message that tells the model why a guard rejected its call or answer. */
export const SENT_BACK = "Sent back:";

/** The finished actions since the user last spoke. */
export function actionsOfTurn({ history }: State): Action[] {
  const entries = history.slice(history.findLastIndex(({ type }) => type === "user"));
  return entries.flatMap((entry) =>
    entry.type === "step" ? entry.step.actions.filter(({ observation }) => observation) : [],
  );
}

/** Many tools return their errors as text. */
export const hasSucceeded = ({ observation }: Action): boolean =>
  observation !== undefined && !observation.error && !/^(?:error\s*:|\{\s*"error"\s*:\s*["{t])/i.test(observation.text);

export const isSentBack = ({ observation }: Action): boolean =>
  observation?.error === "denied" && observation.text.startsWith(SENT_BACK);

export const isSameCall = (a: Call, b: Call): boolean => a.tool === b.tool && canonical(a.input) === canonical(b.input);

/** The same text for the same input, whatever the order of its keys. */
export function canonical(value: unknown): string {
  if (Array.isArray(value)) return `[${value.map(canonical)}]`;
  if (!isObject(value)) return JSON.stringify(value);
  let text = "{";
  for (const key of Object.keys(value).sort()) text += `${JSON.stringify(key)}:${canonical(value[key])},`;
  return `${text}}`;
}
