import type { Memory, MemoryStore } from "../../core/contracts/journal.ts";
import { type MemoryIndex, recall, termsOf } from "../recall.ts";
import { exact, parseMemory } from "../rows.ts";
import type { Connection } from "./connection.ts";
import { lock, type Query } from "./schema.ts";

export function postgresMemories(connection: Connection): MemoryStore {
  const select = async (user: string, rest: string, ...values: unknown[]): Promise<Memory[]> => {
    const sql = `SELECT body FROM thoughtloop.memories WHERE "user" = $1 AND ${rest}`;
    return (await connection.query<{ body: string }>(sql, [exact(user), ...values])).map(parseMemory);
  };
  const change = <Result>(work: (query: Query) => Promise<Result>): Promise<Result> =>
    connection.withRetries(() => connection.transaction(work));
  const indexOf = (user: string): MemoryIndex => ({
    keysWith: (terms, cap) => keysWith(connection.query, user, terms, cap),
    load: (keys) => select(user, "key = ANY ($2)", keys),
  });

  return {
    put: (memory) => change((query) => put(query, memory)),
    search: (user, query, limit) => recall(indexOf(user), query, limit),
    list: (user, { kind, limit } = {}) =>
      select(
        user,
        "kind = coalesce($2, kind) ORDER BY at DESC, id LIMIT $3",
        kind,
        Number.isFinite(limit) ? limit : null,
      ),
    get: async (user, id) => (await select(user, "id = $2", exact(id)))[0],
    delete: (user, id) => change((query) => remove(query, user, id)),
  };
}

async function keysWith(query: Query, user: string, terms: readonly string[], cap: number): Promise<number[][]> {
  const rows = await query<{ keys: number[] }>(
    `SELECT to_json(ARRAY(
      SELECT key FROM thoughtloop.memory_terms WHERE "user" = $1 AND term = wanted ORDER BY key DESC LIMIT $3
    )) AS keys FROM unnest($2::text[]) WITH ORDINALITY AS terms (wanted, place) ORDER BY place`,
    [exact(user), terms, cap],
  );
  return rows.map((row) => row.keys);
}

async function put(query: Query, memory: Memory): Promise<void> {
  const { user, id, kind, at, text } = memory;
  await remove(query, user, id);
  await query(
    `WITH memory AS (INSERT INTO thoughtloop.memories VALUES (DEFAULT, $1, $2, $3, $4, $5) RETURNING key)
    INSERT INTO thoughtloop.memory_terms SELECT $1, term, key FROM memory, unnest($6::text[]) AS term ON CONFLICT DO NOTHING`,
    [exact(user), exact(id), kind, at, exact(memory), termsOf(text)],
  );
}

async function remove(query: Query, user: string, id: string): Promise<boolean> {
  await query(lock("$1"), [exact([user, id])]);
  const sql = `DELETE FROM thoughtloop.memories WHERE "user" = $1 AND id = $2 RETURNING key, body`;
  const [row] = await query<{ key: string; body: string }>(sql, [exact(user), exact(id)]);
  if (!row) return false;
  const terms = `DELETE FROM thoughtloop.memory_terms WHERE "user" = $1 AND key = $2 AND term = ANY ($3)`;
  await query(terms, [exact(user), row.key, termsOf(parseMemory(row).text)]);
  return true;
}
