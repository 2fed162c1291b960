import type { Source } from "../../core/record/events.ts";
import type { Database } from "../../sqlite/driver.ts";
import { withoutCommonWords } from "../../text/words.ts";
import { termsOf } from "./store.ts";

export interface Passage {
  id: number;
  document: number;
  url: string;
  title: string;
  /** Such as "page 3", and "page=3". Both are empty in a file that has no such places. */
  place: string;
  fragment: string;
  /** One on each line, with a blank one where the document breaks its line. */
  sentences: string;
}

const MAX_TERMS = 64;
const CANDIDATES = 30;
const TITLE_WEIGHT = 3;
const PASSAGES =
  "SELECT p.id, document, url, title, place, fragment, sentences FROM passages p JOIN documents d ON d.id = document";

/** The best passages, by BM25. A document whose title is the query comes first, and others before its second passage. */
export function findPassages(db: Database, query: string, limit: number): Passage[] {
  const terms = termsOf(query);
  if (terms.length === 0) return [];
  const titled = db.all<Passage>(`${PASSAGES} WHERE title_terms = ? ORDER BY p.id LIMIT 1`, terms.join(" "));
  const best = `SELECT rowid, bm25(terms, ${TITLE_WEIGHT}, 1) AS score FROM terms WHERE terms MATCH ? ORDER BY score LIMIT ${CANDIDATES}`;
  const ranked = db.all<Passage>(
    `${PASSAGES} JOIN (${best}) best ON best.rowid = p.id ORDER BY score, url, p.id`,
    matchExpression(query),
  );
  const all = [...titled, ...ranked.filter(({ id }) => id !== titled[0]?.id)];
  const firsts = all.filter((passage) => all.find(({ document }) => document === passage.document) === passage);
  // The last place goes by rank alone: the answer may be in another part of the best document.
  return [...new Set([...firsts.slice(0, Math.max(1, limit - 1)), ...all])].slice(0, limit);
}

/** Any of the words, and more for neighbours that stay together. Terms hold no quotes, so none can act as syntax. */
function matchExpression(query: string): string {
  const keywords = termsOf(withoutCommonWords(query));
  const terms = (keywords.length > 0 ? keywords : termsOf(query)).slice(0, MAX_TERMS);
  const pairs = terms.slice(1).map((term, at) => `${terms[at]} ${term}`);
  return [...new Set([...terms, ...pairs])].map((phrase) => `"${phrase}"`).join(" OR ");
}

/** Those of the document that a source points into. Nothing, if it has gone. */
export function passagesAt(db: Database, url: string): Passage[] {
  const at = (address: string) => db.all<Passage>(`${PASSAGES} WHERE url = ? ORDER BY p.id`, address);
  const whole = at(url);
  return whole.length > 0 ? whole : at(url.replace(/#[^#]*$/, ""));
}

export const passagesOf = (db: Database, path: string): Passage[] =>
  db.all<Passage>(`${PASSAGES} WHERE path = ? ORDER BY p.id`, path);

export const textOf = ({ sentences }: Passage): string =>
  sentences.replace(/\n\n?/g, (gap) => (gap === "\n" ? " " : "\n"));

export const sourceOf = ({ title, url, fragment }: Passage): Source => ({
  title,
  url: fragment ? `${url}#${fragment}` : url,
});
