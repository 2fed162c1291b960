import type { Command } from "commander";
import { withRuns } from "../journal.ts";
import { type JournalFlags, journalOptions } from "../options.ts";

export function define(command: Command): void {
  command
    .description("Apply the changes from `fix` to your files")
    .argument("[id]", "the run's id (default: the latest `fix` in this folder)");
  journalOptions(command).action(async (id: string | undefined, flags: JournalFlags) => {
    const { runWithChanges, settle } = await import("../changes.ts");
    await withRuns(flags, async (journal) => settle(journal, await runWithChanges(journal, id), "keep", flags));
  });
}
