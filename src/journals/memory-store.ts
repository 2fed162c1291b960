import type { Memory, MemoryStore } from "../core/contracts/journal.ts";
import { newestFirst, recall, termsOf } from "./recall.ts";

interface UserMemories {
  keyOf: Map<string, number>;
  byKey: Map<number, Memory>;
  /** Keys in rising order. */
  byTerm: Map<string, number[]>;
}

/** The memories of `memoryJournal()`. */
export function memoryStore(): MemoryStore {
  const byUser = new Map<string, UserMemories>();
  let lastKey = 0;
  const memoriesOf = (user: string): UserMemories =>
    byUser.get(user) ?? { keyOf: new Map(), byKey: new Map(), byTerm: new Map() };
  const copies = (own: UserMemories, keys: readonly (number | undefined)[]): Memory[] =>
    keys.flatMap((key) => own.byKey.get(key ?? 0) ?? []).map((memory) => ({ ...memory }));

  return {
    async put(memory) {
      const own = memoriesOf(memory.user);
      byUser.set(memory.user, own);
      remove(own, memory.id);
      own.keyOf.set(memory.id, ++lastKey);
      own.byKey.set(lastKey, { ...memory });
      for (const term of termsOf(memory.text)) {
        const keys = own.byTerm.get(term) ?? [];
        keys.push(lastKey);
        own.byTerm.set(term, keys);
      }
    },
    search(user, query, limit) {
      const own = memoriesOf(user);
      const keysWith = async (terms: readonly string[], cap: number): Promise<number[][]> =>
        terms.map((term) => own.byTerm.get(term)?.slice(-cap) ?? []);
      return recall({ keysWith, load: async (keys) => copies(own, keys) }, query, limit);
    },
    async list(user, { kind, limit } = {}) {
      const all = [...memoriesOf(user).byKey.values()].filter((memory) => !kind || memory.kind === kind);
      return all
        .sort(newestFirst)
        .slice(0, limit)
        .map((memory) => ({ ...memory }));
    },
    get: async (user, id) => copies(memoriesOf(user), [memoriesOf(user).keyOf.get(id)])[0],
    delete: async (user, id) => remove(memoriesOf(user), id),
  };
}

function remove(own: UserMemories, id: string): boolean {
  const key = own.keyOf.get(id) ?? 0;
  const memory = own.byKey.get(key);
  if (!memory) return false;
  for (const term of termsOf(memory.text)) {
    const keys = own.byTerm.get(term) ?? [];
    keys.splice(keys.lastIndexOf(key), 1);
    if (keys.length === 0) own.byTerm.delete(term);
  }
  own.byKey.delete(key);
  return own.keyOf.delete(id);
}
