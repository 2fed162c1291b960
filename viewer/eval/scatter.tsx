import type { JSX } from "preact";
import type { VariantReport } from "../../src/eval/report.ts";
import { formatPercent, formatUsd } from "../../src/text/format.ts";
import { compact } from "../format.ts";
import { Axis, roundUp } from "../run/axis.tsx";
import { type ReportView, VariantLink } from "./variant.tsx";

/** Where any price is unknown, tokens stand in for cost. */
export function Scatter(view: ReportView): JSX.Element {
  const scored = view.report.variants.flatMap((variant) =>
    variant.accuracy ? [{ variant, ...variant.accuracy }] : [],
  );
  const priced =
    scored.every(({ variant }) => variant.perTask.usd !== undefined) &&
    scored.some(({ variant }) => variant.perTask.usd);
  const costOf = ({ perTask }: VariantReport) => (priced ? (perTask.usd ?? 0) : perTask.tokens);
  const format = priced ? formatUsd : compact;
  const right = roundUp(1.05 * Math.max(0, ...scored.map(({ variant }) => costOf(variant))));
  const top = Math.min(1, roundUp(Math.max(0.1, ...scored.map(({ high }) => high))));
  const share = (part: number, whole: number) => `${(part / whole) * 100}%`;
  return (
    <section class="card panel chart scatter">
      <h2>Accuracy against {priced ? "cost" : "tokens"} per task</h2>
      <p class="hint">Up and to the left is better. Choose a point to see what it missed.</p>
      <Axis top={top} format={formatPercent} ticks={[0, 0.5, 1].map((at) => ({ at, label: format(at * right) }))}>
        {scored.map(({ variant, value, low, high }) => {
          const left = share(costOf(variant), right);
          return (
            <div key={variant.name}>
              <span class="whisker" style={{ left, bottom: share(low, top), height: share(high - low, top) }} />
              <span class="point" style={{ left, bottom: share(value, top) }}>
                <VariantLink
                  {...view}
                  variant={variant}
                  label={`${variant.name}: ${formatPercent(value)} for ${format(costOf(variant))}`}
                />
              </span>
            </div>
          );
        })}
      </Axis>
    </section>
  );
}
