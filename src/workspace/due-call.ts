// What a small model must do next while the tests fail. Left to itself, it describes the fix and takes the file for changed.
// It also writes poor code inside JSON and good code in a code block, so it rewrites a small file's functions in a block.
import type { RunView } from "../core/contracts/plugin.ts";
import { isObject } from "../core/json.ts";
import type { Call, EventOf } from "../core/record/events.ts";
import type { State } from "../core/record/state.ts";
import { type DueCall, dueCall, dueCallIn, isSmall, UNFINISHED } from "../small-models/aids.ts";
import type { WorkingCopy } from "./copy/working-copy.ts";
import { stepsOnThisCopy } from "./open-copy.ts";
import { MAX_REWRITES, rewriteCall } from "./rewrites.ts";
import { type FirstRun, type Mark, testHistory } from "./test-history.ts";
import { EDITING, REPLACE_DEFINITIONS } from "./tools/write.ts";

/** A server that takes no grammar has only these words to go by. */
const ASK_TO_REWRITE = {
  kind: "note",
  text: `Write the code anew, with the bug fixed. Use ${REPLACE_DEFINITIONS} or write_file.`,
} as const;

export const isAided = ({ state: { prompt } }: RunView): boolean => prompt?.aids !== undefined && isSmall(prompt);

const pathOf = ({ input }: Call): string => (isObject(input) ? String(input.path) : "");

const mark = (data: DueCall): Mark => ({ kind: "mark", name: UNFINISHED, data });

export const dueAtFirst = (run: RunView, copy: WorkingCopy, { quick, suspect }: FirstRun): Mark =>
  mark(quick && suspect ? rewriteCall(run, copy, suspect, 0) : {});

export function dueAfterStep(run: RunView, copy: WorkingCopy): (Mark | typeof ASK_TO_REWRITE)[] | undefined {
  const { state } = run;
  const { first, latest } = testHistory(state);
  if (!first?.quick || !latest?.failure || state.turn.steps === 0) return undefined;
  // A request that failed is made again, and its mark and note are already on record.
  if (dueCall(state)) return undefined;
  const { 0: rewritten, length: made } = forcedRewrites(state);
  const rewrite = (path: string): Mark => mark(rewriteCall(run, copy, path, made, first.output));
  if (rewritten !== undefined) return [made < MAX_REWRITES ? rewrite(rewritten) : mark({})];

  const action = stepsOnThisCopy(state).at(-1)?.actions.at(-1);
  if (!action || !EDITING.includes(action.tool)) return undefined;
  const path = pathOf(action);
  const hasMissed = action.tool !== "write_file" && (action.observation?.error === "failed" || latest.asBefore);
  // Only a file that the model was shown whole, and only for tests that failed from the start.
  if (hasMissed && !first.passed && first.shown.includes(path)) return [rewrite(path), ASK_TO_REWRITE];
  return action.observation?.error ? undefined : [mark({})];
}

/** The path of each rewrite that the model had to make in its latest steps, back to the last step that was its own choice. */
export function forcedRewrites({ events }: State): string[] {
  const paths: string[] = [];
  let step: EventOf<"step"> | undefined;
  for (let at = events.length - 1, event = events[at]; event; event = events[--at]) {
    if (event.type === "message" || (event.type === "step" && step)) break;
    if (event.type === "step") step = event;
    const path = dueCallIn(event)?.codeBlock?.input.path;
    if (path === undefined || !step) continue;
    if (!triesRewrite(step, path)) break;
    paths.push(path);
    step = undefined;
  }
  return paths;
}

/** Where the server takes no grammar, the model may have done something else. */
function triesRewrite({ calls, fault }: EventOf<"step">, path: string): boolean {
  const rewrites = (call: Call) => ["write_file", REPLACE_DEFINITIONS].includes(call.tool) && pathOf(call) === path;
  return calls ? calls.every(rewrites) : fault !== undefined;
}
