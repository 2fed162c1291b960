// What a tiny model may do next. Left to itself, it either answers at once or never does.

import type { JsonSchema } from "../core/json.ts";
import type { Prompt } from "../core/record/events.ts";
import { knownTools } from "../core/record/offer.ts";
import type { State } from "../core/record/state.ts";
import { actionsOfTurn } from "../guards/actions.ts";
import { boundsFor, finishChoice, stepSchema } from "../protocols/structured/schema.ts";
import { uses } from "./aids.ts";

/** It gets as many calls as there are tools, or this many. */
const MIN_CALLS = 2;

export function tinySchema(state: State, prompt: Prompt): JsonSchema {
  const tools = knownTools(state, prompt);
  const mustAct = uses(prompt, "act-first") && !state.steps.some(({ actions }) => actions.length > 0);
  // An answer that was sent back needs more work, so then every tool is open.
  const isSpent =
    uses(prompt, "few-calls") &&
    actionsOfTurn(state).length >= Math.max(MIN_CALLS, tools.length) &&
    !state.steps.at(-1)?.problem;
  const choices = [...(isSpent ? [] : tools), ...(mustAct ? [] : [finishChoice(prompt.output)])];
  return stepSchema(choices, boundsFor(prompt.info));
}
