import { type Command, InvalidArgumentError, Option } from "commander";
import type { ListedRun, RunFilter } from "../../core/journal.ts";
import { tokensOf } from "../../core/usage.ts";
import { formatAge, formatNumber, formatUsd } from "../format.ts";
import { findRun, withJournal } from "../journal.ts";
import { fit, table } from "../layout.ts";
import { defined, duration, type JournalFlags, journalOptions, wholeNumber } from "../options.ts";
import { columnsOf, oneLine, paint, painter, print, printJson, type Style, tell } from "../terminal.ts";

interface RunsFlags extends JournalFlags, Pick<RunFilter, "status" | "model" | "group" | "search"> {
  name?: string;
  parent?: string;
  since?: number;
  until?: number;
  after?: string;
  limit: number;
}

const STATUS_STYLES: Record<ListedRun["status"], Style> = {
  done: "green",
  failed: "red",
  stopped: "yellow",
  paused: "magenta",
  running: "cyan",
  queued: "blue",
  waiting: "blue",
};

export function define(command: Command): void {
  command
    .description("List runs, newest first")
    .addOption(new Option("--status <status>", "only runs with this status").choices(Object.keys(STATUS_STYLES)))
    .option("--search <text>", "only runs whose task has this text")
    .option("-m, --model <spec>", "only runs of this model")
    .option("--name <name>", "only runs of the agent with this name")
    .option("--group <label>", "only runs with this label, such as an evaluation's id")
    .option("--parent <id>", "the children of this run")
    .option("--since <when>", "only runs started after a date or an age, such as 2026-03-01 or 2h", moment)
    .option("--until <when>", "only runs started before a date or an age", moment)
    .option("-n, --limit <n>", "how many to list", wholeNumber(1), 20)
    .option("--after <id>", "the next page: list on from this run");
  journalOptions(command).action(list);
}

function moment(text: string): number {
  if (!/^\d{4}-\d\d-\d\d/.test(text)) return Date.now() - duration(text);
  const at = Date.parse(text.length === 10 ? `${text}T00:00` : text);
  if (Number.isNaN(at)) throw new InvalidArgumentError("Give a date as 2026-03-01 or 2026-03-01T14:30.");
  return at;
}

function list(flags: RunsFlags): Promise<void> {
  return withJournal(flags, async (journal) => {
    const idOf = async (prefix: string | undefined) =>
      prefix === undefined ? undefined : (await findRun(journal, prefix)).id;
    const { status, model, group, search, name: agent, since: startedAfter, until: startedBefore, limit } = flags;
    const pages = { parentId: await idOf(flags.parent), cursor: await idOf(flags.after) };
    const filter = defined({ status, model, group, search, agent, startedAfter, startedBefore, ...pages });
    const found = await journal.list({ ...filter, limit: limit + 1 });
    const runs = found.slice(0, limit);
    if (flags.json) return printJson(runs);
    if (runs.length === 0)
      return tell(Object.keys(filter).length ? "No run matches." : 'No runs yet. Start one: thoughtloop run "…"');
    print(runsTable(runs).join("\n"));
    if (found.length > limit) tell(paint("dim", `For older ones, add: --after ${oneLine(runs.at(-1)?.id ?? "")}`));
  });
}

function runsTable(runs: readonly ListedRun[]): string[] {
  const colour = painter(process.stdout);
  const columns = columnsOf(process.stdout);
  const wide = <Cell>(...cells: Cell[]): Cell[] => (columns >= 120 ? cells : []);
  const heads = ["ID", "STATUS", "STARTED", "STEPS", "TOKENS", ...wide("COST", "MODEL")].map((head) =>
    colour("dim", head),
  );
  const rows = runs.map((run) => [
    oneLine(run.id),
    run.status === "running" && !run.owned
      ? colour("red", "interrupted")
      : colour(STATUS_STYLES[run.status], run.status),
    formatAge(run.startedAt),
    formatNumber(run.steps),
    formatNumber(tokensOf(run.usage)),
    ...wide(
      run.usage.usd === undefined ? "-" : formatUsd(run.usage.usd),
      fit(oneLine(run.model ?? run.method ?? "-"), 28),
    ),
    oneLine(run.task),
  ]);
  const [head = "", ...lines] = table([[...heads, "TASK"], ...rows], columns);
  return [head.replace("TASK", colour("dim", "TASK")), ...lines];
}
