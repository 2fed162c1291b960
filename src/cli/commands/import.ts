import type { Command } from "commander";
import { commandLine, withJournal } from "../journal.ts";
import { type JournalFlags, journalOptions } from "../options.ts";
import { readInput } from "../task.ts";
import { oneLine, print, printJson, tell } from "../terminal.ts";
import { distrustImported } from "../trust.ts";

const MAX_BYTES = 500e6;

export function define(command: Command): void {
  command
    .description("Add an exported run to the journal, without running it")
    .argument("<file>", 'the export, or "-" for standard input');
  journalOptions(command).action(async (file: string, flags: JournalFlags) => {
    const { importRun, parseArchive, readArchive } = await import("../../runs/archive.ts");
    const archive =
      file === "-"
        ? parseArchive(await readInput(MAX_BYTES, "Give the file's path instead."), "The input")
        : await readArchive(file);
    await withJournal(flags, async (journal) => {
      if (!(await journal.find(archive.id))) distrustImported(archive.id);
      const id = await importRun(journal, archive);
      if (flags.json) printJson({ id });
      else print(oneLine(id));
      tell(`Imported. To read it: ${commandLine(flags, "show", id)}`);
    });
  });
}
