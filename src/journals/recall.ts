// One ranking for every journal, so that an agent recalls the same on a laptop and on a fleet.
import type { Memory } from "../core/contracts/journal.ts";
import { searchTerms } from "../text/words.ts";

/** One user's memories by word. A later memory has a higher key. */
export interface MemoryIndex {
  /** For each term, the keys of the latest `cap` memories that have it. */
  keysWith(terms: readonly string[], cap: number): Promise<number[][]>;
  load(keys: readonly number[]): Promise<Memory[]>;
}

// These bound the work of a search, however many memories there are. A query's terms share MAX_KEYS index entries,
// newest first, so an old memory is missed if all the words that it shares with the query are that common.
const MAX_TERMS = 256;
const MAX_KEYS = 30_000;
const SHORTLIST = 100;
const MAX_TERM_CHARS = 64;
const TYPICAL_TERMS = 20;

export const termsOf = (text: string): string[] => [
  ...new Set(searchTerms(text).map((term) => term.slice(0, MAX_TERM_CHARS))),
];

/** Rare words weigh most. They pick a shortlist from the index, which is then scored on its whole text. */
export async function recall(index: MemoryIndex, query: string, limit: number): Promise<Memory[]> {
  const terms = termsOf(query).slice(0, MAX_TERMS);
  if (terms.length === 0 || limit < 1) return [];
  const cap = Math.ceil(MAX_KEYS / terms.length);
  const keyLists = await index.keysWith(terms, cap);
  const most = Math.max(...keyLists.map((keys) => keys.length));
  const weights = new Map<string, number>();
  const sums = new Map<number, number>();
  for (const [position, keys] of keyLists.entries()) {
    const weight = Math.log(1 + most / (keys.length || 1));
    weights.set(terms[position] as string, weight);
    for (const key of keys) sums.set(key, (sums.get(key) ?? 0) + weight);
  }
  const shortlist = await index.load(bestKeys(sums, Math.max(SHORTLIST, limit)));
  return shortlist
    .map((memory) => ({ memory, score: scoreOf(memory, weights) }))
    .sort((a, b) => b.score - a.score || newestFirst(a.memory, b.memory))
    .slice(0, limit)
    .map(({ memory }) => memory);
}

export const newestFirst = (a: Memory, b: Memory): number => b.at - a.at || (a.id < b.id ? -1 : 1);

function bestKeys(sums: Map<number, number>, count: number): number[] {
  const threshold = Float64Array.from(sums.values()).sort().at(-count) ?? 0;
  const above: number[] = [];
  const level: number[] = [];
  sums.forEach((sum, key) => {
    if (sum >= threshold) (sum > threshold ? above : level).push(key);
  });
  return [
    ...above,
    ...Float64Array.from(level)
      .sort()
      .reverse()
      .subarray(0, count - above.length),
  ];
}

/** BM25, with each word counted once. */
function scoreOf(memory: Memory, weights: Map<string, number>): number {
  const terms = termsOf(memory.text);
  const sum = terms.reduce((total, term) => total + (weights.get(term) ?? 0), 0);
  return sum / (1.3 + (0.9 * terms.length) / TYPICAL_TERMS);
}
