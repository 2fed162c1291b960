import type { StandardSchemaV1 } from "@standard-schema/spec";
import { ThoughtloopError } from "../errors.ts";
import type { JsonSchema } from "../json.ts";
import type { Risk, Source } from "../record/events.ts";
import type { StepResult } from "../record/result.ts";
import type { State } from "../record/state.ts";
import { warnOfUnknown } from "../unknown-options.ts";
import { type AiSdkTool, adapt, isAiSdkTool } from "./ai-sdk-tool.ts";
import type { Journal } from "./journal.ts";
import type { Image } from "./model.ts";
import { compileSchema, type Schema } from "./schema.ts";

/** What plugins and tools may see of a run. */
export interface RunView {
  readonly id: string;
  /** Read it; never change it. A hook's cause is not in it yet. */
  readonly state: State;
  readonly journal: Journal;
  readonly signal: AbortSignal;
  readonly context: unknown;
  readonly tools: ReadonlyMap<string, Tool>;
  /** A text as the model and the journal would get it, with known secrets hidden. */
  redact(text: string): string;
  /** Tells those who watch what slow work is under way, until the next event. It is not stored. */
  progress(label: string): void;
  /** One journaled request without tools or history. Gives nothing if the model fails or a budget is spent. */
  aside(purpose: string, request: string): Promise<string | undefined>;
}

/**
 * In a set of tools, the key of further ones, which an agent takes if it has none by their names. A spread copies it
 * and overwrites nothing, so a set can grow without taking a name from those who use it.
 */
export const EXTRA_TOOLS: unique symbol = Symbol.for("thoughtloop.extra-tools");

export interface ToolContext<Context = unknown> {
  /** Aborts when the call times out, or the run is cancelled or out of time. */
  signal: AbortSignal;
  /** Stable across resumes: use it as an idempotency key. */
  callId: string;
  runId: string;
  /** The `context` that was given to `run`, `resume` or `fork`. */
  context: Context;
  /** Experimental. */
  run: RunView;
}

/** Text with images or sources. An object with any other key is taken as plain JSON. */
export type ToolParts =
  { text?: string; images: Image[]; sources?: Source[] } | { text: string; images?: Image[]; sources: Source[] };

interface ToolSettings<Input, Context> {
  /** Tells the model what the tool does and when to use it. */
  description: string;
  /**
   * An `irreversible` call waits for approval. A function decides for each call; if it throws or returns anything else,
   * the call is `irreversible`.
   */
  risk: Risk | ((input: Input, run: { context: Context }) => Risk);
  /**
   * Called before each step, and after an approval. While it returns false, the model is told that the tool is
   * unavailable, and calls do not run. The tool stays in the prompt, which keeps the provider's cache valid. To hide a
   * tool from a user, make the agent's `tools` a function.
   */
  available?: (run: { context: Context; steps: StepResult[] }) => boolean | Promise<boolean>;
  /** Returns a string, any JSON value, or `ToolParts`. If it throws, the error's message becomes the observation. */
  run(input: Input, context: ToolContext<Context>): unknown;
  /** Milliseconds until the call is aborted and the model is told that it timed out. Default 60,000. */
  timeoutMs?: number;
  /** How many characters of the output the model is shown. Default: what `floodGuard` allows. */
  maxChars?: number;
  /** After a crash inside the tool, run it again with the same `callId` instead of pausing. Default false. */
  idempotent?: boolean;
  /** Polling is expected, so the loop guard allows repeated calls. Default false. */
  repeatable?: boolean;
  /** Its effects stay in the working copy of its own run, so forks may use it concurrently. Default false. */
  isolated?: boolean;
}

export interface Tool<Context = never> extends Omit<ToolSettings<never, Context>, "run"> {
  readonly input: Schema;
  /** Set by `askUser`: a person's answer takes the place of `run`. */
  readonly asksUser?: true;
  /** Set for a tool of the AI SDK that has it. */
  readonly needsApproval?: (input: never, context: ToolContext<Context>) => Promise<unknown>;
  readonly run: (input: never, context: ToolContext<Context>) => unknown;
}

type Extras<Input, Context> = Partial<Omit<ToolSettings<Input, Context>, "description" | "run">>;

/** A `tool()`, or an AI SDK tool, which is irreversible unless it is given a risk: `{ ...search, risk: "read" }`. */
export type ToolLike<Context = never> = Tool<Context> | (AiSdkTool & Extras<never, Context>);

/** Without a `contextSchema`, the AI SDK says that the context is any record. */
type Stated<Context> = string extends keyof Context ? unknown : Context;

const SETTINGS = ["risk", "available", "timeoutMs", "maxChars", "idempotent", "repeatable", "isolated"] as const;
export const RISKS: readonly unknown[] = ["read", "reversible", "irreversible"];
export const TOOL_SHAPE = "tool({ description, input, risk, run })";
/** What other libraries call the two parts that every tool has. */
const OTHER_NAMES = {
  input: ["inputSchema", "input_schema", "parameters", "schema"],
  run: ["execute", "func", "handler"],
};

/** Defines a tool. `input` is a Standard Schema for an object, such as zod's, and types the argument of `run`. */
export function tool<Input, Context = unknown>(
  definition: ToolSettings<Input, Context> & { input: StandardSchemaV1<unknown, Input> },
): Tool<Context>;
/** Defines a tool whose `input` is a JSON Schema for an object. Give the input's type as `tool<Input>(…)`. */
export function tool<Input = Record<string, unknown>, Context = unknown>(
  definition: ToolSettings<Input, Context> & { input: JsonSchema },
): Tool<Context>;
/** Gives a tool of the AI SDK a risk or another setting, with its input typed: `tool({ ...search, risk: "read" })`. */
export function tool<Input, Context = unknown>(
  definition: AiSdkTool &
    Extras<NoInfer<Input>, NoInfer<Stated<Context>>> & {
      execute?(input: Input, options: { toolCallId: string; messages: never; context: Context }): unknown;
    },
): Tool<Stated<Context>>;
export function tool(
  definition:
    | (ToolSettings<never, unknown> & { input: StandardSchemaV1 | JsonSchema })
    | (AiSdkTool & Extras<never, unknown>),
): Tool<unknown> {
  if (isAiSdkTool(definition)) return fromAiSdk(definition);
  const misuse = (what: string) => new ThoughtloopError("invalid-tool", `A tool needs ${what}.`);
  if (typeof definition !== "object" || !definition) throw misuse(`one object as its definition, as in ${TOOL_SHAPE}`);
  if (typeof definition.description !== "string") throw misuse("a description: one sentence on what it does");
  for (const [ours, theirs] of Object.entries(OTHER_NAMES)) {
    const other = theirs.find((name) => name in definition);
    if (other && !Reflect.has(definition, ours)) throw misuse(`"${ours}" in place of "${other}", as in ${TOOL_SHAPE}`);
  }
  if (typeof definition.run !== "function") throw misuse(`a run function, as in ${TOOL_SHAPE}`);
  if (typeof definition.risk !== "function" && !RISKS.includes(definition.risk)) {
    throw misuse(
      'a risk: "read" if it changes nothing, "reversible" if its change can be undone, or "irreversible" to wait for approval',
    );
  }
  if (definition.available !== undefined && typeof definition.available !== "function")
    throw misuse("a function as `available`, or none");
  for (const setting of ["timeoutMs", "maxChars"] as const) {
    const value = definition[setting];
    if (value !== undefined && !(typeof value === "number" && value > 0)) throw misuse(`a ${setting} above 0, or none`);
  }
  // Other libraries want a `name`. It is checked where the tool gets its key.
  const { name: _name, ...settings } = definition as typeof definition & { name?: unknown };
  warnOfUnknown("tool()", settings, ["description", "input", "run", ...SETTINGS]);
  const input = compileSchema(definition.input, "A tool's input");
  if (input.json.type !== undefined && input.json.type !== "object") {
    throw misuse(`an object as its input, not ${input.json.type}: wrap the value, as in { value: … }`);
  }
  return Object.freeze({ ...definition, input });
}

function fromAiSdk(given: AiSdkTool & Extras<never, unknown>): Tool<unknown> {
  const { input, run, ...approval } = adapt(given);
  const { description = "", risk = "irreversible" } = given;
  const settings = Object.fromEntries(SETTINGS.flatMap((name) => (name in given ? [[name, given[name]]] : [])));
  const made = tool<never>({ ...settings, description: description as string, risk, input: input as JsonSchema, run });
  return Object.freeze({ ...made, ...approval });
}

/** What nobody has classified is irreversible. That covers a function that throws or gives something else. */
export function riskOf({ risk }: Tool, input: unknown, context: unknown): Risk {
  try {
    const tier = typeof risk === "function" ? risk(input as never, { context: context as never }) : risk;
    return RISKS.includes(tier) ? tier : "irreversible";
  } catch {
    return "irreversible";
  }
}
