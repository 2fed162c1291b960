import type { Journal, ListedRun, RunFilter, RunStatus } from "../core/contracts/journal.ts";
import { hasCode, ThoughtloopError } from "../core/errors.ts";
import { warnOfUnknown } from "../core/unknown-options.ts";
import { deleteRun } from "./delete.ts";

export interface PruneOptions extends Pick<RunFilter, "status" | "agent" | "group"> {
  /** Only runs that have not changed for this many milliseconds. */
  olderThanMs?: number;
  /** Spare this many of the newest runs that match the other options. */
  keep?: number;
  /** Return the runs, and delete nothing. */
  dryRun?: boolean;
}

const FINISHED: readonly RunStatus[] = ["done", "failed", "stopped"];

/**
 * Deletes old runs with their children, and gives them. A run that has not finished goes only if `status` names it,
 * since an approval may wait for weeks. One that a process owns always stays.
 */
export async function prune(journal: Journal, options: PruneOptions): Promise<ListedRun[]> {
  warnOfUnknown("prune()", options, ["olderThanMs", "keep", "dryRun", "status", "agent", "group"]);
  const { olderThanMs, keep, dryRun, status, agent, group } = options;
  const bounds = [olderThanMs, keep].filter((bound) => bound !== undefined);
  if (bounds.length === 0 || !bounds.every((bound) => typeof bound === "number" && bound >= 0)) {
    throw new ThoughtloopError(
      "invalid-prune",
      "Say what to prune: an age, or a number of runs to keep, of 0 or more.",
    );
  }
  const cutoff = Date.now() - (olderThanMs ?? -Infinity);
  const matching = await journal.list({ status, agent, group, limit: Infinity });
  const due = matching
    .filter((run) => run.parentId === undefined && (status !== undefined || FINISHED.includes(run.status)))
    .slice(keep)
    .filter((run) => !run.owned && run.updatedAt <= cutoff);
  if (dryRun) return due;
  const deleted: ListedRun[] = [];
  for (const run of due) if (await deleteIfUnchanged(journal, run)) deleted.push(run);
  return deleted;
}

/** A long prune may reach a run that someone has resumed since it was listed. */
async function deleteIfUnchanged(journal: Journal, { id, updatedAt }: ListedRun): Promise<boolean> {
  try {
    if ((await journal.find(id))?.updatedAt !== updatedAt) return false;
    await deleteRun(journal, id);
    return true;
  } catch (error) {
    if (hasCode(error, "run-owned") || hasCode(error, "run-not-found")) return false;
    throw error;
  }
}
