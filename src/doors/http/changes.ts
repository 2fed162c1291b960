// A run's working copy, as the viewer asks about it. It is loaded only then.
import { accessSync, constants } from "node:fs";
import type { Journal } from "../../core/contracts/journal.ts";
import { ThoughtloopError } from "../../core/errors.ts";
import { workingCopyState } from "../../workspace/diff.ts";
import { discardChanges, keepChanges, openChanges } from "../../workspace/keep.ts";
import type { CopyStatus } from "./shapes.ts";

export async function copyStatus(journal: Journal, id: string): Promise<CopyStatus> {
  const events = await journal.read(id);
  const state = workingCopyState(events, id);
  if (!state) throw new ThoughtloopError("no-working-copy", `Run ${id} has no working copy.`);
  if (state !== "open") return { state };
  const { folder } = openChanges(events, id);
  try {
    accessSync(folder, constants.W_OK);
    return { state, folder, writable: true };
  } catch {
    return { state, folder };
  }
}

/** `seen` is the `seq` of the last event that the person saw. If the run has later events, nothing is done. */
export async function settle(journal: Journal, id: string, how: "keep" | "discard", seen?: number): Promise<void> {
  if (seen !== undefined && (await journal.read(id, seen)).length > 0) {
    throw new ThoughtloopError("run-changed", `Run ${id} has continued since you looked. Read its changes again.`);
  }
  await (how === "keep" ? keepChanges : discardChanges)(journal, id);
}
