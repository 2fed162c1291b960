// A recipe names code to run, files to read and a server to send a key to, and a journal or an export may come from
// anyone. So trust is kept outside the journal, as empty files in the data folder that are named by a hash.
import { createHash } from "node:crypto";
import { existsSync, mkdirSync, rmSync, writeFileSync } from "node:fs";
import { dirname } from "node:path";
import { dataFolder } from "../package/paths.ts";

const markOf = (kind: "recipes" | "imported", subject: object | string): string =>
  dataFolder("trust", kind, createHash("sha256").update(JSON.stringify(subject)).digest("hex"));

function createMark(mark: string): void {
  try {
    mkdirSync(dirname(mark), { recursive: true, mode: 0o700 });
    writeFileSync(mark, "");
  } catch {
    // With no data folder to write to, nothing is trusted: the run still works, and a later process asks.
  }
}

export const isTrusted = (runId: string, recipe: object): boolean =>
  existsSync(markOf("recipes", recipe)) && !existsSync(markOf("imported", runId));

/** For a recipe that this user wrote, or with `runId`, one that they accepted for that run. */
export function trust(recipe: object, runId?: string): void {
  createMark(markOf("recipes", recipe));
  if (runId !== undefined) rmSync(markOf("imported", runId), { force: true });
}

/** Even with a recipe of the user's own: anyone can copy one into a file, beside a forged approval. */
export function distrustImported(runId: string): void {
  createMark(markOf("imported", runId));
}
