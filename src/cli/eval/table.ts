// A report for the terminal: one table of scores and one of costs, each within 80 columns for short names.
import type { Estimate, Report, VariantReport } from "../../eval/report.ts";
import { counted, formatDuration, formatNumber, formatPercent, formatUsd } from "../../text/format.ts";
import { table } from "../layout.ts";
import { oneLine, painter } from "../terminal.ts";

type Column = [head: string, cell: (variant: VariantReport) => string | undefined];

const points = (share: number): string => `${share > 0 ? "+" : ""}${(100 * share).toFixed(1)}`;

const range = ({ low, high }: Estimate, show: (share: number) => string): string => `${show(low)} to ${show(high)}`;

const ifAny = (count: number): string | undefined => (count > 0 ? formatNumber(count) : undefined);

const SCORES: Column[] = [
  ["RIGHT", ({ counts }) => `${formatNumber(counts.right)}/${formatNumber(counts.right + counts.wrong)}`],
  ["ACCURACY", ({ accuracy }) => accuracy && formatPercent(accuracy.value)],
  ["95% INTERVAL", ({ accuracy }) => accuracy && range(accuracy, (share) => (100 * share).toFixed(1))],
  ["ONE TRY", ({ tryAccuracy }) => (tryAccuracy === undefined ? undefined : formatPercent(tryAccuracy))],
  [
    "SCORE",
    ({ score, attempts }) =>
      attempts.some((one) => one.score && one.score < 1) ? formatPercent(score ?? 0) : undefined,
  ],
  ["F1", ({ f1 }) => (f1 === undefined ? undefined : (100 * f1).toFixed(1))],
  ["DIFFERENCE", ({ difference }) => difference && `${points(difference.value)} (${range(difference, points)})`],
  ["ERRORS", ({ counts }) => ifAny(counts.error)],
  ["UNFINISHED", ({ counts }) => ifAny(counts.unfinished)],
];

const COSTS: Column[] = [
  ["STEPS", ({ perTask }) => perTask.steps.toFixed(1)],
  ["TOKENS/STEP", ({ tokensPerStep }) => formatNumber(tokensPerStep)],
  ["THOUGHT", ({ perTask }) => formatNumber(perTask.thoughtTokens)],
  ["COST", ({ perTask }) => (perTask.usd === undefined ? undefined : formatUsd(perTask.usd))],
  ["TIME", ({ perTask }) => formatDuration(perTask.ms)],
  ["MALFORMED", ({ malformed }) => formatNumber(malformed)],
  ["LOOPS", ({ loops }) => formatNumber(loops)],
  ["LIMITS", ({ limits }) => formatNumber(limits)],
];

/** For standard output. A column with nothing in it is left out. */
export function reportLines(report: Report): string[] {
  const colour = painter(process.stdout);
  const { variants, tasks, scorer, notice, spent, repeat } = report;
  const tableOf = (rows: readonly VariantReport[], all: readonly Column[]): string[] => {
    const columns = all.filter(([, cell]) => rows.some(cell));
    const [head = "", ...lines] = table([
      ["VARIANT", ...columns.map(([head]) => head)],
      ...rows.map((row) => [
        `${oneLine(row.name)}${row.baseline ? "*" : ""}`,
        ...columns.map(([, cell]) => cell(row) ?? "-"),
      ]),
    ]);
    return rows.length > 0 ? ["", colour("dim", head), ...lines] : [];
  };
  const scored = variants.filter(({ accuracy }) => accuracy);
  const against = variants.find(({ difference }) => difference)?.difference?.against;
  const models = [...new Set(variants.map(({ model }) => model))];
  const cost = spent.usd === undefined ? "cost unknown" : formatUsd(spent.usd);
  const legend = [
    variants.some(({ baseline }) => baseline) && "* A baseline.",
    repeat && `A task is right if all ${repeat} tries are. ONE TRY is how often a single try is.`,
    against && `The difference is from ${against}, in points, task by task, with its 95% interval.`,
    scored.length > 0 && "Steps, thought tokens, cost and time are means for a run.",
    `In all: ${counted(spent.tokens, "token")}, ${cost}.`,
  ];
  return [
    colour("bold", oneLine(`${report.title}: ${counted(tasks.length, "task")}, scored by ${scorer}`)),
    oneLine(models.join(", ")),
    ...(notice ? [colour("yellow", oneLine(notice))] : []),
    ...tableOf(variants, SCORES),
    ...tableOf(scored, COSTS),
    "",
    ...legend.flatMap((line) => (line ? [colour("dim", oneLine(line))] : [])),
  ];
}
