// A skill's instructions hold for the rest of the task, so compaction leaves them in view.
import { isObject } from "../core/json.ts";
import type { State } from "../core/record/state.ts";
import { tokensIn } from "./context-size.ts";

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
