import { accessSync, closeSync, constants, openSync, readSync, statSync, writeFileSync } from "node:fs";
import { dirname } from "node:path";
import { hasCode, messageOf, ThoughtloopError } from "../core/errors.ts";
import { wrongCall } from "./options.ts";

/**
 * Writes a run's export, as private as the journal. A file that is there already is replaced only if it starts as
 * `earlier` says, so that a mistyped path cannot destroy a journal or a source file.
 */
export function writeOutput(path: string, text: string, earlier: RegExp): void {
  guarded(path, earlier, () => writeFileSync(path, text, { mode: 0o600 }));
}

/** Throws what `writeOutput` would, before slow work. */
export function checkOutput(path: string, earlier: RegExp): void {
  guarded(path, earlier, () => accessSync(dirname(path), constants.W_OK));
}

function guarded(path: string, earlier: RegExp, write: () => void): void {
  try {
    const stats = statSync(path, { throwIfNoEntry: false });
    if (stats?.isFile() && stats.size > 0 && !earlier.test(startOf(path))) {
      throw wrongCall(`${path} exists, and is not an earlier export. Choose another name, or remove it first.`);
    }
    write();
  } catch (cause) {
    if (hasCode(cause, "wrong-call")) throw cause;
    throw new ThoughtloopError("cannot-write", `Cannot write ${path}: ${messageOf(cause)}. Choose another place.`, {
      cause,
    });
  }
}

function startOf(path: string): string {
  const file = openSync(path, "r");
  try {
    const bytes = Buffer.alloc(2048);
    return bytes.toString("utf8", 0, readSync(file, bytes));
  } finally {
    closeSync(file);
  }
}
