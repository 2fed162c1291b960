import { derived, type Plugin, type RunView } from "../core/contracts/plugin.ts";
import type { Verdict } from "../core/record/events.ts";
import { type StepResult, stepsOf } from "../core/record/result.ts";
import type { Action } from "../core/record/state.ts";

const MARK = "unavailable";

/** The names of the tools that were not available at the latest request. */
const unavailableIn = derived<{ names: string[] }>(
  () => ({ names: [] }),
  (latest, event) => {
    if (event.type === "verdict" && event.verdict.kind === "mark" && event.verdict.name === MARK)
      latest.names = event.verdict.data as string[];
  },
);

/** Enforces each tool's `available`. A change reaches the model as a note, so the cached prompt stays the same. */
export function availabilityGuard(): Plugin {
  return {
    name: "availability",
    beforeRequest(run) {
      const names = [...run.tools].flatMap(([name, { available }]) => (available ? name : []));
      const before = unavailableIn(run.state).names;
      return names.length > 0 || before.length > 0 ? changes(run, names, before) : undefined;
    },
    beforeAction(run, { tool, parent, asked }: Action) {
      const denial = { kind: "deny", text: `${tool} is not available now, so it did not run.` } as const;
      const askWith = async (steps: StepResult[]) => ((await isAvailable(run, tool, steps)) ? undefined : denial);
      if (!run.tools.get(tool)?.available) return undefined;
      // A script does the work of many steps, so it is asked before each call, with the calls that have ended.
      if (parent) return askWith(stepsOf(run.state).map(withoutOpenCalls));
      if (unavailableIn(run.state).names.includes(tool)) return denial;
      // The context may have changed while the call waited.
      return asked && askWith(stepsOf(run.state).slice(0, -1));
    },
  };
}

const withoutOpenCalls = (step: StepResult): StepResult => ({
  ...step,
  actions: step.actions.filter(({ observation }) => observation),
});

async function isAvailable({ tools, context }: RunView, name: string, steps: StepResult[]): Promise<boolean> {
  const available = tools.get(name)?.available;
  return !available || available({ context: context as never, steps });
}

async function changes(
  run: RunView,
  names: string[],
  before: string[],
): Promise<Extract<Verdict, { kind: "mark" | "note" }>[]> {
  const steps = stepsOf(run.state);
  const answers = await Promise.all(names.map((name) => isAvailable(run, name, steps)));
  const now = names.filter((_, index) => !answers[index]);
  if (String(now) === String(before)) return [];
  const gone = now.filter((name) => !before.includes(name));
  const back = before.filter((name) => !now.includes(name) && run.tools.has(name));
  const note = (label: string, listed: string[]) =>
    listed.length > 0 ? [{ kind: "note", text: `${label}: ${listed.join(", ")}.` } as const] : [];
  return [{ kind: "mark", name: MARK, data: now }, ...note("Not available now", gone), ...note("Available now", back)];
}
