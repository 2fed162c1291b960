import type { JSX } from "preact";
import { useState } from "preact/hooks";
import type { Step } from "../../src/core/record/state.ts";
import { formatDuration, formatPercent, formatUsd } from "../../src/text/format.ts";
import { gist, type Trace, toolMs } from "../data/trace.ts";
import { compact } from "../format.ts";
import { runHref } from "../route.ts";
import { Fold } from "../ui/controls.tsx";
import { Axis, roundUp } from "./axis.tsx";

interface Series {
  name: string;
  color: string;
  of(step: Step): number;
}

interface ChartSpec {
  title: string;
  headline: string;
  format(value: number): string;
  series: Series[];
}

const sum = (values: number[]): number => values.reduce((total, value) => total + value, 0);

function specsOf({ state }: Trace): ChartSpec[] {
  const { steps, prompt } = state;
  const total = (of: Series["of"]) => sum(steps.map(of));
  const written = total((step) => step.usage.outputTokens);
  const peak = steps.reduce((most, step) => Math.max(most, step.usage.inputTokens), 0);
  const window = prompt?.info.contextTokens;
  const cost = (part: "input" | "cached" | "thought" | "output") => (step: Step) => step.usage.cost?.[part] ?? 0;
  const priced = steps.some((step) => step.usage.cost);
  return [
    {
      title: "Context size",
      headline: `${compact(peak)} tokens at most${window ? `, ${formatPercent(peak / window)} of the window` : ""}`,
      format: compact,
      series: [
        { name: "Cached", color: "slate", of: ({ usage }) => usage.cachedTokens },
        { name: "Not cached", color: "blue", of: ({ usage }) => usage.inputTokens - usage.cachedTokens },
      ],
    },
    {
      title: "Tokens written",
      headline: `${compact(written)} in all, ${formatPercent(total((step) => step.usage.thoughtTokens) / (written || 1))} on thoughts`,
      format: compact,
      series: [
        { name: "Thought", color: "violet", of: ({ usage }) => usage.thoughtTokens },
        { name: "Action or answer", color: "teal", of: ({ usage }) => usage.outputTokens - usage.thoughtTokens },
      ],
    },
    {
      title: "Time",
      headline: `${formatDuration(total((step) => step.ms + toolMs(step)))} in all`,
      format: formatDuration,
      series: [
        { name: "Model", color: "violet", of: (step) => step.ms },
        { name: "Tools", color: "teal", of: toolMs },
      ],
    },
    {
      title: "Cost",
      headline: priced ? `${formatUsd(total((step) => step.usage.usd ?? 0))} in all` : "",
      format: formatUsd,
      series: priced
        ? [
            { name: "Cached", color: "slate", of: cost("cached") },
            { name: "Input", color: "blue", of: cost("input") },
            { name: "Thought", color: "violet", of: cost("thought") },
            { name: "Output", color: "teal", of: cost("output") },
          ]
        : [],
    },
  ];
}

export function Charts({ trace }: { trace: Trace }): JSX.Element {
  const specs = specsOf(trace);
  const [hovered, setHovered] = useState<Step>();
  return (
    <div class="panels">
      <div class="charts">
        {specs.map((spec) => (
          <section key={spec.title} class="card panel chart">
            <h2>{spec.title}</h2>
            <p class="hint">
              {hovered && spec.series.length ? `Step ${hovered.n} · ${gist(hovered).title}` : spec.headline}
            </p>
            {spec.series.length ? (
              <Bars spec={spec} trace={trace} hovered={hovered} onHover={setHovered} />
            ) : (
              <p class="no-chart">This model has no known price.</p>
            )}
          </section>
        ))}
      </div>
      <Fold summary="The same figures as a table">
        <Figures specs={specs} trace={trace} />
      </Fold>
    </div>
  );
}

function Bars(props: {
  spec: ChartSpec;
  trace: Trace;
  hovered: Step | undefined;
  onHover(step?: Step): void;
}): JSX.Element {
  const { spec, trace, hovered } = props;
  const { steps } = trace.state;
  const stacked = (step: Step, through: number) => sum(spec.series.slice(0, through).map((series) => series.of(step)));
  const top = roundUp(steps.reduce((most, step) => Math.max(most, stacked(step, spec.series.length)), 0));
  const width = steps.length > 120 ? 1 : Math.min(0.7, steps.length / 12);
  // One path for each series, so that a thousand steps are as light as four.
  const bar = (step: Step, index: number) =>
    `M${step.n - 0.5 - width / 2} ${1 - stacked(step, index) / top}V${1 - stacked(step, index + 1) / top}h${width}V${1 - stacked(step, index) / top}z`;
  const stepAt = (event: MouseEvent & { currentTarget: Element }) => {
    const frame = event.currentTarget.getBoundingClientRect();
    return steps[Math.floor(((event.clientX - frame.left) / frame.width) * steps.length)];
  };
  const every = [1, 2, 5, 10, 20, 50, 100, 200, 500].find((gap) => steps.length / gap <= 8) ?? 1000;
  const ticks = steps
    .filter(({ n }) => n % every === 0)
    .map(({ n }) => ({ at: (n - 0.5) / steps.length, label: String(n) }));
  return (
    <>
      <Axis top={top} format={spec.format} ticks={ticks}>
        {/* biome-ignore lint/a11y/useKeyWithClickEvents: the table below links to the same steps */}
        <svg
          role="img"
          aria-label={`${spec.title} by step: ${spec.headline}`}
          viewBox={`0 0 ${steps.length} 1`}
          preserveAspectRatio="none"
          onPointerMove={(event) => props.onHover(stepAt(event))}
          onPointerLeave={() => props.onHover()}
          onClick={(event) => location.assign(runHref(trace.run.id, "steps", stepAt(event)?.n ?? 1))}
        >
          {hovered && <rect class="hovered" x={hovered.n - 1} width="1" height="1" />}
          {spec.series.map(({ name, color }, index) => (
            <path key={name} class={color} d={steps.map((step) => bar(step, index)).join("")} />
          ))}
        </svg>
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

function Figures({ specs, trace }: { specs: ChartSpec[]; trace: Trace }): JSX.Element {
  const columns = specs.flatMap((spec) => spec.series.map((series) => ({ ...series, spec })));
  return (
    <div class="card scrolls">
      <table>
        <thead>
          <tr>
            <th>Step</th>
            {columns.map(({ spec, name }) => (
              <th key={spec.title + name} class="number">
                {spec.title}: {name.toLowerCase()}
              </th>
            ))}
          </tr>
        </thead>
        <tbody>
          {trace.state.steps.map((step) => (
            <tr key={step.n}>
              <td>
                <a href={runHref(trace.run.id, "steps", step.n)}>{step.n}</a>
              </td>
              {columns.map(({ spec, name, of }) => (
                <td key={spec.title + name} class="number">
                  {spec.format(of(step))}
                </td>
              ))}
            </tr>
          ))}
        </tbody>
      </table>
    </div>
  );
}
