import type { Command } from "commander";
import { whoAmI } from "../approval.ts";
import { findRun, withRuns } from "../journal.ts";
import { type JournalFlags, journalOptions, RUN_ID } from "../options.ts";
import { oneLine, printJson, tell } from "../terminal.ts";

export function define(command: Command): void {
  command
    .description("Send guidance to a run that has not finished")
    .argument("<id>", RUN_ID)
    .argument("<text>", "what the model reads before its next step");
  journalOptions(command).action((prefix: string, text: string, flags: JournalFlags) =>
    withRuns(flags, async (journal) => {
      const { id, owned } = await findRun(journal, prefix);
      const { steer } = await import("../../runs/index.ts");
      await steer(journal, id, text, { by: whoAmI() });
      if (flags.json) printJson({ id, steered: true });
      tell(`Run ${oneLine(id)} will read it ${owned ? "before its next step" : "when it is resumed"}.`);
    }),
  );
}
