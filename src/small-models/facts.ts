// Whether a model's prose states something that it was never told.

import type { Json } from "../core/json.ts";
import type { State } from "../core/record/state.ts";
import { folded, numbersOf, sourcesOf, wordsIn } from "../guards/origins/sources.ts";
import { isComputed } from "../guards/origins/trace.ts";
import { EXAMPLE_NAMES } from "./wording.ts";

/** Smaller numbers count things and number lists. */
const SMALLEST_FIGURE = 5;
const MAX_OPERANDS = 12;
/** A capital within a sentence, or an answer that is only a few words and begins with one. */
const NAME = /(?<=[\p{L}\p{N},] ["“(]?)\p{Lu}\p{L}+|^\p{Lu}\p{L}+(?=(?: \p{L}+){0,2}$)/gu;

const VERDICT = /^(?:yes|no|none|done|ok|true|false|both|neither|unknown)$/;

const ANNOUNCES_LOOK_UP = /\bI(?: will|['’]ll| need to)?(?: now)? (?:look|search)\b[^.\n]{0,200}\.?$/;
const MAX_CHECKED_CHARS = 4000;

/** Whether an answer has a name or a figure from nowhere, or comes in place of the look-up that its thought announces. */
export function isUnfounded(answer: string, thought: string, state: State): boolean {
  const { words, numbers, told, observed, unread } = sourcesOf(state);
  if (unread.length > 0) return false;
  // A problem that is worked out from the task's own numbers has nothing to look up.
  if (observed.length === 0 && told.length > 1 && thought.includes("=")) return false;
  const [claims, reasons] = [answer.slice(0, MAX_CHECKED_CHARS), thought.slice(-MAX_CHECKED_CHARS)];
  const working = figuresIn(reasons).slice(-MAX_OPERANDS);
  const isUntoldFigure = (figure: number): boolean =>
    figure >= SMALLEST_FIGURE &&
    !numbers.has(figure) &&
    !isComputed(figure, { told, observed: [...observed, ...working.filter((one) => one !== figure)] });
  const isUntoldName = (name: string): boolean => !words.has(name) && !VERDICT.test(name);
  return (
    ANNOUNCES_LOOK_UP.test(reasons) ||
    figuresIn(claims).some(isUntoldFigure) ||
    (claims.match(NAME) ?? []).map(folded).some(isUntoldName)
  );
}

/** A figure may follow from those before it. */
export function hasInventedFigure(thought: string, state: State): boolean {
  const { numbers, told, observed, unread } = sourcesOf(state);
  if (unread.length > 0) return false;
  const derived: number[] = [];
  return figuresIn(thought.slice(-MAX_CHECKED_CHARS)).some((figure) => {
    if (figure < SMALLEST_FIGURE || numbers.has(figure) || derived.includes(figure)) return false;
    if (!isComputed(figure, { told, observed: [...observed, ...derived.slice(-MAX_OPERANDS)] })) return true;
    derived.push(figure);
    return false;
  });
}

/** Whether a call's input has a name that only the worked example gave. */
export function copiesExample(input: Json, state: State): boolean {
  const written = ` ${wordsIn(folded(JSON.stringify(input))).join(" ")} `;
  const isUntold = (word: string): boolean => !sourcesOf(state).words.has(word);
  return EXAMPLE_NAMES.some((name) => written.includes(` ${name} `) && name.split(" ").some(isUntold));
}

const figuresIn = (text: string): number[] =>
  wordsIn(folded(text))
    .filter((word) => /^\d/.test(word))
    .flatMap(numbersOf);
