import { execFileSync } from "node:child_process";
import { cpSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { freePort } from "../../scripts/postgres.mjs";
import { openJournal } from "../../src/journals/open.ts";
import { Connection } from "../../src/journals/postgres/connection.ts";
import { postgresJournal } from "../../src/journals/postgres/index.ts";
import { PostgresJournal } from "../../src/journals/postgres/journal.ts";
import { exportRun, importRun, readArchive } from "../../src/runs/index.ts";
import { lacks, ROOT, tempFolder } from "../support/needs.ts";
import { databases, hasPostgres, sql } from "../support/postgres.ts";
import { conformance } from "./conformance.ts";
import { coded, event, opening, saying, seed, summary } from "./samples.ts";

const newDatabase = databases();

function open(url: string) {
  const journal = postgresJournal(url);
  onTestFinished(() => journal.close());
  return journal;
}

const jobsIn = async (url: string) => (await sql(url, "SELECT data FROM thoughtloop_queue.job")).map((job) => job.data);
const handoff = (id: string) => ({
  events: [event(2, { type: "handoff", until: "worker" })],
  summary: summary(id, { status: "queued", detached: true }),
});

describe.skipIf(lacks("PostgreSQL", hasPostgres))("PostgreSQL", () => {
  conformance(async () => {
    const url = await newDatabase();
    return () => postgresJournal(url);
  });

  test("eight journals create the schema and the queue at once", async () => {
    const url = await newDatabase();
    const ids = [..."abcdefgh"];
    await Promise.all(ids.map(async (id) => (await open(url).create(id, opening(id))).append(handoff(id))));
    expect((await jobsIn(url)).map((job) => job.runId).sort()).toEqual(ids);
  });

  test("tables of the first version can be read as they are, and searched once they are upgraded", async () => {
    const url = await newDatabase();
    const stored = join(ROOT, "test/journals/fixtures/format-1/fork.jsonl");
    await importRun(open(url), await readArchive(stored));
    await sql(url, "ALTER TABLE thoughtloop.events DROP COLUMN words; UPDATE thoughtloop.version SET version = 1");

    const replica = open(`${url}?options=-c%20default_transaction_read_only%3Don`);
    expect(await exportRun(replica, "fork")).toBe(readFileSync(stored, "utf8"));
    await expect(replica.list({ search: "paid" })).rejects.toThrow("Open it once as their owner");

    const journal = open(url);
    expect(await exportRun(journal, "fork")).toBe(readFileSync(stored, "utf8"));
    expect(await journal.list({ search: "paid now" })).toMatchObject([{ id: "fork" }]);
  });

  test("goes on when its prepared statements are lost, as behind a pooler", async () => {
    const connection = new Connection(await newDatabase(), { connections: 1 });
    const journal = new PostgresJournal(connection);
    onTestFinished(() => journal.close());
    const lease = await journal.create("a", opening("a"));
    for (const seq of [2, 3, 4]) {
      await lease.append(saying("a", seq, "Hello."));
      await connection.raw("DEALLOCATE ALL");
    }
    expect(await journal.read("a")).toHaveLength(4);
  });

  test("a job commits with its event, or neither does", async () => {
    const url = await newDatabase();
    const journal = open(url);
    await (await journal.create("a", opening("a"))).append(handoff("a"));
    await sql(url, "ALTER TABLE thoughtloop_queue.job ADD CHECK (singleton_key <> 'b')");
    await expect((await journal.create("b", opening("b"))).append(handoff("b"))).rejects.toThrow("check constraint");
    expect(await journal.read("b")).toHaveLength(1);
    expect(await jobsIn(url)).toEqual([{ runId: "a", agent: "clerk" }]);
  });

  test("the end of a detached child queues its parent, under the root's agent", async () => {
    const url = await newDatabase();
    const journal = open(url);
    await seed(journal, "root", { agent: "chief" });
    await seed(journal, "parent", { parentId: "root" });
    await (await journal.create("kid", opening("kid", { parentId: "parent" }))).append({
      events: [event(2, { type: "end", ending: { status: "done", answer: 1, verified: false } })],
      summary: summary("kid", { parentId: "parent", status: "done", detached: true }),
    });
    expect(await jobsIn(url)).toEqual([{ runId: "parent", agent: "chief" }]);
  });

  test("an owner that has gone silent is replaced, and then cannot write", async () => {
    const url = await newDatabase();
    const [journal, other] = [open(url), open(url)];
    const stale = await journal.create("a", opening("a"));
    const lease = await vi.waitFor(async () => {
      await sql(url, "UPDATE thoughtloop.runs SET seen_at = now() - interval '1 minute'");
      return other.claim("a");
    }, 10_000);
    await expect(stale.append(saying("a", 2, "stale"))).rejects.toMatchObject(coded("lease-lost"));
    await lease.append(saying("a", 2, "fresh"));
    expect((await journal.read("a", 1))[0]).toMatchObject({ text: "fresh" });
  });

  test("writes and followers outlive their connections", async () => {
    const url = await newDatabase();
    const [journal, other] = [open(url), open(url)];
    const lease = await journal.create("a", opening("a"));
    const changed = vi.fn();
    other.watch("a", changed);
    const cut = `SELECT pg_terminate_backend(pid) FROM pg_stat_activity
      WHERE datname = current_database() AND pid <> pg_backend_pid() AND backend_type = 'client backend'`;
    let cuts = 0;
    const cutting = (async () => {
      for (; cuts < 10; cuts++) await sql(url, cut);
    })();
    let seq = 1;
    while (cuts < 10) await lease.append(saying("a", ++seq));
    await cutting;
    changed.mockClear();
    await lease.append(saying("a", ++seq));
    await vi.waitFor(() => expect(changed).toHaveBeenCalled(), 10_000);
    expect(await other.read("a")).toHaveLength(seq);
  });

  test("a wrong password, port, database or URL is explained without the password", async () => {
    const url = await newDatabase();
    const { host, password } = new URL(url);
    const changed = (parts: object) => Object.assign(new URL(url), parts).href;
    const cases = [
      [changed({ username: "nobody_here", password: "hunter2" }), "journal-denied"],
      [changed({ password: "hunter2", port: await freePort() }), "journal-unavailable"],
      [changed({ pathname: "absent" }), "journal-invalid"],
      ...["#", "/", "?"].map((sign) => [`postgres://me:1${sign}hunter2@${host}/db`, "journal-invalid"]),
      [`postgres:/me:hunter2@${host}`, "journal-invalid"],
      [`mysql://me:hunter2@${host}/db`, "journal-invalid"],
    ];
    for (const [wrong, code] of cases) {
      const error = await openJournal(wrong as string).catch((thrown) => thrown);
      expect(error, wrong).toMatchObject(coded(code as string));
      expect(`${error.stack} ${error.cause}`).not.toMatch(new RegExp(`hunter2|${password || "hunter2"}`));
    }
  });

  test("without the optional packages, the error says what to install", async () => {
    const folder = tempFolder();
    for (const part of ["package.json", "dist"]) {
      cpSync(join(ROOT, part), join(folder, part), { recursive: true });
    }
    const program = `const { postgresJournal } = await import("thoughtloop/postgres");
      await postgresJournal(process.argv[1]).list().catch(({ code, message }) => console.log(code, message));`;
    const args = ["--input-type=module", "--eval", program, await newDatabase()];
    expect(execFileSync(process.execPath, args, { cwd: folder, encoding: "utf8" })).toMatch(
      /^missing-package .*npm install pg/,
    );
  });

  test.each([
    ["journal-too-new", "UPDATE thoughtloop.version SET version = 99"],
    ["journal-invalid", "DROP TABLE thoughtloop.version"],
    ["journal-damaged", "DELETE FROM thoughtloop.events"],
    [
      "journal-read-only",
      "DO $$ BEGIN EXECUTE format('ALTER DATABASE %I SET default_transaction_read_only = on', current_database()); END $$",
    ],
  ])("%s", async (code, spoil) => {
    const url = await newDatabase();
    await seed(open(url), "a");
    await sql(url, spoil);
    const journal = open(url);
    await expect(journal.read("a").then(() => journal.claim("a"))).rejects.toMatchObject(coded(code));
  });
});
