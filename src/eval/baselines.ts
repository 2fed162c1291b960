// What an agent has to beat: the same model and instructions, with a part of ReAct taken away.

import { isAiSdkTool } from "../core/contracts/ai-sdk-tool.ts";
import type { Model } from "../core/contracts/model.ts";
import type { Plugin } from "../core/contracts/plugin.ts";
import { type Tool, type ToolLike, tool as toolOf } from "../core/contracts/tool.ts";
import { clip, type Json } from "../core/json.ts";
import { runTool } from "../core/step/observe.ts";
import type { Run } from "../core/step/run.ts";
import { modelsOf } from "../core/step/setup.ts";
import { chainOfThought } from "../patterns/vote.ts";
import { type Agent, createAgent, setupOf } from "../runtime/agent.ts";
import type { AgentOptions } from "../runtime/options.ts";
import { type AnyAgent, misuse, type Variant } from "./variants.ts";

const BASELINES = ["direct", "cot", "retrieve", "act"] as const;
/**
 * - `direct`: no tools, and the answer at once.
 * - `cot`: no tools, and reasoning before the answer.
 * - `retrieve`: one search for the whole task, then the answer. It uses the first read-only tool whose one required
 *   input is a text named `query`, or has any name if the tool's name contains "search". Wikipedia's search expects
 *   titles, so there it is a weak baseline.
 * - `act`: actions without thoughts. That is the `act` protocol, or bare `Action:` lines for an agent that uses `text`
 *   or `structured`.
 */
export type BaselineName = (typeof BASELINES)[number];

const RETRIEVED_CHARS = 8000;
const DIRECT = "Give the answer alone, with no reasoning, in the language of the task.";
const ACTIONS_ONLY = [
  "Write one line, with no reasoning, then stop and wait for its Observation:",
  'Action: tool(name="value")',
  "When you know the answer, write:",
  "Final Answer: the answer",
].join("\n");

/**
 * Variants for `evaluate` that have the agent's model and instructions, with a part of ReAct taken away. Without
 * `names`, returns all that fit the agent: `retrieve` needs a search tool, and `act` needs any tool.
 */
export async function baselines(agent: AnyAgent, names?: readonly BaselineName[]): Promise<Variant[]> {
  const options = optionsOf(agent);
  const hasTools = [options, ...(options.plugins ?? [])].some(({ tools = {} }) => Object.keys(tools).length > 0);
  const fitting = BASELINES.filter((name) => (name === "retrieve" ? searchOf(options) : name !== "act" || hasTools));
  return Promise.all(
    (names ?? fitting).map(async (name) => ({ name, agent: await baselineOf(agent, name), baseline: true })),
  );
}

export async function baselineOf(agent: AnyAgent, name: BaselineName): Promise<Agent> {
  const options = optionsOf(agent);
  if (name === "direct") return createAgent(direct(options));
  if (name === "cot") return chainOfThought(createAgent(withoutTools(options)));
  if (name === "act") return createAgent(await withoutThoughts(options));
  if (name !== "retrieve") throw misuse(`There is no baseline "${name}". Use ${BASELINES.join(", ")}.`);
  const search = searchOf(options);
  if (!search) throw misuse('The retrieve baseline needs a tool that only reads, with one input, "query". Add one.');
  const bare = direct(options);
  return createAgent({ ...bare, plugins: [...(bare.plugins ?? []), retrieval(...search)] });
}

/** For a pattern, the options of the agent that it wraps. The model object is reused, since it may be loaded. */
const optionsOf = (agent: AnyAgent) => ({ ...(agent as Agent).options, model: modelsOf(setupOf(agent)) });

/** `verify` goes too, since it may ask for evidence from tools. */
function withoutTools(options: AgentOptions): AgentOptions {
  const plugins = options.plugins?.filter((plugin) => !plugin.tools);
  return { ...options, tools: {}, examples: [], checklist: [], verify: undefined, plugins };
}

/** With no tools, `act` is a plain request, which every model takes. An answer with a schema needs its own protocol. */
function direct(options: AgentOptions): AgentOptions {
  const protocol = options.output ? options.protocol : "act";
  return { ...withoutTools(options), protocol, prompts: { ...options.prompts, role: DIRECT, native: "" } };
}

/** `act` for a model that makes tool calls. Any other writes its actions as text, as in the ReAct paper. */
async function withoutThoughts(options: AgentOptions & { model: Model[] }): Promise<AgentOptions> {
  const info = await options.model[0]?.describe?.({ signal: new AbortController().signal });
  const chosen = options.protocol === undefined || options.protocol === "auto" ? info?.protocol : options.protocol;
  if (chosen !== "text" && chosen !== "structured") return { ...options, protocol: "act", checklist: [] };
  const examples = options.examples?.map((example) => ({
    ...example,
    thought: "",
    steps: example.steps.map((step) => ({ ...step, thought: "" })),
  }));
  return { ...options, protocol: "text", examples, checklist: [], prompts: { ...options.prompts, text: ACTIONS_ONLY } };
}

function searchOf({ tools = {} }: AgentOptions): [name: string, tool: Tool, field: string] | undefined {
  for (const [name, given] of Object.entries<ToolLike<unknown>>(typeof tools === "function" ? {} : tools)) {
    if (given.risk !== "read") continue;
    const tool = isAiSdkTool(given) ? toolOf<never>(given) : given;
    const { properties = {}, required = Object.keys(properties) } = tool.input.json;
    const [field = "", ...others] = required;
    const takesText = others.length === 0 && properties[field]?.type === "string";
    if (takesText && (field === "query" || /search/i.test(name))) return [name, tool, field];
  }
  return undefined;
}

/** Searches for the whole task before the first request. The model does not choose it, so it is a note, not a step. */
function retrieval(name: string, tool: Tool, field: string): Plugin {
  return {
    name: "retrieve",
    async beforeRequest(run) {
      const { events, start } = run.state;
      if (events.some((event) => event.type === "verdict" && event.plugin === "retrieve")) return undefined;
      const input: Json = { [field]: start.task };
      const fit = await tool.input.validate(input, run.signal);
      const call = { callId: `${run.id}-0-1`, tool: name, input };
      const found = fit.problem === undefined ? await runTool(run as Run, tool, call, fit.value, false) : undefined;
      if (!found || found.error) throw new Error(`${name} failed. ${found?.text ?? fit.problem}`);
      const text = `Search results:\n${clip(found.text, tool.maxChars ?? RETRIEVED_CHARS)}\n\n${start.task}`;
      return { kind: "note", text };
    },
  };
}
