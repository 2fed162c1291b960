import type { Command } from "commander";
import { findRun, withRuns } from "../journal.ts";
import { type JournalFlags, journalOptions, RUN_ID, wrongCall } from "../options.ts";
import { writeOutput } from "../output-file.ts";
import { oneLine, printJson, safeJson, tell } from "../terminal.ts";

export function define(command: Command): void {
  command
    .description("Write a run and its child runs to one JSONL file")
    .argument("<id>", RUN_ID)
    .argument("[file]", "where to write it (default: standard output)");
  journalOptions(command).action((prefix: string, file: string | undefined, flags: JournalFlags) =>
    withRuns(flags, async (journal) => {
      if (flags.json && file === undefined)
        throw wrongCall("--json needs a file to export to, since both would use standard output.");
      const { id } = await findRun(journal, prefix);
      const { exportRun } = await import("../../runs/archive.ts");
      const text = safeJson(await exportRun(journal, id));
      if (file === undefined) return void process.stdout.write(text);
      writeOutput(file, text, /^\{"thoughtloop":/);
      if (flags.json) printJson({ id, file });
      tell(`Exported run ${oneLine(id)} to ${oneLine(file)}.`);
    }),
  );
}
