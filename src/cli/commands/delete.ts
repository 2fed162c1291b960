import type { Command } from "commander";
import { deleteRun } from "../../runs/delete.ts";
import { findRun, withRuns } from "../journal.ts";
import { type JournalFlags, journalOptions, wrongCall } from "../options.ts";
import { oneLine, printJson, tell } from "../terminal.ts";

export function define(command: Command): void {
  command
    .description("Delete runs and their child runs")
    .argument("<id...>", "each run's id, or a unique prefix of it");
  journalOptions(command).action((prefixes: string[], flags: JournalFlags) =>
    withRuns(flags, async (journal) => {
      // All are found before any is deleted, so that one mistyped id deletes nothing.
      const runs = await Promise.all(prefixes.map((prefix) => findRun(journal, prefix)));
      const child = runs.find((run) => run.parentId !== undefined);
      if (child)
        throw wrongCall(
          `Run ${child.id} is a child run, and is deleted with its parent. Delete ${child.parentId} instead.`,
        );
      const tasks = new Map(runs.map(({ id, task }) => [id, task]));
      for (const [id, task] of tasks) {
        await deleteRun(journal, id);
        tell(`Deleted run ${oneLine(id)}: ${oneLine(task)}`);
      }
      if (flags.json) printJson({ deleted: [...tasks.keys()] });
    }),
  );
}
