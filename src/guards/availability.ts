import { derived, type Plugin } from "../core/contracts/plugin.ts";
import type { Tool } from "../core/contracts/tool.ts";
import type { StepResult } from "../core/record/result.ts";
import { stepsOf } from "../core/record/result.ts";

const MARK = "unavailable";

/** The names of the tools that were not available at the latest request. */
const unavailableIn = derived<{ names: string[] }>(
  () => ({ names: [] }),
  (latest, event) => {
    if (event.type === "verdict" && event.verdict.kind === "mark" && event.verdict.name === MARK)
      latest.names = event.verdict.data as string[];
  },
);

/** Keeps to each tool's `available`. The model hears of a change in a note, so that the prompt stays as it is. */
export function availabilityGuard(): Plugin {
  return {
    name: "availability",
    beforeRequest({ state, tools, context }) {
      const before = unavailableIn(state).names;
      const guarded = [...tools].filter(([, tool]) => tool.available);
      if (guarded.length === 0 && before.length === 0) return undefined;
      return unavailableAmong(guarded, context, stepsOf(state)).then((now) => {
        const text = [
          sentence(
            "Not available now",
            now.filter((name) => !before.includes(name)),
          ),
          sentence(
            "Available now",
            before.filter((name) => !now.includes(name) && tools.has(name)),
          ),
        ]
          .join(" ")
          .trim();
        if (String(now) === String(before)) return undefined;
        return [{ kind: "mark", name: MARK, data: now }, ...(text ? [{ kind: "note", text } as const] : [])];
      });
    },
    beforeAction({ state, tools, context }, { tool, parent }) {
      const verdict = (names: string[]) =>
        names.includes(tool)
          ? ({ kind: "deny", text: `${tool} is not available now, so it did not run.` } as const)
          : undefined;
      const called = tools.get(tool);
      if (!parent || !called?.available) return verdict(unavailableIn(state).names);
      // A script does the work of many steps, so it is asked before each call, with the calls that have ended.
      const steps = stepsOf(state).map((step) => ({
        ...step,
        actions: step.actions.filter(({ observation }) => observation),
      }));
      return unavailableAmong([[tool, called]], context, steps).then(verdict);
    },
  };
}

async function unavailableAmong(tools: [string, Tool][], context: unknown, steps: StepResult[]): Promise<string[]> {
  const answers = await Promise.all(tools.map(([, tool]) => tool.available?.({ context: context as never, steps })));
  return tools.filter((_, index) => !answers[index]).map(([name]) => name);
}

const sentence = (label: string, names: string[]): string => (names.length > 0 ? `${label}: ${names.join(", ")}.` : "");
