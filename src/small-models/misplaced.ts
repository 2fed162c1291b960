// Finding a real id that a model has put in the wrong field, such as an order's id where a customer's name belongs.

import type { Call, Origin, ToolSpec } from "../core/record/events.ts";
import type { State } from "../core/record/state.ts";
import { folded, sourcesOf } from "../guards/origins/sources.ts";
import { isId } from "../guards/origins/trace.ts";

const NAME_FIELD = /name$/i;
const ID_SUFFIX = /[_ -]?id$/i;
/** The noun that introduces an id, in prose ("order A-113") or in JSON ("order_id": "A-113"). */
const NOUN_BEFORE = /([a-z]+?)(?:[_ -]?id)?["':=#\s]+$/;
const NOUN_CHARS = 40;

const nounOf = (field: string): string =>
  field
    .replace(ID_SUFFIX, "")
    .replace(/.*[_ -]|.*[a-z](?=[A-Z])/, "")
    .toLowerCase();

/** What to tell the model, if the text that gave it an id calls that id something else, and another tool reads by that. */
export function misplacedIdIn({ tool, origins = [] }: Call, state: State): string | undefined {
  const readers = (state.prompt?.tools ?? []).filter(({ risk }) => risk === "read");
  for (const origin of origins) {
    const noun = NAME_FIELD.test(origin.path) || ID_SUFFIX.test(origin.path) ? nounBefore(origin, state) : undefined;
    const fieldFor = ({ input }: ToolSpec) => input.required?.find((field) => nounOf(field) === noun);
    const takers = readers.filter(fieldFor);
    const field = takers[0] && fieldFor(takers[0]);
    if (!field || nounOf(origin.path) === "" || takers.some(({ name }) => name === tool)) continue;
    const names = takers.map(({ name }) => name).join(", ");
    return `${origin.value} is no ${origin.path}. It goes in ${field}, which these tools take: ${names}.`;
  }
  return undefined;
}

function nounBefore({ value }: Origin, state: State): string | undefined {
  const id = folded(value);
  const text = isId({ path: "", value }) ? sourcesOf(state).words.get(id)?.text : undefined;
  const at = text?.indexOf(id) ?? 0;
  return text && NOUN_BEFORE.exec(text.slice(Math.max(0, at - NOUN_CHARS), at))?.[1];
}
