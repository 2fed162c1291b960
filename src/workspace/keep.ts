import type { Journal } from "../core/contracts/journal.ts";
import { isDiskFull, ThoughtloopError } from "../core/errors.ts";
import type { RunEvent } from "../core/record/events.ts";
import { parentsOf } from "./copy/exclusions.ts";
import { keepSnapshot, removeIfEmpty, undoUnfinishedKeep } from "./copy/keeping.ts";
import { closeCopy, closedCopy, homeOf, lastMark, openStore, removeFiles, type SnapshotMark } from "./copy/locate.ts";
import type { Change, Store } from "./copy/store.ts";
import { readablePatch } from "./patch.ts";

export interface Settled {
  /** The user's folder. */
  folder: string;
  /** The changed files, relative to `folder`. */
  files: string[];
  /** Whether the run ended with the tests passing on these changes. */
  verified: boolean;
  /** The `warnings` of the run's result: what the tests could not show. */
  warnings?: string[];
}

/**
 * Applies a run's changes to the user's folder, all or none, and removes the working copy. Rejects with `keep-conflict`
 * if the user has changed one of the same files since the copy was made.
 */
export function keepChanges(journal: Journal, runId: string): Promise<Settled> {
  return settle(journal, runId, "kept");
}

/** Removes a run's working copy. It also rolls back a `keepChanges` that was killed halfway. */
export function discardChanges(journal: Journal, runId: string): Promise<Settled> {
  return settle(journal, runId, "discarded");
}

/** Throws, with the reason, unless the run has a working copy that can be used here. */
export function openChanges(
  events: readonly RunEvent[],
  runId: string,
): { mark: SnapshotMark; store: Store; folder: string; changes: Change[] } {
  const mark = lastMark(events);
  if (!mark) {
    throw new ThoughtloopError("no-working-copy", `Run ${runId} has no working copy. Name a run of "thoughtloop fix".`);
  }
  const store = openStore(mark, runId);
  return { mark, store, folder: store.manifest.project, changes: store.compare(store.changes(mark.snapshot)) };
}

async function settle(journal: Journal, runId: string, how: "kept" | "discarded"): Promise<Settled> {
  // As the run's owner, so that nobody resumes it meanwhile.
  const lease = await journal.claim(runId);
  try {
    const events = await journal.read(runId);
    const latest = lastMark(events);
    // One that was killed just as it closed the copy has left files behind.
    if (latest && closedCopy(latest, runId)) removeFiles(latest, runId);
    const { mark, store, folder, changes } = openChanges(events, runId);
    undoUnfinishedKeep(store, homeOf(mark, runId));
    if (how === "kept") keepSnapshot(store, homeOf(mark, runId), mark.snapshot);
    try {
      closeCopy(mark, runId, how === "kept" ? { how, patch: readablePatch(changes) } : { how });
    } catch (cause) {
      if (!isDiskFull(cause)) throw cause;
      const done = how === "kept" ? `The changes were applied to ${folder}` : `${folder} is as it was`;
      const message = `${done}, but the disk is too full to record that. Free some space, and do this again.`;
      throw new ThoughtloopError("keep-failed", message, { cause });
    }
    // As git does. It comes last, since undoing could not give a folder back as it was.
    const emptied = changes.flatMap(({ path, after }) => (after ? [] : parentsOf(path)));
    if (how === "kept") removeIfEmpty(folder, emptied);
    const last = events.at(-1);
    const { verified = false, warnings } = last?.type === "end" && last.ending.status === "done" ? last.ending : {};
    return { folder, files: changes.map(({ path }) => path), verified, ...(warnings && { warnings }) };
  } finally {
    await lease.release();
  }
}
