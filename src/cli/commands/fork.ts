import type { Command } from "commander";
import type { Journal } from "../../core/contracts/journal.ts";
import { checkInteractive } from "../ask.ts";
import { readAttachments } from "../attachments.ts";
import { findRun, rootOf, withRuns } from "../journal.ts";
import {
  attachOption,
  defined,
  interactiveOption,
  type JournalFlags,
  journalOptions,
  limitOptions,
  limitsOf,
  type ProtocolFlags,
  protocolOptions,
  RUN_ID,
  wholeNumber,
} from "../options.ts";
import { type RebuildFlags, rebuildOptions, recipeFor } from "../rebuild.ts";
import { recipeMeta } from "../recipe.ts";
import { withAgent } from "../with-agent.ts";

interface ForkFlags extends JournalFlags, RebuildFlags, ProtocolFlags {
  afterStep: number;
  message?: string;
  attach?: string[];
  instructions?: string;
  interactive?: boolean;
}

export function define(command: Command): void {
  command
    .description("Branch a run at a step, with a new message, model or prompt")
    .argument("<id>", RUN_ID)
    .requiredOption("--after-step <n>", "the last step to copy; 0 copies only the task", wholeNumber(0))
    .option("--message <text>", "a user message to add after that step")
    .option("--instructions <text>", "new instructions for the system prompt");
  journalOptions(limitOptions(protocolOptions(rebuildOptions(attachOption(interactiveOption(command)))))).action(
    (id: string, flags: ForkFlags) => {
      checkInteractive(flags);
      return withRuns(flags, (journal) => fork(journal, id, flags));
    },
  );
}

async function fork(journal: Journal, prefix: string, flags: ForkFlags): Promise<void> {
  const { afterStep, message, protocol, instructions } = flags;
  const attachments = await readAttachments(flags.attach);
  const source = await findRun(journal, prefix);
  const root = await rootOf(journal, source);
  const recipe = { ...(await recipeFor(journal, root.id, flags)), ...defined({ protocol, instructions }) };
  const { runInTerminal } = await import("../run-in-terminal.ts");
  await withAgent(recipe, journal, (agent) => {
    const forking = { afterStep, message, attachments, limits: limitsOf(flags), meta: recipeMeta(recipe) };
    return runInTerminal({ agent, flags, begin: (options) => agent.fork(source.id, { ...options, ...forking }) });
  });
}
