import { clip } from "../src/core/json.ts";
import { formatNumber } from "../src/text/format.ts";

const COMPACT = new Intl.NumberFormat("en", { notation: "compact", maximumFractionDigits: 1 });

export const compact = (value: number): string => (value < 10_000 ? formatNumber(value) : COMPACT.format(value));
export const dateTime = (at: number): string => new Date(at).toLocaleString();

export const headline = (task: string): string => clip(task.trim().split("\n", 1)[0] ?? "", 220);

/** A string as it is; anything else as indented JSON. */
export function pretty(value: unknown): string {
  return typeof value === "string" ? value : (JSON.stringify(value, null, 2) ?? "");
}

/** `local:owner/name` as `local:name`. The provider stays, so that a scripted model shows as one. */
export const shortModel = (spec: string): string => spec.replace(/:.*\/(?=.)/, ":");
