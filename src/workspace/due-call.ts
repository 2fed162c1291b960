// What a small model must do next while the tests fail. Left to itself, it describes the fix and takes the file for changed.
// It also writes poor code inside JSON and good code in a code block, so it rewrites a small file whole, in a block.
import { extname } from "node:path";
import type { RunView } from "../core/contracts/plugin.ts";
import { isObject } from "../core/json.ts";
import type { Call, EventOf } from "../core/record/events.ts";
import type { State } from "../core/record/state.ts";
import { type DueCall, dueCall, dueCallIn, isSmall, UNFINISHED } from "../small-models/aids.ts";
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

const pathOf = ({ input }: Call): string => (isObject(input) ? String(input.path) : "");

const mark = (data: DueCall): Mark => ({ kind: "mark", name: UNFINISHED, data });
const rewrite = (path: string): Mark =>
  mark({
    tool: "write_file",
    codeBlock: {
      heading: `Here is all of ${path}, corrected:`,
      language: extname(path).slice(1),
      input: { path },
      field: "content",
    },
  });

export const dueAtFirst = ({ quick, suspect }: FirstRun): Mark => (quick && suspect ? rewrite(suspect) : mark({}));

export function dueAfterStep({ state }: RunView): (Mark | typeof ASK_TO_REWRITE)[] | undefined {
  const { first, latest } = testHistory(state);
  if (!first?.quick || !latest?.failure || state.turn.steps === 0) return undefined;
  // A request that failed is made again, and its mark and note are already on record.
  if (dueCall(state)) return undefined;
  const rewrites = forcedRewrites(state);
  if (rewrites[0] !== undefined) return [rewrites.length < MAX_REWRITES ? rewrite(rewrites[0]) : mark({})];

  const action = stepsOnThisCopy(state).at(-1)?.actions.at(-1);
  if (action?.tool !== "edit_file" && action?.tool !== "write_file") return undefined;
  const path = pathOf(action);
  const hasMissed = action.tool === "edit_file" && (action.observation?.error === "failed" || latest.asBefore);
  // Only a file that the model was shown whole, and only for tests that failed from the start.
  if (hasMissed && !first.passed && first.shown.includes(path)) return [rewrite(path), ASK_TO_REWRITE];
  return action.observation?.error ? undefined : [mark({})];
}

/** The path of each rewrite that the model had to make in its latest steps, back to the last step that was its own choice. */
export function forcedRewrites({ events }: State): string[] {
  const paths: string[] = [];
  let step: EventOf<"step"> | undefined;
  for (const event of events.toReversed()) {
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
  return calls ? calls.every((call) => call.tool === "write_file" && pathOf(call) === path) : fault !== undefined;
}
