import { setImmediate } from "node:timers/promises";
import { hasCode, ThoughtloopError } from "../../core/errors.ts";
import { type Database, sqliteCode } from "../../sqlite/driver.ts";
import { openIndex, whenFree, withIndex } from "./connection.ts";
import { listFiles, reasonOf, type Unreadable } from "./files.ts";
import { readDocuments } from "./read.ts";
import { addDocument, countDocuments, indexPath, removeFile } from "./store.ts";

export interface IndexOptions {
  /** Cancels indexing. The files that were finished stay in the index. */
  signal?: AbortSignal;
  /** Called after each file. `total` counts only the files that are new or have changed. */
  onProgress?(done: number, total: number): void;
}

export interface IndexReport {
  /** How many documents can be searched. Each line of a JSONL file is one. */
  documents: number;
  /** How many files had to be read this time. */
  filesRead: number;
  /** The files that were skipped, in whole or in part. */
  unreadable: Unreadable[];
}

const WORK_SLICE_MS = 20;

/** Brings the index into line with the files. Throws if one of `roots` is unreadable, or nothing can be searched. */
export async function updateIndex(roots: readonly string[], options: IndexOptions = {}): Promise<IndexReport> {
  const { files, unreadable } = listFiles(roots);
  return withIndex(indexPath(roots), options.signal, async (db) => {
    const filesRead = staleFiles(db, files).length > 0 ? await refresh(indexPath(roots), files, options) : 0;
    const problems = db.all<Unreadable>("SELECT path, problem AS reason FROM files WHERE problem != '' ORDER BY path");
    const documents = countDocuments(db);
    const report = {
      documents,
      filesRead,
      unreadable: [...unreadable, ...problems.map(({ path, reason }) => ({ path, reason }))],
    };
    requireUsable(db, roots, report);
    return report;
  });
}

/** The files that are new, changed or gone. */
function staleFiles(db: Database, files: Map<string, string>): { path: string; known: boolean }[] {
  const rows = db.all<{ path: string; stamp: string }>("SELECT path, stamp FROM files");
  const stamps = new Map(rows.map(({ path, stamp }) => [path, stamp]));
  return [...new Set([...stamps.keys(), ...files.keys()])]
    .filter((path) => stamps.get(path) !== files.get(path))
    .map((path) => ({ path, known: stamps.has(path) }));
}

/** One transaction, so that nobody searches half a file. When cancelled, it keeps the files that it finished. */
async function refresh(
  index: string,
  files: Map<string, string>,
  { signal, onProgress }: IndexOptions,
): Promise<number> {
  const db = openIndex(index);
  try {
    await whenFree(() => db.exec("BEGIN IMMEDIATE"), signal);
    const stale = staleFiles(db, files); // Again, as another process may have done the work meanwhile.
    for (const { path, known } of stale) if (known) removeFile(db, path);
    const fresh = stale.filter(({ path }) => files.has(path));
    const pause = periodicPause(signal);
    for (const [done, { path }] of fresh.entries()) {
      const { problem, transient } = await addFile(db, path, { pause, signal });
      if (signal?.aborted) {
        removeFile(db, path);
        break;
      }
      db.run("INSERT INTO files VALUES (?, ?, ?)", path, transient ? "" : (files.get(path) ?? ""), problem);
      onProgress?.(done + 1, fresh.length);
    }
    db.exec("COMMIT");
    signal?.throwIfAborted();
    return fresh.length;
  } catch (error) {
    rollBack(db);
    throw error;
  } finally {
    db.close();
  }
}

/** A `transient` problem is the system's, not the file's, so the file is tried again next time. */
async function addFile(
  db: Database,
  path: string,
  { pause, signal }: { pause: () => Promise<void>; signal?: AbortSignal },
): Promise<{ problem: string; transient?: boolean }> {
  try {
    for await (const document of readDocuments(path, signal)) {
      for (const _passage of addDocument(db, path, document)) await pause();
    }
    return { problem: "" };
  } catch (error) {
    if (sqliteCode(error) !== undefined) throw error;
    return { problem: reasonOf(error), transient: "syscall" in Object(error) || hasCode(error, "missing-package") };
  }
}

/** Yields to the event loop now and then, so that leases are renewed and Ctrl-C is handled. */
function periodicPause(signal: AbortSignal | undefined): () => Promise<void> {
  let since = performance.now();
  return async () => {
    if (performance.now() - since < WORK_SLICE_MS) return;
    await setImmediate(undefined, { signal });
    since = performance.now();
  };
}

/** Closing is not enough: libsql keeps the lock until the connection is collected. */
function rollBack(db: Database): void {
  try {
    db.exec("ROLLBACK");
  } catch {
    // The transaction has ended already.
  }
}

function requireUsable(db: Database, roots: readonly string[], { documents, unreadable }: IndexReport): void {
  const gaveNothing = ({ path }: Unreadable) =>
    db.all("SELECT 1 FROM documents WHERE path = ? LIMIT 1", path).length === 0;
  const fatal = unreadable.find((file) => documents === 0 || (roots.includes(file.path) && gaveNothing(file)));
  if (fatal) throw new ThoughtloopError("unreadable-document", `Cannot read ${fatal.path}. ${fatal.reason}`);
  if (documents > 0) return;
  const message = `There is no text to search in ${roots.join(", ")}. Give Markdown, text, HTML, PDF, Office, CSV or JSON files.`;
  throw new ThoughtloopError("no-documents", message);
}
