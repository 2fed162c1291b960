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
  interactiveOption,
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
  repeated,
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
    .argument("[task]", "what to do (default: standard input)")
    .optionsGroup("Agent:")
    .option("--agent <file>", "a TypeScript or JavaScript module that exports an agent; other flags override it")
    .option(
      "--tools <a,b>",
      "use only these: calculate, wikipedia, fetch_url, web_search, ask_user, an agent file's own, or none (default: the first three, unless --agent, --docs or --mcp is given)",
      commaList,
    )
    .option("--docs <path>", "add tools that search this file or folder; may be repeated", repeated)
    .option(
      "--allow-private <hosts>",
      "private hosts that fetch_url may read, such as localhost:3000; `all` allows any, and also the use of HTTPS_PROXY",
      commaList,
    )
    .option("--mcp <file>", "add the tools of the MCP servers in this JSON file")
    .option("--instructions <text>", "instructions for the system prompt")
    .option("--parallel", "allow several tool calls in a step, and run read-only ones concurrently")
    .option(
      "--pattern <name>",
      "a strategy to wrap the agent in: plan, reflect, search (tree search), vote, cot (chain of thought) or hybrid",
    )
    .option("--memory", "recall earlier runs, and remember this one")
    .addOption(
      new Option("--user <name>", `the user whose memory to use; implies --memory (default: "${DEFAULT_USER}")`)
        .argParser(notEmpty)
        .implies({ memory: true }),
    );
  contextOption(command);
  protocolOptions(modelOptions(command.optionsGroup("Model:"))).option(
    "--no-aids",
    "turn off the extra prompting and checks that small and local models get",
  );
  limitOptions(command.optionsGroup("Limits:"));
  attachOption(journalOptions(interactiveOption(command.optionsGroup("Options:"))))
    .option("--history <file>", 'an earlier conversation, as JSON: [{ "role": "user" or "assistant", "text": … }]')
    .option("--id <id>", "the run's id (default: random)")
    .addOption(
      new Option("--detach", "queue the run for `thoughtloop worker`, and print its id").conflicts("interactive"),
    )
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

/** A worker runs its own agent, found by name, so flags that change the agent are refused. */
async function detach(journal: Journal, task: string, starting: Starting, flags: RunFlags): Promise<void> {
  if (!journal.hasQueue)
    throw wrongCall("--detach needs workers, and so a PostgreSQL journal. Add --journal postgres://…");
  if (flags.agent === undefined)
    throw wrongCall("--detach needs --agent FILE: the agent that the workers were started with.");
  const { tools, docs, mcp, instructions, protocol, parallel, pattern, memory, context } = flags;
  const noAids = !flags.aids || undefined;
  const [ignored] = Object.keys(
    defined({ tools, docs, mcp, instructions, protocol, parallel, pattern, memory, context, "no-aids": noAids }),
  );
  if (ignored)
    throw wrongCall(`Workers run their own agent, so --${ignored} would not reach them. Put it in the agent file.`);
  const recipe = await recipeOf(flags);
  printQueued(
    await withAgent(recipe, journal, (agent) => agent.start(task, { ...starting, meta: recipeMeta(recipe) })),
    flags,
  );
}

async function recipeOf(flags: RunFlags): Promise<RunRecipe> {
  const { agent, protocol, docs, mcp, allowPrivate, instructions, pattern } = flags;
  // Before the model is chosen, which may download it.
  if (pattern !== undefined) (await import("../../patterns/named.ts")).patternNamed(pattern);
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
