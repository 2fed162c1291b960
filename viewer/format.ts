import { clip } from "../src/core/json.ts";

const COMPACT = new Intl.NumberFormat("en", { notation: "compact", maximumFractionDigits: 1 });
const WHOLE = new Intl.NumberFormat("en", { maximumFractionDigits: 0 });
const SMALL = new Intl.NumberFormat("en", { maximumSignificantDigits: 2 });

export const count = (value: number): string => WHOLE.format(value);
export const compact = (value: number): string => (value < 10_000 ? count(value) : COMPACT.format(value));
export const plural = (value: number, noun: string): string => `${count(value)} ${noun}${value === 1 ? "" : "s"}`;
export const percent = (share: number): string => `${+(share * 100).toFixed(1)}%`;
export const dateTime = (at: number): string => new Date(at).toLocaleString();

/** An unknown price is not zero. */
export function money(usd: number | undefined): string {
  if (usd === undefined) return "–";
  return `$${usd >= 0.1 ? usd.toFixed(2) : SMALL.format(usd)}`;
}

export function duration(ms: number): string {
  if (ms < 0.5) return "<1 ms";
  if (ms < 999.5) return `${Math.round(ms)} ms`;
  if (ms < 59_950) return `${+(ms / 1000).toFixed(1)} s`;
  const seconds = Math.round(ms / 1000);
  if (seconds < 3600) return `${Math.floor(seconds / 60)} min ${seconds % 60} s`;
  return `${Math.floor(seconds / 3600)} h ${Math.floor((seconds % 3600) / 60)} min`;
}

export function ago(at: number): string {
  const minutes = Math.floor((Date.now() - at) / 60_000);
  if (minutes < 1) return "just now";
  if (minutes < 60) return `${minutes} min ago`;
  if (minutes < 24 * 60) return `${Math.floor(minutes / 60)} h ago`;
  return new Date(at).toLocaleDateString(undefined, { dateStyle: "medium" });
}

export const headline = (task: string): string => clip(task.trim().split("\n", 1)[0] ?? "", 220);

/** A string as it is; anything else as indented JSON. */
export function pretty(value: unknown): string {
  return typeof value === "string" ? value : (JSON.stringify(value, null, 2) ?? "");
}

/** `local:owner/name` as `local:name`. The provider stays, so that a scripted model shows as one. */
export const shortModel = (spec: string): string => spec.replace(/:.*\/(?=.)/, ":");
