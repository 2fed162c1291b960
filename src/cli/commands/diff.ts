import type { Command } from "commander";
import type { Journal } from "../../core/contracts/journal.ts";
import { withRuns } from "../journal.ts";
import { type JournalFlags, journalOptions } from "../options.ts";
import { painter, print, printJson, tell } from "../terminal.ts";

export function define(command: Command): void {
  command
    .description("Show the changes that `fix` made in its copy of your project")
    .argument("[id]", "the run's id (default: the latest `fix` in this folder)");
  journalOptions(command).action((id: string | undefined, flags: JournalFlags) =>
    withRuns(flags, (journal) => diff(journal, id, flags)),
  );
}

async function diff(journal: Journal, prefix: string | undefined, flags: JournalFlags): Promise<void> {
  const [{ paintedDiff, runWithChanges }, { openChanges }, { exactPatch, readablePatch }] = await Promise.all([
    import("../changes.ts"),
    import("../../workspace/keep.ts"),
    import("../../workspace/patch.ts"),
  ]);
  const id = await runWithChanges(journal, prefix);
  const { folder, changes } = openChanges(await journal.read(id), id);
  if (flags.json) printJson({ id, folder, files: changes.map(({ path }) => path), diff: readablePatch(changes) });
  else if (changes.length === 0) tell("Nothing was changed.");
  else if (process.stdout.isTTY) print(paintedDiff(readablePatch(changes), painter(process.stdout)).join("\n"));
  else process.stdout.write(exactPatch(changes));
}
