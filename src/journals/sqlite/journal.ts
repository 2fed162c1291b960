import { resolve } from "node:path";
import type {
  Journal,
  Lease,
  Letter,
  ListedRun,
  MemoryStore,
  RunChoices,
  RunFilter,
  Write,
} from "../../core/contracts/journal.ts";
import { ThoughtloopError } from "../../core/errors.ts";
import type { RunEvent } from "../../core/record/events.ts";
import { warnOfUnknown } from "../../core/unknown-options.ts";
import { type Database, text } from "../../sqlite/driver.ts";
import { leaseLost, runOwned } from "../errors.ts";
import { InboxReader, Watchers } from "../listeners.ts";
import { describeOwner, livenessOf, newOwner } from "../owner.ts";
import { parseStored, wholeCount } from "../rows.ts";
import { JournalFile, type SqliteOptions } from "./file.ts";
import { sqliteMemories } from "./memories.ts";
import * as tables from "./tables.ts";

const POLL_MS = 50;
const HEARTBEAT_MS = 5_000;
const LEASE_MS = 20_000;

interface Held extends tables.Claim {
  reader: InboxReader;
}

/** Keeps runs in one private file, which many processes on a machine may share. It is created at first use. */
export function sqliteJournal(path: string, options: SqliteOptions = {}): Journal {
  warnOfUnknown("sqliteJournal()", options, ["driver", "lockWaitMs"]);
  if (typeof path !== "string" || path === "" || path === ":memory:") {
    throw new ThoughtloopError("journal-invalid", 'sqliteJournal() needs the path of a file, such as "runs.db".');
  }
  return new SqliteJournal(new JournalFile(resolve(path), options));
}

class SqliteJournal implements Journal {
  readonly memories: MemoryStore;
  readonly #file: JournalFile;
  readonly #watchers = new Watchers();
  /** By owner. */
  readonly #held = new Map<string, Held>();
  /** Leases that were released, where writing that to the file has not succeeded yet. */
  readonly #unreleased = new Map<string, Held>();
  #dataVersion: number | undefined;
  #poller: NodeJS.Timeout | undefined;
  #polling = false;
  #beatAt = 0;

  constructor(file: JournalFile) {
    this.#file = file;
    this.memories = sqliteMemories(file);
  }

  create(id: string, write: Write): Promise<Lease> {
    return this.#file.use((db) => {
      this.#file.requireRoom(db, [write]);
      const claim = commit(db, write, () => tables.insertRun(db, id, newOwner(), write));
      this.#watchers.notify(id);
      return this.#lease({ ...claim, reader: new InboxReader() });
    });
  }

  createAll(writes: readonly Write[]): Promise<void> {
    return this.#file.use((db) => {
      this.#file.requireRoom(db, writes);
      db.transaction(() => writes.map((write) => tables.insertRun(db, write.summary.id, "", write)));
      for (const { summary } of writes) this.#watchers.notify(summary.id);
    });
  }

  claim(id: string): Promise<Lease> {
    return this.#file.use((db) => {
      const held = db.transaction(() => {
        const row = tables.getRun(db, id);
        this.#refuseIfOwned(row);
        const held = { id, key: row.key, seq: row.seq, owner: newOwner(), reader: new InboxReader() };
        db.run("UPDATE runs SET owner = ?, seen_at = ? WHERE key = ?", held.owner, Date.now(), held.key);
        readInboxes(db, [held]);
        return held;
      });
      return this.#lease(held);
    });
  }

  read(id: string, afterSeq = 0): Promise<RunEvent[]> {
    return this.#file.use((db) => tables.readEvents(db, id, wholeCount(afterSeq)));
  }

  async blob(hash: string): Promise<string | undefined> {
    const row = await this.#file.use((db) =>
      db.get<{ body: string }>(`SELECT ${text("body")} FROM blobs WHERE hash = ?`, hash),
    );
    return row && parseStored<string>(row.body, `Blob ${hash}`);
  }

  async find(id: string): Promise<ListedRun | undefined> {
    const row = await this.#file.use((db) => tables.findRun(db, id));
    return row && this.#listed(row);
  }

  async list(filter: RunFilter = {}): Promise<ListedRun[]> {
    const rows = await this.#file.use((db) => tables.listRuns(db, filter));
    return rows.map((row) => this.#listed(row));
  }

  choices(): Promise<RunChoices> {
    return this.#file.use(tables.listChoices);
  }

  letters(id: string): Promise<Letter[]> {
    return this.#file.use((db) => tables.readLetters(db, id));
  }

  post(id: string, letter: Letter): Promise<void> {
    const body = JSON.stringify(letter);
    return this.#file.use((db) => {
      db.transaction(() => db.run("INSERT INTO letters VALUES (NULL, ?, ?)", tables.getRun(db, id).key, body));
      readInboxes(db, this.#held.values());
    });
  }

  watch(id: string, onChange: () => void): () => void {
    this.#startPolling();
    return this.#watchers.add(id, onChange);
  }

  async delete(id: string): Promise<void> {
    const family = await this.#file.useToDelete((db) =>
      db.transaction(() => {
        const rows = tables.familyOf(db, id);
        for (const row of rows) this.#refuseIfOwned(row);
        for (const row of rows) tables.deleteRun(db, row.key);
        return rows;
      }),
    );
    for (const row of family) this.#watchers.notify(row.id);
  }

  async close(): Promise<void> {
    await Promise.all([...this.#held.values(), ...this.#unreleased.values()].map((held) => this.#release(held)));
    clearInterval(this.#poller);
    this.#file.close();
  }

  #isOwned(row: tables.RunRow): boolean {
    if (this.#held.has(row.owner)) return true;
    const liveness = this.#unreleased.has(row.owner) ? "dead" : livenessOf(row.owner);
    return liveness === "unknown" ? Date.now() - row.seen_at < LEASE_MS : liveness === "alive";
  }

  #refuseIfOwned(row: tables.RunRow): void {
    if (this.#isOwned(row)) throw runOwned(row.id, describeOwner(row.owner));
  }

  #listed(row: tables.RunRow): ListedRun {
    return { ...parseStored<ListedRun>(row.summary, `The summary of run ${row.id}`), owned: this.#isOwned(row) };
  }

  #lease(held: Held): Lease {
    this.#held.set(held.owner, held);
    this.#startPolling();
    return {
      append: (write) =>
        this.#file.use((db) => {
          if (!this.#held.has(held.owner)) throw leaseLost(held.id);
          this.#file.requireRoom(db, [write]);
          commit(db, write, () => tables.appendToRun(db, held, write));
          held.seq += write.events.length;
          held.summary = { ...write.summary };
          this.#watchers.notify(held.id);
        }),
      onLetter: (deliver) => held.reader.listen(deliver),
      release: () => this.#release(held),
    };
  }

  async #release(held: Held): Promise<void> {
    this.#held.delete(held.owner);
    this.#unreleased.set(held.owner, held);
    try {
      await this.#file.use((db) =>
        db.run("UPDATE runs SET owner = '' WHERE key = ? AND owner = ?", held.key, held.owner),
      );
      this.#unreleased.delete(held.owner);
    } catch {
      // The next heartbeat tries again.
    }
  }

  /** One timer serves every follower and lease, and never keeps the process alive. */
  #startPolling(): void {
    if (this.#poller) return;
    this.#beatAt = Date.now();
    this.#poller = setInterval(() => void this.#poll(), POLL_MS).unref();
  }

  async #poll(): Promise<void> {
    if (this.#watchers.size + this.#held.size + this.#unreleased.size === 0) {
      clearInterval(this.#poller);
      this.#poller = undefined;
    }
    if (this.#polling || !this.#poller) return;
    this.#polling = true;
    try {
      await this.#file.use((db) => this.#readOutsideChanges(db));
      if (Math.abs(Date.now() - this.#beatAt) >= HEARTBEAT_MS) await this.#beat();
    } catch {
      // Whoever reads or writes next gets the error.
    }
    this.#polling = false;
  }

  /** Costs one statement while no other process writes. */
  #readOutsideChanges(db: Database): void {
    const version = db.get<{ data_version: number }>("PRAGMA data_version")?.data_version;
    if (version === this.#dataVersion) return;
    readInboxes(db, this.#held.values());
    this.#watchers.compare(new Map(tables.lastSeqs(db, this.#watchers.ids())));
    this.#dataVersion = version;
  }

  async #beat(): Promise<void> {
    this.#beatAt = Date.now();
    await Promise.all([...this.#unreleased.values()].map((held) => this.#release(held)));
    if (this.#held.size === 0) return;
    const sql = "UPDATE runs SET seen_at = ? WHERE key = ? AND owner = ?";
    await this.#file.use((db) =>
      db.transaction(() => {
        for (const { key, owner } of this.#held.values()) db.run(sql, Date.now(), key, owner);
      }),
    );
  }
}

/** A plain commit survives the death of the process. Only `sync` pays for surviving a power cut. */
function commit<Result>(db: Database, { sync }: Write, work: () => Result): Result {
  if (!sync) return db.transaction(work);
  db.exec("PRAGMA synchronous = FULL; PRAGMA fullfsync = ON");
  try {
    return db.transaction(work);
  } finally {
    db.exec("PRAGMA synchronous = NORMAL");
  }
}

function readInboxes(db: Database, leases: Iterable<Held>): void {
  const byKey = new Map([...leases].map((held) => [held.key, held]));
  if (byKey.size === 0) return;
  const sql = `SELECT letters.id, run, ${text("owner")}, ${text("body")} FROM letters CROSS JOIN runs ON key = run
    WHERE owner <> '' ORDER BY letters.id`;
  for (const row of db.all<{ id: number; run: number; owner: string; body: string }>(sql)) {
    const held = byKey.get(row.run);
    if (held?.owner === row.owner) held.reader.offer(parseStored(row.body, `A letter to run ${held.id}`), row.id);
  }
}
