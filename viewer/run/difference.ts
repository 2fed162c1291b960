// Where two runs part. Thoughts are left out: two runs that word them differently have not parted.
import { isObject } from "../../src/core/json.ts";
import type { Ending, Observation, RunEvent } from "../../src/core/record/events.ts";
import { actionsOf } from "../../src/core/record/result.ts";
import { openActions } from "../../src/core/record/state.ts";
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

/** A long result is known by its blob, since `text` is only a part of it. */
function seen({ text, error, whole, value, images, sources }: Observation): unknown {
  return [readable(text), error, whole, value, images, sources];
}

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

/** Whether a run that is still at work on its last step has so far done what the other did there. */
function isCatchingUp({ state, pages }: Trace, other: Page | undefined): boolean {
  const page = pages.at(-1);
  if (state.ending || !page || !other || !(openActions(state).length > 0 || state.turn.proposed)) return false;
  const { actions, answer } = page.step;
  const asFar = other.step.actions
    .slice(0, actions[0]?.script ? actions.length : undefined)
    .map((action, n) => (actions[n]?.observation ? action : { ...action, observation: undefined }));
  const step = {
    ...other.step,
    actions: asFar,
    problem: undefined,
    answer: actions.length ? answer : other.step.answer,
  };
  return same(substance(page), substance({ ...other, step }));
}

/** Without reports and messages, which hold the model's words, times and addresses. */
function outcome(ending: Ending): unknown {
  if (ending.status === "done") return [ending.answer, ending.verified, ending.warnings];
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
  const lagsBehind = (one: Trace, other: Trace): boolean =>
    one.pages.length === shared
      ? !one.state.ending
      : one.pages.length === shared + 1 && isCatchingUp(one, other.pages[shared]);
  const lags = lagsBehind(left, right) || lagsBehind(right, left);
  if (!lags && shared < Math.max(left.pages.length, right.pages.length)) return parted(`part at step ${shared + 1}`);
  if (a && b && !same([said(left.ahead), outcome(a)], [said(right.ahead), outcome(b)]))
    return parted("differ at the end");
  if (!givenAlike) return parted(a && b ? "are otherwise the same" : "are otherwise the same so far");
  return { shared, parted: false, verdict: a && b ? "They never part" : "They are the same so far" };
}
