export type { ListedRun, RunFilter } from "../core/journal.ts";
export { cancel, decide, requeue, steer } from "./control.ts";
export { follow, readRun, requestAt, type StoredRun } from "./read.ts";
