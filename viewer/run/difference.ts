// Where two runs part. Thoughts are left out: two runs that word them differently have not parted.
import { isObject } from "../../src/core/json.ts";
import type { Ending, Observation, RunEvent } from "../../src/core/record/events.ts";
import { actionsOf } from "../../src/core/record/result.ts";
import { parseExactJson } from "../../src/text/digits.ts";
import type { Page, Trace } from "../data/trace.ts";

export type Pair = [Trace, Trace];

/** JSON in which the order of keys does not show. */
const canonical = (value: unknown): string =>
  JSON.stringify(value, (_, each) =>
    isObject(each) ? Object.fromEntries(Object.entries(each).sort(([a], [b]) => (a < b ? -1 : 1))) : each,
  );

const same = (left: unknown, right: unknown): boolean => canonical(left) === canonical(right);

/** A tool's object is stored as its JSON text. */
function readable(text: string): unknown {
  try {
    return /^[[{]/.test(text) ? parseExactJson(text) : text;
  } catch {
    return text;
  }
}

const seen = ({ text, error, whole, images }: Observation) => [readable(text), error, whole, images];

function said(events: readonly RunEvent[]): unknown[] {
  return events.flatMap((event) => {
    if (event.type !== "start" && event.type !== "message") return [];
    const words = event.type === "start" ? [event.task, event.history] : event.text;
    return { words, files: event.attachments?.map(({ hash }) => hash) };
  });
}

function substance({ step, before }: Page): unknown {
  const actions = actionsOf(step).map(({ tool, input, observation }) => [
    tool,
    input,
    observation && seen(observation),
  ]);
  return [said(before), actions, step.answer, step.problem];
}

/** Without reports and messages, which hold the model's words, times and addresses. */
function outcome(ending: Ending): unknown {
  if (ending.status === "done") return [ending.answer, ending.verified];
  if (ending.status === "paused") return { waits: ending.pending.map(({ why, tool, input }) => [why, tool, input]) };
  return ending.status === "failed" ? ending.error.code : { reason: ending.reason, limit: ending.limit };
}

/** How many steps they have in common, and the verdict in words. */
export function difference([left, right]: Pair): { shared: number; parted: boolean; verdict: string } {
  const at = left.pages.findIndex((page, n) => !right.pages[n] || !same(substance(page), substance(right.pages[n])));
  const shared = at === -1 ? left.pages.length : at;
  const givenAlike = same(said([left.state.start]), said([right.state.start]));
  const parted = (where: string) => ({
    shared,
    parted: true,
    verdict: givenAlike ? `They ${where}` : `They were given different tasks or files, and ${where}`,
  });
  const [a, b] = [left.state.ending, right.state.ending];
  // One that is still at work may yet take the steps that it lacks.
  const lags = [left, right].some(({ pages, state }) => pages.length === shared && !state.ending);
  if (!lags && shared < Math.max(left.pages.length, right.pages.length)) return parted(`part at step ${shared + 1}`);
  if (a && b && !same([said(left.ahead), outcome(a)], [said(right.ahead), outcome(b)]))
    return parted("differ at the end");
  if (!givenAlike) return parted(a && b ? "are otherwise the same" : "are otherwise the same so far");
  return { shared, parted: false, verdict: a && b ? "They never part" : "They are the same so far" };
}
