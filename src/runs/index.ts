export type { ListedRun, RunFilter } from "../core/contracts/journal.ts";
export { type Archive, exportRun, importRun, parseArchive, readArchive } from "./archive.ts";
export { cancel, decide, requeue, steer } from "./control.ts";
export { type PruneOptions, prune } from "./prune.ts";
export { follow, readRun, requestAt, type StoredRun } from "./read.ts";
