import type { Json, JsonSchema } from "../json.ts";
import type { Call, Prompt, ToolSpec } from "../record/events.ts";
import type { State, Step } from "../record/state.ts";
import type { Image, Message, ModelInfo, ModelRequest, ProtocolName, Reply } from "./model.ts";

/** A way to ask for steps and to read them. It keeps no state: all that it needs later goes into the `Prompt`. */
export interface Protocol {
  /** Called once, when the run starts. */
  prompt(brief: Brief): Pick<Prompt, "system" | "examples" | "aids">;
  /** A finished step as the model sees it from then on: its own words, then what came of them. */
  render(turn: Turn, prompt: Prompt): Message[];
  /** The rest of the next request. */
  request(
    state: State,
    prompt: Prompt,
  ): Pick<ModelRequest, "tools" | "parallel" | "reasoning" | "schema" | "stop" | "constraint" | "seed">;
  /** Gets only replies that ended properly and are not empty. The loop validates the input of each call. */
  read(reply: Reply, prompt: Prompt): Reading;
  /** The tool that a call means, where the model knows it by an alias. Null if that does not tell yet. */
  toolNamed?(written: string, prompt: Prompt): string | null;
}

export type Reading = { thought: string; said?: string } & (
  | { calls: Omit<Call, "callId">[] }
  | { answer: Json }
  | { fault: string }
);

export interface Brief {
  protocol: ProtocolName;
  task: string;
  instructions: string;
  checklist: readonly string[];
  examples: readonly Example[];
  /** Those to list. */
  tools: readonly ToolSpec[];
  /** Those that can be called too, but are not listed. */
  deferred?: readonly ToolSpec[];
  /** The names of the tools that plugins bring or examples use, which the prompt may speak of. */
  essential: readonly string[];
  output: JsonSchema | undefined;
  mustFinish: boolean;
  parallel: boolean;
  info: ModelInfo;
  /** Whether a small model may have its aids. */
  aids: boolean;
  /** The names of aids that do not suit this agent. */
  exceptAids?: readonly string[];
  wording: Wording;
}

/** A few-shot example: a solved task, which each protocol renders in its own format. */
export interface Example {
  task: string;
  steps: readonly { thought?: string; tool: string; input: Json; observation: string }[];
  thought?: string;
  answer: Json;
}

/** A step, with the texts that the model is to be shown. */
export interface Turn {
  step: Pick<Step, "n" | "thought" | "answer">;
  /** The step's calls, each with its observation, perhaps masked. Empty if it had an answer or a fault. */
  results: { tool: string; input: Json; text: string; images?: Image[]; isError: boolean; script?: true }[];
  /** Why the reply or its answer was not accepted. */
  problem?: string;
  /** Absent for an example, and for a step that another model or protocol took: write those out afresh. */
  own?: { reply: Reply; said: string; rebased: boolean };
  /** The latest message from the user. */
  task: string;
  /** The call ids used so far in this history. A protocol adds those that it uses. */
  usedIds: Set<string>;
}

/** The sentences of the system prompt. `createAgent({ prompts })` replaces any of them. */
export type Wording = Record<
  "role" | "text" | "structured" | "native" | "thinking" | "act" | "code" | "checklist",
  string
>;
