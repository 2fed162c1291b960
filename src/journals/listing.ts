import type { RunChoices, RunFilter } from "../core/contracts/journal.ts";
import { comparable, DEFAULT_LIMIT, wholeCount } from "./rows.ts";
import { wantedWords } from "./search.ts";

/** Where a run stands in listings. */
export interface Position {
  started_at: number;
  key: number | string;
}

/** What follows `FROM runs` in a listing, with `?` for each value. `hasWord` is the database's condition for one wanted word. */
export function listingClause(
  filter: RunFilter,
  after: Position | undefined,
  hasWord: string,
): { sql: string; values: (string | number)[] } {
  const conditions: string[] = [];
  const values: (string | number)[] = [];
  const where = (condition: string, ...given: (string | number | undefined)[]): void => {
    if (given.includes(undefined)) return;
    conditions.push(condition);
    for (const value of given) values.push(typeof value === "number" ? value : comparable(value));
  };
  where("parent_id = ?", filter.parentId ?? (filter.group === undefined ? "" : undefined));
  where("group_id = ? AND group_id <> ''", filter.group);
  where("status = ?", filter.status);
  where("agent = ?", filter.agent);
  where("model = ?", filter.model);
  where("id >= ? AND id < ?", filter.idPrefix, `${filter.idPrefix}\u{10FFFF}`);
  for (const { listed, folded } of wantedWords(filter.search)) where(hasWord, listed, folded);
  where("started_at > ?", filter.startedAfter);
  where("started_at < ?", filter.startedBefore);
  where("(started_at, key) < (?, ?)", after?.started_at, after?.key);
  values.push(wholeCount(filter.limit ?? DEFAULT_LIMIT));
  return { sql: `WHERE ${conditions.join(" AND ")} ORDER BY started_at DESC, key DESC LIMIT ?`, values };
}

export function choicesOf(runs: readonly Partial<Record<keyof RunChoices, string>>[]): RunChoices {
  const all = (key: keyof RunChoices): string[] => [...new Set(runs.flatMap((run) => run[key] || []))];
  return { agent: all("agent"), model: all("model"), group: all("group") };
}
