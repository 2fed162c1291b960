import { describe, expect, onTestFinished, test } from "vitest";
import { openFleet, until } from "../../bench/cluster/fleet.mjs";
import { readRun } from "../../src/runs/index.ts";
import { lacks } from "../support/needs.ts";
import { databases, hasPostgres, sql } from "../support/postgres.ts";

const newDatabase = databases();

async function setUp(latencyMs: number) {
  const url = await newDatabase();
  const fleet = await openFleet(url, { latencyMs });
  onTestFinished(fleet.close);
  /** Spares the test the ten seconds after which a silent worker's heartbeats count as missed. */
  const skipSilence = () =>
    sql(
      url,
      `UPDATE thoughtloop.runs SET seen_at = now() - interval '1 minute';
      UPDATE thoughtloop_queue.job SET heartbeat_on = now() - interval '1 minute' WHERE state = 'active'`,
    );
  return { ...fleet, skipSilence };
}

describe.skipIf(lacks("PostgreSQL", hasPostgres))("worker processes", () => {
  test("SIGTERM finishes the step and hands the run back, and health says so meanwhile", async () => {
    const fleet = await setUp(1500);
    const worker = await fleet.addWorker("--health-port", 0);
    const health = () => fetch(`http://127.0.0.1:${fleet.log[0].port}/health`);
    await fleet.start("a", "pay pay");
    await until("a request", () => fleet.model.requests === 1);
    expect(await (await health()).json()).toEqual({ status: "ok", running: 1, concurrency: 10, agents: ["clerk"] });
    worker.kill("SIGTERM");
    await until("503", async () => (await health()).status === 503);
    expect(await worker.exited).toEqual([0, null]);
    expect(await fleet.journal.find("a")).toMatchObject({ status: "queued", steps: 1, owned: false });
    expect(fleet.effects()).toEqual(["a-1-1"]);

    await fleet.addWorker();
    await until("the end", fleet.isIdle);
    expect([fleet.effects(), fleet.model.requests]).toEqual([["a-1-1", "a-2-1"], 3]);
  });

  test("a worker that thaws with a reply in hand cannot act on it", async () => {
    const fleet = await setUp(3000);
    const frozen = await fleet.addWorker();
    await fleet.start("a", "pay");
    await until("a request", () => fleet.model.requests === 1);
    frozen.kill("SIGSTOP");
    await fleet.addWorker();
    await fleet.skipSilence();
    await until("the takeover", () => fleet.model.requests === 2);
    frozen.kill("SIGCONT");
    await until("the fence", () => fleet.log.some(({ event, pid }) => event === "run-lost" && pid === frozen.pid));
    await until("the end", fleet.isIdle);
    expect([fleet.effects(), (await fleet.journal.find("a")).status]).toEqual([["a-1-1"], "done"]);
  });

  test("a run that keeps killing its workers fails with the reason, and its neighbours finish", async () => {
    const fleet = await setUp(700);
    await fleet.start("guilty", "crash");
    for (const id of ["b", "c"]) await fleet.start(id, "look look");
    for (let worker; !(await fleet.isIdle()); await fleet.skipSilence()) {
      worker = await fleet.addWorker();
      await until("a crash or the end", () => worker.signalCode ?? fleet.isIdle());
    }
    expect((await readRun(fleet.journal, "guilty")).result).toMatchObject({
      status: "failed",
      error: { code: "worker-crashes", message: expect.stringContaining('in the tool "crash"') },
    });
    expect(await fleet.journal.list({ status: "done" })).toHaveLength(2);
  });
});
