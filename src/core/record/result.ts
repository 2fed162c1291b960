// The views of a run's state that leave the core: its result, and its row in a listing.

import type { RunStatus, RunSummary } from "../contracts/journal.ts";
import { clip, type Json } from "../json.ts";
import type { Call, Ending, Observation, Source, Usage } from "./events.ts";
import type { Action, State, Step } from "./state.ts";
import { addUsage } from "./usage.ts";

/** One reply of the model: its thought, and its tool calls with their observations. */
export interface StepResult extends Omit<Step, "actions"> {
  actions: (Omit<Call, "fault"> & Pick<Action, "proposed"> & { observation?: Observation })[];
}

/** How a run ended or paused. Check `status` first: only `done` has an `answer`, and the others have a `report`. */
export type Result<Answer = Json> = Ending<Answer> & {
  id: string;
  steps: StepResult[];
  /** Of the run and its children. */
  usage: Usage;
  /** Working time in milliseconds, without pauses. */
  ms: number;
  /** The sources that tools cited, in this run and its children. */
  sources: Source[];
};

/** A step's calls as they are shown. Those of a rejected reply never ran, so the rejection stands for their result. */
export function actionsOf({ actions, problem }: Pick<Step, "actions" | "problem">): Action[] {
  if (problem === undefined) return actions;
  return actions.map((action) => ({
    ...action,
    observation: action.observation ?? { text: problem, error: "skipped" },
  }));
}

export function stepsOf(state: State): StepResult[] {
  return state.steps.map((step) => ({
    ...step,
    actions: actionsOf(step).map(({ callId, tool, input, proposed, origins, script, parent, observation }) => ({
      callId,
      tool,
      input,
      ...(proposed !== undefined && { proposed }),
      ...(origins && { origins }),
      ...(script && { script }),
      ...(parent && { parent }),
      ...(observation && { observation }),
    })),
  }));
}

export function resultOf(state: State, ending: Ending): Result {
  const sources = [...state.sources.values()];
  return { id: state.id, ...ending, steps: stepsOf(state), usage: spentBy(state), ms: state.ms, sources };
}

/** What a run and its children have spent. `live` has the children that are running now, by key. */
export function spentBy(state: State, live?: ReadonlyMap<string, { spent(): Usage }>): Usage {
  let usage = addUsage(state.usage, state.childUsage);
  for (const [key, child] of state.openChildren) usage = addUsage(usage, live?.get(key)?.spent() ?? child.usage);
  return usage;
}

export function statusOf({ ending, handoff }: State): RunStatus {
  if (handoff) return handoff === "worker" ? "queued" : "waiting";
  return ending?.status ?? "running";
}

export function summaryOf(state: State, usage: Usage = spentBy(state)): RunSummary {
  const { id, start, prompt, fork, ending } = state;
  return {
    id,
    task: clip(start.task, 300),
    agent: start.agent,
    model: prompt?.model,
    method: start.pattern ?? prompt?.protocol,
    status: statusOf(state),
    ...(ending?.status === "done" && ending.warnings && { warned: true }),
    steps: state.steps.length,
    usage,
    startedAt: (fork ?? start).at,
    updatedAt: (state.events.at(-1) ?? start).at,
    ms: state.ms,
    parentId: start.parent?.runId,
    forkOf: fork?.from,
    group: start.group,
    detached: state.detached || undefined,
  };
}
