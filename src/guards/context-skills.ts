// A skill's instructions apply for the rest of the task, so compaction leaves them in view.
import { isObject } from "../core/json.ts";
import type { Verdict } from "../core/record/events.ts";
import type { State } from "../core/record/state.ts";
import { tokensIn } from "./context-size.ts";

const CROWDED =
  "The loaded skills leave no room to work, so not all of them stay in view. Shorten them, or use a model with a larger window.";

/** Each skill that was loaded through that step, newest first, as far as they fit in `roomTokens`. */
export function loadedSkills(state: State, throughStep: number, roomTokens: number): { n: number; text: string }[] {
  const found = new Map<string, number>();
  let left = roomTokens;
  for (const { n, actions } of state.steps.slice(0, throughStep).reverse()) {
    for (const { tool, input, observation } of actions) {
      if (tool !== "load_skill" || !isObject(input) || !observation || observation.error) continue;
      if (input.file && input.file !== "SKILL.md") continue;
      const tokens = tokensIn(observation.text);
      if (found.has(observation.text) || tokens > left) continue;
      found.set(observation.text, n);
      left -= tokens;
    }
  }
  return [...found].map(([text, n]) => ({ n, text }));
}

/** A warning, once a run, that the loaded skills do not all fit. */
export function skillsWarning(
  state: State,
  throughStep: number,
  roomTokens: number,
): Extract<Verdict, { kind: "flag" }>[] {
  const count = (room: number) => loadedSkills(state, throughStep, room).length;
  const hasWarned = state.events.some(
    (event) => event.type === "verdict" && event.verdict.kind === "flag" && event.verdict.text === CROWDED,
  );
  return hasWarned || count(roomTokens) === count(Number.POSITIVE_INFINITY) ? [] : [{ kind: "flag", text: CROWDED }];
}
