import { isDeepStrictEqual } from "node:util";
import { ThoughtloopError } from "../../core/errors.ts";
import { asText, type Json } from "../../core/json.ts";
import type { Result } from "../../core/record/result.ts";
import type { Agent } from "../../runtime/agent.ts";
import { expectsCalls, isConversation } from "../conversation/script.ts";
import { badTasks } from "../rows/row.ts";
import { FEVER_LABELS, isFeverLabel, type KnownTask, type Task } from "../tasks.ts";
import { finalPart } from "./notation.ts";
import { containsNumber, isNumber, matchesNumber, numberMatcher } from "./numbers.ts";
import { contains, f1, labelMatcher, matchesExactly } from "./text.ts";

export interface Scoring {
  task: Task;
  /** The run that gave the answer. */
  result: Result;
  signal: AbortSignal;
  /** Runs an agent under the evaluation's journal and budget, or returns its recorded result. */
  consult(agent: Agent, task: string): Promise<Result>;
}

/** Gives true or false, or a number from 0 to 1. What it throws is counted as an error, not as a wrong answer. */
export type Score = (answer: Json, scoring: Scoring) => boolean | number | Promise<boolean | number>;

export interface Scorer {
  /** Shown in the report. */
  name: string;
  score: Score;
  /** The agent that it consults, if any. */
  judge?: Agent;
}

const SCORER_NAMES = ["exact", "f1", "label", "number", "contains"] as const;
/**
 * - `exact`: equal without case, ASCII punctuation and English articles, as in HotpotQA. Unlike there, symbols that
 *   change the meaning count, as in `C++`, `B-`, `-5` and `1.5`.
 * - `f1`: HotpotQA's word overlap, with partial credit.
 * - `label`: the expected label and no other: alone, as a sentence or clause, or after a colon.
 * - `number`: the last number is the expected one. Fractions, powers and LaTeX are read by value.
 * - `contains`: the expected words in a row, or the expected number anywhere. A "not" before them goes unnoticed.
 *
 * An answer that is an object or a list must equal the expected one. In a worked solution, given or expected, only
 * the last `\boxed{…}` or the number after a closing `####` counts. Dates are compared as text.
 */
export type ScorerName = (typeof SCORER_NAMES)[number];

const accepted = ({ answer }: Task): Json[] =>
  [answer ?? []].flat().map((each) => (typeof each === "string" ? finalPart(each) : each));

/** The best of the scores against each accepted answer. An answer with a structure has to equal the expected one. */
function against(match: (answer: string, expected: Json) => boolean | number): (answer: Json, task: Task) => number {
  return (answer, task) =>
    typeof answer === "object"
      ? Number([task.answer, ...accepted(task)].some((expected) => isDeepStrictEqual(answer, expected)))
      : Math.max(0, ...accepted(task).map((expected) => Number(match(finalPart(asText(answer)), expected))));
}

export const f1Of = against((answer, expected) => f1(answer, asText(expected)));

const isRounded = (answer: Json): boolean =>
  typeof answer === "number" && Math.abs(answer) > Number.MAX_SAFE_INTEGER && Number(answer.toPrecision(15)) !== answer;

const isNumeric = (answer: Json): boolean => isNumber(asText(answer));

/** Two bare numbers are compared by value, so that 4.0 is 4. */
const exactOrNumber = against((answer, expected) =>
  (isNumber(answer) && isNumeric(expected) ? matchesNumber : matchesExactly)(answer, asText(expected)),
);

/** Throws if the tasks cannot be scored in that way. */
export function scorerFor(given: ScorerName | Score | Scorer | undefined, tasks: readonly KnownTask[]): Scorer {
  if (typeof given === "function") return { name: "function", score: given };
  if (typeof given === "object" && typeof given?.score === "function") return given;
  const name = (given ?? fittingName(tasks)) as ScorerName;
  if (!SCORER_NAMES.includes(name)) {
    const remedy = `Use ${SCORER_NAMES.join(", ")}, a function, commandScorer() or judgeScorer().`;
    throw new ThoughtloopError("invalid-eval", `There is no scorer "${asText(name)}". ${remedy}`);
  }
  const open = tasks.find((task) => accepted(task).length === 0 && !expectsCalls(task));
  if (open) throw badTasks(open.place, 'It has no "answer" to score against. Add one, or remove the row.');
  const rounded = tasks.find((task) => accepted(task).some(isRounded));
  if (rounded) throw badTasks(rounded.place, "Its answer has more digits than a JSON number keeps. Put it in quotes.");
  if (!given && name === "exact" && tasks.flatMap(accepted).some(isNumeric)) {
    return builtIn("exact or number", exactOrNumber);
  }
  return builtIn(name, matcher(name, tasks));
}

/** A task with no answer is judged by its calls alone. */
const builtIn = (name: string, match: (answer: Json, task: Task) => number): Scorer => ({
  name,
  score: (answer, { task }) => accepted(task).length === 0 || match(answer, task),
});

function fittingName(tasks: readonly Task[]): ScorerName {
  // The last answer of a conversation is a sentence or two.
  if (tasks.some(isConversation)) return "contains";
  const answers = tasks.flatMap(accepted);
  if (answers.every(isFeverLabel)) return "label";
  return answers.every(isNumeric) ? "number" : "exact";
}

function matcher(name: ScorerName, tasks: readonly KnownTask[]): (answer: Json, task: Task) => number {
  if (name === "f1") return f1Of;
  if (name === "exact") return against((answer, expected) => matchesExactly(answer, asText(expected)));
  if (name === "contains") {
    return against((answer, expected) => (isNumeric(expected) ? containsNumber : contains)(answer, asText(expected)));
  }
  if (name === "label") {
    const labels = tasks.flatMap(accepted).map(asText);
    const matches = labelMatcher(labels.every(isFeverLabel) ? FEVER_LABELS : labels);
    return against((answer, expected) => matches(answer, asText(expected)));
  }
  const matches = numberMatcher(
    tasks.flatMap((task) =>
      accepted(task).flatMap((answer) =>
        typeof answer === "number" ? [] : [{ text: asText(answer), place: task.place }],
      ),
    ),
  );
  return against((answer, expected) => matches(answer, typeof expected === "number" ? expected : asText(expected)));
}
