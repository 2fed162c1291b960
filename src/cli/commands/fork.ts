import type { Command } from "commander";
import type { Journal } from "../../core/contracts/journal.ts";
import { checkInteractive } from "../ask.ts";
import { readAttachments } from "../attachments.ts";
import { findRun, rootOf, withRuns } from "../journal.ts";
import {
  attachOption,
  defined,
  type JournalFlags,
  journalOptions,
  limitOptions,
  limitsOf,
  type ProtocolFlags,
  protocolOptions,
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
    .description("Start a new run from a step of another, with another message, model or prompt")
    .argument("<id>", "the run, or the start of its id")
    .requiredOption("--after-step <n>", "the last step that the two share; 0 shares only the task", wholeNumber(0))
    .option("--message <text>", "a new turn from you, after that step")
    .option("--instructions <text>", "other instructions")
    .option("-i, --interactive", "go on as a conversation");
  journalOptions(limitOptions(protocolOptions(rebuildOptions(attachOption(command))))).action(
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
