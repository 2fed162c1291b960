export type { SqliteOptions } from "./file.ts";
export { sqliteJournal } from "./journal.ts";
