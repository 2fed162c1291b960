import { type Database, text } from "../../sqlite/driver.ts";
import { SEARCHED, wordsOfStored } from "../search.ts";

/** "TLOP", in the file's header. */
export const APPLICATION_ID = 0x544c4f50;

/** Entry n takes a journal from schema n to n + 1. Add entries; never edit one. See docs/format.md. */
export const MIGRATIONS: ((db: Database) => void)[] = [
  (db) =>
    db.exec(`CREATE TABLE runs (
    key INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE,
    parent_id TEXT NOT NULL, group_id TEXT NOT NULL, started_at INTEGER NOT NULL,
    status TEXT NOT NULL, agent TEXT NOT NULL, model TEXT NOT NULL, task TEXT NOT NULL,
    seq INTEGER NOT NULL, owner TEXT NOT NULL, seen_at INTEGER NOT NULL, summary TEXT NOT NULL);
  CREATE INDEX runs_by_parent ON runs (parent_id, started_at, key, status, agent, model);
  CREATE INDEX runs_by_group ON runs (group_id, started_at, key) WHERE group_id <> '';
  CREATE TABLE events (key INTEGER PRIMARY KEY, body TEXT NOT NULL);
  CREATE TABLE blobs (hash TEXT PRIMARY KEY, body TEXT NOT NULL);
  CREATE TABLE blob_uses (run INTEGER, hash TEXT, PRIMARY KEY (run, hash)) WITHOUT ROWID;
  CREATE INDEX blob_uses_by_hash ON blob_uses (hash);
  CREATE TABLE letters (id INTEGER PRIMARY KEY AUTOINCREMENT, run INTEGER NOT NULL, body TEXT NOT NULL);
  CREATE TABLE memories (
    key INTEGER PRIMARY KEY, user TEXT NOT NULL, id TEXT NOT NULL, kind TEXT NOT NULL, at INTEGER NOT NULL,
    body TEXT NOT NULL, UNIQUE (user, id));
  CREATE INDEX memories_by_time ON memories (user, kind, at);
  CREATE TABLE memory_terms (user TEXT, term TEXT, key INTEGER, PRIMARY KEY (user, term, key)) WITHOUT ROWID;`),
  (db) => addWords(db, "main"),
];

/** A journal that cannot be written gets the table in `temp`, for as long as it is open. */
export function addWords(db: Database, schema: "main" | "temp"): void {
  db.exec(`CREATE TABLE ${schema}.event_words (key INTEGER PRIMARY KEY, words TEXT NOT NULL)`);
  const searched = SEARCHED.map((type) => `instr(body, '"type":"${type}"')`).join(" OR ");
  const batch = `SELECT CAST(key AS TEXT) AS place, ${text("body")} FROM events WHERE key > ? AND (${searched}) ORDER BY key LIMIT 500`;
  for (let last: string | undefined = "0"; last !== undefined; ) {
    const rows: { place: string; body: string }[] = db.all(batch, last);
    for (const { place, body } of rows) db.run("INSERT INTO event_words VALUES (?, ?)", place, wordsOfStored(body));
    last = rows.at(-1)?.place;
  }
}
