// No Node imports here: the viewer uses this too.
import type { Origin, Usage } from "../core/record/events.ts";

/** Without `Intl`, which is slow to start. */
export const formatNumber = (value: number): string => String(Math.round(value)).replace(/\B(?=(\d{3})+$)/g, ",");

export const counted = (count: number, noun: string): string =>
  `${formatNumber(count)} ${noun}${count === 1 ? "" : "s"}`;

export const formatPercent = (share: number): string => `${(100 * share).toFixed(1)}%`;

export function formatBytes(bytes: number): string {
  if (bytes >= 1e9) return `${(bytes / 1e9).toFixed(1)} GB`;
  return bytes >= 1e6 ? `${Math.round(bytes / 1e6)} MB` : `${Math.round(bytes / 1e3)} kB`;
}

export function formatDuration(ms: number): string {
  if (ms < 999.5) return `${Math.round(ms)} ms`;
  if (ms < 59_950) return `${(ms / 1000).toFixed(1)} s`;
  const seconds = Math.round(ms / 1000);
  const minutes = Math.floor(seconds / 60);
  if (minutes < 60) return `${minutes} min ${seconds % 60} s`;
  return `${Math.floor(minutes / 60)} h ${minutes % 60} min`;
}

export function formatAge(at: number): string {
  const minutes = Math.floor((Date.now() - at) / 60_000);
  if (minutes < 1) return "just now";
  if (minutes < 60) return `${minutes} min ago`;
  return minutes < 48 * 60 ? `${Math.floor(minutes / 60)} h ago` : `${Math.floor(minutes / 1440)} days ago`;
}

export function formatUsd(usd: number): string {
  if (usd > 0 && usd < 0.0001) return "<$0.0001";
  return `$${usd.toFixed(usd === 0 || usd >= 1 ? 2 : 4)}`;
}

export function formatUsage({ inputTokens, cachedTokens, outputTokens, usd, estimated }: Usage): string {
  const cached = cachedTokens ? ` (${formatNumber(cachedTokens)} cached)` : "";
  const tokens = `${estimated ? "about " : ""}${formatNumber(inputTokens)} tokens in${cached}, ${formatNumber(outputTokens)} out`;
  return `${tokens} · ${usd === undefined ? "cost unknown" : formatUsd(usd)}`;
}

const ORIGINS: Record<Origin["from"], string> = {
  user: "from the user",
  instructions: "from the instructions",
  schema: "from the tool's schema",
  observation: "from the result of step",
  computed: "could be computed from known numbers",
  reworded: "reworded from known words",
  nowhere: "from nowhere: only the model has said it",
};

export const formatOrigin = ({ path, from, step }: Origin): string =>
  `${path || "The input"}: ${ORIGINS[from] ?? from}${step === undefined ? "" : ` ${step}`}`;
