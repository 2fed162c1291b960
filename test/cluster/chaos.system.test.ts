import { expect, test } from "vitest";
import { chaos } from "../../bench/cluster/chaos.mjs";
import { postgresPrograms } from "../../scripts/postgres.mjs";
import { lacks } from "../support/needs.ts";

// It crashes its database, so it always starts one of its own.
test.skipIf(lacks("PostgreSQL's programs", postgresPrograms()))(
  "no step is lost and no effect repeats while workers die and freeze and the database restarts",
  async () => {
    const report = await chaos({ runs: 80, concurrency: 5 });
    expect(report).toMatchObject({ faults: [], restarts: 1 });
    expect(report.done + report.unknown).toBe(80);
    for (const happened of ["done", "kills", "freezes", "takeovers"])
      expect(report[happened], happened).toBeGreaterThan(0);
  },
);
