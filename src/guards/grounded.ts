import type { RunView } from "../core/contracts/plugin.ts";
import { asText, clip, type Json } from "../core/json.ts";
import { codeOf, type Step } from "../core/record/state.ts";

const QUOTE = /"([^"\n]{2,500})"|“([^“”\n]{2,500})”|「([^「」\n]{2,500})」|«([^«»\n]{2,500})»/g;
const FIGURE = /\d{1,3}(?:[,\u00a0\u202f]\d{3})+(?!\d)(?:\.\d+)?|\d+(?:\.\d+)?/g;
const LIST_NUMBER = /^[ \t]{0,8}\d{1,3}[.)] /gm;
const MAX_NAMED = 8;

/**
 * A `verify` check: every figure and quotation in the answer must be in an observation or in the user's messages or files.
 * It shows that they were not made up, not that they were put to the right use. A figure may be rounded or differ in its
 * thousands separators, and a quotation in case and punctuation. A tool's error is not evidence.
 */
export function grounded(
  answer: unknown,
  { steps, task = "", run }: { steps: readonly Step[]; task?: string; run?: RunView },
): true | string {
  // An error often repeats the model's own input, which is no evidence.
  const observed = steps.flatMap(({ actions }) =>
    actions.flatMap(({ observation, ...call }) =>
      observation && !observation.error
        ? [call.script ? computedIn(observation.text, codeOf(call)) : observation.text]
        : [],
    ),
  );
  const told = run?.state.history.flatMap((entry) => (entry.type === "user" ? [entry.text] : [])) ?? [];
  const evidence = [task, ...told, ...(run?.state.attachedTexts.values() ?? []), ...observed].join("\n");
  const claims = leavesOf(answer as Json).join("\n");
  const missing = [...missingFigures(claims, evidence), ...missingQuotes(claims, evidence)];
  if (missing.length === 0) return true;
  const named = [...new Set(missing)].slice(0, MAX_NAMED).join(", ");
  return `No observation has ${named}. Find or calculate each with a tool, or leave it out of the answer.`;
}

/** A script's log, without the texts and figures that the model itself wrote into the script. */
function computedIn(log: string, code: string): string {
  const written = new Set(figuresIn(code));
  const texts = [...code.matchAll(/(["'`])(.*?)\1/g)].map(([, , text = ""]) => text);
  return texts
    .filter((text) => /\p{L}{2}/u.test(text))
    .reduce((rest, text) => rest.replaceAll(text, " "), log)
    .replace(FIGURE, (figure) => (written.has(figure) ? " " : figure));
}

/** The values of a typed answer, without the quotation marks and keys of its JSON. */
function leavesOf(value: Json | undefined): string[] {
  return typeof value === "object" && value !== null ? Object.values(value).flatMap(leavesOf) : [asText(value)];
}

/** A figure may be rounded, and may have or lack its thousands separators. */
function missingFigures(claims: string, evidence: string): string[] {
  const digitsOf = (figure: string) => figure.replace(/[^\d.]/g, "");
  // In a row of CSV, 1,200 is two figures.
  const known = figuresIn(evidence).flatMap((figure) => [digitsOf(figure), ...figure.split(",")]);
  const canonical = (digits: string, places: number) =>
    digits.length > 15 && !digits.includes(".")
      ? digits
      : Number(`${Math.round(Number(`${digits}e${places}`))}e-${places}`).toString();
  const roundedTo = new Map<number, Set<string>>();
  return figuresIn(claims.replace(LIST_NUMBER, "")).filter((figure) => {
    const places = Math.min(12, figure.split(".")[1]?.length ?? 0);
    const rounded = roundedTo.get(places) ?? new Set(known.map((digits) => canonical(digits, places)));
    roundedTo.set(places, rounded);
    return !rounded.has(canonical(digitsOf(figure), places));
  });
}

function figuresIn(text: string): string[] {
  return text.replace(/[０-９]/g, (digit) => digit.normalize("NFKC")).match(FIGURE) ?? [];
}

/** Case, spacing and punctuation do not count, and an ellipsis may stand for words left out. */
function missingQuotes(claims: string, evidence: string): string[] {
  const lettersOf = (text: string) =>
    text
      .normalize("NFKC")
      .toLowerCase()
      .replace(/\\[nt]|[^\p{L}\p{N}]+/gu, "");
  const quotes = [...claims.matchAll(QUOTE)].map(([quote]) => quote);
  const letters = quotes.length > 0 ? lettersOf(evidence) : "";
  const isMissing = (quote: string) => quote.split(/…|\.{3}/).some((part) => !letters.includes(lettersOf(part)));
  return quotes.filter(isMissing).map((quote) => clip(quote, 120));
}
