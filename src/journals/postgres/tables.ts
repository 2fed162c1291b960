// The statements on runs. A write is one statement, so that a frozen process holds no lock.

import type { Letter, RunChoices, RunFilter, Write } from "../../core/contracts/journal.ts";
import { blobsOf, type RunEvent } from "../../core/record/events.ts";
import { runNotFound } from "../errors.ts";
import { choicesOf, listingClause } from "../listing.ts";
import { columnsOf, comparable, lastSeqAfter, parseEvents, parseStored } from "../rows.ts";
import { wordsOf } from "../search.ts";
import type { Prepared, Query } from "./schema.ts";

export interface RunRow {
  key: string;
  id: string;
  started_at: number;
  status: string;
  seq: number;
  owner: string;
  /** Whether the owner's heartbeat is recent, by the database's clock. */
  fresh: boolean;
  summary: string;
}

export interface Claim {
  id: string;
  key: string;
  owner: string;
  seq: number;
}

// Shorter than the queue's ten seconds, so that the run is free by the time its job comes back.
const FRESH = "seen_at > now() - interval '9 seconds'";
const RUN_ROW = `SELECT key, id, started_at, status, seq, owner, ${FRESH} AS fresh, summary FROM thoughtloop.runs`;
const COLUMNS = "owner, seq, summary, parent_id, group_id, started_at, status, agent, model, task, seen_at";
const VALUES = "$3, $4, $5, $6, $7, $8, $9, $10, $11, $12, now()";

const EVENTS = `events AS (
  INSERT INTO thoughtloop.events (run, seq, body, words) SELECT key, $2::integer + n, body, nullif(words, '')
  FROM run, unnest(string_to_array($13, E'\\n'), string_to_array($14, E'\\n')) WITH ORDINALITY AS line (body, words, n))`;
// The no-op update locks an existing blob, so that a concurrent deletion cannot remove it.
const EXTRAS = `blobs AS (
  INSERT INTO thoughtloop.blobs SELECT hash, body FROM run, unnest($15::text[], $16::text[]) AS blob (hash, body)
  ON CONFLICT (hash) DO UPDATE SET hash = excluded.hash
), uses AS (
  INSERT INTO thoughtloop.blob_uses SELECT key, hash FROM run, unnest($17::text[]) AS hash ON CONFLICT DO NOTHING
), letters AS (
  DELETE FROM thoughtloop.letters WHERE run = (SELECT key FROM run) AND id = ANY ($18::bigint[])
), start AS (
  UPDATE thoughtloop.events SET body = $19 WHERE run = (SELECT key FROM run) AND seq = 1 AND $19::text IS NOT NULL)`;
const INSERT = `INSERT INTO thoughtloop.runs (id, ${COLUMNS}) VALUES ($1, ${VALUES}) ON CONFLICT (id) DO NOTHING`;
const UPDATE = `UPDATE thoughtloop.runs SET (${COLUMNS}) = (${VALUES}) WHERE key = $1 AND owner = $3 AND seq = $2`;

const prepared = (name: string, text: string): Prepared => ({ name: `thoughtloop-${name}`, text });
const writing = (name: string, run: string): Record<"plain" | "full", Prepared> => ({
  plain: prepared(name, `WITH run AS (${run} RETURNING key), ${EVENTS} SELECT key FROM run`),
  full: prepared(`${name}-full`, `WITH run AS (${run} RETURNING key), ${EVENTS}, ${EXTRAS} SELECT key FROM run`),
});
const CREATE = writing("create", INSERT);
const APPEND = writing("append", UPDATE);

/** Creates the run if the claim has no key yet. Returns the key, or nothing if the id is taken or the lease is lost. */
export async function writeRun(query: Query, claim: Claim, write: Write): Promise<string | undefined> {
  const { id, key, owner, seq } = claim;
  const { events, start, summary, letterIds = [] } = write;
  const lines = events.map((event) => JSON.stringify(event)).join("\n");
  const row = [owner, lastSeqAfter(id, write, seq), JSON.stringify(summary), ...columnsOf(summary)];
  const values: unknown[] = [key || comparable(id), seq, ...row, lines, events.map(wordsOf).join("\n")];
  const hashes = [...(write.blobs?.keys() ?? [])].sort();
  const used = [...hashes, ...events.flatMap(blobsOf)];
  const full = used.length + letterIds.length > 0 || start !== undefined;
  if (full)
    values.push(
      hashes,
      hashes.map((hash) => JSON.stringify(write.blobs?.get(hash))),
      used,
      letterIds,
      start ? JSON.stringify(start) : null,
    );
  const [written] = await query<{ key: string }>((key ? APPEND : CREATE)[full ? "full" : "plain"], values);
  return written?.key;
}

const FIND = prepared("find", `${RUN_ROW} WHERE id = $1`);

export async function findRun(query: Query, id: string): Promise<RunRow | undefined> {
  return (await query<RunRow>(FIND, [comparable(id)]))[0];
}

export async function getRun(query: Query, id: string): Promise<RunRow> {
  const row = await findRun(query, id);
  if (!row) throw runNotFound(id);
  return row;
}

/** Succeeds only if nothing has changed since `row` was read, an owner's heartbeat included. */
export async function takeOver(query: Query, row: RunRow, owner: string): Promise<boolean> {
  const sql = `UPDATE thoughtloop.runs SET owner = $1, seen_at = now()
    WHERE key = $2 AND owner = $3 AND seq = $4 AND ($5 OR NOT ${FRESH}) RETURNING key`;
  return (await query(sql, [owner, row.key, row.owner, row.seq, row.fresh])).length > 0;
}

// OFFSET keeps the planner to one look-up for each run. Without statistics it would read every event for each word.
const HAS_WORD = `(strpos(task, ?) > 0 OR EXISTS (
  SELECT FROM thoughtloop.events WHERE run = key AND words IS NOT NULL AND strpos(words, ?) > 0 OFFSET 0))`;

export async function listRuns(query: Query, filter: RunFilter): Promise<RunRow[]> {
  const after = filter.cursor === undefined ? undefined : await getRun(query, filter.cursor);
  const { sql, values } = listingClause(filter, after, HAS_WORD);
  let place = 0;
  return query(`${RUN_ROW} ${sql.replaceAll("?", () => `$${++place}`)}`, values);
}

export async function listChoices(query: Query): Promise<RunChoices> {
  return choicesOf(
    await query(`SELECT DISTINCT agent, model, group_id AS "group" FROM thoughtloop.runs WHERE parent_id = ''`),
  );
}

export async function readLetters(query: Query, id: string): Promise<Letter[]> {
  const { key } = await getRun(query, id);
  const rows = await query<{ body: string }>("SELECT body FROM thoughtloop.letters WHERE run = $1 ORDER BY id", [key]);
  return rows.map(({ body }) => parseStored(body, `A letter to run ${id}`));
}

const READ = prepared(
  "read",
  `SELECT runs.seq AS last, body FROM thoughtloop.runs
  LEFT JOIN thoughtloop.events ON run = key AND events.seq > $2 WHERE id = $1 ORDER BY events.seq`,
);

export async function readEvents(query: Query, id: string, afterSeq: number): Promise<RunEvent[]> {
  const rows = await query<{ last: number; body: string }>(READ, [comparable(id), afterSeq]);
  if (!rows[0]) throw runNotFound(id);
  const bodies = rows.map((row) => row.body);
  return parseEvents(id, bodies, afterSeq, rows[0].last);
}

export async function rootAgentOf(query: Query, id: string): Promise<string | undefined> {
  const sql = `WITH RECURSIVE line AS (
      SELECT parent_id, agent FROM thoughtloop.runs WHERE id = $1
      UNION SELECT runs.parent_id, runs.agent FROM thoughtloop.runs JOIN line ON runs.id = line.parent_id
    ) SELECT agent FROM line WHERE parent_id = ''`;
  return (await query<{ agent: string }>(sql, [comparable(id)]))[0]?.agent;
}

export async function lockFamily(query: Query, id: string): Promise<RunRow[]> {
  const sql = `WITH RECURSIVE family AS (
      SELECT id FROM thoughtloop.runs WHERE id = $1
      UNION SELECT runs.id FROM thoughtloop.runs JOIN family ON runs.parent_id = family.id
    ) ${RUN_ROW} WHERE id = ANY (ARRAY(SELECT id FROM family)) ORDER BY key FOR UPDATE`;
  return query(sql, [comparable(id)]);
}

export async function deleteRuns(query: Query, keys: string[]): Promise<void> {
  const blobs = await query<{ hash: string }>(
    `WITH uses AS (DELETE FROM thoughtloop.blob_uses WHERE run = ANY ($1) RETURNING hash),
      events AS (DELETE FROM thoughtloop.events WHERE run = ANY ($1)),
      runs AS (DELETE FROM thoughtloop.runs WHERE key = ANY ($1))
    SELECT hash FROM thoughtloop.blobs WHERE hash IN (SELECT hash FROM uses) ORDER BY hash FOR UPDATE`,
    [keys],
  );
  const unused = "NOT EXISTS (SELECT FROM thoughtloop.blob_uses WHERE hash = blobs.hash)";
  await query(`DELETE FROM thoughtloop.blobs WHERE hash = ANY ($1) AND ${unused}`, [blobs.map((blob) => blob.hash)]);
}

/** A locked row is being appended to, which renews its lease too. */
export async function renew(query: Query, claims: readonly Claim[]): Promise<void> {
  await query(
    `UPDATE thoughtloop.runs SET seen_at = now() WHERE key = ANY (ARRAY(
      SELECT key FROM thoughtloop.runs WHERE key = ANY ($1) AND owner = ANY ($2) FOR NO KEY UPDATE SKIP LOCKED))`,
    [claims.map((claim) => claim.key), claims.map((claim) => claim.owner)],
  );
}

export async function lastSeqs(query: Query, ids: readonly string[]): Promise<Map<string, number>> {
  const sql = "SELECT id, seq FROM thoughtloop.runs WHERE id = ANY ($1)";
  const rows = await query<{ id: string; seq: number }>(sql, [ids.map((id) => comparable(id))]);
  return new Map(rows.map((row) => [row.id, row.seq]));
}
