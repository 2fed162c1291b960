import { isAbsolute, relative } from "node:path";
import type { Ending, Pending, Source } from "../core/record/events.ts";
import type { Result } from "../index.ts";
import { counted, formatDuration, formatUsage } from "../text/format.ts";
import { pendingLines } from "./approval.ts";
import { commandLine } from "./journal.ts";
import { table, widthOf, wrap } from "./layout.ts";
import type { JournalFlags } from "./options.ts";
import { columnsOf, oneLine, type Paint, paint, plain, print, printJson, type Style, tell } from "./terminal.ts";

export const EXIT_CODES: Record<Ending["status"], number> = { done: 0, failed: 1, stopped: 3, paused: 4 };

const BADGES: Record<Ending["status"], [Style, string]> = {
  done: ["green", "✔ Done"],
  failed: ["red", "✘ Failed"],
  stopped: ["yellow", "■ Stopped"],
  paused: ["yellow", "‖ Paused"],
};

const LIMIT_FLAGS = { steps: "--max-steps", tokens: "--max-tokens", usd: "--max-usd", timeMs: "--max-time" };
const SOURCES_SHOWN = 8;

/** Prints an ending and sets the exit code. Only an answer goes to standard output: a report must not be mistaken for one. */
export function printEnding(result: Result, flags: JournalFlags, shown?: Pending): void {
  process.exitCode = EXIT_CODES[result.status];
  if (flags.json) printJson(result);
  else if (result.status === "done") {
    if (process.stdout.isTTY === process.stderr.isTTY) tell(`\n${paint(["green", "bold"], "Answer")}`);
    print(wrap(answerText(result.answer), columnsOf(process.stdout) - 1).join("\n"));
  }
  const pending =
    result.status === "paused" ? result.pending.flatMap((call) => (call === shown ? [] : pendingLines(call))) : [];
  tell([...pending, ...endingLines(result, flags, paint, columnsOf(process.stderr))].join("\n"));
}

export const answerText = (answer: unknown): string =>
  plain(typeof answer === "string" ? answer : JSON.stringify(answer, null, 2));

/** What follows the answer or the pending calls: the report, the sources, the usage and the next commands. */
export function endingLines(result: Result, flags: JournalFlags, colour: Paint, columns: number): string[] {
  const [style, badge] = BADGES[result.status];
  const detail =
    result.status === "stopped"
      ? ` (${result.reason})`
      : result.status === "done" && result.verified
        ? ", verified"
        : "";
  const steps = result.steps.length ? [counted(result.steps.length, "step")] : [];
  const figures = [...steps, formatUsage(result.usage), formatDuration(result.ms), `run ${oneLine(result.id)}`];
  const report =
    result.status === "failed" || result.status === "stopped" ? ["", ...wrap(plain(result.report), columns - 1)] : [];
  const warnings = (result.status === "done" ? (result.warnings ?? []) : [])
    .flatMap((text) => wrap(`Warning: ${plain(text)}`, columns - 1))
    .map((line) => colour("yellow", line));
  return [
    ...report,
    ...(warnings.length > 0 ? ["", ...warnings] : []),
    ...sourceLines(result.sources).map((line) => line && colour("dim", line)),
    "",
    ...joinWithin(
      [colour([style, "bold"], badge + detail), ...figures.map((figure) => colour("dim", figure))],
      colour("dim", " · "),
      columns,
    ),
    ...table(nextCommands(result, flags).map(([label, command]) => [`  ${colour("dim", label)}`, command])),
  ];
}

/** Breaks lines between the parts only, so that a run's id can be copied in one piece. */
function joinWithin([first = "", ...parts]: string[], separator: string, columns: number): string[] {
  const lines = [first];
  for (const part of parts) {
    const longer = lines.at(-1) + separator + part;
    if (widthOf(longer) < columns) lines[lines.length - 1] = longer;
    else lines.push(`  ${part}`);
  }
  return lines;
}

/** A file's path from here, unless it is more than one folder up. */
function nearby(url: string): string {
  const path = isAbsolute(url) ? relative(process.cwd(), url) : url;
  return /^(\.\.[\\/]){2}/.test(path) ? url : path;
}

function sourceLines(sources: readonly Source[]): string[] {
  if (sources.length === 0) return [];
  const lines = sources
    .slice(0, SOURCES_SHOWN)
    .map(({ title, url }) => ({ title, url: nearby(url) }))
    .map(({ title, url }) => `  ${oneLine(title ? `${title} (${url})` : url)}`);
  const more = sources.length - lines.length;
  return ["", "Sources", ...lines, ...(more ? [`  and ${more} more`] : [])];
}

function nextCommands(result: Result, flags: JournalFlags): [label: string, command: string][] {
  const resume = commandLine(flags, "resume", result.id);
  if (result.status === "paused")
    return result.pending.flatMap((call) => decisionCommands(result.id, call, result.pending.length > 1, flags));
  if (result.status === "failed") return result.error.provider ? [["To try again:", resume]] : [];
  if (result.status === "done") return [];
  if (result.limit) return [["To continue:", `${resume} ${LIMIT_FLAGS[result.limit]} MORE`]];
  return [["To continue:", result.reason === "cancelled" ? resume : `${resume} --message "…"`]];
}

function decisionCommands(id: string, call: Pending, several: boolean, flags: JournalFlags): [string, string][] {
  // With the call's id, a command that is pasted twice cannot approve the next call unseen.
  const command = (name: string) => commandLine(flags, name, id, call.callId);
  const it = several ? oneLine(call.tool) : "it";
  const deny: [string, string] = [`To deny ${it}:`, command("deny")];
  if (call.why === "question")
    return [
      ["To answer:", `${command("answer")} --text "…"`],
      ["To decline:", command("deny")],
    ];
  if (call.why === "approval") return [[`To run ${it}:`, command("approve")], deny];
  return [
    ["If it took effect:", `${command("record")} --observation "…"`],
    [`To run ${it} again:`, command("approve")],
    deny,
  ];
}
