// Fills a cache folder exactly once, however many processes want it at the same time.
import { existsSync, mkdirSync, readdirSync, readFileSync, statSync, utimesSync, writeFileSync } from "node:fs";
import { mkdir, rename } from "node:fs/promises";
import { hostname } from "node:os";
import { basename, dirname, join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import type { ModelCall } from "../../core/contracts/model.ts";
import { hasCode } from "../../core/errors.ts";

const POLL_MS = 200;
const HEARTBEAT_MS = 5000;
const STALE_MS = 60_000;

export const draftOf = (folder: string): string => `${folder}.partial`;

/** `build` works in a draft folder, which outlives a failure so that the next attempt can go on from there. */
export async function buildOnce(
  folder: string,
  call: ModelCall,
  build: (draft: string) => Promise<void>,
): Promise<void> {
  for (let polls = 0; !existsSync(folder); polls++) {
    const release = tryLock(join(dirname(folder), ".locks", basename(folder)));
    if (!release) {
      if (polls === 0) call.onProgress?.({ label: `Waiting for another run to prepare ${basename(folder)}` });
      await sleep(POLL_MS, undefined, { signal: call.signal });
      continue;
    }
    try {
      if (existsSync(folder)) return;
      const draft = draftOf(folder);
      await mkdir(draft, { recursive: true });
      await build(draft);
      await rename(draft, folder);
    } finally {
      release();
    }
  }
}

/** Each holder creates the next numbered file and none is removed, so two cannot both take over from a dead one. */
function tryLock(locks: string): (() => void) | undefined {
  mkdirSync(locks, { recursive: true });
  const latest = Math.max(0, ...readdirSync(locks).map(Number).filter(Number.isInteger));
  if (latest > 0 && isHeld(join(locks, String(latest)))) return undefined;
  const mine = join(locks, String(latest + 1));
  try {
    writeFileSync(mine, `${process.pid} ${hostname()}`, { flag: "wx" });
  } catch (error) {
    if (hasCode(error, "EEXIST")) return undefined;
    throw error;
  }
  const touch = (time: Date): void => {
    if (existsSync(mine)) utimesSync(mine, time, time);
  };
  const heartbeat = setInterval(() => touch(new Date()), HEARTBEAT_MS).unref();
  return () => {
    clearInterval(heartbeat);
    touch(new Date(0));
  };
}

function isHeld(lock: string): boolean {
  if (Date.now() - statSync(lock).mtimeMs > STALE_MS) return false;
  const [pid, host] = readFileSync(lock, "utf8").split(" ");
  try {
    return host !== hostname() || process.kill(Number(pid), 0);
  } catch (error) {
    return !hasCode(error, "ESRCH");
  }
}
