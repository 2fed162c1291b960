export type { PostgresOptions } from "./connection.ts";
export { postgresJournal } from "./journal.ts";
