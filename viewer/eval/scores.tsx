import type { JSX } from "preact";
import type { VariantReport } from "../../src/eval/report.ts";
import { formatDuration, formatNumber, formatPercent, formatUsd } from "../../src/text/format.ts";
import { compact } from "../format.ts";
import { type ReportView, VariantLink } from "./variant.tsx";

type Column = [title: string, of: (variant: VariantReport) => string | undefined, more?: string];

const unlessZero = (value: number): string | undefined => (value ? formatNumber(value) : undefined);
const points = (share: number): string => `${share < 0 ? "−" : "+"}${+Math.abs(share * 100).toFixed(1)}`;

/** Means over the scored tasks, which say nothing while there are none. */
const PER_TASK = ["Steps", "Tokens per step", "Cost", "Time"];

// A column with nothing to say for any variant is left out.
const COLUMNS: Column[] = [
  [
    "Score",
    ({ score, accuracy }) => (score === undefined || score === accuracy?.value ? undefined : formatPercent(score)),
    "With partial credit",
  ],
  [
    "One try",
    ({ tryAccuracy }) => (tryAccuracy === undefined ? undefined : formatPercent(tryAccuracy)),
    "How often a single try is right",
  ],
  ["No score", ({ counts }) => unlessZero(counts.error + counts.unfinished), "Left out of the accuracy"],
  ["F1", ({ f1 }) => (f1 === undefined ? undefined : formatPercent(f1))],
  ["Steps", ({ perTask }) => perTask.steps.toFixed(1), "For each task"],
  ["Tokens per step", ({ tokensPerStep }) => compact(tokensPerStep)],
  ["Thought tokens", ({ perTask }) => unlessZero(perTask.thoughtTokens), "For each task"],
  ["Cost", ({ perTask }) => (perTask.usd === undefined ? undefined : formatUsd(perTask.usd)), "For each task"],
  ["Time", ({ perTask }) => formatDuration(perTask.ms), "For each task"],
  ["Malformed", ({ malformed }) => unlessZero(malformed), "Replies that could not be read, in all"],
  ["Loops", ({ loops }) => unlessZero(loops), "Runs stopped as a loop"],
  ["Limits", ({ limits }) => unlessZero(limits), "Runs stopped by a limit"],
  ["Errors", ({ counts }) => unlessZero(counts.error), "Failures of the provider or the scorer"],
];

export function Scores(view: ReportView): JSX.Element {
  const { variants } = view.report;
  const columns = COLUMNS.filter(([, of]) => variants.some(of));
  return (
    <div class="scrolls">
      <table class="scores">
        <thead>
          <tr>
            <th>Variant</th>
            <th>Accuracy</th>
            {variants.length > 1 && (
              <th title="Points of accuracy, on the tasks that both have a score for">Against the first</th>
            )}
            {columns.map(([title, , more]) => (
              <th key={title} class="number" title={more}>
                {title}
              </th>
            ))}
          </tr>
        </thead>
        <tbody>
          {variants.map((variant) => (
            <tr key={variant.name}>
              <td>
                <VariantLink {...view} variant={variant}>
                  {variant.name} {variant.baseline && <span class="tag">baseline</span>}
                </VariantLink>
              </td>
              <Accuracy variant={variant} />
              {variants.length > 1 && <Difference variant={variant} />}
              {columns.map(([title, of]) => (
                <td key={title} class="number">
                  {((variant.accuracy || !PER_TASK.includes(title)) && of(variant)) || <span class="muted">–</span>}
                </td>
              ))}
            </tr>
          ))}
        </tbody>
      </table>
    </div>
  );
}

function Accuracy({ variant: { accuracy, counts } }: { variant: VariantReport }): JSX.Element {
  if (!accuracy) return <td class="muted">Not scored</td>;
  return (
    <td title={`${counts.right} right, ${counts.wrong} wrong`}>
      <strong>{formatPercent(accuracy.value)}</strong>
      <span class="hint">
        {formatPercent(accuracy.low)} to {formatPercent(accuracy.high)}
      </span>
    </td>
  );
}

/** Coloured only where the interval leaves out zero. */
function Difference({ variant: { difference } }: { variant: VariantReport }): JSX.Element {
  if (!difference) return <td class="muted">–</td>;
  const { value, low, high, better, worse, p } = difference;
  return (
    <td title={`Better on ${better}, worse on ${worse}; p = ${p.toPrecision(2)}`}>
      <strong class={low > 0 ? "good" : high < 0 ? "bad" : "plain"}>{points(value)}</strong>
      <span class="hint">
        {points(low)} to {points(high)}
      </span>
    </td>
  );
}
