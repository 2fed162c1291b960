// The aids that add a note or judge a reply after it is written, and so work on any server.

import type { Plugin } from "../core/contracts/plugin.ts";
import { asText, clip } from "../core/json.ts";
import type { Call, Verdict } from "../core/record/events.ts";
import type { State } from "../core/record/state.ts";
import { actionsOfTurn, hasSucceeded, isSameCall, isSentBack, SENT_BACK } from "../guards/actions.ts";
import { originsGuard } from "../guards/origins/index.ts";
import { repeatedChangeGuard } from "../guards/repeated-change.ts";
import { isCalculator, uses } from "./aids.ts";
import { unmadeChangeIn } from "./claims.ts";
import { copiesExample, hasInventedFigure, isUnfounded } from "./facts.ts";
import { misplacedIdIn } from "./misplaced.ts";
import { FRACTIONS } from "./wording.ts";

const NAME = "aids";
/** The checks that read prose can be wrong, so a model that insists has its way. */
const MAX_TIMES = 2;
const MAX_TASK_CHARS = 400;

export const FROM_MEMORY = `${SENT_BACK} the answer is in no result yet, and your memory may be wrong. Use a tool to get what is missing.`;
export const ON_A_GUESS = `${SENT_BACK} a figure that you relied on is in no result. Look up what is missing before you change anything.`;
export const FROM_EXAMPLE = `${SENT_BACK} the example is over, and its names do not apply. Your task is:`;
export const CHECK_IT = "is miscalculated above. Work it out with the tool, then correct your answer.";

export function aidsGuard(): Plugin {
  const [invented, repeated] = [originsGuard({ hold: true }), repeatedChangeGuard()];
  return {
    name: NAME,
    beforeRequest: ({ state }) => (needsFractions(state) ? { kind: "note", text: FRACTIONS } : undefined),
    afterReply: ({ state }, reading) =>
      "answer" in reading && state.prompt?.aids
        ? judgeAnswer(asText(reading.answer), reading.thought, state)
        : undefined,
    beforeAction(run, call, risk) {
      const { state, tools } = run;
      const { repeatable, isolated } = tools.get(call.tool) ?? {};
      return (
        (uses(state.prompt, "no-retry") && !repeatable ? judgeRetry(call, state) : undefined) ??
        (uses(state.prompt, "hold-invented") ? invented.beforeAction?.(run, call, risk) : undefined) ??
        (uses(state.prompt, "worked-example") ? judgeCopying(call, state) : undefined) ??
        (uses(state.prompt, "hold-repeated") ? repeated.beforeAction?.(run, call, risk) : undefined) ??
        (uses(state.prompt, "hold-misplaced") && risk === "read" ? judgePlaces(call, state) : undefined) ??
        (uses(state.prompt, "check-facts") && risk !== "read" && !isolated ? judgeReasons(state) : undefined)
      );
    },
  };
}

/** A small model copies the 7 of "7%" into a field that means 0.07. */
function needsFractions({ prompt, turn }: State): boolean {
  if (!uses(prompt, "fractions") || turn.steps > 0 || !/\d ?%/.test(turn.task)) return false;
  return JSON.stringify(prompt?.tools).includes('"type":"number"');
}

async function judgeAnswer(
  answer: string,
  thought: string,
  state: State,
): Promise<Extract<Verdict, { kind: "reject" | "flag" }> | undefined> {
  const { prompt } = state;
  const canCalculate = uses(prompt, "check-arithmetic") && prompt?.tools.some(isCalculator) && mayLookAgain(state);
  const slip = canCalculate && (await import("./arithmetic.ts")).slipIn(thought);
  // Unlike a guess, the reasoning is worth keeping in the history, so this does not open with SENT_BACK.
  if (slip) return { kind: "reject", text: `${slip} ${CHECK_IT}` };
  if (uses(prompt, "check-facts") && mayLookAgain(state) && isUnfounded(answer, thought, state))
    return { kind: "reject", text: FROM_MEMORY };
  const unmade = uses(prompt, "check-claims") && unmadeChangeIn(answer, state);
  if (!unmade) return undefined;
  if (timesSentBack(state, "reject") >= MAX_TIMES)
    return { kind: "flag", text: `The answer speaks of a change, but ${unmade}` };
  return {
    kind: "reject",
    text: `${SENT_BACK} ${unmade} If the task asks for that, make the call now. If not, say what you did and did not do.`,
  };
}

/** It needs a tool that reads, and steps for a call and an answer. The report of a change is not checked. */
function mayLookAgain(state: State): boolean {
  const { prompt, turn, limits } = state;
  const hasSteps = turn.steps + 3 <= (limits.steps ?? Infinity) && timesSentBack(state, "reject") < MAX_TIMES;
  return (
    hasSteps &&
    prompt?.tools.some(({ risk }) => risk === "read") === true &&
    !actionsOfTurn(state).some(({ started }) => started)
  );
}

function judgeRetry(call: Call, state: State): Extract<Verdict, { kind: "deny" }> | undefined {
  const last = actionsOfTurn(state).findLast((action) => !isSentBack(action));
  if (!last || hasSucceeded(last) || last.observation?.error === "skipped" || !isSameCall(last, call)) return undefined;
  return {
    kind: "deny",
    text: `${SENT_BACK} that ${call.tool} call has just failed. Try something else, or give the answer.`,
  };
}

function judgeCopying({ input }: Call, state: State): Extract<Verdict, { kind: "deny" }> | undefined {
  const isCopied = copiesExample(input, state) && timesSentBack(state, "deny") < MAX_TIMES;
  return isCopied ? { kind: "deny", text: `${FROM_EXAMPLE} ${clip(state.turn.task, MAX_TASK_CHARS)}` } : undefined;
}

/** The nouns can mislead, so a call that is made again runs. */
function judgePlaces(call: Call, state: State): Extract<Verdict, { kind: "deny" }> | undefined {
  const misplaced = misplacedIdIn(call, state);
  if (!misplaced || actionsOfTurn(state).some((action) => isSameCall(action, call))) return undefined;
  return { kind: "deny", text: `${SENT_BACK} ${misplaced}` };
}

/** A model that has seen one of two figures will often make up the other, and act on the comparison. */
function judgeReasons(state: State): Extract<Verdict, { kind: "deny" }> | undefined {
  if (!hasInventedFigure(state.steps.at(-1)?.thought ?? "", state) || timesSentBack(state, "deny") >= MAX_TIMES)
    return undefined;
  return { kind: "deny", text: ON_A_GUESS };
}

function timesSentBack({ events }: State, kind: Verdict["kind"]): number {
  const turn = events.slice(events.findLastIndex(({ type }) => type === "message") + 1);
  return turn.filter((event) => event.type === "verdict" && event.plugin === NAME && event.verdict.kind === kind)
    .length;
}
