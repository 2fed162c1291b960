import type { ToolContext, ToolParts } from "../../core/contracts/tool.ts";
import type { Database } from "../../sqlite/driver.ts";
import type { Collection } from "../search-pair.ts";
import { listDocuments, type Paging, readDocument } from "./browse.ts";
import { NotFound, withIndex } from "./connection.ts";
import type { Unreadable } from "./files.ts";
import { findPassages, type Passage, passagesAt, sourceOf, textOf } from "./query.ts";
import { countDocuments, indexPath } from "./store.ts";
import { type IndexReport, updateIndex } from "./update.ts";

export interface Library extends Pick<Collection, "search" | "sentences"> {
  list(paging: Paging, context: ToolContext): Promise<string>;
  read(wanted: Paging & { name: string }, context: ToolContext): Promise<ToolParts>;
}

export function openLibrary(
  roots: readonly string[],
  options: { results: number; onUnreadable(file: Unreadable): void },
): Library {
  const checked = new WeakMap<object, IndexReport>();
  const named = new Set<string>();
  let updating: Promise<IndexReport> | undefined;

  /** Runs that start together share one update. If its owner is cancelled, the next takes over. */
  async function update(signal: AbortSignal): Promise<IndexReport> {
    while (updating) {
      const report = await updating.catch(() => undefined);
      if (report) return report;
    }
    updating = updateIndex(roots, { signal }).finally(() => {
      updating = undefined;
    });
    return updating;
  }

  /** The files are checked once each time that a run starts or resumes, so a long-lived agent sees edits. */
  async function ready({ run, signal }: ToolContext): Promise<IndexReport> {
    const report = checked.get(run) ?? (await update(signal));
    checked.set(run, report);
    for (const file of report.unreadable) {
      if (!named.has(file.path)) options.onUnreadable(file);
      named.add(file.path);
    }
    return report;
  }

  async function read<Found>(context: ToolContext, query: (db: Database) => Found): Promise<Found> {
    await ready(context);
    const result = await withIndex(indexPath(roots), context.signal, (db) => countDocuments(db) > 0 && query(db));
    if (result) return result;
    await update(context.signal); // The index was damaged, or the cache cleared, in the middle of the run.
    return withIndex(indexPath(roots), context.signal, query);
  }

  return {
    async search(query, context) {
      const passages = await read(context, (db) => findPassages(db, query, options.results));
      if (passages.length > 0) return { text: passages.map(show).join("\n\n"), sources: passages.map(sourceOf) };
      const { length } = (await ready(context)).unreadable;
      const gap = length > 0 ? ` Note that ${length} of the files could not be read.` : "";
      return { text: `No document has any of those words. Try others.${gap}`, sources: [] };
    },
    async sentences(page, context) {
      const passages = await read(context, (db) => passagesAt(db, page.url));
      if (passages.length === 0) throw new NotFound(`${page.title} is no longer among the documents. Search again.`);
      return passages.flatMap((passage) =>
        passage.sentences.split(/\n+/).map((text) => ({ text, source: sourceOf(passage) })),
      );
    },
    async list(paging, context) {
      const { unreadable } = await ready(context);
      return read(context, (db) => listDocuments(db, { roots, unreadable }, paging));
    },
    async read(wanted, context) {
      const { unreadable } = await ready(context);
      return read(context, (db) => readDocument(db, { roots, unreadable }, wanted));
    },
  };
}

const show = (passage: Passage): string =>
  `[${passage.title}${passage.place && `, ${passage.place}`}] ${textOf(passage)}`;
