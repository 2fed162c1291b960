import { type Command, Option } from "commander";
import type { RunStatus } from "../../core/contracts/journal.ts";
import { counted } from "../../text/format.ts";
import { withRuns } from "../journal.ts";
import { duration, type JournalFlags, journalOptions, wholeNumber, wrongCall } from "../options.ts";
import { runsTable, STATUSES } from "../runs-table.ts";
import { print, printJson, tell } from "../terminal.ts";

interface PruneFlags extends JournalFlags {
  olderThan?: number;
  keep?: number;
  status?: RunStatus;
  name?: string;
  group?: string;
  dryRun?: boolean;
}

export function define(command: Command): void {
  command
    .description("Delete old runs that have finished")
    .option("--older-than <time>", "only runs that have not changed for this long, such as 30d", duration)
    .option("--keep <n>", "keep this many of the newest runs", wholeNumber(0))
    .addOption(new Option("--status <status>", "only runs with this status, finished or not").choices(STATUSES))
    .option("--name <name>", "only runs of the agent with this name")
    .option("--group <label>", "only runs in this group, such as an evaluation's id")
    .option("--dry-run", "list the runs without deleting them");
  journalOptions(command).action(async (flags: PruneFlags) => {
    const { olderThan: olderThanMs, keep, status, name: agent, group, dryRun } = flags;
    if ((olderThanMs ?? keep) === undefined)
      throw wrongCall("Say what to prune, as in --older-than 30d or --keep 100.");
    const { prune } = await import("../../runs/prune.ts");
    const runs = await withRuns(flags, (journal) =>
      prune(journal, { olderThanMs, keep, status, agent, group, dryRun }),
    );
    if (flags.json) printJson({ [dryRun ? "wouldDelete" : "deleted"]: runs.map(({ id }) => id) });
    else if (dryRun && runs.length) print(runsTable(runs).join("\n"));
    tell(`${dryRun ? "Would delete" : "Deleted"} ${counted(runs.length, "run")}.`);
  });
}
