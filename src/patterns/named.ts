import { ThoughtloopError } from "../core/errors.ts";
import type { Agent } from "../runtime/agent.ts";
import { planAndExecute } from "./plan.ts";
import { reflect } from "./reflect.ts";
import { treeSearch } from "./search.ts";
import { chainOfThought, reactThenVote, vote } from "./vote.ts";

type Wrap = <Answer, Context>(agent: Agent<Answer, Context>) => Agent<Answer, Context>;

/** The patterns at their defaults, by the names that `--pattern` takes. */
const PATTERNS: Record<string, Wrap> = {
  plan: planAndExecute,
  reflect,
  search: treeSearch,
  vote,
  cot: chainOfThought,
  hybrid: reactThenVote,
};

export function patternNamed(name: string): Wrap {
  const wrap = Object.hasOwn(PATTERNS, name) ? PATTERNS[name] : undefined;
  if (wrap) return wrap;
  throw new ThoughtloopError(
    "invalid-pattern",
    `There is no pattern "${name}". Use ${Object.keys(PATTERNS).join(", ")}.`,
  );
}
