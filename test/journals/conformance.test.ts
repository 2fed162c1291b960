import { join } from "node:path";
import { describe } from "vitest";
import { memoryJournal } from "../../src/journals/memory.ts";
import { sqliteJournal } from "../../src/journals/sqlite/index.ts";
import { tempFolder } from "../support/needs.ts";
import { conformance } from "./conformance.ts";
import { DRIVERS } from "./drivers.ts";

describe("in memory", () => {
  conformance(async () => {
    const journal = memoryJournal();
    return () => journal;
  });
});

describe.each(DRIVERS)("SQLite through %s", (driver) => {
  conformance(async () => {
    const path = join(tempFolder(), "runs.db");
    return () => sqliteJournal(path, { driver });
  });
});
