// A `keep` that is killed leaves the user's folder half changed. What it was about to do is noted first, to be undone.
import { randomUUID } from "node:crypto";
import * as fs from "node:fs";
import { join } from "node:path";
import { applyChanges, planChanges } from "./apply.ts";
import { blockingParent, remove, statOf } from "./disk.ts";
import { parentsOf } from "./exclusions.ts";
import type { Store } from "./store.ts";

interface Intent {
  snapshot: string;
  /** Those that did not have their new content already. */
  paths: string[];
  newFolders: string[];
  /** The name of its own folder in the project. */
  aside: string;
}

const intentIn = (home: string): string => join(home, "keeping.json");

/** The note stays in the run's `home` until that is removed, which is when the changes count as kept. */
export function keepSnapshot(store: Store, home: string, snapshot: string): void {
  const { project } = store.manifest;
  const changes = store.compare(store.changes(snapshot));
  const { due } = planChanges(project, changes);
  const folders = new Set(due.flatMap(({ path, after }) => (after ? parentsOf(path) : [])));
  const newFolders = [...folders].filter((path) => !statOf(join(project, path))?.isDirectory());
  const intent: Intent = {
    snapshot,
    paths: due.map(({ path }) => path),
    newFolders,
    aside: `.thoughtloop-${randomUUID()}`,
  };
  fs.mkdirSync(home, { recursive: true });
  const draft = join(home, "keeping.new");
  fs.writeFileSync(draft, JSON.stringify(intent), { flush: true });
  fs.renameSync(draft, intentIn(home));
  try {
    applyChanges(project, changes, intent.aside);
  } catch (error) {
    // Its folder is gone once it has taken everything back.
    if (!statOf(join(project, intent.aside))) remove(intentIn(home));
    throw error;
  }
}

/** Can itself be killed and done again. A file that the user has changed since stays as it is. */
export function undoUnfinishedKeep(store: Store, home: string): void {
  const { project } = store.manifest;
  if (!fs.existsSync(intentIn(home)) || !fs.existsSync(project)) return;
  const { snapshot, paths, newFolders, aside } = JSON.parse(fs.readFileSync(intentIn(home), "utf8")) as Intent;
  const touched = new Set(paths);
  const reverse = store
    .compare(store.changes(snapshot))
    .filter(({ path }) => touched.has(path))
    .map(({ path, before, after }) => ({ path, before: after, after: before }));
  const theirs = new Set(planChanges(project, reverse).conflicts);
  applyChanges(
    project,
    reverse.filter(({ path }) => !theirs.has(path)),
    aside,
  );
  removeIfEmpty(project, newFolders);
  remove(intentIn(home));
}

export function removeIfEmpty(project: string, folders: readonly string[]): void {
  for (const path of [...new Set(folders)].sort().reverse()) {
    try {
      if (!blockingParent(project, path)) fs.rmdirSync(join(project, path));
    } catch {
      // It holds something, or is no folder, or not ours to remove.
    }
  }
}
