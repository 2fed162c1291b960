import { resolve } from "node:path";
import { type Command, Option } from "commander";
import type { WorkspaceOptions } from "../../workspace/index.ts";
import { checkInteractive } from "../ask.ts";
import type { FixRecipe } from "../fix-recipe.ts";
import { withJournal } from "../journal.ts";
import {
  defined,
  duration,
  type JournalFlags,
  journalOptions,
  type LimitFlags,
  limitOptions,
  limitsOf,
  type ModelFlags,
  modelFlagsOf,
  modelOptions,
  type ProtocolFlags,
  protocolOptions,
  wrongCall,
} from "../options.ts";
import { readTask } from "../task.ts";

interface FixFlags
  extends JournalFlags,
    ModelFlags,
    ProtocolFlags,
    LimitFlags,
    Omit<WorkspaceOptions, "folder" | "timeoutMs"> {
  dir?: string;
  commandTimeout?: number;
  mcp?: string;
  skills?: string[];
  instructions?: string;
  interactive?: boolean;
}

export function define(command: Command): void {
  command
    .description("Fix a project in a sandboxed copy, until its tests pass")
    .argument("[task]", "what to fix; without it, standard input is read")
    .optionsGroup("Project:")
    .option("-C, --dir <folder>", "the project (default: the current folder)")
    .option("--test <command>", "what must pass (default: a guess among npm, pytest, go and cargo)")
    .option("--no-test", "there are no tests, so nothing is verified")
    .option("--allow-test-edits", "verify with the changed tests, not also the original ones")
    .option("--read-only", "only read and test")
    .option("--command-timeout <time>", "for each command and test run (5m unless set)", duration)
    .addOption(
      new Option("--sandbox <name>", "with none, every command needs approval").choices([
        "bubblewrap",
        "sandbox-runtime",
        "none",
      ]),
    )
    .optionsGroup("Agent:")
    .option("--mcp <file>", "add the tools of the servers in an mcpServers file")
    .option("--skills <folder>", "add skills; may be repeated", (path, paths: string[] = []) => [...paths, path])
    .option("--instructions <text>", "what the agent should know or keep to");
  protocolOptions(modelOptions(command.optionsGroup("Model:")));
  limitOptions(command.optionsGroup("Limits:"));
  journalOptions(command.optionsGroup("Options:")).option("-i, --interactive", "go on as a conversation").action(fix);
}

async function fix(argument: string | undefined, flags: FixFlags): Promise<void> {
  checkInteractive(flags);
  const task = await readTask(argument);
  if (!task?.trim()) throw wrongCall('There is no task. Give one, as in: thoughtloop fix "average() divides by zero"');
  if (flags.readOnly && flags.mcp)
    throw wrongCall("--read-only offers only reading and testing. Leave out --mcp, or --read-only.");
  const [{ build, openWorkspace }, { chooseSpec }, { runInTerminal }, { recipeMeta }] = await Promise.all([
    import("../fix-recipe.ts"),
    import("../choose-model.ts"),
    import("../run-in-terminal.ts"),
    import("../recipe.ts"),
  ]);
  const { dir, test, readOnly, allowTestEdits, commandTimeout, sandbox } = flags;
  const options = { folder: dir, test, readOnly, allowTestEdits, timeoutMs: commandTimeout, sandbox };
  // Before a model is chosen, which may mean a download.
  const place = await openWorkspace(options);
  const { protocol, instructions, mcp, skills } = flags;
  const recipe: FixRecipe = defined({
    kind: "fix",
    ...{ ...options, folder: place.folder, test: place.test ?? false },
    ...{ ...modelFlagsOf(flags), model: await chooseSpec(flags), protocol, instructions },
    ...{ mcp: mcp && resolve(mcp), skills: skills?.map((path) => resolve(path)) },
  });
  await withJournal(flags, async (journal) => {
    const { agent, close } = await build(recipe, journal, place);
    const settings = { limits: limitsOf(flags), meta: recipeMeta(recipe) };
    await runInTerminal({ agent, flags, begin: (given) => agent.run(task, { ...given, ...settings }) }).finally(close);
  });
}
