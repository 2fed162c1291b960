// Reports as CSV. Shares are from 0 to 1.
import type { Report } from "./report.ts";

type Cell = string | number | boolean | undefined;

/** Where a spreadsheet could see a cell start with a formula's sign. Some split at ; or a tab, whatever the quotes. */
const FORMULA = /(^|[;\t\r\n])(?=[ \u00a0"]{0,200}[=+\-@＝＋－＠])|^(?=\s)/g;

function cellOf(cell: Cell): string {
  if (typeof cell === "number") return String(Number(cell.toPrecision(Number.isInteger(cell) ? 16 : 6)));
  if (typeof cell !== "string") return String(cell ?? "");
  const text = cell.replace(FORMULA, "$1'");
  return /[",;\s]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
}

function csvOf(rows: readonly Record<string, Cell>[]): string {
  const lines = [Object.keys(rows[0] ?? {}), ...rows.map(Object.values<Cell>)];
  return lines.map((cells) => `${cells.map(cellOf).join(",")}\n`).join("");
}

/** CSV with a row for each variant. Text that a spreadsheet could read as a formula gets a leading apostrophe. */
export function summaryCsv({ variants, notice, repeat }: Report): string {
  return csvOf(
    variants.map(({ name, baseline, model, protocol, pattern, counts, accuracy, difference, perTask, ...rest }) => ({
      ...{ variant: name, baseline, model, protocol, pattern, ...counts },
      ...{ accuracy: accuracy?.value, accuracy_low: accuracy?.low, accuracy_high: accuracy?.high },
      ...{ score: rest.score, f1: rest.f1, difference: difference?.value },
      ...{ difference_low: difference?.low, difference_high: difference?.high, p: difference?.p },
      ...{ steps: perTask.steps, tokens: perTask.tokens, tokens_per_step: rest.tokensPerStep },
      ...{ thought_tokens: perTask.thoughtTokens, usd: perTask.usd, ms: perTask.ms },
      ...{ malformed: rest.malformed, loops: rest.loops, limits: rest.limits, notice },
      ...(repeat && { repeat, try_accuracy: rest.tryAccuracy }),
    })),
  );
}

/** CSV with a row for each run. Text that a spreadsheet could read as a formula gets a leading apostrophe. */
export function attemptsCsv({ variants, tasks, repeat }: Report): string {
  return csvOf(
    variants.flatMap(({ name, model, attempts }) =>
      attempts.flatMap((attempt, index) =>
        (attempt.tries ?? [attempt]).map(
          ({ taskId, answer, outcome, score, f1, why, steps, tokens, usd, ms, runId }, at) => ({
            ...{ variant: name, model, id: taskId, task: tasks[index]?.task, expected: tasks[index]?.expected },
            ...{ given: answer, outcome, score, f1, why, steps, tokens, usd, ms, run: runId },
            ...(repeat && { try: at + 1 }),
          }),
        ),
      ),
    ),
  );
}
