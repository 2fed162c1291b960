// The search index: one SQLite file in the cache folder for each set of paths.
import { createHash } from "node:crypto";
import { cacheFolder } from "../../package/paths.ts";
import type { Database } from "../../sqlite/driver.ts";
import { linesOf } from "../../text/sentences.ts";
import { searchTerms } from "../../text/words.ts";
import type { Document } from "./read.ts";

/** Raise it when the tables change, or the way that text is read, split or folded. Old indexes are then left unused. */
const VERSION = 8;
const PASSAGE_CHARS = 700;

// Terms come from `termsOf`, joined by spaces, so the tokenizer has only to stem the English ones.
export const SCHEMA = `
  CREATE TABLE IF NOT EXISTS files (path TEXT PRIMARY KEY, stamp TEXT NOT NULL, problem TEXT NOT NULL);
  CREATE TABLE IF NOT EXISTS documents (id INTEGER PRIMARY KEY, path TEXT, url TEXT, title TEXT, title_terms TEXT);
  CREATE INDEX IF NOT EXISTS documents_by_path ON documents (path);
  CREATE INDEX IF NOT EXISTS documents_by_url ON documents (url);
  CREATE INDEX IF NOT EXISTS documents_by_title ON documents (title_terms);
  CREATE TABLE IF NOT EXISTS passages (id INTEGER PRIMARY KEY, document INTEGER, page INTEGER, sentences TEXT);
  CREATE INDEX IF NOT EXISTS passages_by_document ON passages (document);
  CREATE VIRTUAL TABLE IF NOT EXISTS terms USING fts5 (title, body, content='', contentless_delete=1, tokenize='porter ascii');
`;

/** Queries ask for neighbours as phrases, which finds Chinese words with a far smaller index than pairs would. */
export const termsOf = (text: string): string[] => searchTerms(text, { pairs: false });

export function indexPath(roots: readonly string[]): string {
  const name = createHash("sha256").update(JSON.stringify(roots)).digest("hex").slice(0, 32);
  return cacheFolder("documents", `${name}.v${VERSION}.db`);
}

export function countDocuments(db: Database): number {
  return db.all<{ n: number }>("SELECT count(*) AS n FROM documents")[0]?.n ?? 0;
}

export function removeFile(db: Database, path: string): void {
  const documents = "SELECT id FROM documents WHERE path = ?";
  db.run(`DELETE FROM terms WHERE rowid IN (SELECT id FROM passages WHERE document IN (${documents}))`, path);
  db.run(`DELETE FROM passages WHERE document IN (${documents})`, path);
  db.run("DELETE FROM documents WHERE path = ?", path);
  db.run("DELETE FROM files WHERE path = ?", path);
}

/** Yields after each passage, so that the caller can let other work run. */
export function* addDocument(db: Database, path: string, { url, title, parts }: Document): Generator<void> {
  const titleTerms = termsOf(title).join(" ");
  let id: number | undefined;
  for (const { page = 0, text } of parts) {
    for (const sentences of passagesOf(text)) {
      id ??= insertDocument(db, [path, url, title, titleTerms]);
      db.run("INSERT INTO passages (document, page, sentences) VALUES (?, ?, ?)", id, page, sentences);
      const sql = "INSERT INTO terms (rowid, title, body) VALUES (last_insert_rowid(), ?, ?)";
      db.run(sql, titleTerms, termsOf(sentences).join(" "));
      yield;
    }
  }
}

function insertDocument(db: Database, values: string[]): number {
  db.run("INSERT INTO documents (path, url, title, title_terms) VALUES (?, ?, ?, ?)", ...values);
  return db.all<{ id: number }>("SELECT last_insert_rowid() AS id")[0]?.id ?? 0;
}

/** Runs of whole sentences, one on each line. A blank line stands where the document has a line break of its own. */
function* passagesOf(text: string): Generator<string> {
  let passage = "";
  for (const line of linesOf(text)) {
    for (const [at, sentence] of line.entries()) {
      if (passage && passage.length + sentence.length >= PASSAGE_CHARS) {
        yield passage;
        passage = "";
      }
      passage += (passage && (at === 0 ? "\n\n" : "\n")) + sentence;
    }
  }
  if (passage) yield passage;
}
