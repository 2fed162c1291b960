import type { Estimate } from "./report.ts";

const Z = 1.959964;

export const sum = (values: readonly number[]): number => values.reduce((total, value) => total + value, 0);

export const mean = (values: readonly number[]): number => sum(values) / (values.length || 1);

/** Wilson's interval, which holds near 0 and 1, and for few tasks. */
export function proportion(right: number, of: number): Estimate {
  const centre = (right + Z ** 2 / 2) / (of + Z ** 2);
  const half = (Z * Math.sqrt((right * (of - right)) / of + Z ** 2 / 4)) / (of + Z ** 2);
  return { value: right / of, low: right === 0 ? 0 : centre - half, high: right === of ? 1 : centre + half };
}

/** Of two accuracies on the same `tasks`, with Agresti and Min's interval: half a task is added to each of four cells. */
export function pairedDifference(better: number, worse: number, tasks: number): Estimate {
  const n = tasks + 2;
  const centre = (better - worse) / n;
  const half = (Z * Math.sqrt(better + worse + 1 - (better - worse) ** 2 / n)) / n;
  return { value: (better - worse) / tasks, low: Math.max(-1, centre - half), high: Math.min(1, centre + half) };
}

/** McNemar's exact test, two-sided. In logarithms, since 2 to the power of a few thousand overflows. */
export function mcnemar(better: number, worse: number): number {
  const n = better + worse;
  let logTerm = -n * Math.LN2;
  let tail = 0;
  for (let k = 0; k <= Math.min(better, worse); k++) {
    tail += Math.exp(logTerm);
    logTerm += Math.log((n - k) / (k + 1));
  }
  return Math.min(1, 2 * tail);
}
