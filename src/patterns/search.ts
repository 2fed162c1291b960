// Tree of Thoughts: each node is a run of one more step, forked from its parent. Score them, and keep the best few.

import type { Scope } from "../core/contracts/pattern.ts";
import { ThoughtloopError } from "../core/errors.ts";
import { digest } from "../core/record/endings.ts";
import type { Ending } from "../core/record/events.ts";
import type { Result } from "../core/record/result.ts";
import { warnOfUnknown } from "../core/unknown-options.ts";
import { type Agent, setupOf } from "../runtime/agent.ts";
import {
  checkCounts,
  describeAttempt,
  endingOf,
  failure,
  faultOf,
  helper,
  pattern,
  SCORE,
  TWO_TRIES,
} from "./pattern.ts";

export interface SearchOptions<Answer> {
  /** How many next steps to try from each node. Default 3. */
  branches?: number;
  /** How many nodes to expand at each depth. Default 2. */
  keep?: number;
  /** The most steps on a path. Default 6. */
  depth?: number;
  /** How promising a path is; higher is better. It may have no answer yet. Default: the model judges. */
  score?: (path: Result<Answer>) => number | Promise<number>;
}

interface Node {
  path: Result;
  score: number;
}

/**
 * Beam search over steps: tries several next steps, scores each path, and expands the best. Throws `unsafe-tools`
 * unless every tool only reads or is `isolated`. The agent cannot itself be a pattern.
 */
export function treeSearch<Answer, Context>(
  agent: Agent<Answer, Context>,
  options: SearchOptions<Answer> = {},
): Agent<Answer, Context> {
  warnOfUnknown("treeSearch()", options, ["branches", "keep", "depth", "score"]);
  const { branches = 3, keep = 2, depth = 6, score } = options;
  checkCounts("treeSearch", { branches, keep, depth });
  if (setupOf(agent).pattern) {
    throw new ThoughtloopError(
      "invalid-pattern",
      "treeSearch forks at steps, and a pattern has none. Put treeSearch inside the other pattern.",
    );
  }
  const judge = helper(agent, {
    name: "judge",
    instructions: "Score how likely these steps are to lead to the right answer, from 0 (hopeless) to 10 (sure).",
    output: SCORE,
  });

  /** Gives the judge's fault in place of a node, if it gave no score. */
  async function rate(scope: Scope, key: string, path: Result): Promise<Node | string> {
    const judged = score
      ? undefined
      : await scope.child(`judge-${key}`, "judge", describeAttempt(scope.task, path, "No answer yet."), TWO_TRIES);
    if (judged && judged.status !== "done") return faultOf(judged);
    const value = async (): Promise<number> =>
      Number(judged ? judged.answer : await score?.(path as Result<Answer>)) || 0;
    const mark = await scope.once(`score-${key}`, "score", async () => ({ runId: path.id, score: await value() }));
    return { path, score: mark.score };
  }

  async function script(scope: Scope): Promise<Ending> {
    let frontier: (Result | undefined)[] = [undefined];
    let best: Node | undefined;
    for (let level = 1; level <= depth && frontier.length > 0; level++) {
      const tries = frontier.flatMap((from) => Array.from({ length: branches }, () => from));
      const paths = await Promise.all(tries.map((from, index) => grow(scope, `${level}-${index + 1}`, from, index)));
      const alive = distinct(
        paths.filter((path) => path.status === "done" || (path.status === "stopped" && path.limit === "steps")),
      );
      if (alive.length === 0 && !best) return endingOf(paths[0] as Result);

      const rated = await Promise.all(alive.map((path, index) => rate(scope, `${level}-${index + 1}`, path)));
      const fault = rated.find((node) => typeof node === "string");
      if (fault !== undefined) return failure("bad-critique", `The judge gave no usable score. ${fault}`);
      const ranked = (rated as Node[]).sort((a, b) => b.score - a.score);
      const answered = ranked.find(({ path }) => path.status === "done");
      if (answered && (!best || answered.score > best.score)) best = answered;
      // Only a path that promises more than the best answer is worth another step.
      const promising = ranked.filter((node) => node.path.status !== "done" && (!best || node.score > best.score));
      frontier = promising.slice(0, keep).map(({ path }) => path);
    }
    if (best) return endingOf(best.path);
    const report = `No path reached an answer in ${depth} steps. The most promising:\n${digest(frontier[0]?.steps ?? [], 2000)}`;
    return { status: "stopped", reason: "limit", limit: "steps", report };
  }

  return pattern(agent, {
    name: "search",
    repeats: "treeSearch",
    members: { actor: agent, judge },
    script,
    around: (changed) => treeSearch(changed, options),
  });
}

/** One more step. The first branch is the model's own best guess, and the others are samples. */
function grow(scope: Scope, key: string, from: Result | undefined, index: number): Promise<Result> {
  const fork = from && { runId: from.id, afterStep: from.steps.length };
  return scope.child(`branch-${key}`, "actor", scope.task, { limits: { steps: 1 }, fork, seed: index || undefined });
}

/** Samples often agree, and a path needs scoring only once. */
function distinct(paths: Result[]): Result[] {
  const movesOf = ({ steps }: Result): string =>
    JSON.stringify(steps.map(({ actions, answer }) => [actions.map(({ tool, input }) => [tool, input]), answer]));
  return paths.filter((path, index) => paths.findIndex((other) => movesOf(other) === movesOf(path)) === index);
}
