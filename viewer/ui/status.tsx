import type { JSX } from "preact";
import type { Status } from "../data/trace.ts";
import { Icon, type IconName } from "./icon.tsx";

export type Tone = "good" | "bad" | "warn" | "live" | "plain";

export const STATUSES: Record<Status, { label: string; icon: IconName; tone: Tone }> = {
  paused: { label: "Needs you", icon: "paused", tone: "warn" },
  running: { label: "Running", icon: "spinner", tone: "live" },
  done: { label: "Done", icon: "done", tone: "good" },
  stopped: { label: "Stopped", icon: "stopped", tone: "plain" },
  failed: { label: "Failed", icon: "failed", tone: "bad" },
  queued: { label: "Queued", icon: "clock", tone: "plain" },
  waiting: { label: "Waiting", icon: "clock", tone: "live" },
  interrupted: { label: "Interrupted", icon: "warn", tone: "warn" },
};

export const StatusPill = ({ status }: { status: Status }): JSX.Element => <Pill {...STATUSES[status]} />;

export function Pill({ label, icon, tone }: { label: string; icon: IconName; tone: Tone }): JSX.Element {
  return (
    <span class={`pill ${tone}`}>
      <Icon name={icon} />
      {label}
    </span>
  );
}
