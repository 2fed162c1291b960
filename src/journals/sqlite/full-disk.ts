// SQLite needs room even to read, for the index of its log, and to delete, for the log itself.
import { statfsSync, statSync } from "node:fs";
import { dirname } from "node:path";
import type { Database } from "../../sqlite/driver.ts";

const INDEX_BYTES = 32_768;
/** Compacting holds the file in memory, twice. */
const MAX_COMPACTED_BYTES = 500 * 2 ** 20;

const sizeOf = (path: string): number => statSync(path, { throwIfNoEntry: false })?.size ?? 0;

/** Whether the file holds the whole journal, and there is no room to open it in the usual way. */
export function lacksRoomToOpen(path: string): boolean {
  if (sizeOf(path) === 0 || sizeOf(`${path}-wal`) > 0 || sizeOf(`${path}-shm`) >= INDEX_BYTES) return false;
  const { blocks, bavail, bsize } = statfsSync(dirname(path));
  return blocks > 0 && bavail * bsize < INDEX_BYTES;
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
