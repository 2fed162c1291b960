// The agent that `run` builds from its flags.
import type { Journal } from "../core/contracts/journal.ts";
import type { Json } from "../core/json.ts";
import type { BaselineName } from "../eval/baselines.ts";
import { type Agent, type AgentOptions, createAgent } from "../index.ts";
import { chooseModels } from "./choose-model.ts";
import { loadAgent } from "./load-agent.ts";
import { defined } from "./options.ts";
import type { Built, Recipe } from "./recipe.ts";
import { openTools, type ToolChoice } from "./tools.ts";

export interface RunRecipe extends Recipe, ToolChoice {
  /** A module that exports an agent. The other fields override it. */
  file?: string;
  aids?: false;
  parallel?: true;
  pattern?: string;
  /** For a run of an evaluation: the baseline that is made of the agent. */
  baseline?: BaselineName;
  /** Whose memory to use, if any. */
  user?: string;
}

export async function build(recipe: RunRecipe, journal: Journal): Promise<Built> {
  const { file, protocol, instructions, aids, parallel, limits } = recipe;
  const overrides = defined({ journal, protocol, instructions, aids, parallel, limits });
  const base: Agent =
    file === undefined
      ? createAgent<Json>({ model: await chooseModels(recipe), ...overrides })
      : await loadAgent(file, recipe, overrides);
  const { tools, close } = await toolsOf(recipe, base.options.tools);
  try {
    return { agent: await wrapped(tools ? base.with({ tools }) : base, recipe), close };
  } catch (error) {
    await close?.();
    throw error;
  }
}

/** The tools that a function gives cannot be picked by name here, but others can join them. */
async function toolsOf(
  recipe: RunRecipe,
  own: AgentOptions["tools"],
): Promise<Pick<AgentOptions, "tools"> & Pick<Built, "close">> {
  if (typeof own !== "function") return openTools(recipe, own);
  const { tools, close } = await openTools(recipe);
  return { tools: tools && (recipe.tools ? tools : async (run) => ({ ...(await own(run)), ...tools })), close };
}

async function wrapped(base: Agent, { user, pattern, baseline }: RunRecipe): Promise<Agent> {
  if (baseline) return (await import("../eval/baselines.ts")).baselineOf(base, baseline);
  let agent = base;
  if (user !== undefined) {
    const { memory } = await import("../patterns/memory.ts");
    const others = base.options.plugins?.filter(({ name }) => name !== "memory") ?? [];
    agent = base.with({ plugins: [...others, memory({ user })] });
  }
  return pattern === undefined ? agent : (await import("../patterns/named.ts")).patternNamed(pattern)(agent);
}
