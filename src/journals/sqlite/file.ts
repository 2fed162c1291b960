import { accessSync, closeSync, constants, mkdirSync, openSync, realpathSync, statSync } from "node:fs";
import { dirname } from "node:path";
import { pathToFileURL } from "node:url";
import type { Write } from "../../core/contracts/journal.ts";
import { hasCode } from "../../core/errors.ts";
import { type Database, type DriverName, openDatabase } from "../../sqlite/driver.ts";
import { openDatabases } from "../../sqlite/open-databases.ts";
import { journalClosed, journalTooNew } from "../errors.ts";
import { diskFull, explain, notAJournal } from "./failures.ts";
import { hasRoomFor, isNearlyFull, lacksRoomToOpen, withoutLog } from "./full-disk.ts";
import { APPLICATION_ID, addWords, MIGRATIONS } from "./schema.ts";

export interface SqliteOptions {
  /** Default: `node:sqlite` on Node 22.13 and later, and the `libsql` package before that. They share a file format. */
  driver?: DriverName;
  /** How many milliseconds to wait for another program's lock. The event loop is not blocked. Default 10,000. */
  lockWaitMs?: number;
}

// SQLite's own wait for a lock blocks the whole process, so it is short, and `use` does the rest.
const SETTINGS = `PRAGMA busy_timeout = 10; PRAGMA synchronous = NORMAL; PRAGMA secure_delete = ON;
  PRAGMA journal_size_limit = 8000000`;
/** On a disk with room, this many writes pass between checks of the free space. */
const UNCHECKED_WRITES = 32;
const SMALLEST_DATABASE = 512;

function closeAll(): void {
  for (const file of openDatabases.keys()) file.close();
}

/** A journal's database. It opens at first use, waits for locks without blocking the process, and explains failures. */
export class JournalFile {
  readonly #path: string;
  readonly #options: SqliteOptions;
  #db: Database | undefined;
  #closed = false;
  /** Set while the file is open only for reading, since the disk was full. */
  #isDiskFull = false;
  #uncheckedWrites = 0;

  constructor(path: string, options: SqliteOptions) {
    this.#path = path;
    this.#options = options;
  }

  /** `work` runs again if the file was locked, so it must be one statement, one transaction or only reads. */
  async use<Result>(work: (db: Database) => Result): Promise<Result> {
    let deadline: number | undefined;
    for (let attempt = 1; ; attempt++) {
      try {
        return work(this.#open());
      } catch (thrown) {
        const error = explain(this.#path, thrown);
        if (this.#isDiskFull && error.code === "journal-read-only") throw diskFull(this.#path);
        deadline ??= performance.now() + (this.#options.lockWaitMs ?? 10_000);
        if (error.code !== "journal-locked" || performance.now() >= deadline) throw error;
        await new Promise((resolve) => setTimeout(resolve, Math.random() * Math.min(2 * attempt, 20)));
      }
    }
  }

  /** Refuses writes that would take the last of the disk. */
  requireRoom(db: Database, writes: readonly Write[]): void {
    if (this.#uncheckedWrites-- > 0) return;
    if (!isNearlyFull(this.#path)) this.#uncheckedWrites = UNCHECKED_WRITES;
    else if (!hasRoomFor(db, this.#path, writes)) throw diskFull(this.#path);
  }

  /** As `use`, for a transaction that deletes. It works on a full disk too, so that one can make room. */
  async useToDelete<Result>(work: (db: Database) => Result): Promise<Result> {
    try {
      return await this.use(work);
    } catch (error) {
      if (!hasCode(error, "journal-full")) throw error;
    }
    return this.use((db) => {
      if (!this.#isDiskFull) return withoutLog(db, this.#path, work);
      // With an exclusive lock, a connection keeps the log's index in memory.
      const alone = openDatabase(this.#path, this.#options.driver);
      try {
        alone.exec(`PRAGMA locking_mode = EXCLUSIVE; ${SETTINGS}`);
        migrate(alone, this.#path);
        return withoutLog(alone, this.#path, work);
      } finally {
        alone.close();
      }
    });
  }

  /** Checkpoints the write-ahead log into the file, so that the one file is the whole journal. Also runs at exit. */
  close(): void {
    this.#closed = true;
    openDatabases.delete(this);
    if (openDatabases.size === 0) process.off("exit", closeAll);
    try {
      this.#db?.exec("PRAGMA busy_timeout = 0; PRAGMA wal_checkpoint(TRUNCATE)");
    } catch {
      // The log is safe where it is, and the next process checkpoints it.
    }
    this.#db?.close();
    this.#db = undefined;
  }

  #open(): Database {
    if (this.#db && !this.#isDiskFull) return this.#db;
    if (this.#closed) throw journalClosed();
    // An immutable connection would miss writes made once there is room, so it is reopened for each use.
    this.#db?.close();
    this.#db = undefined;
    const located = locate(this.#path);
    this.#isDiskFull = located === this.#path && lacksRoomToOpen(this.#path);
    const db = openDatabase(this.#isDiskFull ? immutable(this.#path) : located, this.#options.driver);
    try {
      db.exec(SETTINGS);
      migrate(db, this.#path);
    } catch (error) {
      db.close();
      throw error;
    }
    if (openDatabases.size === 0) process.on("exit", closeAll);
    openDatabases.set(this, realpathSync(this.#path));
    this.#db = db;
    return db;
  }
}

/** Creates a missing file for its user alone; SQLite gives the files beside it the same mode. */
function locate(path: string): string {
  const found = statSync(path, { throwIfNoEntry: false });
  if (!found) {
    mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
    closeSync(openSync(path, "a", 0o600));
    return path;
  }
  // SQLite would take a file of one byte for an empty database, and overwrite it.
  if (!found.isFile() || (found.size > 0 && found.size < SMALLEST_DATABASE)) throw notAJournal(path);
  // Even a reader needs to make files beside the journal, unless it opens the journal as immutable.
  const isReadOnly =
    !(isWritable(path) && isWritable(dirname(path))) && !statSync(`${path}-wal`, { throwIfNoEntry: false });
  return isReadOnly ? immutable(path) : path;
}

const immutable = (path: string): string => `${pathToFileURL(path)}?immutable=1`;

function isWritable(path: string): boolean {
  try {
    accessSync(path, constants.W_OK);
    return true;
  } catch (error) {
    return !["EACCES", "EPERM", "EROFS"].some((code) => hasCode(error, code));
  }
}

/** Writes nothing until the file is known to be ours, or empty. */
function migrate(db: Database, path: string): void {
  const found = schemaOf(db, path);
  if (found === MIGRATIONS.length) return;
  try {
    db.exec("PRAGMA journal_mode = WAL");
    db.transaction(() => {
      for (const migration of MIGRATIONS.slice(schemaOf(db, path))) migration(db);
      db.exec(`PRAGMA application_id = ${APPLICATION_ID}; PRAGMA user_version = ${MIGRATIONS.length}`);
    });
  } catch (error) {
    if (found === 0 || !["journal-read-only", "journal-full"].includes(explain(path, error).code)) throw error;
    db.exec("PRAGMA temp_store = MEMORY");
    addWords(db, "temp");
  }
}

function schemaOf(db: Database, path: string): number {
  const { application, version, tables } = db.get(
    `SELECT application_id AS application, user_version AS version, (SELECT count(*) FROM sqlite_master) AS tables
     FROM pragma_application_id, pragma_user_version`,
  ) as { application: number; version: number; tables: number };
  if (application !== APPLICATION_ID && application + version + tables !== 0) throw notAJournal(path);
  if (version > MIGRATIONS.length) throw journalTooNew(path, version, MIGRATIONS.length);
  return version;
}
