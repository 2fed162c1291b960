// The one place that writes to the user's folder.
import { randomUUID } from "node:crypto";
import * as fs from "node:fs";
import { dirname, join } from "node:path";
import { isDiskFull, messageOf, ThoughtloopError } from "../../core/errors.ts";
import { blockingParent, type Content, readContent, sameContent, stage, statOf } from "./disk.ts";
import { parentsOf } from "./exclusions.ts";
import type { Change } from "./store.ts";

/** `due` lack their new content. `conflicts` are the paths among them that no longer have their old one either. */
export function planChanges(folder: string, changes: readonly Change[]): { due: Change[]; conflicts: string[] } {
  if (!fs.existsSync(folder)) {
    throw new ThoughtloopError(
      "folder-not-found",
      `${folder} is gone. Put it back, or save the changes with "thoughtloop diff".`,
    );
  }
  const deleted = new Set(changes.filter(({ after }) => !after).map(({ path }) => path));
  const due = changes
    .map((change) => ({ ...change, now: presentContent(folder, change, deleted) }))
    .filter(({ now, after }) => now === "blocked" || !sameContent(now, after));
  const conflicts = due.filter(({ now, before }) => now === "blocked" || !sameContent(now, before));
  return { due, conflicts: conflicts.map(({ path }) => path) };
}

/** All or none. `aside` names a temporary folder in `folder` for staged and replaced files. */
export function applyChanges(folder: string, changes: readonly Change[], aside = `.thoughtloop-${randomUUID()}`): void {
  const { due, conflicts } = planChanges(folder, changes);
  if (conflicts.length > 0) {
    const paths = conflicts.join(", ");
    const hint = 'Undo your change, or merge by hand from "thoughtloop diff".';
    throw new ThoughtloopError("keep-conflict", `Nothing was applied, because you changed ${paths} meanwhile. ${hint}`);
  }
  const transaction = new Transaction(folder, aside);
  try {
    for (const { path, after } of due) if (!after) transaction.setAside(path);
    for (const { path, after } of due) if (after) transaction.write(path, after);
  } catch (cause) {
    transaction.rollBack();
    const why = isDiskFull(cause) ? `the disk of ${folder} is full. Free some space` : `${messageOf(cause)}. Fix that`;
    throw new ThoughtloopError("keep-failed", `Nothing was applied: ${why}, and try again.`, { cause });
  }
  transaction.commit();
}

function presentContent(
  folder: string,
  { path, after }: Change,
  deleted: Set<string>,
): Content | undefined | "blocked" {
  const parent = blockingParent(folder, path);
  if (parent) return deleted.has(parent) ? undefined : "blocked";
  const stat = statOf(join(folder, path));
  if (!stat) return undefined;
  if (after && isRespelling(folder, path, stat, deleted)) return undefined;
  if (stat.isFile() || stat.isSymbolicLink()) return readContent(join(folder, path), stat);
  const holdsOnlyDeleted = (inner: string): boolean =>
    fs.readdirSync(join(folder, inner), { withFileTypes: true }).every((entry) => {
      const child = `${inner}/${entry.name}`;
      return entry.isDirectory() ? holdsOnlyDeleted(child) : deleted.has(child);
    });
  return stat.isDirectory() && (!after || holdsOnlyDeleted(path)) ? undefined : "blocked";
}

/** Where case is ignored, a file renamed from `A` to `a` seems to be there already, and deleting `A` would lose it. */
function isRespelling(folder: string, path: string, { ino }: fs.Stats, deleted: Set<string>): boolean {
  const folded = (name: string) => name.normalize().toLowerCase();
  const wanted = folded(path);
  return [...deleted].some((old) => folded(old) === wanted && statOf(join(folder, old))?.ino === ino);
}

class Transaction {
  readonly #folder: string;
  /** Inside the folder, so that moving a file there is a rename. */
  readonly #aside: string;
  readonly #undo: (() => void)[] = [];

  constructor(folder: string, aside: string) {
    this.#folder = folder;
    this.#aside = join(folder, aside);
  }

  setAside(path: string): void {
    const [target, saved] = [join(this.#folder, path), this.#newName()];
    fs.renameSync(target, saved);
    this.#undo.push(() => fs.renameSync(saved, target));
  }

  write(path: string, content: Content): void {
    const target = join(this.#folder, path);
    for (const parent of parentsOf(path).map((inner) => join(this.#folder, inner))) {
      if (statOf(parent)) continue;
      fs.mkdirSync(parent);
      this.#undo.push(() => fs.rmdirSync(parent));
    }
    const staged = stage(dirname(this.#newName()), content);
    if (statOf(target)?.isDirectory()) this.setAside(path);
    const old = statOf(target);
    const saved = old && stage(this.#aside, readContent(target, old));
    if (old && process.getuid?.() === 0)
      for (const file of [staged, saved]) if (file) fs.lchownSync(file, old.uid, old.gid);
    fs.renameSync(staged, target);
    this.#undo.push(() => (saved ? fs.renameSync(saved, target) : fs.unlinkSync(target)));
  }

  rollBack(): void {
    for (const undo of this.#undo.toReversed()) undo();
    this.commit();
  }

  commit(): void {
    fs.rmSync(this.#aside, { recursive: true, force: true });
  }

  #newName(): string {
    fs.mkdirSync(this.#aside, { recursive: true });
    return join(this.#aside, randomUUID());
  }
}
