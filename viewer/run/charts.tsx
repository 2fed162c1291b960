import type { JSX } from "preact";
import { useState } from "preact/hooks";
import type { Usage } from "../../src/core/record/events.ts";
import { spentBy } from "../../src/core/record/result.ts";
import { tokensOf } from "../../src/core/record/usage.ts";
import { formatDuration, formatNumber, formatPercent, formatUsd } from "../../src/text/format.ts";
import type { Trace } from "../data/trace.ts";
import { compact } from "../format.ts";
import { Fold } from "../ui/controls.tsx";
import { Axis, roundUp } from "./axis.tsx";
import { type Column, columnsOf } from "./columns.ts";

interface Series {
  name: string;
  color: string;
  of(column: Column): number;
}

interface ChartSpec {
  title: string;
  headline: string;
  format(value: number): string;
  series: Series[];
  /** It says nothing of a pattern's children. */
  ofSteps?: true;
}

const sum = (values: number[]): number => values.reduce((total, value) => total + value, 0);

function highest(columns: Column[], of: Series["of"]): Column {
  return columns.reduce((peak, column) => (of(column) > of(peak) ? column : peak));
}

/** What a step spent beyond its own request. */
const beside = (of: (usage: Usage) => number): Series[] => [
  { name: "Summaries and asides", color: "amber", of: ({ asides }) => of(asides) },
  { name: "Child runs", color: "rose", of: ({ children }) => of(children) },
];

function specsOf({ state }: Trace, columns: Column[]): ChartSpec[] {
  const spent = spentBy(state);
  const peak = highest(columns, ({ own }) => own.inputTokens);
  const entry = state.history.find((entry) => entry.type === "step" && entry.step.n === peak.n);
  const window = entry?.type === "step" && entry.prompt?.info.contextTokens;
  const cost = (part: "input" | "cached" | "thought" | "output") => (column: Column) => column.own.cost?.[part] ?? 0;
  const known = sum(columns.map(({ own, asides, children }) => sum([own, asides, children].map(({ usd = 0 }) => usd))));
  const specs: ChartSpec[] = [
    {
      title: "Context size",
      ofSteps: true,
      headline: `${compact(peak.own.inputTokens)} tokens at most${window ? `, ${formatPercent(peak.own.inputTokens / window)} of the window` : ""}`,
      format: compact,
      series: [
        { name: "Cached", color: "slate", of: ({ own }) => own.cachedTokens },
        { name: "Not cached", color: "blue", of: ({ own }) => own.inputTokens - own.cachedTokens },
      ],
    },
    {
      title: "Tokens",
      headline: `${formatNumber(tokensOf(spent))} in all`,
      format: compact,
      series: [
        { name: "Read", color: "blue", of: ({ own }) => own.inputTokens },
        { name: "Written", color: "teal", of: ({ own }) => own.outputTokens },
        ...beside(tokensOf),
      ],
    },
    {
      title: "Tokens written",
      headline: `${formatNumber(spent.outputTokens)} in all, ${formatPercent(spent.thoughtTokens / (spent.outputTokens || 1))} on thoughts`,
      format: compact,
      series: [
        { name: "Thought", color: "violet", of: ({ own }) => own.thoughtTokens },
        { name: "Action or answer", color: "teal", of: ({ own }) => own.outputTokens - own.thoughtTokens },
        ...beside((usage) => usage.outputTokens),
      ],
    },
    {
      title: "Time",
      ofSteps: true,
      headline: `${formatDuration(state.ms)} in all, without waits for a person`,
      format: formatDuration,
      series: [
        { name: "Model", color: "violet", of: ({ ms }) => ms?.model ?? 0 },
        { name: "Tools and child runs", color: "teal", of: ({ ms }) => ms?.tools ?? 0 },
        { name: "Other, such as retries and checks", color: "amber", of: ({ ms }) => ms?.other ?? 0 },
      ],
    },
    {
      title: "Cost",
      headline:
        spent.usd !== undefined
          ? `${formatUsd(known)} in all`
          : known
            ? `At least ${formatUsd(known)}: a model has no known price`
            : "This model has no known price",
      format: formatUsd,
      series: [
        { name: "Cached", color: "slate", of: cost("cached") },
        { name: "Input", color: "blue", of: cost("input") },
        { name: "Thought", color: "violet", of: cost("thought") },
        { name: "Output", color: "teal", of: cost("output") },
        ...beside((usage) => usage.usd ?? 0),
      ],
    },
  ];
  return specs
    .filter(({ ofSteps }) => !(ofSteps && state.start.pattern))
    .map((spec) => ({ ...spec, series: spec.series.filter(({ of }) => columns.some(of)) }));
}

interface Plotted {
  /** What a column stands for. */
  unit: "Step" | "Run";
  columns: Column[];
}

export function Charts({ trace }: { trace: Trace }): JSX.Element {
  const { start, fork } = trace.state;
  const unit = start.pattern ? "Run" : "Step";
  const columns = columnsOf(trace);
  const specs = specsOf(trace, columns);
  const [at, setAt] = useState<number>();
  const hovered = at === undefined ? undefined : columns[at];
  return (
    <div class="panels">
      {fork && <p class="hint">Like its totals, the charts begin where it was forked, after step {fork.afterStep}.</p>}
      {start.pattern && <p class="hint">Each bar is one of its runs. The Timeline has their times.</p>}
      <div class="charts">
        {specs.map((spec) => (
          <section key={spec.title} class="card panel chart">
            <h2>{spec.title}</h2>
            <p class="hint">
              {hovered && spec.series.length ? `${unit} ${hovered.n} · ${hovered.title}` : spec.headline}
            </p>
            {spec.series.length > 0 && <Bars unit={unit} columns={columns} spec={spec} at={at} onHover={setAt} />}
          </section>
        ))}
      </div>
      <Fold summary="The same figures as a table">
        <Figures unit={unit} columns={columns} specs={specs} />
      </Fold>
    </div>
  );
}

/** `at` is the index of the column under the pointer. */
function Bars(props: Plotted & { spec: ChartSpec; at: number | undefined; onHover(at?: number): void }): JSX.Element {
  const { unit, columns, spec, at } = props;
  const stacked = (column: Column, through?: number) => sum(spec.series.slice(0, through).map(({ of }) => of(column)));
  const peak = highest(columns, stacked);
  const top = roundUp(stacked(peak));
  const width = columns.length > 120 ? 1 : Math.min(0.7, columns.length / 12);
  // One path for each series, so that a thousand steps are as light as four.
  const bar = (column: Column, x: number, layer: number) =>
    `M${x + 0.5 - width / 2} ${1 - stacked(column, layer) / top}V${1 - stacked(column, layer + 1) / top}h${width}V${1 - stacked(column, layer) / top}z`;
  const indexAt = (event: MouseEvent & { currentTarget: Element }) => {
    const frame = event.currentTarget.getBoundingClientRect();
    return Math.floor(((event.clientX - frame.left) / frame.width) * columns.length);
  };
  const middleOf = (column: Column) => (columns.indexOf(column) + 0.5) / columns.length;
  const every = [1, 2, 5, 10, 20, 50, 100, 200, 500].find((gap) => columns.length / gap <= 8) ?? 1000;
  const ticks = columns
    .filter(({ n }) => n % every === 0)
    .map((column) => ({ at: middleOf(column), label: String(column.n) }));
  const hovered = at === undefined ? undefined : columns[at];
  const left = `${100 * middleOf(peak)}%`;
  return (
    <>
      <Axis top={top} format={spec.format} ticks={ticks}>
        {/* biome-ignore lint/a11y/useKeyWithClickEvents: the table below links to the same steps */}
        <svg
          role="img"
          aria-label={`${spec.title} by ${unit.toLowerCase()}: ${spec.headline}`}
          viewBox={`0 0 ${columns.length} 1`}
          preserveAspectRatio="none"
          onPointerMove={(event) => props.onHover(indexAt(event))}
          onPointerLeave={() => props.onHover()}
          onClick={(event) => location.assign((columns[indexAt(event)] ?? peak).href)}
        >
          {hovered && <rect class="hovered" x={at} width="1" height="1" />}
          {spec.series.map(({ name, color }, layer) => (
            <path key={name} class={color} d={columns.map((column, x) => bar(column, x, layer)).join("")} />
          ))}
        </svg>
        <span class="peak" style={{ left, bottom: `${(100 * stacked(peak)) / top}%` }}>
          <span style={{ translate: `-${left}` }}>
            Peak: {spec.format(stacked(peak))}, {unit.toLowerCase()} {peak.n}
          </span>
        </span>
      </Axis>
      <ul class="legend">
        {spec.series.map(({ name, color, of }) => (
          <li key={name}>
            <span class={`swatch ${color}`} />
            {name} {hovered && <strong>{spec.format(of(hovered))}</strong>}
          </li>
        ))}
      </ul>
    </>
  );
}

function Figures({ unit, columns, specs }: Plotted & { specs: ChartSpec[] }): JSX.Element {
  const figures = specs.flatMap((spec) => spec.series.map((series) => ({ ...series, spec })));
  return (
    <div class="card scrolls">
      <table>
        <thead>
          <tr>
            <th>{unit}</th>
            {figures.map(({ spec, name }) => (
              <th key={spec.title + name} class="number">
                {spec.title}: {name.toLowerCase()}
              </th>
            ))}
          </tr>
        </thead>
        <tbody>
          {columns.map((column) => (
            <tr key={column.n}>
              <td>
                <a href={column.href}>{unit === "Run" ? `${column.n}. ${column.title}` : column.n}</a>
              </td>
              {figures.map(({ spec, name, of }) => (
                <td key={spec.title + name} class="number">
                  {spec.format(of(column))}
                </td>
              ))}
            </tr>
          ))}
        </tbody>
      </table>
    </div>
  );
}
