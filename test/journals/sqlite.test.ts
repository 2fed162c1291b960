import { once } from "node:events";
import { mkdirSync, readdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { openJournal } from "../../src/journals/open.ts";
import { newOwner } from "../../src/journals/owner.ts";
import { sqliteJournal } from "../../src/journals/sqlite/index.ts";
import { openDatabase } from "../../src/sqlite/driver.ts";
import { tempFolder } from "../support/needs.ts";
import { DRIVERS } from "./drivers.ts";
import { launch, programOn } from "./program.ts";
import { coded, opening, saying, seed } from "./samples.ts";

describe.each(DRIVERS)("a file through %s", (driver) => {
  function setUp() {
    const path = join(tempFolder(), "my runs #1 ?中", "runs.db");
    const closing = <Open extends { close(): unknown }>(opened: Open) => {
      onTestFinished(async () => void (await opened.close()));
      return opened;
    };
    return {
      path,
      open: (options = {}) => closing(sqliteJournal(path, { driver, ...options })),
      raw: () => closing(openDatabase(path, driver)),
      start: (body: string) => launch(process.execPath, programOn(path, driver, body)),
    };
  }

  test.skipIf(process.platform === "win32")("is private, with the files beside it and its new folder", async () => {
    const { path, open } = setUp();
    await seed(open(), "a");
    const modes = [dirname(path), path, `${path}-wal`, `${path}-shm`].map((file) => statSync(file).mode & 0o777);
    expect(modes).toEqual([0o700, 0o600, 0o600, 0o600]);
  });

  test("eight processes create it and write to it without an error or a warning, and leave no log", async () => {
    const { path, open, start } = setUp();
    const ids = [..."abcdefgh"];
    const writers = ids.map((id) =>
      start(`const lease = await journal.create("${id}", opening("${id}"));
        for (let seq = 2; seq <= 100; seq++) await lease.append({ ...saying("${id}", seq, "x"), sync: seq % 25 === 0 });`).ended(),
    );
    expect(await Promise.all(writers)).toEqual(ids.map(() => ({ out: "", err: "", code: 0 })));
    await start(`await journal.claim("a"); process.exit()`).ended();
    expect(statSync(`${path}-wal`, { throwIfNoEntry: false })?.size ?? 0).toBe(0);
    const journal = open();
    for (const id of ids) expect(await journal.read(id)).toHaveLength(100);
  });

  test("a killed owner is replaced at once", async () => {
    const { open, start } = setUp();
    const { child } = start(
      `await journal.create("a", opening("a")); console.log("held"); setInterval(() => {}, 1e3);`,
    );
    await once(child.stdout, "data");
    const journal = open();
    await expect(journal.claim("a")).rejects.toThrow(`owned by process ${child.pid}`);
    child.kill("SIGKILL");
    await once(child, "close");
    expect(await journal.find("a")).toMatchObject({ status: "running", owned: false });
    await (await journal.claim("a")).append(saying("a", 2));
  });

  test.runIf(process.platform === "linux")("a pid that has passed to another process is no owner", async () => {
    const { open, raw } = setUp();
    await seed(open(), "a");
    raw().run("UPDATE runs SET owner = ?, seen_at = ?", newOwner().replace(/ \d+ /, " 1 "), Date.now());
    expect((await open().find("a"))?.owned).toBe(false);
  });

  test("an owner in another container holds its run by its heartbeat, and cannot write once replaced", async () => {
    const { open, raw } = setUp();
    const stale = await open().create("a", opening("a"));
    raw().run("UPDATE runs SET owner = '1 1 elsewhere x'");
    await expect(open().claim("a")).rejects.toMatchObject(coded("run-owned"));
    raw().run("UPDATE runs SET seen_at = seen_at - 60000");
    await open().claim("a");
    await expect(stale.append(saying("a", 2))).rejects.toMatchObject(coded("lease-lost"));
  });

  test("a lock is waited for without blocking, then reported; and a lease given up meanwhile is not kept", async () => {
    const { open, raw } = setUp();
    const [patient, hasty] = [open(), open({ lockWaitMs: 30 })];
    const [a, b] = [await patient.create("a", opening("a")), await hasty.create("b", opening("b"))];
    const intruder = raw();
    intruder.exec("BEGIN IMMEDIATE");
    const waiting = a.append(saying("a", 2));
    await expect(b.append(saying("b", 2))).rejects.toMatchObject(coded("journal-locked"));
    await b.release();
    expect(await hasty.list()).toMatchObject([{ id: "b", owned: false }, { id: "a" }]);
    intruder.exec("COMMIT");
    await waiting;
    await hasty.close();
    await (await patient.claim("b")).append(saying("b", 2));
  });

  test("what is not a journal, or is a newer one, is refused and left as it was", async () => {
    const sql = (text: string) => (path: string) => {
      const db = openDatabase(path, driver);
      db.exec(text);
      db.close();
    };
    const cases: [string, (path: string) => void][] = [
      ["journal-invalid", (path) => writeFileSync(path, "x")],
      ["journal-invalid", (path) => writeFileSync(path, '{"thoughtloop":1}\n'.repeat(500))],
      ["journal-invalid", sql("CREATE TABLE runs (mine)")],
      ["journal-invalid", sql("PRAGMA application_id = 7")],
      ["journal-too-new", sql("PRAGMA application_id = 1414287184; PRAGMA user_version = 99")],
    ];
    for (const [code, make] of cases) {
      const { path, open } = setUp();
      mkdirSync(dirname(path));
      make(path);
      const before = readFileSync(path);
      await expect(seed(open(), "a")).rejects.toMatchObject({ ...coded(code), message: expect.stringContaining(path) });
      expect([readFileSync(path).equals(before), readdirSync(dirname(path))]).toEqual([true, ["runs.db"]]);
    }
  });

  test("damage is reported, never passed over", async () => {
    const { path, open, raw } = setUp();
    const journal = open();
    const lease = await journal.create("a", opening("a"));
    for (let seq = 2; seq < 40; seq++) await lease.append(saying("a", seq, "words ".repeat(200)));
    await journal.close();
    const whole = readFileSync(path);
    const words = whole.indexOf("words");
    const spoilt = [
      whole.subarray(0, whole.length / 2),
      Buffer.from(whole).fill(0, whole.length - 4096),
      Buffer.from(whole).fill(0xff, words, words + 3),
      Buffer.from(whole).fill('"', words, words + 1),
    ];
    for (const bytes of spoilt) {
      const copy = setUp();
      mkdirSync(dirname(copy.path));
      writeFileSync(copy.path, bytes);
      await expect(copy.open().read("a")).rejects.toMatchObject(coded("journal-damaged"));
    }
    raw().run("DELETE FROM events WHERE key = (SELECT max(key) FROM events)");
    await expect(open().read("a")).rejects.toThrow("Event 39 of run a is missing");
  });

  test("a deleted run's text is gone from the file", async () => {
    const { path, open } = setUp();
    const journal = open();
    const lease = await journal.create("a", opening("a"));
    await lease.append({ ...saying("a", 2, "private"), blobs: new Map([["h", "private ".repeat(200_000)]]) });
    await lease.release();
    await journal.delete("a");
    await journal.close();
    expect(readFileSync(path).includes("private")).toBe(false);
  });

  test("500 followers share a poller, which wakes only those whose run has changed", async () => {
    const { open } = setUp();
    const [journal, other] = [open(), open()];
    await seed(other, "run-7");
    const timers = vi.spyOn(globalThis, "setInterval");
    const woken = new Set<number>();
    for (let n = 0; n < 500; n++) journal.watch(`run-${n}`, () => woken.add(n));
    expect(timers.mock.results.map(({ value }) => value.hasRef())).toEqual([false]);
    timers.mockRestore();
    await sleep(120);
    woken.clear();
    await (await other.claim("run-7")).append(saying("run-7", 2));
    await vi.waitFor(() => expect([...woken]).toEqual([7]), 10_000);
  });
});

test("a folder, a path through a file, or a closed journal is refused", async () => {
  const folder = tempFolder();
  writeFileSync(join(folder, "file"), "");
  await expect(openJournal(folder)).rejects.toMatchObject(coded("journal-invalid"));
  await expect(openJournal(join(folder, "file", "runs.db"))).rejects.toMatchObject(coded("journal-unavailable"));
  const journal = await openJournal(join(folder, "file"));
  await journal.close();
  await expect(journal.list()).rejects.toMatchObject(coded("journal-closed"));
});
