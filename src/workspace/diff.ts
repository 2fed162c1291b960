import type { Journal } from "../core/contracts/journal.ts";
import type { RunEvent } from "../core/record/events.ts";
import { closedCopy, findStore, lastMark } from "./copy/locate.ts";
import { readablePatch } from "./patch.ts";

/**
 * A run's changes as a unified diff: empty if it made none, and `undefined` if it has no working copy on this machine.
 * It is read from the last journaled snapshot, so it is safe while the run is active, and it still works after `keepChanges`.
 */
export async function workingCopyDiff(journal: Journal, runId: string): Promise<string | undefined> {
  const mark = lastMark(await journal.read(runId));
  if (!mark) return undefined;
  const closed = closedCopy(mark, runId);
  if (closed) return closed.patch;
  const store = findStore(mark);
  return store && readablePatch(store.compare(store.changes(mark.snapshot)));
}

/** What has become of a run's working copy. Nothing, if it has none. */
export function workingCopyState(
  events: readonly RunEvent[],
  runId: string,
): "open" | "kept" | "discarded" | "elsewhere" | undefined {
  const mark = lastMark(events);
  return mark && (closedCopy(mark, runId)?.how ?? (findStore(mark) ? "open" : "elsewhere"));
}
