import { type Command, Option } from "commander";
import type { Journal } from "../../core/contracts/journal.ts";
import { findRun, withRuns } from "../journal.ts";
import { type JournalFlags, journalOptions, wholeNumber, wrongCall } from "../options.ts";
import { writeOutput } from "../output-file.ts";
import { oneLine, printJson, tell } from "../terminal.ts";

interface ShowFlags extends JournalFlags {
  step?: number;
  follow?: boolean;
  html?: string;
  reasoning: boolean;
}

export function define(command: Command): void {
  command
    .description("Show a run, step by step")
    .argument("[id]", "the run's id, or a unique prefix of it (default: the newest run)")
    .addOption(
      new Option("--step <n>", "show the exact model request of this step")
        .argParser(wholeNumber(1))
        .conflicts(["follow", "html"]),
    )
    .addOption(new Option("-f, --follow", "keep showing new steps until the run ends").conflicts("html"))
    .option("--html <file>", "write the run to a self-contained HTML file")
    .addOption(new Option("--no-reasoning", "leave out thoughts and reasoning").conflicts("step"));
  journalOptions(command).action((id: string | undefined, flags: ShowFlags) =>
    withRuns(flags, (journal) => show(journal, id, flags)),
  );
}

async function show(journal: Journal, prefix: string | undefined, flags: ShowFlags): Promise<void> {
  if (flags.json && !flags.reasoning && flags.html === undefined) {
    throw wrongCall("--json gives the whole record. Use --no-reasoning with --html, or without --json.");
  }
  const run = prefix === undefined ? (await journal.list({ limit: 1 }))[0] : await findRun(journal, prefix);
  if (!run) throw wrongCall('There is no run to show yet. Start one: thoughtloop run "…"');
  if (flags.html !== undefined) return writeHtml(journal, run.id, flags.html, flags);
  const { printRequest, printStored } = await import("../trace/stored.ts");
  if (flags.step === undefined) return printStored(journal, run.id, flags);
  const { requestAt } = await import("../../runs/index.ts");
  const request = await requestAt(journal, run.id, flags.step);
  return flags.json ? printJson(request) : printRequest(request);
}

async function writeHtml(journal: Journal, id: string, file: string, { reasoning, json }: ShowFlags): Promise<void> {
  const { exportHtml } = await import("../../doors/http/export-html.ts");
  writeOutput(file, await exportHtml(journal, id, { reasoning }), /^<!doctype html>.*<title>thoughtloop/s);
  if (json) printJson({ id, file });
  tell(`Wrote ${oneLine(file)}. It opens in any browser, and loads nothing.`);
}
