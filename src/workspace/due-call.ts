// What a small model must do next while the tests fail. Left to itself, it describes the fix and takes the file for changed.
// It also writes poor code inside JSON and good code in a code block, so it rewrites a small file whole, in a block.
import type { RunView } from "../core/contracts/plugin.ts";
import { isObject } from "../core/json.ts";
import type { State } from "../core/record/state.ts";
import { type DueCall, dueCallIn, isSmall, UNFINISHED } from "../small-models/aids.ts";
import { stepsOnThisCopy } from "./open-copy.ts";
import { type FirstRun, type Mark, testHistory } from "./test-history.ts";

/** After this many in a row, the bug may well be in another file, and the model chooses again. */
const MAX_REWRITES = 3;

/** A server that takes no grammar has only these words to go by. */
const ASK_TO_REWRITE = {
  kind: "note",
  text: "Write the whole file anew with write_file, with the bug fixed.",
} as const;

export const isAided = ({ state: { prompt } }: RunView): boolean => prompt?.aids !== undefined && isSmall(prompt);

const mark = (data: DueCall): Mark => ({ kind: "mark", name: UNFINISHED, data });
const rewrite = (path: string): Mark =>
  mark({
    tool: "write_file",
    codeBlock: { heading: `Here is all of ${path}, corrected:`, input: { path }, field: "content" },
  });

/** Where the task names one file that was shown whole, the first step rewrites it. */
export function dueAtFirst({ quick, named = [] }: FirstRun): Mark {
  return quick && named.length === 1 ? rewrite(named[0] as string) : mark({});
}

export function dueAfterStep({ state }: RunView): (Mark | typeof ASK_TO_REWRITE)[] | undefined {
  const { first, latest } = testHistory(state);
  const action = stepsOnThisCopy(state).at(-1)?.actions.at(-1);
  const isEdit = action?.tool === "edit_file" || action?.tool === "write_file";
  if (!isEdit || !first?.quick || !latest?.failure || state.turn.steps === 0) return undefined;
  const path = isObject(action.input) ? String(action.input.path) : "";
  const rewrites = rewritesInARow(state);
  const hasMissed = action.observation?.error === "failed" || latest.asBefore;
  // Only a file that the model was shown whole, and only for tests that failed from the start.
  const mayRewrite = !first.passed && first.shown.includes(path) && rewrites < MAX_REWRITES;
  if (mayRewrite && (hasMissed || rewrites > 0))
    return action.tool === "edit_file" ? [rewrite(path), ASK_TO_REWRITE] : [rewrite(path)];
  return action.observation?.error ? undefined : [mark({})];
}

/** How many of the latest steps were rewrites that the model had to make. */
export function rewritesInARow({ events }: State): number {
  let count = 0;
  let isAwaited = false;
  for (const event of events.toReversed()) {
    if (event.type === "message" || (event.type === "step" && isAwaited)) break;
    if (event.type === "step") isAwaited = true;
    else if (isAwaited && dueCallIn(event)?.codeBlock) [count, isAwaited] = [count + 1, false];
  }
  return count;
}
