import type { Command } from "commander";
import { whoAmI } from "../approval.ts";
import { findRun, withRuns } from "../journal.ts";
import { type JournalFlags, journalOptions, RUN_ID } from "../options.ts";
import { oneLine, printJson, tell } from "../terminal.ts";

export function define(command: Command): void {
  command.description("Stop a run and its child runs").argument("<id>", RUN_ID);
  journalOptions(command).action((prefix: string, flags: JournalFlags) =>
    withRuns(flags, async (journal) => {
      const { id } = await findRun(journal, prefix);
      const { cancel } = await import("../../runs/index.ts");
      await cancel(journal, id, { by: whoAmI() });
      const { status } = await findRun(journal, id);
      if (flags.json) printJson({ id, status });
      tell(`Run ${oneLine(id)} ${status === "stopped" ? "is cancelled" : "has been told to stop"}.`);
    }),
  );
}
