import { resolve } from "node:path";
import { type Command, Option } from "commander";
import type { Journal } from "../../core/contracts/journal.ts";
import type { Starting } from "../../runtime/run-events.ts";
import { checkInteractive } from "../ask.ts";
import { readAttachments, readHistory } from "../attachments.ts";
import { printQueued, withJournal } from "../journal.ts";
import {
  attachOption,
  commaList,
  contextOption,
  DEFAULT_USER,
  defined,
  type JournalFlags,
  journalOptions,
  type LimitFlags,
  limitOptions,
  limitsOf,
  type ModelFlags,
  modelFlagsOf,
  modelOptions,
  notEmpty,
  type ProtocolFlags,
  protocolOptions,
  wrongCall,
} from "../options.ts";
import { recipeMeta } from "../recipe.ts";
import type { RunRecipe } from "../run-recipe.ts";
import { readTask } from "../task.ts";
import { defaultTools } from "../tools.ts";
import { withAgent } from "../with-agent.ts";

interface RunFlags extends JournalFlags, ModelFlags, ProtocolFlags, LimitFlags {
  agent?: string;
  tools?: string[];
  docs?: string[];
  mcp?: string;
  allowPrivate?: string[];
  instructions?: string;
  parallel?: true;
  attach?: string[];
  history?: string;
  context?: unknown;
  pattern?: string;
  memory?: boolean;
  user?: string;
  aids: boolean;
  id?: string;
  detach?: boolean;
  interactive?: boolean;
}

export function define(command: Command): void {
  command
    .description("Run an agent on a task")
    .argument("[task]", "what to do; without it, standard input is read")
    .optionsGroup("Agent:")
    .option("--agent <file>", "a TypeScript or JavaScript module that exports an agent; other flags override it")
    .option("--tools <a,b>", "calculate, wikipedia, fetch_url, web_search, ask_user, or none", commaList)
    .option("--docs <path>", "search these documents; may be repeated", (path, paths: string[] = []) => [
      ...paths,
      path,
    ])
    .option(
      "--allow-private <hosts>",
      "private hosts that fetch_url may read, or all, which also lets it use a proxy",
      commaList,
    )
    .option("--mcp <file>", "add the tools of the MCP servers in this file")
    .option("--instructions <text>", "what the agent should know or keep to")
    .option("--parallel", "invite several calls in a step, and run the reads side by side")
    .option("--pattern <name>", "plan, reflect, search, vote, cot or hybrid")
    .option("--memory", "recall earlier runs, and remember this one")
    .addOption(
      new Option("--user <name>", `whose memory (default: "${DEFAULT_USER}")`)
        .argParser(notEmpty)
        .implies({ memory: true }),
    );
  contextOption(command);
  protocolOptions(modelOptions(command.optionsGroup("Model:"))).option(
    "--no-aids",
    "give a small or local model none of its aids",
  );
  limitOptions(command.optionsGroup("Limits:"));
  attachOption(journalOptions(command.optionsGroup("Options:")))
    .option("--history <file>", 'an earlier conversation, as JSON: [{ "role": "user" or "assistant", "text": … }]')
    .option("--id <id>", "a name for the run (default: a random one)")
    .option("-i, --interactive", "go on as a conversation")
    .addOption(new Option("--detach", "leave the run to workers, and print its id").conflicts("interactive"))
    .action(run);
}

async function run(argument: string | undefined, flags: RunFlags): Promise<void> {
  checkInteractive(flags);
  const given = await readTask(argument);
  if (given === undefined ? !flags.interactive : !given.trim()) {
    throw wrongCall('There is no task. Give one, as in: thoughtloop run "What is 17*23+456?"');
  }
  const starting = {
    id: flags.id,
    attachments: await readAttachments(flags.attach),
    history: await readHistory(flags.history),
  };
  await withJournal(flags, (journal) =>
    flags.detach ? detach(journal, given ?? "", starting, flags) : runHere(journal, given, starting, flags),
  );
}

async function runHere(
  journal: Journal,
  given: string | undefined,
  starting: Starting,
  flags: RunFlags,
): Promise<void> {
  const [{ askMessage, runInTerminal }, { specOf }] = await Promise.all([
    import("../run-in-terminal.ts"),
    import("../load-agent.ts"),
  ]);
  const recipe = await recipeOf(flags);
  await withAgent(recipe, journal, async (agent) => {
    const task = given ?? (await askMessage());
    if (task === undefined) return;
    const meta = recipeMeta({ ...recipe, fallbackModel: recipe.model ? undefined : specOf(agent.options.model) });
    await runInTerminal({ agent, flags, begin: (options) => agent.run(task, { ...options, ...starting, meta }) });
  });
}

/** A worker runs its own agent, which it knows by name. So nothing here can shape it. */
async function detach(journal: Journal, task: string, starting: Starting, flags: RunFlags): Promise<void> {
  if (!journal.hasQueue)
    throw wrongCall("--detach needs workers, and so a PostgreSQL journal. Add --journal postgres://…");
  if (flags.agent === undefined)
    throw wrongCall("--detach needs --agent FILE: the agent that the workers were started with.");
  const { tools, docs, mcp, instructions, protocol, parallel, pattern, memory, context } = flags;
  const [shaping] = Object.keys(
    defined({ tools, docs, mcp, instructions, protocol, parallel, pattern, memory, context }),
  );
  if (shaping)
    throw wrongCall(`Workers run their own agent, so --${shaping} would not reach them. Put it in the agent file.`);
  const recipe = await recipeOf(flags);
  printQueued(
    await withAgent(recipe, journal, (agent) => agent.start(task, { ...starting, meta: recipeMeta(recipe) })),
    flags,
  );
}

async function recipeOf(flags: RunFlags): Promise<RunRecipe> {
  const { agent, protocol, docs, mcp, allowPrivate, instructions, pattern } = flags;
  const { chooseSpec } = await import("../choose-model.ts");
  const model = agent === undefined ? await chooseSpec(flags) : flags.model;
  const tools = flags.tools ?? ((agent ?? docs ?? mcp) === undefined ? await defaultTools(model) : undefined);
  if (allowPrivate && !tools?.includes("fetch_url"))
    throw wrongCall("--allow-private is for the built-in fetch_url, which this run lacks. Add it to --tools.");
  return defined({
    kind: "run",
    file: agent === undefined ? undefined : resolve(agent),
    ...modelFlagsOf(flags),
    ...{ model, protocol, tools, docs, mcp, allowPrivate, instructions, pattern },
    parallel: flags.parallel,
    user: flags.memory ? (flags.user ?? DEFAULT_USER) : undefined,
    aids: flags.aids ? undefined : false,
    limits: limitsOf(flags),
  });
}

// For scripts/start.mjs, which fits its demonstration to the model.
export { TINY } from "../../models/local/catalog.ts";
export { chooseSpec } from "../choose-model.ts";
