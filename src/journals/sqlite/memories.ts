import type { Memory, MemoryStore } from "../../core/contracts/journal.ts";
import { type Database, text } from "../../sqlite/driver.ts";
import { type MemoryIndex, recall, termsOf } from "../recall.ts";
import { exact, parseMemory } from "../rows.ts";
import type { JournalFile } from "./file.ts";

const BODY = text("body");

export function sqliteMemories(file: JournalFile): MemoryStore {
  return {
    put: (memory) => file.use((db) => db.transaction(() => put(db, memory))),
    search: (user, query, limit) => recall(indexOf(file, user), query, limit),
    list: (user, { kind, limit = -1 } = {}) =>
      file.use((db) => {
        const sql = `SELECT ${BODY} FROM memories WHERE user = ? AND kind IN (?, ?) ORDER BY at DESC, id LIMIT ?`;
        const kinds = [kind ?? "preference", kind ?? "conclusion"];
        return db
          .all<{ body: string }>(sql, exact(user), ...kinds, Number.isFinite(limit) ? limit : -1)
          .map(parseMemory);
      }),
    get: (user, id) =>
      file.use((db) => {
        const row = find(db, user, id);
        return row && parseMemory(row);
      }),
    delete: (user, id) => file.use((db) => db.transaction(() => remove(db, user, id))),
  };
}

function find(db: Database, user: string, id: string): { key: number; body: string } | undefined {
  return db.get(`SELECT key, ${BODY} FROM memories WHERE user = ? AND id = ?`, exact(user), exact(id));
}

function put(db: Database, memory: Memory): void {
  const { user, id, kind, at } = memory;
  remove(db, user, id);
  db.run("INSERT INTO memories VALUES (NULL, ?, ?, ?, ?, ?)", exact(user), exact(id), kind, at, exact(memory));
  const sql = "INSERT OR IGNORE INTO memory_terms SELECT ?, value, last_insert_rowid() FROM json_each(?)";
  db.run(sql, exact(user), exact(termsOf(memory.text)));
}

function remove(db: Database, user: string, id: string): boolean {
  const row = find(db, user, id);
  if (!row) return false;
  const sql = "DELETE FROM memory_terms WHERE user = ? AND key = ? AND term IN (SELECT value FROM json_each(?))";
  db.run(sql, exact(user), row.key, exact(termsOf(parseMemory(row).text)));
  return db.run("DELETE FROM memories WHERE key = ?", row.key) > 0;
}

function indexOf(file: JournalFile, user: string): MemoryIndex {
  const latest = "SELECT key FROM memory_terms WHERE user = ? AND term = ? ORDER BY key DESC LIMIT ?";
  const keysSql = `SELECT json_group_array(key) AS keys FROM (${latest})`;
  const loadSql = `SELECT ${BODY} FROM json_each(?) CROSS JOIN memories ON memories.key = value WHERE user = ?`;
  return {
    keysWith: (terms, cap) =>
      file.use((db) =>
        terms.map((term) => JSON.parse(db.get<{ keys: string }>(keysSql, exact(user), term, cap)?.keys ?? "[]")),
      ),
    load: (keys) => file.use((db) => db.all<{ body: string }>(loadSql, exact(keys), exact(user)).map(parseMemory)),
  };
}
