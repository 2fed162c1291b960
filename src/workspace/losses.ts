// A move is a deletion and a new file. Where the new one cannot be part of the diff, `keep` would only delete.
import { isAbsolute, posix, relative } from "node:path";
import { isInside, LINK_MODE } from "./copy/disk.ts";
import { MAX_FILE_BYTES } from "./copy/exclusions.ts";
import type { Change, Changes } from "./copy/store.ts";
import type { WorkingCopy } from "./copy/working-copy.ts";
import { wordsOf } from "./verify/command.ts";

const CARRIES = /\b(mv|move\w*|rename\w*|cp|copy\w*|ln|rsync|install|tar|zip|cat)\b/i;

/** The files that one action's `changes` removed, and whose content seems to have gone where no diff shows it. */
export function movedOutOfSight(
  copy: WorkingCopy,
  changes: readonly Change[],
  now: Changes,
  commands: readonly string[],
): Change[] {
  const isRemoved = ({ before, after }: Change) =>
    before && (!after || (before.mode !== LINK_MODE && (after.mode === LINK_MODE || after.bytes.length === 0)));
  const removed = changes.filter(isRemoved);
  const all = removed.length > 0 ? copy.store.compare(now) : [];
  const isElsewhere = ({ path, before }: Change) =>
    all.some(
      (other) =>
        other.path !== path &&
        other.after &&
        (before?.bytes.equals(other.after.bytes) ||
          (!other.before && posix.basename(other.path) === posix.basename(path))),
    );
  const gone = removed.filter((change) => !isElsewhere(change));
  if (gone.length === 0) return [];
  // Whatever the place was, such as a name that is no UTF-8, nothing has arrived.
  if (/(^|[\s;&(])mv\s/.test(commands.at(-1) ?? "") && removed.length === changes.length) return gone;
  const strays = copy.strays();
  // As when files were joined into one that is too large for the diff.
  if (strays.some(({ path, size }) => size > MAX_FILE_BYTES && copy.records(path))) return gone;
  const hasStray = ({ path, before }: Change) =>
    strays.some(
      (stray) => posix.basename(stray.path).startsWith(posix.basename(path)) || (before && stray.holds(before.bytes)),
    );
  // A test run clears strays away, and what goes to /tmp or node_modules is gone at once. The command still tells.
  const carrying = commands
    .flatMap((command) => command.split(/&&|;|\n/).map((part) => ({ part, isLatest: command === commands.at(-1) })))
    .filter(({ part }) => CARRIES.test(part) && pathsIn(part).some((path) => isOutOfSight(copy, path)));
  const isCarried = ({ path }: Change) =>
    carrying.some(({ part, isLatest }) => isLatest || pathsIn(part).some((one) => `${path}/`.startsWith(`${one}/`)));
  return gone.filter((change) => hasStray(change) || isCarried(change));
}

const pathsIn = (command: string): string[] =>
  wordsOf([command])
    .flatMap((word) => word.match(/[^\s,=]+/g) ?? [])
    .map((word) => posix.normalize(word).replace(/\/$/, ""));

function isOutOfSight(copy: WorkingCopy, word: string): boolean {
  const { project } = copy.store.manifest;
  const path = isInside(project, word) ? relative(project, word) : word;
  if (isAbsolute(path)) return !/^\/(dev|usr|bin)\//.test(path);
  if (path === "" || path === ".") return false;
  return /^(\.\.|~|\$(HOME|TMPDIR))(\/|$)/.test(path) || !copy.records(path) || !copy.records(`${path}/`);
}
