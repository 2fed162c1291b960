// What `createAgent` takes, and how it becomes a `Setup`: checked, with the defaults wired in.

import type { StandardSchemaV1 } from "@standard-schema/spec";
import type { Journal } from "../core/contracts/journal.ts";
import type { ProtocolName } from "../core/contracts/model.ts";
import type { Plugin } from "../core/contracts/plugin.ts";
import type { Example, Wording } from "../core/contracts/protocol.ts";
import { compileSchema } from "../core/contracts/schema.ts";
import type { Tool } from "../core/contracts/tool.ts";
import { ThoughtloopError, warn } from "../core/errors.ts";
import { isObject, type Json, type JsonSchema } from "../core/json.ts";
import type { Limits } from "../core/record/events.ts";
import { checkLimits, DEFAULT_STEPS } from "../core/step/limits.ts";
import type { Approve, Setup, Verify } from "../core/step/setup.ts";
import { warnOfUnknown } from "../core/unknown-options.ts";
import { defaultGuards } from "../guards/defaults.ts";
import { type ModelLike, toModel } from "../models/index.ts";
import { WORDING } from "../protocols/wording.ts";
import { aidsGuard } from "../small-models/guard.ts";
import { environmentSecrets, isWord, redactor } from "../text/secrets.ts";
import { loadProtocol, openSandbox, PROTOCOL_NAMES } from "./protocols.ts";

export interface AgentOptions<Answer = Json, Context = unknown> {
  /** How listings and workers know the agent. Default "agent". */
  name?: string;
  /** A spec such as "ollama:qwen3", what `createModel` gives, your own `Model`, or an AI SDK model. */
  model: ModelLike;
  tools?: Record<string, Tool<Context>>;
  instructions?: string;
  examples?: readonly Example[];
  /** What a thought should cover, in your domain. */
  checklist?: readonly string[];
  /** Replaces sentences of the system prompt. */
  prompts?: Partial<Wording>;
  /** Default `auto`. */
  protocol?: ProtocolName | "auto";
  /** Invites several calls in a step, and runs the reads side by side. */
  parallel?: boolean;
  /** `false` takes away the help that a small or local model gets, the holds included. */
  aids?: boolean;
  limits?: Limits;
  /** The schema of the answer. */
  output?: StandardSchemaV1<unknown, Answer> | JsonSchema;
  verify?: Verify<NoInfer<Answer>, Context>;
  approve?: Approve;
  /** Default: in memory. */
  journal?: Journal;
  plugins?: readonly Plugin[];
  /** Values to redact, beyond the model's key and the environment's. */
  secrets?: readonly (string | undefined)[];
}

/** Marks a tool that stands for an agent. It is registered, so that two copies of the package agree on it. */
export const MEMBER: unique symbol = Symbol.for("thoughtloop.member");
const MAX_DEPTH = 6;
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
/** Of the wrong kind, these would fail in the middle of a run, or worse, be passed over. */
const KINDS: [keyof AgentOptions, string, (value: unknown) => boolean][] = [
  ["name", "text", isText],
  ["instructions", "text", isText],
  ["checklist", "a list of texts", isTexts],
  ["secrets", "a list of texts", isTexts],
  ["verify", "a function", isFunction],
  ["approve", "a function", isFunction],
  ["limits", "an object, as in { steps: 10 }", isObject],
  ["journal", 'a journal, as in sqliteJournal("runs.db")', (value) => isObject(value) && isFunction(value.claim)],
];

const misuse = (message: string): ThoughtloopError => new ThoughtloopError("invalid-agent", message);

export function setUp(options: AgentOptions): Setup {
  checkOptions(options);
  const model = toModel(options.model);
  const own = options.plugins ?? [];
  const plugins = [
    ...own,
    ...[...defaultGuards(), aidsGuard()].filter((guard) => !own.some(({ name }) => name === guard.name)),
  ];
  const tools = gatherTools([options.tools ?? {}, ...plugins.map((plugin) => plugin.tools ?? {})]);
  const members = [...tools].flatMap(([name, tool]) =>
    MEMBER in tool ? [[name, tool[MEMBER] as Setup] as const] : [],
  );
  return checkDepth({
    name: options.name ?? "agent",
    model,
    protocol: options.protocol ?? "auto",
    loadProtocol,
    openSandbox,
    tools,
    instructions: options.instructions ?? "",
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
      ...(model.secrets ?? []).filter((key) => !isWord(key)),
      ...(options.secrets ?? []).flatMap((secret) => secret ?? []),
      ...environmentSecrets(),
    ]),
    members: new Map(members),
  });
}

function checkOptions(options: AgentOptions): void {
  if (!isObject(options) || !options.model)
    throw misuse('An agent needs a model, as in createAgent({ model: "ollama:qwen3" }).');
  const stray = Object.keys(options).find((name) => !OPTION_NAMES.includes(name));
  if (stray) throw misuse(`createAgent has no option "${stray}". It takes ${OPTION_NAMES.join(", ")}.`);
  for (const [name, kind, fits] of KINDS) {
    if (options[name] !== undefined && !fits(options[name])) throw misuse(`The option "${name}" must be ${kind}.`);
  }
  const { protocol = "auto", tools = {}, examples = [], plugins = [] } = options;
  if (protocol !== "auto" && !PROTOCOL_NAMES.includes(protocol)) {
    throw misuse(`There is no protocol "${protocol}". Use auto, ${PROTOCOL_NAMES.join(", ")}.`);
  }
  if (!isObject(tools)) throw misuse("Give the tools by name, as in tools: { search }.");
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
    warnOfUnknown<Partial<Omit<Plugin, "name" | "tools">>, (typeof HOOKS)[number]>(
      `The plugin "${plugin.name}"`,
      Object.fromEntries(hooks),
      HOOKS,
    );
  }
}

function gatherTools(sets: Record<string, Tool>[]): Map<string, Tool> {
  const tools = new Map<string, Tool>();
  for (const [name, tool] of sets.flatMap(Object.entries<Tool>)) {
    if (typeof tool?.input?.validate !== "function") throw misuse(`"${name}" is not a tool. Make it with tool({ … }).`);
    if (name.toLowerCase() === "finish" || !name.trim())
      throw misuse(`The tool name "${name}" is reserved. Choose another.`);
    if (tools.has(name)) throw misuse(`Two tools are named "${name}". Rename one.`);
    if ("name" in tool && tool.name !== name)
      warn(`the tool "${tool.name}" is known by its key, "${name}". Remove its name.`);
    tools.set(name, tool);
  }
  return tools;
}

/** Agents are immutable, so members cannot form a circle, and depth is known before any run. */
export function checkDepth(setup: Setup): Setup {
  const depthOf = ({ members }: Setup): number =>
    Math.max(0, ...[...members.values()].map((member) => 1 + depthOf(member)));
  if (depthOf(setup) > MAX_DEPTH)
    throw misuse(`Agents nest more than ${MAX_DEPTH} deep. Flatten the team or the patterns.`);
  return setup;
}
