import type { Model, ProtocolName } from "../contracts/model.ts";
import type { Pattern } from "../contracts/pattern.ts";
import type { Plugin, RunView } from "../contracts/plugin.ts";
import type { Example, Protocol, Wording } from "../contracts/protocol.ts";
import type { Sandbox } from "../contracts/sandbox.ts";
import type { Schema } from "../contracts/schema.ts";
import type { Tool } from "../contracts/tool.ts";
import { ThoughtloopError } from "../errors.ts";
import { checksum } from "../hash.ts";
import type { Json } from "../json.ts";
import type { AgentPart, Decision, Findings, Limits, Pending, ToolSpec } from "../record/events.ts";
import type { StepResult } from "../record/result.ts";

export interface VerifyContext<Context = unknown> {
  /** Every step of the run so far, with its observations. */
  steps: StepResult[];
  /** The latest message from the user. */
  task: string;
  signal: AbortSignal;
  context: Context;
  /** Records warnings or evidence with the answer, if it is then accepted. */
  report(findings: Findings): void;
  /** Experimental. */
  run: RunView;
}

export type Verify<Answer = Json, Context = unknown> = (
  answer: Answer,
  context: VerifyContext<Context>,
) => true | string | Promise<true | string>;

/** A decision whose `callId` may be left out, since there is only one call that it could mean. */
export type Approval = Decision extends infer Each
  ? Each extends Decision
    ? Omit<Each, "callId"> & { callId?: string }
    : never
  : never;

export type Approve = (
  pending: Pending,
  options: { signal: AbortSignal },
) => Approval | undefined | Promise<Approval | undefined>;

/** An agent, with its options checked and its defaults filled in. It holds nothing of any run. */
export interface Setup {
  name: string;
  model: Model;
  /** The models that take over from it in an outage, in order. */
  fallbacks: readonly Model[];
  protocol: ProtocolName | "auto";
  loadProtocol(name: ProtocolName): Promise<Protocol>;
  openSandbox(): Promise<Sandbox>;
  tools: ReadonlyMap<string, Tool>;
  /** The names of those that came from a set's `EXTRA_TOOLS`. */
  extras: readonly string[];
  instructions: string;
  examples: readonly Example[];
  checklist: readonly string[];
  wording: Wording;
  parallel: boolean;
  aids: boolean;
  limits: Limits;
  output?: Schema;
  verify?: Verify;
  approve?: Approve;
  plugins: readonly Plugin[];
  redact(text: string): string;
  /** The agents that it may start as children. A call to a tool of the same name goes to that member. */
  members: ReadonlyMap<string, Setup>;
  pattern?: Pattern;
  /** Set while some of these are functions that have yet to be called: see `inContext`. */
  fromContext?(context: unknown): Promise<Pick<Setup, "instructions"> & ToolsOfSetup>;
}

export type ToolsOfSetup = Pick<Setup, "tools" | "extras" | "members">;

export const MAX_DEPTH = 6;

export const nestsTooDeep = (): ThoughtloopError =>
  new ThoughtloopError("invalid-agent", `Agents nest more than ${MAX_DEPTH} deep. Flatten the team or the patterns.`);

/** The agent and its members as they are for this context. */
export async function inContext(setup: Setup, context: unknown, depth = 0): Promise<Setup> {
  // A function, unlike a fixed set of tools, can give the very agent that it belongs to.
  if (depth > MAX_DEPTH) throw nestsTooDeep();
  if (!withMembers(setup).some(({ fromContext }) => fromContext)) return setup;
  const own = { ...setup, ...(await setup.fromContext?.(context)), fromContext: undefined };
  const members = [...own.members].map(
    async ([name, member]) => [name, await inContext(member, context, depth + 1)] as const,
  );
  return { ...own, members: new Map(await Promise.all(members)) };
}

/** Of all that goes into a prompt from the agent. The text that plugins add may differ each time, and is left out. */
export function checksumsOf(setup: Setup): Record<AgentPart, string> {
  const { instructions, checklist, examples, wording, protocol, parallel, aids, output, verify } = setup;
  const writers = setup.plugins.filter((plugin) => plugin.instructions).map(({ name }) => name);
  return {
    model: checksum(
      modelsOf(setup)
        .map(({ spec }) => spec)
        .join("\n"),
    ),
    instructions: checksum([instructions, checklist, examples, wording, writers]),
    tools: checksum(toolSpecs(setup)),
    settings: checksum([protocol, parallel, aids, output?.json, Boolean(verify)]),
  };
}

export const toolSpecs = ({ tools }: Setup): ToolSpec[] => [...tools].map(([name, tool]) => specOf(name, tool));

export function specOf(name: string, { description, input, risk, repeatable }: Tool): ToolSpec {
  return {
    name,
    description,
    input: input.json,
    risk: typeof risk === "function" ? "varies" : risk,
    ...(repeatable && { repeatable }),
  };
}

/** The tools that the agent's plugins keep back until they are needed. */
export function reserveOf({ plugins, tools }: Setup): Map<string, Tool> {
  return new Map(plugins.flatMap(({ reserve = {} }) => Object.entries(reserve)).filter(([name]) => !tools.has(name)));
}

/** An agent and its members, at every depth. */
export const withMembers = (setup: Setup): Setup[] => [setup, ...[...setup.members.values()].flatMap(withMembers)];

export const modelsOf = ({ model, fallbacks }: Setup): Model[] => [model, ...fallbacks];

export function checkModels(setup: Setup): void {
  for (const model of withMembers(setup).flatMap(modelsOf)) model.check?.();
}

/** A member redacts its caller's secrets as well as its own. */
export function memberNamed(parent: Setup, name = ""): Setup {
  const member = parent.members.get(name);
  if (member) return { ...member, redact: (text) => parent.redact(member.redact(text)) };
  throw new ThoughtloopError(
    "agent-changed",
    `The agent "${parent.name}" has no member "${name}". Resume the run with the agent that started it.`,
  );
}

/** The member at the end of a child's `path`. */
export function memberAt(root: Setup, path: readonly string[]): Setup | undefined {
  return path.reduce<Setup | undefined>(
    (setup, name) => (setup?.members.has(name) ? memberNamed(setup, name) : undefined),
    root,
  );
}
