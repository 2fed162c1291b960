// The text that a person is shown about a call. It never includes the model's thought.
import { asText, clip, isObject } from "../../core/json.ts";
import type { Pending } from "../../core/record/events.ts";
import { formatOrigin } from "../../text/format.ts";
import { revealHidden } from "../../text/visible.ts";

export const NO_RESULT = "The turn ended before this call gave a result.";

export const questionOf = ({ input }: Pending): string => asText(isObject(input) ? input.question : input);

/** What the person should know beside the tool and its input. */
export function warningsOf({ why, flags = [], origins = [] }: Pending): string[] {
  const unknown = "This call was started, and no result was recorded. Allow it again only if it did not take effect.";
  const madeUp = origins.filter(({ from }) => from === "nowhere").map(formatOrigin);
  return [...(why === "outcome-unknown" ? [unknown] : []), ...flags, ...madeUp].map(revealHidden);
}

/** The tool and its whole input, with whatever is invisible spelt out. */
export const exactCall = ({ tool, input }: Pending): string =>
  revealHidden(`${tool} ${JSON.stringify(input, null, 2)}`);

export const shortCall = ({ tool, input }: Pick<Pending, "tool" | "input">): string =>
  revealHidden(clip(`${tool} ${JSON.stringify(input)}`, 200));
