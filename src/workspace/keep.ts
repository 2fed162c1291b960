import type { Journal } from "../core/contracts/journal.ts";
import { isDiskFull, ThoughtloopError } from "../core/errors.ts";
import type { RunEvent } from "../core/record/events.ts";
import { applyChanges } from "./copy/apply.ts";
import { closeCopy, lastMark, openStore, type SnapshotMark } from "./copy/locate.ts";
import type { Change } from "./copy/store.ts";
import { readablePatch } from "./patch.ts";

export interface Settled {
  /** The user's folder. */
  folder: string;
  files: string[];
  /** Whether the run ended with the tests passing on these changes. */
  verified: boolean;
}

/** Applies a run's changes to the user's folder, all or none, and removes the working copy. */
export function keepChanges(journal: Journal, runId: string): Promise<Settled> {
  return settle(journal, runId, "kept");
}

/** Removes a run's working copy. The user's folder stays as it is. */
export function discardChanges(journal: Journal, runId: string): Promise<Settled> {
  return settle(journal, runId, "discarded");
}

/** Throws, with the reason, unless the run has a working copy that can be used here. */
export function openChanges(
  events: readonly RunEvent[],
  runId: string,
): { mark: SnapshotMark; folder: string; changes: Change[] } {
  const mark = lastMark(events);
  if (!mark) {
    throw new ThoughtloopError("no-working-copy", `Run ${runId} has no working copy. Name a run of "thoughtloop fix".`);
  }
  const store = openStore(mark, runId);
  return { mark, folder: store.manifest.project, changes: store.compare(store.changes(mark.snapshot)) };
}

async function settle(journal: Journal, runId: string, how: "kept" | "discarded"): Promise<Settled> {
  // As the run's owner, so that nobody resumes it meanwhile.
  const lease = await journal.claim(runId);
  try {
    const events = await journal.read(runId);
    const { mark, folder, changes } = openChanges(events, runId);
    if (how === "kept") applyChanges(folder, changes);
    try {
      closeCopy(mark, runId, how === "kept" ? { how, patch: readablePatch(changes) } : { how });
    } catch (cause) {
      if (!isDiskFull(cause)) throw cause;
      const done = how === "kept" ? `The changes were applied to ${folder}` : `${folder} is as it was`;
      const message = `${done}, but the disk is too full to record that. Free some space, and do this again.`;
      throw new ThoughtloopError("keep-failed", message, { cause });
    }
    const last = events.at(-1);
    const verified = last?.type === "end" && last.ending.status === "done" && last.ending.verified;
    return { folder, files: changes.map(({ path }) => path), verified };
  } finally {
    await lease.release();
  }
}
