import type { RunFilter } from "../core/contracts/journal.ts";
import { comparable, DEFAULT_LIMIT, searchable, wholeCount } from "./rows.ts";

/** Where a run stands in listings. */
export interface Position {
  started_at: number;
  key: number | string;
}

/** What follows `FROM runs` in a listing, with `?` for each value. `find` is the database's name for finding text. */
export function listingClause(
  filter: RunFilter,
  after: Position | undefined,
  find: "instr" | "strpos",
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
  where(`${find}(task, ?) > 0`, filter.search && searchable(filter.search));
  where("started_at > ?", filter.startedAfter);
  where("started_at < ?", filter.startedBefore);
  where("(started_at, key) < (?, ?)", after?.started_at, after?.key);
  values.push(wholeCount(filter.limit ?? DEFAULT_LIMIT));
  return { sql: `WHERE ${conditions.join(" AND ")} ORDER BY started_at DESC, key DESC LIMIT ?`, values };
}
