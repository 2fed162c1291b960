// Which tool a task is for, judged by the words that they share.
import type { ToolSpec } from "../../../core/record/events.ts";
import { sumsIn, urlsIn } from "./task-values.ts";
import { termsOf } from "./words.ts";

const WEIGHT = { name: 3, description: 2, fields: 1, shape: 20 };
/** A search suits any task, so another tool must share more than one stray word to beat it. */
const ANY_SEARCH = 4.5;

const takesOnly = ({ input }: ToolSpec, field: string): boolean =>
  String(input.required) === field && input.properties?.[field]?.type === "string";

export const isSearch = (tool: ToolSpec): boolean => /^(\w+_)?search$/.test(tool.name) && takesOnly(tool, "query");
export const isCalculator = (tool: ToolSpec): boolean => takesOnly(tool, "expression");

/** The best, or all that tie. */
export function likeliestTools(task: string, tools: readonly ToolSpec[]): ToolSpec[] {
  const terms = new Set(termsOf(task));
  const shared = (text: string): number => new Set(termsOf(text).filter((term) => terms.has(term))).size;
  const scores = tools.map((tool) => {
    const fields = Object.entries(tool.input.properties ?? {}).map(
      ([name, field]) => `${name} ${field.description ?? ""} ${field.enum ?? ""}`,
    );
    const hasShape = (isCalculator(tool) && isArithmetic(task)) || (takesOnly(tool, "url") && urlsIn(task).length > 0);
    const score =
      WEIGHT.name * shared(tool.name) +
      WEIGHT.description * shared(tool.description) +
      WEIGHT.fields * shared(fields.join(" "));
    return Math.max(score, isSearch(tool) ? ANY_SEARCH : 0, hasShape ? WEIGHT.shape : 0);
  });
  const best = Math.max(...scores);
  return tools.filter((_, i) => scores[i] === best);
}

/** A lone hyphen or slash is more often a range or a date. */
function isArithmetic(task: string): boolean {
  const isBare = termsOf(task).filter((term) => !/\d/.test(term)).length <= 2;
  return (
    sumsIn(task).some(({ value }) => isBare || /[+*^×÷ ]/.test(value)) ||
    /\d (plus|minus|times|divided by|multiplied by) \d/.test(task)
  );
}

/** Tools that only read, and that the task names with a word which no tool already called accounts for. */
export function toolsStillNamed(task: string, tools: readonly ToolSpec[], called: readonly ToolSpec[]): ToolSpec[] {
  const covered = new Set(called.flatMap(({ name, description }) => termsOf(`${name} ${description}`)));
  const open = new Set(termsOf(task).filter((term) => !covered.has(term)));
  return tools.filter(
    ({ name, risk }) =>
      risk === "read" &&
      termsOf(name)
        .slice(-1)
        .some((term) => open.has(term)),
  );
}
