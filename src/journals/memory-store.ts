import type { Memory, MemoryStore } from "../core/contracts/journal.ts";
import { newestFirst, recall, termsOf } from "./recall.ts";

interface Shelf {
  keyOf: Map<string, number>;
  byKey: Map<number, Memory>;
  /** Keys in rising order. */
  byTerm: Map<string, number[]>;
}

/** The memories of `memoryJournal()`. */
export function memoryStore(): MemoryStore {
  const shelves = new Map<string, Shelf>();
  let lastKey = 0;
  const shelfOf = (user: string): Shelf =>
    shelves.get(user) ?? { keyOf: new Map(), byKey: new Map(), byTerm: new Map() };
  const copies = (shelf: Shelf, keys: readonly (number | undefined)[]): Memory[] =>
    keys.flatMap((key) => shelf.byKey.get(key ?? 0) ?? []).map((memory) => ({ ...memory }));

  return {
    async put(memory) {
      const shelf = shelfOf(memory.user);
      shelves.set(memory.user, shelf);
      remove(shelf, memory.id);
      shelf.keyOf.set(memory.id, ++lastKey);
      shelf.byKey.set(lastKey, { ...memory });
      for (const term of termsOf(memory.text)) {
        const keys = shelf.byTerm.get(term) ?? [];
        keys.push(lastKey);
        shelf.byTerm.set(term, keys);
      }
    },
    search(user, query, limit) {
      const shelf = shelfOf(user);
      const keysWith = async (terms: readonly string[], cap: number): Promise<number[][]> =>
        terms.map((term) => shelf.byTerm.get(term)?.slice(-cap) ?? []);
      return recall({ keysWith, load: async (keys) => copies(shelf, keys) }, query, limit);
    },
    async list(user, { kind, limit } = {}) {
      const all = [...shelfOf(user).byKey.values()].filter((memory) => !kind || memory.kind === kind);
      return all
        .sort(newestFirst)
        .slice(0, limit)
        .map((memory) => ({ ...memory }));
    },
    get: async (user, id) => copies(shelfOf(user), [shelfOf(user).keyOf.get(id)])[0],
    delete: async (user, id) => remove(shelfOf(user), id),
  };
}

function remove(shelf: Shelf, id: string): boolean {
  const key = shelf.keyOf.get(id) ?? 0;
  const memory = shelf.byKey.get(key);
  if (!memory) return false;
  for (const term of termsOf(memory.text)) {
    const keys = shelf.byTerm.get(term) ?? [];
    keys.splice(keys.lastIndexOf(key), 1);
    if (keys.length === 0) shelf.byTerm.delete(term);
  }
  shelf.byKey.delete(key);
  return shelf.keyOf.delete(id);
}
