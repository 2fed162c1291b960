// A chat begins as the run that has its id. Each regeneration or edit is another run: `ID:2`, `ID:3` and so on.
import type { Journal } from "../../core/contracts/journal.ts";

/** A chat's current run, if it has one. The earlier ones may have been pruned. */
export async function lastRun(journal: Journal, id: string): Promise<string | undefined> {
  const listed = await journal.list({ idPrefix: `${id}:`, limit: Number.MAX_SAFE_INTEGER });
  const numbers = listed.map((run) => run.id.slice(id.length + 1)).filter((end) => /^[1-9]\d{0,8}$/.test(end));
  return numbers.length > 0 ? `${id}:${Math.max(...numbers.map(Number))}` : (await journal.find(id))?.id;
}

export function runAfter(runId: string): string {
  const [id, number = "1"] = runId.split(":");
  return `${id}:${Number(number) + 1}`;
}
