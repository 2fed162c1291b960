// SQLite needs free space even to read (for its write-ahead log's index) and to delete (for the log itself).
import { statfsSync, statSync } from "node:fs";
import { dirname } from "node:path";
import type { Write } from "../../core/contracts/journal.ts";
import type { Database } from "../../sqlite/driver.ts";
import { wordsOf } from "../search.ts";

const INDEX_BYTES = 32_768;
const NEARLY_FULL_BYTES = 64 * 2 ** 20;
/** The table and index pages that a write may touch, including those for taking and releasing the lease. */
const PAGES_TOUCHED_BYTES = 100_000;
/** Compacting holds the file in memory, twice. */
const MAX_COMPACTED_BYTES = 500 * 2 ** 20;

const sizeOf = (path: string): number => statSync(path, { throwIfNoEntry: false })?.size ?? 0;

/** Infinity where the file system does not report it. */
function freeBytes(path: string): number {
  try {
    const { blocks, bfree, bavail, bsize } = statfsSync(dirname(path));
    return blocks > 0 ? (process.getuid?.() === 0 ? bfree : bavail) * bsize : Number.POSITIVE_INFINITY;
  } catch {
    return Number.POSITIVE_INFINITY;
  }
}

/** Whether the file holds the whole journal, and there is no room to open it in the usual way. */
export function lacksRoomToOpen(path: string): boolean {
  if (sizeOf(path) === 0 || sizeOf(`${path}-wal`) > 0 || sizeOf(`${path}-shm`) >= INDEX_BYTES) return false;
  return freeBytes(path) < INDEX_BYTES;
}

export const isNearlyFull = (path: string): boolean => freeBytes(path) < NEARLY_FULL_BYTES;

/** A log that cannot be checkpointed into the file blocks every deletion, so a write needs room in both. */
export function hasRoomFor(db: Database, path: string, writes: readonly Write[]): boolean {
  db.exec("PRAGMA wal_checkpoint(TRUNCATE)");
  const texts = writes.flatMap(({ events, blobs, summary }) => [
    JSON.stringify([events, summary]),
    ...events.map(wordsOf),
    ...[...(blobs?.values() ?? [])].map((blob) => JSON.stringify(blob)),
  ]);
  const bytes = PAGES_TOUCHED_BYTES + 1.1 * texts.reduce((sum, text) => sum + Buffer.byteLength(text), 0);
  const sql = "SELECT freelist_count * page_size AS reusable FROM pragma_freelist_count, pragma_page_size";
  return freeBytes(path) >= bytes + Math.max(0, bytes - (db.get<{ reusable: number }>(sql)?.reusable ?? 0));
}

/** Does `work` in place, with its undo log in memory, and gives the freed pages back to the disk. */
export function withoutLog<Result>(db: Database, path: string, work: (db: Database) => Result): Result {
  // A process that ended halfway would leave the file damaged. With a listener, these signals do not end it.
  const ignore = (): void => {};
  process.on("SIGINT", ignore).on("SIGTERM", ignore);
  try {
    db.exec("PRAGMA journal_mode = MEMORY; PRAGMA temp_store = MEMORY");
    const result = work(db);
    if (sizeOf(path) <= MAX_COMPACTED_BYTES) db.exec("VACUUM");
    return result;
  } finally {
    process.off("SIGINT", ignore).off("SIGTERM", ignore);
    db.exec("PRAGMA locking_mode = NORMAL; PRAGMA journal_mode = WAL");
  }
}
