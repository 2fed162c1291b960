import { ThoughtloopError } from "../core/errors.ts";

/** Each of `options` must be a whole number above 0, or left out. */
export function checkCount(guard: string, options: Record<string, number | undefined>): void {
  for (const [name, value] of Object.entries(options)) {
    if (value === undefined || (Number.isInteger(value) && value > 0)) continue;
    throw new ThoughtloopError("invalid-option", `${guard} needs a whole number above 0 as ${name}, not ${value}.`);
  }
}
