// From a run's events to its working copy on this machine.
import * as fs from "node:fs";
import { hostname } from "node:os";
import { join } from "node:path";
import { isDiskFull, ThoughtloopError } from "../../core/errors.ts";
import type { RunEvent, Verdict } from "../../core/record/events.ts";
import { dataFolder } from "../../package/paths.ts";
import { capture } from "./capture.ts";
import { remove, sha256 } from "./disk.ts";
import { undoUnfinishedKeep } from "./keeping.ts";
import { packIn, Store } from "./store.ts";
import { WorkingCopy } from "./working-copy.ts";

/** Journaled at the start, and after each action that changes the copy. */
export type SnapshotMark = { machine: string; baseline: string; snapshot: string };

/** What is left of a copy that was kept or discarded. */
interface Closed {
  how: "kept" | "discarded";
  patch?: string;
}

const MARK = "snapshot";
const keyOf = (text: string): string => sha256(text).slice(0, 16);
const storeFolder = (mark: Pick<SnapshotMark, "baseline">): string => dataFolder("copies", keyOf(mark.baseline));
export const homeOf = (mark: Pick<SnapshotMark, "baseline">, runId: string): string =>
  join(storeFolder(mark), "runs", keyOf(runId));
const closedFile = (mark: SnapshotMark, runId: string): string =>
  dataFolder("copies", "closed", `${keyOf(mark.baseline + runId)}.json`);

export const markVerdict = (data: SnapshotMark): Extract<Verdict, { kind: "mark" }> => ({
  kind: "mark",
  name: MARK,
  data,
});

export function markIn(event: RunEvent | undefined): SnapshotMark | undefined {
  const verdict = event?.type === "verdict" ? event.verdict : undefined;
  return verdict?.kind === "mark" && verdict.name === MARK ? (verdict.data as SnapshotMark) : undefined;
}

export const lastMark = (events: readonly RunEvent[]): SnapshotMark | undefined => markIn(events.findLast(markIn));

/** `baseline` names the run, so that one which crashed while copying starts again in the same place. */
export function createCopy(
  project: string,
  runId: string,
  baseline: string,
): { copy: WorkingCopy; mark: SnapshotMark } {
  const [folder, home] = [storeFolder({ baseline }), homeOf({ baseline }, runId)];
  remove(folder);
  fs.mkdirSync(home, { recursive: true, mode: 0o700 });
  try {
    const copies = fs.realpathSync(dataFolder("copies"));
    const own = fs.realpathSync(dataFolder());
    const places = { project, copy: join(home, "files"), pack: packIn(folder), own: own === project ? copies : own };
    const { manifest, stamps } = capture(places);
    const store = Store.create(folder, manifest);
    const mark = { machine: hostname(), baseline, snapshot: store.save(new Map()) };
    return { copy: new WorkingCopy(store, home, stamps), mark };
  } catch (error) {
    remove(folder);
    throw error;
  }
}

/** After a crash or a pause, this undoes what was never journaled. For a fork, it fills a new folder. */
export function restoreCopy(mark: SnapshotMark, runId: string): WorkingCopy {
  const store = openStore(mark, runId);
  const copy = new WorkingCopy(store, homeOf(mark, runId));
  copy.restore(store.changes(mark.snapshot));
  return copy;
}

export function findStore(mark: SnapshotMark): Store | undefined {
  return Store.load(storeFolder(mark));
}

/** Throws with the reason when the run's copy cannot be used here. */
export function openStore(mark: SnapshotMark, runId: string): Store {
  const closed = closedCopy(mark, runId);
  if (closed) {
    throw new ThoughtloopError(
      "copy-closed",
      `The changes of run ${runId} were ${closed.how}, and its working copy is gone. Send it a message to continue from your files, or start a new task.`,
    );
  }
  const store = findStore(mark);
  if (store) return store;
  const message =
    mark.machine === hostname()
      ? `The working copy of run ${runId} is not in ${dataFolder("copies")}. Use the THOUGHTLOOP_HOME that it started with, or start a new task.`
      : `The working copy of run ${runId} is on the machine "${mark.machine}". Continue it there.`;
  throw new ThoughtloopError("copy-elsewhere", message);
}

/** For a caller that would rather refuse than resume the run and have it fail. A new turn may get a fresh copy. */
export function checkCopyIsHere(events: readonly RunEvent[], runId: string, isNewTurn = false): void {
  const mark = lastMark(events);
  if (mark && !(isNewTurn && closedCopy(mark, runId))) openStore(mark, runId);
}

export function closedCopy(mark: SnapshotMark, runId: string): Closed | undefined {
  const file = closedFile(mark, runId);
  return fs.existsSync(file) ? (JSON.parse(fs.readFileSync(file, "utf8")) as Closed) : undefined;
}

export function closeCopy(mark: SnapshotMark, runId: string, closed: Closed): void {
  const file = closedFile(mark, runId);
  const write = (): void => {
    fs.mkdirSync(dataFolder("copies", "closed"), { recursive: true, mode: 0o700 });
    fs.writeFileSync(`${file}.new`, JSON.stringify(closed), { mode: 0o600 });
  };
  try {
    write();
  } catch (error) {
    if (!isDiskFull(error)) throw error;
    // These can be restored from the snapshot, should the copy stay open.
    remove(join(homeOf(mark, runId), "files"));
    write();
  }
  fs.renameSync(`${file}.new`, file);
  removeFiles(mark, runId);
}

/** For a run that was deleted: not even the patch stays. */
export function forgetCopy(mark: SnapshotMark, runId: string): void {
  const store = closedCopy(mark, runId) ? undefined : findStore(mark);
  if (store) undoUnfinishedKeep(store, homeOf(mark, runId));
  remove(closedFile(mark, runId));
  removeFiles(mark, runId);
}

/** The baseline is removed with the last of the runs that share it. */
export function removeFiles(mark: SnapshotMark, runId: string): void {
  const runs = join(storeFolder(mark), "runs");
  remove(homeOf(mark, runId));
  if (fs.existsSync(runs) && fs.readdirSync(runs).length === 0) remove(storeFolder(mark));
}
