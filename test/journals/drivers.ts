import type { DriverName } from "../../src/sqlite/driver.ts";

/** Node 20 has only libsql. CI runs these tests on Node 24 too, which has both. */
export const DRIVERS: DriverName[] = process.getBuiltinModule("node:sqlite") ? ["node:sqlite", "libsql"] : ["libsql"];
