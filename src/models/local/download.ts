// One file, downloaded so that an interruption loses nothing and damage is noticed.
import { createHash } from "node:crypto";
import { createReadStream } from "node:fs";
import { mkdir, open, rename, rm, stat } from "node:fs/promises";
import { basename, dirname } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import type { ModelCall } from "../../core/contracts/model.ts";
import { isModelError, ModelError, messageOf } from "../../core/errors.ts";
import { isLoopback } from "../../net/index.ts";

const RETRY_WAITS_MS = [0, 250, 1000];
/** A hub that has sent part of a file is known to work, so the network gets two minutes to come back. */
const RESUME_WAITS_MS = [0, 1000, 2000, 4000, 8000, 15_000, 30_000, 60_000];
const IDLE_MS = 60_000;
const PROGRESS_MS = 100;
const SLOW_TO_CHECK_BYTES = 500e6;

export interface Response {
  status: number;
  headers: Record<string, string | undefined>;
  body: AsyncIterable<Uint8Array>;
  discard(): void;
}

export interface RemoteFile {
  size: number | undefined;
  /** SHA-256 for a large file, and git's blob id for a small one. */
  hash: string | undefined;
  open(headers: Record<string, string>): Promise<Response>;
}

/** A connection that broke after it had brought more of the file. The retries start afresh. */
class Interrupted extends Error {}

/** A whole file that is not the one promised. It may be gigabytes, so it is fetched only once more. */
class Mismatch extends Error {}

const isFromDisk = (error: unknown): boolean => /^(ENOSPC|EDQUOT|EACCES|EROFS)/.test(messageOf(error));

/** One request, on a connection of its own. Unlike the models' client, it reads only as fast as the disk writes. */
export async function send(
  method: "GET" | "HEAD",
  url: URL,
  headers: Record<string, string>,
  signal: AbortSignal,
): Promise<Response> {
  const { Agent, EnvHttpProxyAgent, request } = await import("undici");
  const timeouts = { headersTimeout: IDLE_MS, bodyTimeout: IDLE_MS };
  const dispatcher = isLoopback(url) ? new Agent(timeouts) : new EnvHttpProxyAgent(timeouts);
  const response = await request(url, {
    method,
    headers: { ...headers, "user-agent": "thoughtloop" },
    signal,
    dispatcher,
    reset: true,
  });
  // Whoever reads the body gets its error, even one that came before the reading began.
  const body = response.body.on("error", () => {});
  return {
    status: response.statusCode,
    headers: Object.fromEntries(Object.entries(response.headers).map(([name, value]) => [name, [value].flat()[0]])),
    body,
    discard: () => body.destroy(),
  };
}

export async function withRetries<Value>(
  what: string,
  { signal, onProgress }: ModelCall,
  attempt: () => Promise<Value>,
): Promise<Value> {
  let waits = [...RETRY_WAITS_MS];
  for (let mismatches = 0; ; ) {
    try {
      return await attempt();
    } catch (cause) {
      signal.throwIfAborted();
      if (isModelError(cause) || isFromDisk(cause)) throw cause;
      if (cause instanceof Interrupted) waits = [...RESUME_WAITS_MS];
      if (cause instanceof Mismatch) mismatches++;
      const wait = waits.shift();
      if (wait === undefined || mismatches > 1) {
        const message = `Cannot download ${what}: ${messageOf(cause)}. Check the network or HF_ENDPOINT, and run again: what has arrived is kept.`;
        throw new ModelError("download-failed", message, { cause });
      }
      if (wait > 1000) onProgress?.({ label: `The download of ${what} broke. Trying again in ${wait / 1000} s` });
      await sleep(wait, undefined, { signal });
    }
  }
}

/** One attempt. `target` appears only when it is whole and verified. */
export async function download(remote: RemoteFile, target: string, call: ModelCall): Promise<void> {
  const name = basename(target);
  if ((await sizeOf(target)) > 0 && (await isIntact(target, remote, name, call))) return;
  await mkdir(dirname(target), { recursive: true });
  // Named by the hash, so that we never resume the bytes of another version.
  const partial = `${target}.${remote.hash?.slice(0, 16) ?? remote.size}.part`;
  const have = await sizeOf(partial);
  if (have === 0 || have !== remote.size)
    await receive(remote, partial, have < (remote.size ?? 0) ? have : 0, name, call);
  if (!(await isIntact(partial, remote, name, call))) {
    await rm(partial);
    throw new Mismatch(`${name} does not match its checksum, and was discarded`);
  }
  await rename(partial, target);
}

async function receive(
  { open: request, size }: RemoteFile,
  partial: string,
  from: number,
  name: string,
  { onProgress }: ModelCall,
): Promise<void> {
  const response = await request(from > 0 ? { range: `bytes=${from}-` } : {});
  const isResumed = response.status === 206;
  let done = isResumed ? from : 0;
  let reportedAt = 0;
  const file = await open(partial, isResumed ? "a" : "w");
  try {
    for await (const chunk of response.body) {
      await file.writeFile(chunk);
      done += chunk.length;
      if (done > (size ?? Infinity)) break;
      if (done !== size && Date.now() - reportedAt < PROGRESS_MS) continue;
      reportedAt = Date.now();
      onProgress?.({ label: `Downloading ${name}`, done, total: size, unit: "bytes" });
    }
    if (done < (size ?? 0)) throw new Error("the connection closed early");
  } catch (cause) {
    // A server that ignores ranges starts over each time, and might do so for ever.
    const hasGained = done > from && (isResumed || from === 0) && size !== undefined && !isFromDisk(cause);
    throw hasGained ? new Interrupted(messageOf(cause)) : cause;
  } finally {
    await file.close();
  }
}

async function isIntact(
  path: string,
  { size, hash }: RemoteFile,
  name: string,
  { signal, onProgress }: ModelCall,
): Promise<boolean> {
  const actual = await sizeOf(path);
  if (actual !== (size ?? actual)) return false;
  if (!hash) return true;
  if (actual > SLOW_TO_CHECK_BYTES) onProgress?.({ label: `Checking ${name}` });
  const digest = hash.length === 64 ? createHash("sha256") : createHash("sha1").update(`blob ${actual}\0`);
  for await (const chunk of createReadStream(path, { signal, highWaterMark: 1 << 20 })) digest.update(chunk);
  return digest.digest("hex") === hash;
}

async function sizeOf(path: string): Promise<number> {
  return (await stat(path).catch(() => undefined))?.size ?? 0;
}
