import { closeSync, existsSync, mkdirSync, openSync, rmSync, statSync } from "node:fs";
import { dirname } from "node:path";
import { setTimeout } from "node:timers/promises";
import { isThoughtloopError, messageOf, ThoughtloopError } from "../../core/errors.ts";
import { type Database, driverWithFts5, openDatabase, sqliteCode } from "../../sqlite/driver.ts";
import { SCHEMA } from "./store.ts";

const SQLITE_BUSY = 5;
const SQLITE_CORRUPT = 11;
const SQLITE_NOTADB = 26;
const MAX_WAIT_MS = 30 * 60_000;

/** One for each index. A connection for each search would pile up: libsql closes files only when it is collected. */
const readers = new Map<string, { db: Database; inode: number }>();

/** The index works, but lacks what the model asked for. */
export class NotFound extends Error {}

/** Lends the process's connection for reading. A damaged index is deleted, and `work` runs again on an empty one. */
export async function withIndex<Result>(
  path: string,
  signal: AbortSignal | undefined,
  work: (db: Database) => Promise<Result> | Result,
): Promise<Result> {
  const attempt = () => whenFree(() => work(readerOf(path)), signal);
  try {
    return await attempt().catch((error) => {
      if (![SQLITE_CORRUPT, SQLITE_NOTADB].includes(sqliteCode(error) ?? 0)) throw error;
      rmSync(path, { force: true });
      return attempt();
    });
  } catch (cause) {
    signal?.throwIfAborted();
    if (isThoughtloopError(cause) || cause instanceof NotFound) throw cause;
    const advice = "Set THOUGHTLOOP_CACHE to a writable folder with free space.";
    const message = `Cannot use the search index ${path} (${messageOf(cause)}). ${advice}`;
    throw new ThoughtloopError("index-unusable", message, { cause });
  }
}

/** Waits for another writer to finish. SQLite's own waiting would block the whole process. */
export async function whenFree<Result>(
  work: () => Promise<Result> | Result,
  signal: AbortSignal | undefined,
): Promise<Result> {
  const deadline = Date.now() + MAX_WAIT_MS;
  for (;;) {
    try {
      return await work();
    } catch (error) {
      if (sqliteCode(error) !== SQLITE_BUSY) throw error;
      if (Date.now() > deadline) {
        throw new ThoughtloopError(
          "index-unusable",
          "Another process has held the search index for 30 minutes. End it.",
        );
      }
      await setTimeout(100, undefined, { signal });
    }
  }
}

function readerOf(path: string): Database {
  const cached = readers.get(path);
  if (cached && cached.inode === statSync(path, { throwIfNoEntry: false })?.ino) return cached.db;
  readers.delete(path);
  cached?.db.close();
  const db = openIndex(path);
  readers.set(path, { db, inode: statSync(path).ino });
  return db;
}

export function openIndex(path: string): Database {
  if (!existsSync(path)) createPrivateFile(path);
  const db = openDatabase(path, driverWithFts5());
  try {
    db.exec(
      "PRAGMA busy_timeout = 0; PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL; PRAGMA secure_delete = ON;",
    );
    db.exec(SCHEMA);
    return db;
  } catch (error) {
    db.close();
    throw error;
  }
}

/** It will hold the documents' text. SQLite gives its side files the same mode; a deleted index may have left some. */
function createPrivateFile(path: string): void {
  mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
  for (const suffix of ["-wal", "-shm"]) rmSync(path + suffix, { force: true });
  closeSync(openSync(path, "a", 0o600));
}
