import { existsSync } from "node:fs";
import type { Journal } from "../core/contracts/journal.ts";
import { hasCode } from "../core/errors.ts";
import { dataFolder } from "../package/paths.ts";

/** Deletes a run and its children, and the working copies that they have on this machine. */
export async function deleteRun(journal: Journal, id: string): Promise<void> {
  const removals = existsSync(dataFolder("copies")) ? await copyRemovals(journal, id) : [];
  await journal.delete(id).catch((error: unknown) => {
    if (!hasCode(error, "journal-full") || removals.length === 0) throw error;
    // The copies are going anyway, and may make the room that the journal needs.
    for (const remove of removals) remove();
    return journal.delete(id);
  });
  for (const remove of removals) remove();
}

async function copyRemovals(journal: Journal, id: string): Promise<(() => void)[]> {
  const { forgetCopy, markIn } = await import("../workspace/copy/locate.ts");
  const marks = (await journal.read(id)).flatMap((event) => markIn(event) ?? []);
  const copies = new Map(marks.map((mark) => [mark.baseline, mark]));
  const removals = [...copies.values()].map((mark) => () => forgetCopy(mark, id));
  for (const child of await journal.list({ parentId: id, limit: Number.MAX_SAFE_INTEGER })) {
    removals.push(...(await copyRemovals(journal, child.id)));
  }
  return removals;
}
