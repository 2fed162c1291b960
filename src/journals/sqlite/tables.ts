// The statements on runs. Those that write expect to be inside a transaction.

import type { Letter, RunChoices, RunFilter, RunSummary, Write } from "../../core/contracts/journal.ts";
import { blobsOf, type RunEvent } from "../../core/record/events.ts";
import { type Database, text } from "../../sqlite/driver.ts";
import { leaseLost, runExists, runNotFound } from "../errors.ts";
import { choicesOf, listingClause } from "../listing.ts";
import { columnsOf, lastSeqAfter, parseEvents, parseStored, sameColumns } from "../rows.ts";
import { wordsOf } from "../search.ts";

export interface RunRow {
  key: number;
  id: string;
  started_at: number;
  seq: number;
  owner: string;
  seen_at: number;
  summary: string;
}

/** What an owner knows of its run, so that an append needs no read. */
export interface Claim {
  id: string;
  key: number;
  owner: string;
  seq: number;
  /** As last written by this owner. */
  summary?: RunSummary;
}

const RUN_ROW = `SELECT key, ${text("id")}, started_at, seq, ${text("owner")}, seen_at, ${text("summary")} FROM runs`;
// An event's key is its run's key, then its `seq`: one tree holds the events in order, and needs no index.
const EVENTS_OF_RUN = "key > (? << 32) + ? AND key < (? + 1) << 32";
const HAS_WORD = `(instr(task, ?) OR EXISTS (SELECT 1 FROM event_words
  WHERE event_words.key > runs.key << 32 AND event_words.key < (runs.key + 1) << 32 AND instr(words, ?)))`;

export const findRun = (db: Database, id: string): RunRow | undefined => db.get(`${RUN_ROW} WHERE id = ?`, id);

export function getRun(db: Database, id: string): RunRow {
  const row = findRun(db, id);
  if (!row) throw runNotFound(id);
  return row;
}

export function listRuns(db: Database, filter: RunFilter): RunRow[] {
  const after = filter.cursor === undefined ? undefined : getRun(db, filter.cursor);
  const { sql, values } = listingClause(filter, after, HAS_WORD);
  return db.all(`${RUN_ROW} ${filter.idPrefix ? "INDEXED BY sqlite_autoindex_runs_1" : ""} ${sql}`, ...values);
}

export function listChoices(db: Database): RunChoices {
  const sql = `SELECT DISTINCT ${text("agent")}, ${text("model")}, ${text("group_id")} FROM runs WHERE parent_id = ''`;
  const rows = db.all<{ agent: string; model: string; group_id: string }>(sql);
  return choicesOf(rows.map(({ agent, model, group_id }) => ({ agent, model, group: group_id })));
}

export function readLetters(db: Database, id: string): Letter[] {
  const sql = `SELECT ${text("body")} FROM letters WHERE run = ? ORDER BY id`;
  return db
    .all<{ body: string }>(sql, getRun(db, id).key)
    .map(({ body }) => parseStored(body, `A letter to run ${id}`));
}

export function readEvents(db: Database, id: string, afterSeq: number): RunEvent[] {
  const { key, seq } = getRun(db, id);
  if (seq <= afterSeq) return [];
  const rows = db.all<{ body: string }>(
    `SELECT ${text("body")} FROM events WHERE ${EVENTS_OF_RUN}`,
    key,
    afterSeq,
    key,
  );
  const bodies = rows.map((row) => row.body);
  if (rows.length === 0) getRun(db, id); // Deleted since the first statement, which is no damage.
  return parseEvents(id, bodies, afterSeq, seq);
}

export function insertRun(db: Database, id: string, owner: string, write: Write): Claim {
  const { summary } = write;
  const seq = lastSeqAfter(id, write, 0);
  if (findRun(db, id)) throw runExists(id);
  const values = [id, ...columnsOf(summary), seq, owner, Date.now(), JSON.stringify(summary)];
  db.run("INSERT INTO runs VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", ...values);
  const { key } = db.get("SELECT last_insert_rowid() AS key") as { key: number };
  insertContents(db, key, write);
  return { id, key, owner, seq, summary: { ...summary } };
}

/** Most appends leave the listed columns as they are, and so touch no index. */
export function appendToRun(db: Database, claim: Claim, write: Write): void {
  const { id, key, owner, seq } = claim;
  const { summary } = write;
  const values = [lastSeqAfter(id, write, seq), JSON.stringify(summary), key, owner, seq];
  if (db.run("UPDATE runs SET seq = ?, summary = ? WHERE key = ? AND owner = ? AND seq = ?", ...values) === 0) {
    throw leaseLost(id);
  }
  if (!claim.summary || !sameColumns(claim.summary, summary)) {
    const columns = "parent_id, group_id, started_at, status, agent, model, task";
    db.run(`UPDATE runs SET (${columns}) = (?, ?, ?, ?, ?, ?, ?) WHERE key = ?`, ...columnsOf(summary), key);
  }
  if (write.start) db.run("UPDATE events SET body = ? WHERE key = (? << 32) | 1", JSON.stringify(write.start), key);
  insertContents(db, key, write);
}

function insertContents(db: Database, key: number, write: Write): void {
  const use = (hash: string): number => db.run("INSERT OR IGNORE INTO blob_uses VALUES (?, ?)", key, hash);
  for (const event of write.events) {
    db.run("INSERT INTO events VALUES ((? << 32) | ?, ?)", key, event.seq, JSON.stringify(event));
    const words = wordsOf(event);
    if (words) db.run("INSERT OR REPLACE INTO event_words VALUES ((? << 32) | ?, ?)", key, event.seq, words);
    for (const hash of blobsOf(event)) use(hash);
  }
  for (const [hash, body] of write.blobs ?? []) {
    db.run("INSERT OR IGNORE INTO blobs VALUES (?, ?)", hash, JSON.stringify(body));
    use(hash);
  }
  for (const letterId of write.letterIds ?? []) db.run("DELETE FROM letters WHERE id = ? AND run = ?", letterId, key);
}

export function familyOf(db: Database, id: string): RunRow[] {
  getRun(db, id);
  const family = "SELECT ? UNION SELECT runs.id FROM runs JOIN family ON runs.parent_id = family.id";
  return db.all(`WITH RECURSIVE family (id) AS (${family}) ${RUN_ROW} WHERE id IN family`, id);
}

export function deleteRun(db: Database, key: number): void {
  const onlyHere = `SELECT hash FROM blob_uses AS mine WHERE run = ?
    AND NOT EXISTS (SELECT 1 FROM blob_uses WHERE hash = mine.hash AND run <> mine.run)`;
  db.run(`DELETE FROM blobs WHERE hash IN (${onlyHere})`, key);
  db.run("DELETE FROM blob_uses WHERE run = ?", key);
  db.run("DELETE FROM letters WHERE run = ?", key);
  for (const table of ["events", "event_words"]) db.run(`DELETE FROM ${table} WHERE ${EVENTS_OF_RUN}`, key, 0, key);
  db.run("DELETE FROM runs WHERE key = ?", key);
}

export function lastSeqs(db: Database, ids: readonly string[]): [id: string, seq: number][] {
  const sql = `SELECT json_group_array(json_array(runs.id, seq)) AS pairs
    FROM json_each(?) CROSS JOIN runs ON runs.id = value`;
  return JSON.parse(db.get<{ pairs: string }>(sql, JSON.stringify(ids))?.pairs ?? "[]");
}
