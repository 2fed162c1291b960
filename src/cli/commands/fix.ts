import { resolve } from "node:path";
import type { Command } from "commander";
import type { WorkspaceOptions } from "../../workspace/index.ts";
import { checkInteractive } from "../ask.ts";
import type { FixRecipe } from "../fix-recipe.ts";
import { withJournal } from "../journal.ts";
import {
  defined,
  duration,
  interactiveOption,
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
  repeated,
  sandboxOption,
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
    .description("Fix a bug in a copy of your project, and test the result")
    .argument("[task]", "what to fix (default: standard input)")
    .optionsGroup("Project:")
    .option("-C, --dir <folder>", "the project (default: the current folder)")
    .option(
      "--test <command>",
      "the test command that verifies the fix (default: detected, for npm, pytest, Go and Cargo)",
    )
    .option("--no-test", "run no tests, and leave the changes unverified")
    .option("--allow-test-edits", "let the agent change existing tests; by default the originals must pass too")
    .option("--read-only", "let the agent read and run tests, but not edit")
    .option("--command-timeout <time>", "the time limit for each command and test run (default: 5m)", duration);
  sandboxOption(command)
    .optionsGroup("Agent:")
    .option("--mcp <file>", "add the tools of the MCP servers in this JSON file")
    .option("--skills <folder>", "add the skills (SKILL.md) in this folder; may be repeated", repeated)
    .option("--instructions <text>", "text to add to the system prompt");
  protocolOptions(modelOptions(command.optionsGroup("Model:")));
  limitOptions(command.optionsGroup("Limits:"));
  interactiveOption(journalOptions(command.optionsGroup("Options:")))
    .addHelpText("after", "\nYour files do not change until you run `thoughtloop keep`.")
    .action(fix);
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
