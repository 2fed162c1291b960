import { resolve } from "node:path";
import type { Command } from "commander";
import { withJournal } from "../journal.ts";
import {
  commaList,
  defined,
  type JournalFlags,
  journalOptions,
  type LimitFlags,
  limitOptions,
  limitsOf,
  type ModelFlags,
  modelOptions,
  type ProtocolFlags,
  protocolOptions,
  wrongCall,
} from "../options.ts";
import type { RunRecipe } from "../run-recipe.ts";
import { readTask } from "../task.ts";
import { checkInteractive } from "../ask.ts";

interface RunFlags extends JournalFlags, ModelFlags, ProtocolFlags, LimitFlags {
  agent?: string;
  tools?: string[];
  docs?: string[];
  mcp?: string;
  instructions?: string;
  aids: boolean;
  interactive?: boolean;
}

export function define(command: Command): void {
  command
    .description("Run an agent on a task")
    .argument("[task]", "what to do; without it, standard input is read")
    .optionsGroup("Agent:")
    .option("--agent <file>", "a TypeScript or JavaScript module that exports an agent; other flags override it")
    .option("--tools <a,b>", "calculate, wikipedia, fetch_url, web_search, or none", commaList)
    .option("--docs <path>", "search these documents; may be repeated", (path, paths: string[] = []) => [
      ...paths,
      path,
    ])
    .option("--instructions <text>", "what the agent should know or keep to");
  protocolOptions(modelOptions(command.optionsGroup("Model:"))).option(
    "--no-aids",
    "give a tiny model none of its crutches",
  );
  limitOptions(command.optionsGroup("Limits:"));
  journalOptions(command.optionsGroup("Options:")).option("-i, --interactive", "go on as a conversation").action(run);
}

async function run(argument: string | undefined, flags: RunFlags): Promise<void> {
  checkInteractive(flags);
  const given = await readTask(argument);
  if (given === undefined ? !flags.interactive : !given.trim()) {
    throw wrongCall('There is no task. Give one, as in: thoughtloop run "What is 17*23+456?"');
  }
  const [{ askMessage, drive }, { recipeMeta, withAgent }] = await Promise.all([
    import("../drive.ts"),
    import("../recipe.ts"),
  ]);
  await withJournal(flags, async (journal) => {
    const recipe = await recipeOf(flags);
    await withAgent(recipe, journal, async (agent) => {
      const task = given ?? (await askMessage());
      if (task === undefined) return;
      const settings = { limits: limitsOf(flags), meta: recipeMeta(recipe) };
      await drive({ agent, flags, begin: (options) => agent.run(task, { ...options, ...settings }) });
    });
  });
}

async function recipeOf(flags: RunFlags): Promise<RunRecipe> {
  const { agent, baseUrl, contextTokens, protocol, docs, mcp, instructions } = flags;
  const { chooseSpec } = await import("../choose-model.ts");
  const model = agent === undefined ? await chooseSpec(flags) : flags.model;
  const tools = flags.tools ?? ((agent ?? docs ?? mcp) === undefined ? await defaultTools(model) : undefined);
  const aids = flags.aids ? undefined : false;
  const file = agent === undefined ? undefined : resolve(agent);
  return defined({ kind: "run", file, model, baseUrl, contextTokens, protocol, tools, docs, mcp, instructions, aids });
}

/** They only read. The tiny model cannot choose among tools: given a search, it searches for sums. */
async function defaultTools(model: string | undefined): Promise<string[]> {
  const isTiny = model?.startsWith("local:") && model === (await import("../../models/local/catalog.ts")).TINY.spec;
  return isTiny ? ["calculate"] : ["calculate", "wikipedia", "fetch_url"];
}
