import type { Command } from "commander";
import type { Journal } from "../../core/contracts/journal.ts";
import { EVAL_PATTERN } from "../../eval/report.ts";
import { checkInteractive } from "../ask.ts";
import { readAttachments } from "../attachments.ts";
import { findRun, printQueued, rootOf, withRuns } from "../journal.ts";
import {
  attachOption,
  interactiveOption,
  type JournalFlags,
  journalOptions,
  limitOptions,
  limitsOf,
  RUN_ID,
} from "../options.ts";
import { type RebuildFlags, rebuildOptions, recipeFor } from "../rebuild.ts";
import { withAgent } from "../with-agent.ts";

interface ResumeFlags extends JournalFlags, RebuildFlags {
  message?: string;
  attach?: string[];
  interactive?: boolean;
}

export function define(command: Command): void {
  command
    .description("Continue a run that stopped or crashed, or send it a message")
    .argument("<id>", RUN_ID)
    .option("--message <text>", "a new user message; any pending tool calls are denied");
  journalOptions(limitOptions(rebuildOptions(attachOption(interactiveOption(command))))).action(
    (id: string, flags: ResumeFlags) => {
      checkInteractive(flags);
      return withRuns(flags, (journal) => resume(journal, id, flags));
    },
  );
}

async function resume(journal: Journal, prefix: string, flags: ResumeFlags): Promise<void> {
  const { id, status, detached, method } = await rootOf(journal, await findRun(journal, prefix));
  if (method === EVAL_PATTERN) return (await import("../eval/evaluation.ts")).resume(journal, id, flags);
  const { readRun, requeue } = await import("../../runs/index.ts");
  const reopening = {
    message: flags.message,
    attachments: await readAttachments(flags.attach),
    limits: limitsOf(flags),
  };
  const isOver = status === "done" && flags.message === undefined && !flags.attach && !flags.interactive;
  const result = isOver ? (await readRun(journal, id)).result : undefined;
  if (result) return (await import("../ending.ts")).printEnding(result, flags);
  if (detached && journal.hasQueue && !flags.agent) {
    await requeue(journal, id, reopening);
    return printQueued(id, flags);
  }
  const { runInTerminal } = await import("../run-in-terminal.ts");
  const newTurn = flags.message !== undefined || flags.interactive;
  await withAgent(await recipeFor(journal, id, { ...flags, newTurn }), journal, (agent) =>
    runInTerminal({
      agent,
      flags,
      resumes: { journal, id },
      begin: (options) => agent.resume(id, { ...options, ...reopening }),
    }),
  );
}
