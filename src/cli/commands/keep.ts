import type { Command } from "commander";
import { withJournal } from "../journal.ts";
import { type JournalFlags, journalOptions } from "../options.ts";

export function define(command: Command): void {
  command
    .description("Apply a fix run's changes to your files, all or none")
    .argument("[id]", "the run (default: the latest in this folder)");
  journalOptions(command).action(async (id: string | undefined, flags: JournalFlags) => {
    const { runWithChanges, settle } = await import("../changes.ts");
    await withJournal(flags, async (journal) => settle(journal, await runWithChanges(journal, id), "keep", flags));
  });
}
