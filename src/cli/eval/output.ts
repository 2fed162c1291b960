import { attemptsCsv, summaryCsv } from "../../eval/csv.ts";
import { openRuns, type Report } from "../../eval/report.ts";
import { counted, formatPercent } from "../../text/format.ts";
import { commandLine } from "../journal.ts";
import { wrongCall } from "../options.ts";
import { checkOutput, writeOutput } from "../output-file.ts";
import { oneLine, paint, plain, print, printJson, tell } from "../terminal.ts";
import type { OutputFlags } from "./flags.ts";
import { reportLines } from "./table.ts";

/** How an earlier `--out` file begins. Any other file is not overwritten. */
const EARLIER = /^(\ufeffvariant,model,id,task,|\{\n {2}"id": ".*",\n {2}"title": ".*",\n {2}"scorer": )/;
const EXIT_CODES = { errors: 1, budget: 3, interrupted: 3, waiting: 4 } as const;

export function checkOut({ out }: OutputFlags): void {
  if (out === undefined) return;
  if (!/\.(csv|json)$/i.test(out)) throw wrongCall("--out takes a file that ends in .csv or .json. Rename it.");
  checkOutput(out, EARLIER);
}

/** Prints the report and what to do next, and sets the exit code. */
export function printReport(report: Report, flags: OutputFlags & { detach?: boolean }): void {
  if (flags.json) printJson(report);
  else print(flags.csv ? plain(summaryCsv(report).trimEnd()) : reportLines(report).join("\n"));
  const { id, incomplete, variants } = report;
  const { minScore, out } = flags;
  const below = variants.filter(({ baseline, score = 0 }) => !baseline && score < (minScore ?? 0) - 1e-12);
  if (incomplete) {
    for (const line of nextSteps(report, flags)) tell(line);
    // Queueing is what --detach was asked to do. But --min-score never passes on a part of the tasks.
    const isQueued = incomplete === "waiting" && flags.detach && minScore === undefined;
    process.exitCode = isQueued ? 0 : EXIT_CODES[incomplete];
  } else {
    for (const { name, score = 0 } of below) {
      tell(
        `${paint(["red", "bold"], "Too low:")} ${oneLine(name)} scored ${formatPercent(score)}, under ${formatPercent(minScore ?? 0)}.`,
      );
    }
    if (below.length > 0) process.exitCode = 1;
  }
  tell(paint("dim", `To see the runs: ${commandLine(flags, "view", id)}`));
  if (out === undefined) return;
  // The byte order mark tells Excel that it is UTF-8.
  writeOutput(
    out,
    /\.csv$/i.test(out) ? `\ufeff${attemptsCsv(report)}` : `${JSON.stringify(report, null, 2)}\n`,
    EARLIER,
  );
}

function nextSteps({ id, incomplete, variants }: Report, flags: OutputFlags): string[] {
  const open = counted(openRuns({ variants }), "run");
  const resume = commandLine(flags, "resume", id);
  const errors = variants.flatMap(({ name, attempts, counts }) => {
    const why = attempts.findLast(({ outcome }) => outcome === "error")?.why;
    return why === undefined
      ? []
      : [oneLine(`${name}: ${counted(counts.error, "error")}, not counted as wrong. ${why}`)];
  });
  const paused = commandLine(flags, "runs", "--group", id, "--status", "paused");
  const isPaused = variants.some(({ attempts }) => attempts.some(({ why }) => why === "waits for a decision"));
  const ways = {
    errors: `No score yet for ${open}. To try again: ${resume}`,
    budget: `The budget is spent, with ${open} to go. To continue, add a higher --max-usd or --max-tokens to: ${resume}`,
    interrupted: `Stopped, with ${open} to go. To continue: ${resume}`,
    waiting: `Waiting for ${open}. To collect the results: ${resume}`,
  };
  return [...errors, ...(isPaused ? [`Some wait for a decision: ${paused}`] : []), ways[incomplete ?? "errors"]];
}
