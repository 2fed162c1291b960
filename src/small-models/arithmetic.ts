// Finding a slip in the sums that a model has written out. It is told which one, and never the right value.

import { evaluate } from "../tools/calculate/evaluate.ts";

/** Units, currencies, emphasis and remarks in brackets. A single letter stays, since it may be an unknown. */
const NOT_ARITHMETIC = /\([^()\d]*\)|\p{L}{2,}(?:\/\p{L}+)*|\/\p{L}+|\p{Sc}|\*\*|(?<=\d),(?=\d{3})/gu;
const PLAIN_SUM = /^[\d\s().]+(?:[-+*/][\d\s().]+)+$/;
const RESULT = /^(\d+(?:\.(\d+))?) ?[.,;]?$/;
const MAX_CLAUSE_CHARS = 400;

/** The left side of the first equation in `thought` that does not hold, even after rounding. */
export function slipIn(thought: string): string | undefined {
  for (const clause of thought.split(/\n|[.,:;]\s/)) {
    if (clause.length > MAX_CLAUSE_CHARS) continue;
    const sides = clause.replace(NOT_ARITHMETIC, "").replaceAll("×", "*").split("=");
    const sum = sides.at(-2)?.replace(/\s+/g, " ").trim() ?? "";
    const [, result, decimals = ""] = RESULT.exec(sides.at(-1)?.trim() ?? "") ?? [];
    if (result === undefined || !PLAIN_SUM.test(sum) || /\d \d/.test(sum)) continue;
    if (Math.abs(computed(sum) - Number(result)) >= 10 ** -decimals.length) return sum;
  }
  return undefined;
}

function computed(sum: string): number {
  try {
    return Number(evaluate(sum));
  } catch {
    return Number.NaN;
  }
}
