// The search index: one SQLite file in the cache folder for each set of paths.
import { createHash } from "node:crypto";
import { clip } from "../../core/json.ts";
import { cacheFolder } from "../../package/paths.ts";
import type { Database } from "../../sqlite/driver.ts";
import { linesOf, sentencesOf } from "../../text/sentences.ts";
import { searchTerms } from "../../text/words.ts";
import { type Document, oneLine } from "./document.ts";

/** Raise it when the tables change, or the way that text is read, split or folded. Old indexes are then left unused. */
const VERSION = 9;
const PASSAGE_CHARS = 700;
const NAME_CHARS = 150;

// Terms come from `termsOf`, joined by spaces, so the tokenizer has only to stem the English ones.
export const SCHEMA = `
  CREATE TABLE IF NOT EXISTS files (path TEXT PRIMARY KEY, stamp TEXT NOT NULL, problem TEXT NOT NULL);
  CREATE TABLE IF NOT EXISTS documents (id INTEGER PRIMARY KEY, path TEXT, url TEXT, title TEXT, title_terms TEXT);
  CREATE INDEX IF NOT EXISTS documents_by_path ON documents (path);
  CREATE INDEX IF NOT EXISTS documents_by_url ON documents (url);
  CREATE INDEX IF NOT EXISTS documents_by_title ON documents (title_terms);
  CREATE TABLE IF NOT EXISTS passages (id INTEGER PRIMARY KEY, document INTEGER, place TEXT, fragment TEXT, sentences TEXT);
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
  for (const part of parts) {
    const { label = "", fragment = "" } = part.place ?? {};
    const names = part.section ? `${titleTerms} ${termsOf(part.section.slice(0, NAME_CHARS)).join(" ")}` : titleTerms;
    for (const sentences of "cells" in part ? passagesOfRow(part.cells) : passagesOf(part.text)) {
      id ??= insertDocument(db, [path, url, title, titleTerms]);
      const values = [id, clip(oneLine(label), NAME_CHARS), fragment, sentences];
      db.run("INSERT INTO passages (document, place, fragment, sentences) VALUES (?, ?, ?, ?)", ...values);
      const sql = "INSERT INTO terms (rowid, title, body) VALUES (last_insert_rowid(), ?, ?)";
      db.run(sql, names, termsOf(sentences).join(" "));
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

/** A row counts as one sentence, so that `lookup` gives all of it. Each further piece of a long one repeats its first cell. */
function* passagesOfRow(cells: readonly string[]): Generator<string> {
  const lines = cells.map(oneLine).filter(Boolean);
  const key = lines.length > 1 ? `${clip(lines[0] ?? "", NAME_CHARS / 2)} | ` : "";
  let passage = "";
  for (const line of lines) {
    for (const [at, piece] of (key.length + line.length < PASSAGE_CHARS ? [line] : sentencesOf(line)).entries()) {
      if (passage && passage.length + piece.length + 3 > PASSAGE_CHARS) {
        yield passage;
        passage = key + piece;
      } else passage += (passage && (at === 0 ? " | " : " ")) + piece;
    }
  }
  if (passage) yield passage;
}
