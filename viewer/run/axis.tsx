import type { ComponentChildren, JSX } from "preact";

/** The next value whose half is round too. */
export function roundUp(value: number): number {
  if (value <= 0) return 2;
  const unit = 10 ** Math.floor(Math.log10(value));
  return unit * ([1, 1.2, 1.6, 2, 3, 4, 5, 6, 8].find((factor) => factor * unit >= value) ?? 10);
}

interface AxisProps {
  top: number;
  format(value: number): string;
  /** `at` runs from 0 to 1. */
  ticks: { at: number; label: string }[];
  children: ComponentChildren;
}

/** Grid and labels are HTML around the plot, so that they keep their size at any width. */
export function Axis({ top, format, ticks, children }: AxisProps): JSX.Element {
  return (
    <div class="axis">
      <div class="axis-y" aria-hidden="true">
        <span>{format(top)}</span>
        <span>{format(top / 2)}</span>
        <span>0</span>
      </div>
      <div class="plot">{children}</div>
      <div class="axis-x" aria-hidden="true">
        {ticks.map(({ at, label }) => (
          <span key={at} style={{ left: `${at * 100}%` }}>
            {label}
          </span>
        ))}
      </div>
    </div>
  );
}
