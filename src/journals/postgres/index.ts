// Only this file's types are public: those of the class mention pg-boss, which a user may not have installed.

import type { Journal } from "../../core/contracts/journal.ts";
import { warnOfUnknown } from "../../core/unknown-options.ts";
import { Connection, type PostgresOptions } from "./connection.ts";
import { PostgresJournal } from "./journal.ts";

export type { PostgresOptions } from "./connection.ts";

/** Keeps runs in the schema `thoughtloop` of a PostgreSQL database, which it creates at first use. */
export function postgresJournal(url: string, options: PostgresOptions = {}): Journal {
  warnOfUnknown("postgresJournal()", options, ["connections", "outageMs"]);
  return new PostgresJournal(new Connection(url, options));
}
