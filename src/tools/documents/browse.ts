// `list_documents` and `read_document`. Both answer in parts that fit the model's context window.
import { basename, dirname, extname, relative, sep } from "node:path";
import type { Database } from "../../sqlite/driver.ts";
import { counted } from "../../text/format.ts";
import { foldText } from "../../text/words.ts";
import { NotFound } from "./connection.ts";
import type { Unreadable } from "./files.ts";
import { type Passage, passagesOf, sourceOf, textOf } from "./query.ts";

interface Listed {
  path: string;
  /** The path from the folder that holds all the documents. */
  name: string;
  /** That of its first record, in a JSONL file. */
  title: string;
  records: number;
}

export interface Paging {
  part: number;
  partChars: number;
}

const SIMILAR_SHOWN = 10;

export function listDocuments(
  db: Database,
  { roots, unreadable }: { roots: readonly string[]; unreadable: readonly Unreadable[] },
  paging: Paging,
): string {
  const files = filesIn(db, roots);
  const lines = files.map(({ name, title, records }) => {
    if (records > 1) return `${name} (${counted(records, "record")})`;
    return name.includes(title) ? name : `${name} (${title})`;
  });
  const known = new Set(files.map(({ path }) => path));
  for (const { path, reason } of unreadable) {
    if (!known.has(path)) lines.push(`${nameOf(path, roots)} cannot be read. ${reason}`);
  }
  const { items, count } = partOf(lines, (line) => line.length + 1, paging);
  return items.join("\n") + (count > 1 ? footer(paging.part, count) : "");
}

export function readDocument(
  db: Database,
  { roots, unreadable }: { roots: readonly string[]; unreadable: readonly Unreadable[] },
  { name, ...paging }: Paging & { name: string },
) {
  const faulty = unreadable.map(({ path }) => ({ path, name: nameOf(path, roots), title: "", records: 0 }));
  const files = new Map([...faulty, ...filesIn(db, roots)].map((each) => [each.path, each]));
  const file = fileNamed([...files.values()], name);
  if (file.records === 0) {
    throw new NotFound(`${file.name} cannot be read. ${unreadable.find(({ path }) => path === file.path)?.reason}`);
  }
  const headingOf = ({ title, place }: Passage) => (file.records > 1 ? title : place);
  const size = (passage: Passage) => passage.sentences.length + headingOf(passage).length + 4;
  const { items, count } = partOf(passagesOf(db, file.path), size, paging);
  const lines = items.map((passage, at) => {
    const [heading, previous] = [headingOf(passage), items[at - 1]];
    return `${heading && !(previous && headingOf(previous) === heading) ? `[${heading}] ` : ""}${textOf(passage)}`;
  });
  return { text: lines.join("\n") + footer(paging.part, count), sources: items.slice(0, 1).map(sourceOf) };
}

function filesIn(db: Database, roots: readonly string[]): Listed[] {
  const sql = "SELECT path, title, min(id), count(*) AS records FROM documents GROUP BY path ORDER BY path";
  return db.all<Listed>(sql).map(({ path, title, records }) => ({ path, title, records, name: nameOf(path, roots) }));
}

function nameOf(path: string, roots: readonly string[]): string {
  let base = roots[0] ?? path;
  const holds = (each: string) => each === base || each.startsWith(base.endsWith(sep) ? base : base + sep);
  while (!roots.every(holds) && dirname(base) !== base) base = dirname(base);
  return relative(base, path).split(sep).join("/") || basename(path);
}

/** By its name in the list, its file's name, or the title that a search shows. Only what is indexed can be named. */
function fileNamed(files: readonly Listed[], given: string): Listed {
  const wanted = foldText(given.trim());
  const ways: ((file: Listed) => string)[] = [
    ({ name }) => name,
    ({ path }) => path,
    ({ path }) => basename(path),
    ({ title }) => title,
    ({ path }) => basename(path, extname(path)),
  ];
  const exact = files.filter(({ name }) => name === given);
  const named = [exact, ...ways.map((way) => files.filter((file) => foldText(way(file)) === wanted))];
  const [first, ...others] = named.find(({ length }) => length > 0) ?? [];
  if (first && others.length === 0) return first;
  const list = (some: readonly Listed[]) =>
    some
      .slice(0, SIMILAR_SHOWN)
      .map(({ name }) => name)
      .join(", ");
  if (first) throw new NotFound(`Several documents go by that name. Give one of: ${list([first, ...others])}`);
  const similar = files.filter(({ name, title }) => foldText(`${name} ${title}`).includes(wanted));
  throw new NotFound(`No document has that name. Give one such as: ${list(similar.length > 0 ? similar : files)}`);
}

function partOf<Item>(all: readonly Item[], size: (item: Item) => number, { part, partChars }: Paging) {
  const items: Item[] = [];
  let [count, used] = [1, 0];
  for (const item of all) {
    if (used > 0 && used + size(item) > partChars) [count, used] = [count + 1, 0];
    used += size(item);
    if (count === part) items.push(item);
  }
  if (part > count) throw new NotFound(`There is no part ${part}. The last is part ${count}.`);
  return { items, count };
}

const footer = (part: number, count: number): string =>
  `\n[part ${part} of ${count}; ${part < count ? `go on with part=${part + 1}` : "that is the end"}]`;
