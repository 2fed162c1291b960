import { ThoughtloopError } from "../../core/errors.ts";
import { journalTooNew } from "../errors.ts";
import { SEARCHED, wordsOfStored } from "../search.ts";

/** A statement on the hot path has a name, so that each connection plans it once. */
export type Prepared = { name: string; text: string };
export type Query = <Row>(sql: string | Prepared, values?: unknown[]) => Promise<Row[]>;

/**
 * Entry n takes a journal from schema n to n + 1. Add entries; never edit one.
 * JSON is kept as text, since `jsonb` refuses a NUL and reorders keys.
 */
const MIGRATIONS: ((query: Query) => Promise<unknown>)[] = [
  (query) =>
    query(`CREATE TABLE thoughtloop.version (version integer NOT NULL);
  INSERT INTO thoughtloop.version VALUES (0);
  CREATE TABLE thoughtloop.runs (
    key bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY, id text COLLATE "C" NOT NULL UNIQUE,
    parent_id text COLLATE "C" NOT NULL, group_id text NOT NULL, started_at double precision NOT NULL,
    status text NOT NULL, agent text NOT NULL, model text NOT NULL, task text NOT NULL,
    seq integer NOT NULL, owner text NOT NULL, seen_at timestamptz NOT NULL, summary text NOT NULL
  ) WITH (fillfactor = 70);
  CREATE INDEX runs_by_parent ON thoughtloop.runs (parent_id, started_at, key);
  CREATE INDEX runs_by_status ON thoughtloop.runs (status, started_at, key);
  CREATE INDEX runs_by_group ON thoughtloop.runs (group_id, started_at, key) WHERE group_id <> '';
  CREATE TABLE thoughtloop.events (run bigint, seq integer, body text NOT NULL, PRIMARY KEY (run, seq));
  CREATE TABLE thoughtloop.blobs (hash text PRIMARY KEY, body text NOT NULL);
  CREATE TABLE thoughtloop.blob_uses (run bigint, hash text, PRIMARY KEY (run, hash));
  CREATE INDEX blob_uses_by_hash ON thoughtloop.blob_uses (hash);
  CREATE TABLE thoughtloop.letters (
    id bigint GENERATED ALWAYS AS IDENTITY, run bigint REFERENCES thoughtloop.runs ON DELETE CASCADE,
    body text NOT NULL, PRIMARY KEY (run, id));
  CREATE TABLE thoughtloop.memories (
    key bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY, "user" text COLLATE "C" NOT NULL, id text COLLATE "C" NOT NULL,
    kind text NOT NULL, at double precision NOT NULL, body text NOT NULL, UNIQUE ("user", id));
  CREATE INDEX memories_by_time ON thoughtloop.memories ("user", at);
  CREATE TABLE thoughtloop.memory_terms (
    "user" text COLLATE "C", term text COLLATE "C", key bigint, PRIMARY KEY ("user", term, key));`),
  addWords,
];

/** A new column, not a new table: existing grants cover it, and workers of the previous version can keep writing. */
async function addWords(query: Query): Promise<void> {
  await query(`ALTER TABLE thoughtloop.events ADD COLUMN words text;
    DECLARE searched CURSOR FOR SELECT run, seq, body FROM thoughtloop.events WHERE body ~ '"type":"(${SEARCHED.join("|")})"'`);
  for (;;) {
    const rows = await query<{ run: string; seq: number; body: string }>("FETCH 500 FROM searched");
    if (rows.length === 0) break;
    await query(
      `UPDATE thoughtloop.events SET words = found.words
      FROM unnest($1::bigint[], $2::integer[], $3::text[]) AS found (run, seq, words)
      WHERE events.run = found.run AND events.seq = found.seq`,
      [rows.map((row) => row.run), rows.map((row) => row.seq), rows.map((row) => wordsOfStored(row.body))],
    );
  }
  await query("CLOSE searched; CREATE INDEX events_with_words ON thoughtloop.events (run) WHERE words IS NOT NULL");
}

/** Advisory locks are shared by the whole database, so ours have their own first key: "TLOP". */
export const lock = (name: string): string => `SELECT pg_advisory_xact_lock(1414287184, hashtext(${name}))`;

export const LATEST = MIGRATIONS.length;

/** Inside a transaction. Processes that start together take turns, and all but the first find nothing to do. */
export async function migrate(query: Query, where: string): Promise<void> {
  await query(lock("'schema'"));
  const version = await versionOf(query, where);
  // An administrator may have made the schema for a role that cannot.
  const schemas = await query("SELECT FROM pg_namespace WHERE nspname = 'thoughtloop'");
  if (schemas.length === 0) await query("CREATE SCHEMA thoughtloop");
  for (const migration of MIGRATIONS.slice(version)) await migration(query);
  await query("UPDATE thoughtloop.version SET version = $1", [LATEST]);
}

export async function versionOf(query: Query, where: string): Promise<number> {
  const [{ tables, encoding }] = (await query(
    `SELECT ARRAY(SELECT tablename::text FROM pg_tables WHERE schemaname = 'thoughtloop') AS tables,
      current_setting('server_encoding') AS encoding`,
  )) as [{ tables: string[]; encoding: string }];
  const invalid = (why: string): Error => new ThoughtloopError("journal-invalid", `The database ${where} ${why}.`);
  if (!["UTF8", "SQL_ASCII"].includes(encoding)) throw invalid(`is in ${encoding}. Create one with ENCODING 'UTF8'`);
  if (tables.length === 0) return 0;
  if (!tables.includes("version"))
    throw invalid("has a schema thoughtloop that is not a journal. Use another database");
  const [row] = await query<{ version: number }>("SELECT version FROM thoughtloop.version");
  const version = row?.version ?? 0;
  if (version > LATEST) throw journalTooNew(where, version, LATEST);
  return version;
}
