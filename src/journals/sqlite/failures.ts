import { isThoughtloopError, messageOf, ThoughtloopError } from "../../core/errors.ts";
import { sqliteCode } from "../../sqlite/driver.ts";

type Failure = [code: string, explanation: string];

const LOCKED: Failure = ["journal-locked", "is locked by another program. Close that program, then try again"];
const READ_ONLY: Failure = ["journal-read-only", "cannot be written. Make it and its folder writable, or use a copy"];
const FULL: Failure = ["journal-full", "cannot grow: the disk is full. Free some space, then try again"];
const IO: Failure = ["journal-io", "could not be read or written. Check the disk, its free space and any quota"];
const DAMAGED: Failure = ["journal-damaged", "is damaged. Restore it from a backup, or choose another file"];
const FOREIGN: Failure = [
  "journal-invalid",
  "is not a thoughtloop journal, and was left as it is. Choose another file",
];
const UNOPENED: Failure = ["journal-unavailable", "cannot be opened. Check the path and its permissions"];

/** By SQLite's result code, or by the system's. */
const FAILURES: Record<number | string, Failure> = {
  3: READ_ONLY,
  5: LOCKED,
  6: LOCKED,
  8: READ_ONLY,
  10: IO,
  11: DAMAGED,
  13: FULL,
  14: UNOPENED,
  15: LOCKED,
  26: FOREIGN,
  EACCES: READ_ONLY,
  EPERM: READ_ONLY,
  EROFS: READ_ONLY,
  ENOSPC: FULL,
  EDQUOT: FULL,
  ERR_ENCODING_INVALID_ENCODED_DATA: DAMAGED,
};

function failure(path: string, [code, explanation]: Failure, cause?: unknown): ThoughtloopError {
  return new ThoughtloopError(code, `The journal ${path} ${explanation}.`, { cause });
}

export const diskFull = (path: string): ThoughtloopError => failure(path, FULL);

export const notAJournal = (path: string): ThoughtloopError => failure(path, FOREIGN);

export function explain(path: string, error: unknown): ThoughtloopError {
  if (isThoughtloopError(error)) return error;
  const known = FAILURES[sqliteCode(error) ?? Object(error).code];
  return failure(path, known ?? ["journal-unavailable", `cannot be used (${messageOf(error)}). Check the file`], error);
}
