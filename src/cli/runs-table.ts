import type { ListedRun } from "../core/contracts/journal.ts";
import { tokensOf } from "../core/record/usage.ts";
import { formatAge, formatNumber, formatUsd } from "../text/format.ts";
import { fit, table } from "./layout.ts";
import { columnsOf, oneLine, painter, type Style } from "./terminal.ts";

const STATUS_STYLES: Record<ListedRun["status"], Style> = {
  done: "green",
  failed: "red",
  stopped: "yellow",
  paused: "magenta",
  running: "cyan",
  queued: "blue",
  waiting: "blue",
};

export const STATUSES: string[] = Object.keys(STATUS_STYLES);

/** For standard output. */
export function runsTable(runs: readonly ListedRun[]): string[] {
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
    run.steps ? formatNumber(run.steps) : "-",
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
