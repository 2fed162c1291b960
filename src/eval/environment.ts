// An interactive task: the agent acts in an episode, and the environment's reward is the score.

import type { Plugin } from "../core/contracts/plugin.ts";
import { type Tool, tool } from "../core/contracts/tool.ts";
import { messageOf, ThoughtloopError } from "../core/errors.ts";
import type { RunEvent } from "../core/record/events.ts";
import { modelsOf } from "../core/step/setup.ts";
import { LONGEST_WAIT_MS } from "../core/wait.ts";
import type { Agent } from "../runtime/agent.ts";
import { textInput } from "../tools/input.ts";
import type { Task } from "./tasks.ts";
import type { KnownVariant } from "./variants.ts";

/** An interactive task, such as a game or a shop. Implement it in process, or use `bridge()` for another program. */
export interface Environment {
  /** Starts an episode. Several may be open at once. */
  reset(task: Task, signal: AbortSignal): Promise<Episode>;
  /** Called when the evaluation ends. */
  close?(): void | Promise<void>;
}

export interface Episode {
  /** What the agent sees first. */
  observation: string;
  /** The goal, in place of the task's own text. */
  task?: string;
  /** The description of each tool, by name. Each takes one text. Default: one tool, `act`. */
  tools?: Record<string, string>;
  /** Carries out one tool call. If it throws, the task is an error, not a wrong answer. */
  step(action: { tool: string; action: string }, signal: AbortSignal): Promise<Transition>;
  /** Called when the run has ended. */
  close?(): void;
}

export interface Transition {
  /** What the model sees as the tool's result. */
  observation: string;
  /** The episode's score so far, from 0 to 1. The last one counts, and only 1 is a success. The model never sees it. */
  reward: number;
  /** Ends the episode. The model is then asked for its final answer, which takes one more step. */
  done: boolean;
}

type EpisodeState = Pick<Transition, "reward" | "done">;

const REWARD = "reward";
const DEFAULT_TOOLS = { act: "Do one thing in the environment, and see what happens." };
const OVER = "The episode is over. Give your final answer: what you did, in a few words.";

export const environmentFailed = (message: string): ThoughtloopError =>
  new ThoughtloopError("environment-failed", message);

/** The agent, with the episode's tools. Each reward is journaled, and never shown to the model. */
export function withEpisode({ agent, setup }: KnownVariant, episode: Episode): Agent {
  let latest: EpisodeState = { reward: 0, done: false };
  let fault: string | undefined;
  const step = async (name: string, action: string, signal: AbortSignal): Promise<string> => {
    if (latest.done) return OVER;
    try {
      const { observation, reward, done } = checked(await episode.step({ tool: name, action }, signal));
      latest = { reward, done };
      return done ? `${observation}\n\n${OVER}` : observation;
    } catch (error) {
      fault = messageOf(error);
      throw error;
    }
  };
  const tools = Object.entries(episode.tools ?? DEFAULT_TOOLS).map(([name, description]): [string, Tool<unknown>] => [
    name,
    tool<{ action: string }>({
      description,
      input: textInput("action"),
      risk: "reversible",
      timeoutMs: LONGEST_WAIT_MS,
      run: ({ action }, { signal }) => step(name, action, signal),
    }),
  ]);
  const plugin: Plugin = {
    name: "environment",
    tools: Object.fromEntries(tools),
    afterAction() {
      // A broken environment is not the model's failure, so the run must not continue to a wrong answer.
      if (fault !== undefined) throw environmentFailed(fault);
      return { kind: "mark", name: REWARD, data: latest };
    },
  };
  return agent.with({ model: modelsOf(setup), plugins: [...(agent.options.plugins ?? []), plugin] });
}

function checked({ observation, reward = 0, done = false }: Transition): Transition {
  const isScore = typeof reward === "number" && reward >= 0 && reward <= 1;
  if (typeof observation === "string" && isScore && typeof done === "boolean") return { observation, reward, done };
  throw environmentFailed("A step must give an observation as text, a reward from 0 to 1, and done as true or false.");
}

export function episodeStateIn(events: readonly RunEvent[]): EpisodeState {
  for (const event of events.toReversed()) {
    if (event.type !== "verdict" || event.verdict.kind !== "mark" || event.verdict.name !== REWARD) continue;
    return event.verdict.data as EpisodeState;
  }
  return { reward: 0, done: false };
}
