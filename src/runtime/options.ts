// What `createAgent` takes, and how it becomes a `Setup`: checked, with the defaults wired in.

import type { StandardSchemaV1 } from "@standard-schema/spec";
import { type AiSdkTool, isAiSdkTool } from "../core/contracts/ai-sdk-tool.ts";
import type { Journal } from "../core/contracts/journal.ts";
import type { ProtocolName } from "../core/contracts/model.ts";
import type { Plugin } from "../core/contracts/plugin.ts";
import type { Example, Wording } from "../core/contracts/protocol.ts";
import { compileSchema } from "../core/contracts/schema.ts";
import { EXTRA_TOOLS, TOOL_SHAPE, type Tool, type ToolLike, tool as toolOf } from "../core/contracts/tool.ts";
import { messageOf, ThoughtloopError, warn } from "../core/errors.ts";
import { isObject, type Json, type JsonSchema } from "../core/json.ts";
import type { Limits } from "../core/record/events.ts";
import { checkLimits, DEFAULT_STEPS } from "../core/step/limits.ts";
import {
  type Approve,
  MAX_DEPTH,
  nestsTooDeep,
  type Setup,
  type ToolsOfSetup,
  type Verify,
} from "../core/step/setup.ts";
import { warnOfUnknown } from "../core/unknown-options.ts";
import { within } from "../core/wait.ts";
import { availabilityGuard } from "../guards/availability.ts";
import { defaultGuards } from "../guards/defaults.ts";
import { needsApprovalGuard } from "../guards/needs-approval.ts";
import { type ModelLike, toModel } from "../models/index.ts";
import { WORDING } from "../protocols/wording.ts";
import { aidsGuard } from "../small-models/guard.ts";
import { environmentSecrets, isWord, redactor } from "../text/secrets.ts";
import { fixFor } from "./misplaced-options.ts";
import { loadProtocol, openSandbox, PROTOCOL_NAMES } from "./protocols.ts";

/**
 * Called at the start of each user turn, and again when a turn resumes after a pause or a crash. It has 60 s. A new
 * result rewrites the prompt and invalidates the provider's cache, so keep the time of day out of it.
 */
type OfContext<Value, Context> = (run: { context: Context }) => Value | Promise<Value>;

export async function valueIn<Value extends object | string | undefined, Context>(
  option: Value | OfContext<Value, Context>,
  context: Context,
): Promise<Value> {
  return typeof option === "function" ? option({ context }) : option;
}

export interface AgentOptions<Answer = Json, Context = unknown> {
  /** How listings and workers know the agent. Default "agent". */
  name?: string;
  /**
   * A spec such as "ollama:qwen3", what `createModel` gives, your own `Model`, or an AI SDK model.
   * In a list, each takes over for the rest of the turn when the one before it has an outage or no quota left.
   */
  model: ModelLike | readonly ModelLike[];
  /**
   * Tools by name, made with `tool()` or with the AI SDK. The name `finish` is reserved.
   * A function of the run's context is called on each turn, and may give `undefined` for a tool to leave it out.
   */
  tools?: Record<string, ToolLike<Context>> | OfContext<Record<string, ToolLike<Context> | undefined>, Context>;
  /** Your part of the system prompt. A function of the run's context is called on each turn. */
  instructions?: string | OfContext<string, Context>;
  /** Few-shot examples: solved tasks that the model sees before the real one. */
  examples?: readonly Example[];
  /** What a thought should cover, in your domain. */
  checklist?: readonly string[];
  /** Replaces sentences of the system prompt. */
  prompts?: Partial<Wording>;
  /** How the model is asked to write its thoughts and actions. Default `auto`: the best that the model supports. */
  protocol?: ProtocolName | "auto";
  /** Invites several calls in a step, and runs those that only read concurrently. Default false. */
  parallel?: boolean;
  /** `false` turns off the extra prompts and checks that a small or local model gets. Default true. */
  aids?: boolean;
  /** The limits of each run. Default: 20 steps in a user turn. */
  limits?: Limits;
  /**
   * The schema of the answer: a Standard Schema, such as zod's, or a JSON Schema. Without it, the answer is text.
   * The answer is stored as JSON, so a transform must give JSON.
   */
  output?: StandardSchemaV1<unknown, Answer> | JsonSchema;
  /**
   * Checks an answer. Return `true`, or a sentence that tells the model what is wrong. After three rejected answers in
   * a row, the run stops as `unverified`.
   */
  verify?: Verify<NoInfer<Answer>, Context>;
  /** Called for each call that needs a person. Return a decision, or nothing to pause the run. Default: pause. */
  approve?: Approve;
  /** Where runs are stored. The default keeps every run in memory until the process ends, so give a server another. */
  journal?: Journal;
  /** They run before the default guards. A plugin with the name of a default guard replaces that guard. */
  plugins?: readonly Plugin[];
  /** Values to redact, beyond the model's API key and the environment's secrets. Each needs 8 characters or more. */
  secrets?: readonly (string | undefined)[];
}

/** Marks a tool that stands for an agent. It is registered, so that two copies of the package agree on it. */
export const MEMBER: unique symbol = Symbol.for("thoughtloop.member");
const FUNCTION_MS = 60_000;
export const OPTION_NAMES: readonly string[] = [
  ...["name", "model", "tools", "instructions", "examples", "checklist", "prompts", "protocol", "parallel", "aids"],
  ...["limits", "output", "verify", "approve", "journal", "plugins", "secrets"],
];
const HOOKS = [
  "open",
  "instructions",
  "brief",
  "beforeRequest",
  "onModelError",
  "origins",
  "afterReply",
  "beforeAction",
  "afterAction",
  "onDone",
  "onEvent",
] as const;

const isText = (value: unknown): boolean => typeof value === "string";
const isFunction = (value: unknown): boolean => typeof value === "function";
const isTexts = (value: unknown): boolean => Array.isArray(value) && value.every((item) => isText(item ?? ""));
/** Of the wrong kind, these would fail in the middle of a run, or worse, be ignored. */
const KINDS: [keyof AgentOptions, string, (value: unknown) => boolean][] = [
  ["name", "text", isText],
  ["instructions", "text, or a function that gives text", (value) => isText(value) || isFunction(value)],
  ["checklist", "a list of texts", isTexts],
  ["secrets", "a list of texts", isTexts],
  ["verify", "a function", isFunction],
  ["approve", "a function", isFunction],
  ["limits", "an object, as in { steps: 10 }", isObject],
  ["journal", 'a journal, as in sqliteJournal("runs.db")', (value) => isObject(value) && isFunction(value.claim)],
];

const NO_MODEL = 'An agent needs a model, as in createAgent({ model: "ollama:qwen3" }).';
const misuse = (message: string): ThoughtloopError => new ThoughtloopError("invalid-agent", message);

export function setUp(options: AgentOptions): Setup {
  checkOptions(options);
  const models = [options.model].flat().map(toModel);
  const [model, ...fallbacks] = models;
  if (!model) throw misuse(NO_MODEL);
  const own = options.plugins ?? [];
  const plugins = [
    ...own,
    ...[availabilityGuard(), needsApprovalGuard(), ...defaultGuards(), aidsGuard()].filter(
      (guard) => !own.some(({ name }) => name === guard.name),
    ),
  ];
  const { tools = {}, instructions = "" } = options;
  const fixed = typeof tools === "function" || Object.values(tools).some(describesItself) ? undefined : tools;
  const varies = !fixed || typeof instructions === "function";
  return checkDepth({
    name: options.name ?? "agent",
    model,
    fallbacks,
    protocol: options.protocol ?? "auto",
    loadProtocol,
    openSandbox,
    ...toolsAndMembers(fixed ?? {}, plugins),
    instructions: typeof instructions === "function" ? "" : instructions,
    ...(varies && { fromContext: (context) => fromContext(options, plugins, context) }),
    examples: options.examples ?? [],
    checklist: options.checklist ?? [],
    wording: { ...WORDING, ...options.prompts },
    parallel: options.parallel ?? false,
    aids: options.aids ?? true,
    limits: { steps: DEFAULT_STEPS, ...checkLimits(options.limits) },
    output: options.output && compileSchema(options.output, "The output"),
    verify: options.verify,
    approve: options.approve,
    plugins,
    redact: redactor([
      // Local servers are given keys such as "anything".
      ...models.flatMap(({ secrets = [] }) => secrets).filter((key) => !isWord(key)),
      ...(options.secrets ?? []).flatMap((secret) => secret ?? []),
      ...environmentSecrets(),
    ]),
  });
}

function checkOptions(options: AgentOptions): void {
  if (!isObject(options) || !options.model) throw misuse(NO_MODEL);
  const stray = Object.keys(options).find((name) => !OPTION_NAMES.includes(name));
  if (stray) {
    const fix = fixFor("agent", stray) ?? `It takes ${OPTION_NAMES.join(", ")}.`;
    throw misuse(`createAgent has no option "${stray}". ${fix}`);
  }
  for (const [name, kind, fits] of KINDS) {
    if (options[name] !== undefined && !fits(options[name])) throw misuse(`The option "${name}" must be ${kind}.`);
  }
  const { protocol = "auto", tools = {}, examples = [], plugins = [] } = options;
  if (protocol !== "auto" && !PROTOCOL_NAMES.includes(protocol)) {
    throw misuse(`There is no protocol "${protocol}". Use auto, ${PROTOCOL_NAMES.join(", ")}.`);
  }
  if (!isObject(tools) && !isFunction(tools)) throw misuse("Give the tools by name, as in tools: { search }.");
  if (tools instanceof Promise) throw misuse('The option "tools" is a promise. Await it first.');
  if (
    !Array.isArray(examples) ||
    examples.some((example) => typeof example?.task !== "string" || !Array.isArray(example.steps))
  ) {
    throw misuse("Each example needs a task, a list of steps and an answer.");
  }
  if (!Array.isArray(plugins) || plugins.some((plugin) => !isObject(plugin) || typeof plugin.name !== "string")) {
    throw misuse("Each plugin is an object with a name. If it is a function, call it first.");
  }
  for (const plugin of plugins as Plugin[]) {
    // Its other fields are its own.
    const hooks = Object.entries(plugin).filter(([name]) => /^(?:on|before|after)[A-Z]/.test(name));
    warnOfUnknown<Partial<Omit<Plugin, "name" | "tools" | "reserve">>, (typeof HOOKS)[number]>(
      `The plugin "${plugin.name}"`,
      Object.fromEntries(hooks),
      HOOKS,
    );
  }
}

async function fromContext(
  options: AgentOptions,
  plugins: readonly Plugin[],
  context: unknown,
): ReturnType<Required<Setup>["fromContext"]> {
  const given = async <Value extends object | string>(
    name: string,
    option: Value | OfContext<Value, unknown>,
  ): Promise<Value> => {
    try {
      return await within(valueIn(option, context), new AbortController().signal, FUNCTION_MS);
    } catch (cause) {
      const hint = context === undefined ? " No context was given: it is never stored, so give it each time." : "";
      throw new ThoughtloopError(
        "invalid-agent",
        `The function for "${name}" failed: ${messageOf(cause).replace(/\.?$/, ".")}${hint}`,
        { cause },
      );
    }
  };
  const tools = await given<Record<string, ToolLike | undefined>>("tools", options.tools ?? {});
  const instructions = await given<string>("instructions", options.instructions ?? "");
  if (!isObject(tools)) throw misuse('The function for "tools" must give the tools by name, as in { search }.');
  if (!isText(instructions)) throw misuse('The function for "instructions" must give text.');
  const present: Record<string, ToolLike> = {};
  for (const [name, tool] of Object.entries(tools)) {
    if (tool === undefined) continue;
    present[name] = describesItself(tool)
      ? { ...tool, description: await given(`${name}.description`, tool.description) }
      : tool;
  }
  return { ...toolsAndMembers({ ...present, [EXTRA_TOOLS]: extrasOf(tools) }, plugins), instructions };
}

/** An AI SDK tool's description may be a function of the context. */
const describesItself = (tool: ToolLike): tool is AiSdkTool & { description: OfContext<string, unknown> } =>
  isAiSdkTool(tool) && typeof tool.description === "function";

function toolsAndMembers(own: Record<string, ToolLike>, plugins: readonly Plugin[]): ToolsOfSetup {
  const sets = [own, ...plugins.map((plugin) => plugin.tools ?? {})];
  const offered = Object.entries<ToolLike>(Object.assign({}, ...sets.map(extrasOf)));
  const extras = offered.filter(([name]) => !sets.some((set) => Object.hasOwn(set, name)));
  const tools = gatherTools([...sets, Object.fromEntries(extras)]);
  const members = [...tools].flatMap(([name, tool]) =>
    MEMBER in tool ? [[name, tool[MEMBER] as Setup] as const] : [],
  );
  return { tools, members: new Map(members), extras: extras.map(([name]) => name) };
}

const extrasOf = (set: object): unknown => (EXTRA_TOOLS in set ? set[EXTRA_TOOLS] : undefined);

function gatherTools(sets: Record<string, ToolLike>[]): Map<string, Tool> {
  const tools = new Map<string, Tool>();
  for (const [name, given] of sets.flatMap(Object.entries<ToolLike>)) {
    const tool = isAiSdkTool(given) ? adapted(name, given) : given;
    if (!isTool(tool)) throw misuse(`"${name}" is not a tool. ${toolFix(given)}`);
    if (name.toLowerCase() === "finish" || !name.trim())
      throw misuse(`The tool name "${name}" is reserved. Choose another.`);
    if (tools.has(name)) throw misuse(`Two tools are named "${name}". Rename one.`);
    if ("name" in tool && tool.name !== name)
      warn(`the tool "${tool.name}" is known by its key, "${name}". Remove its name.`);
    tools.set(name, tool);
  }
  return tools;
}

const isTool = (value: unknown): boolean => isFunction((value as Partial<Tool> | undefined)?.input?.validate);

function toolFix(given: unknown): string {
  if (given instanceof Promise) return "It is a promise. Await it first.";
  if (isFunction(given))
    return `It is a function. Call it if it makes tools, as in fetchUrl(). Otherwise wrap it in ${TOOL_SHAPE}.`;
  if (isObject(given) && isFunction(given.invoke))
    return `Wrap a LangChain tool in ${TOOL_SHAPE}, and call its invoke() from run.`;
  if (isObject(given) && Object.values(given).some(isTool))
    return "It is a set of tools. Spread it, as in tools: { ...wikipedia() }.";
  return `Make it with ${TOOL_SHAPE}.`;
}

function adapted(name: string, given: AiSdkTool): Tool {
  try {
    return toolOf<never>(given);
  } catch (cause) {
    throw new ThoughtloopError("invalid-tool", `"${name}" cannot be used. ${messageOf(cause)}`, { cause });
  }
}

/** Agents are immutable, so members cannot form a circle, and depth is known before any run. */
export function checkDepth(setup: Setup): Setup {
  const depthOf = ({ members }: Setup): number =>
    Math.max(0, ...[...members.values()].map((member) => 1 + depthOf(member)));
  if (depthOf(setup) > MAX_DEPTH) throw nestsTooDeep();
  return setup;
}
