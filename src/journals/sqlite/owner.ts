// Who owns a run, and whether they still live. An owner is written as `pid start scope lease`.
import { readFileSync, readlinkSync } from "node:fs";
import { hostname } from "node:os";
import { hasCode } from "../../core/errors.ts";

export const HEARTBEAT_MS = 5_000;
const SILENCE_MS = 4 * HEARTBEAT_MS;
const UNKNOWN = "-";

let self: { start: string; scope: string } | undefined;

/** `scope` is where a pid means the same process: one boot of one machine, and one container. */
function thisProcess(): { start: string; scope: string } {
  if (self) return self;
  try {
    const boot = readFileSync("/proc/sys/kernel/random/boot_id", "utf8").slice(0, 13);
    self = { start: startOf(process.pid), scope: `${boot}/${readlinkSync("/proc/self/ns/pid").replace(/\D/g, "")}` };
  } catch {
    self = { start: UNKNOWN, scope: encodeURIComponent(hostname()) };
  }
  return self;
}

/** When a process started, which tells it from a later one with the same pid. Linux only. */
function startOf(pid: number): string {
  const stat = readFileSync(`/proc/${pid}/stat`, "utf8");
  const fields = stat.slice(stat.lastIndexOf(")") + 2).split(" ");
  return fields[0] === "Z" || fields[0] === "X" ? "ended" : String(fields[19]);
}

export function newOwner(): string {
  const { start, scope } = thisProcess();
  return `${process.pid} ${start} ${scope} ${Math.random().toString(36).slice(2)}`;
}

export const describeOwner = (owner: string): string => `process ${Number.parseInt(owner, 10)}`;

/** Asks the system where it can, so that a dead owner is replaced at once. Elsewhere a heartbeat decides. */
export function isAlive(owner: string, seenAt: number): boolean {
  if (owner === "") return false;
  const [pid, start, scope] = owner.split(" ");
  const heardLately = Date.now() - seenAt < SILENCE_MS;
  if (scope !== thisProcess().scope) return heardLately;
  try {
    process.kill(Number(pid), 0);
  } catch (error) {
    if (hasCode(error, "ESRCH")) return false;
  }
  try {
    return start === UNKNOWN ? heardLately : start === startOf(Number(pid));
  } catch {
    return heardLately;
  }
}
