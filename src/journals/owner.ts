// Who owns a run, and whether that process is alive. An owner is written as `pid start scope lease`.
import { readFileSync, readlinkSync } from "node:fs";
import { hostname } from "node:os";
import { hasCode } from "../core/errors.ts";

const UNKNOWN = "-";
const SELF = thisProcess();

/** `scope` is where a pid means the same process: one boot of one machine, and one container. */
function thisProcess(): { start: string; scope: string } {
  try {
    const boot = readFileSync("/proc/sys/kernel/random/boot_id", "utf8").slice(0, 13);
    return { start: startOf(process.pid), scope: `${boot}/${readlinkSync("/proc/self/ns/pid").replace(/\D/g, "")}` };
  } catch {
    return { start: UNKNOWN, scope: encodeURIComponent(hostname()) };
  }
}

/** When a process started, which tells it from a later one with the same pid. Linux only. */
function startOf(pid: number): string {
  const stat = readFileSync(`/proc/${pid}/stat`, "utf8");
  const fields = stat.slice(stat.lastIndexOf(")") + 2).split(" ");
  return fields[0] === "Z" || fields[0] === "X" ? "ended" : String(fields[19]);
}

export function newOwner(): string {
  return `${process.pid} ${SELF.start} ${SELF.scope} ${Math.random().toString(36).slice(2)}`;
}

export const describeOwner = (owner: string): string => `process ${Number.parseInt(owner, 10)}`;

/** Asks the operating system, so that a dead owner is replaced at once. For `unknown`, the heartbeat decides. */
export function livenessOf(owner: string): "alive" | "dead" | "unknown" {
  if (owner === "") return "dead";
  const [pid, start, scope] = owner.split(" ");
  if (scope !== SELF.scope) return "unknown";
  try {
    process.kill(Number(pid), 0);
  } catch (error) {
    if (hasCode(error, "ESRCH")) return "dead";
  }
  if (start === UNKNOWN) return "unknown";
  try {
    return start === startOf(Number(pid)) ? "alive" : "dead";
  } catch {
    return "unknown";
  }
}
