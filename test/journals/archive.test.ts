import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test, vi } from "vitest";
import { memoryJournal } from "../../src/journals/memory.ts";
import { sqliteJournal } from "../../src/journals/sqlite/index.ts";
import { exportRun, importRun, parseArchive, prune, readArchive, readRun } from "../../src/runs/index.ts";
import { tempFolder } from "../support/needs.ts";
import { clerk, LONG_PAGE } from "./clerk.ts";
import { coded, event, seed, start, summary } from "./samples.ts";

async function exported() {
  const journal = memoryJournal();
  const result = await clerk(journal).run("Settle.", { id: "a" });
  for (const [id, runId] of Object.entries({ "a.1": "a", "a.1.1": "a.1" })) {
    const events = [{ ...start, parent: { runId, rootId: "a", key: "k", path: ["m"] } }];
    await (await journal.create(id, { events, summary: summary(id, { parentId: runId }) })).release();
  }
  return { journal, result, text: await exportRun(journal, "a") };
}

test("a run moves with its children and blobs, and goes on where it arrives", async () => {
  const { journal, result, text } = await exported();
  const archive = parseArchive(text);
  expect([...archive.runs.keys()]).toEqual(["a", "a.1", "a.1.1"]);
  expect([...archive.blobs.values()]).toEqual([LONG_PAGE]);
  expect((await readRun(archive, "a")).result).toEqual(result);

  const other = memoryJournal();
  expect(await importRun(other, text)).toBe("a");
  expect(await exportRun(other, "a")).toBe(text);
  expect(await other.list()).toEqual(await journal.list());
  const decisions = [{ callId: "a-2-1", type: "approve" as const }];
  expect(await clerk(other).resume("a", { decisions })).toMatchObject({ status: "done", answer: "Paid." });
});

test("the file may have been through Windows", async () => {
  const { text } = await exported();
  const windows = `\ufeff${text.replaceAll("\n", "\r\n")}\r\n`;
  const path = join(tempFolder(), "run.jsonl");
  for (const bytes of [
    Buffer.from(windows),
    Buffer.from(windows, "utf16le"),
    Buffer.from(windows, "utf16le").swap16(),
  ]) {
    writeFileSync(path, bytes);
    expect((await readArchive(path)).runs).toEqual(parseArchive(text).runs);
  }
  writeFileSync(path, Buffer.from(text, "latin1"));
  for (const wrong of [path, `${path}.absent`])
    await expect(readArchive(wrong)).rejects.toMatchObject(coded("invalid-archive"));
});

test("a file that is cut, edited or something else is refused with the place", async () => {
  const { text } = await exported();
  const lines = text.trimEnd().split("\n");
  const cases = [
    ["", "header"],
    ['{"question":"Why?"}', "header"],
    [text.slice(0, -50), `line ${lines.length}`],
    [lines.slice(0, -1).join("\n"), "lines should follow"],
    [text + text, `line ${lines.length + 1}`],
    [lines.toSpliced(3, 1).join("\n"), "event 3 of its run"],
    [text.replace('"data":"', '"data":"x'), "hash"],
    [text.replace('"whole":"', '"whole":"0'), "lacks blob"],
    [text.replace('"thought":"I will look."', '"thought":7'), "thought"],
    [text.replace('"pending":', '"waiting":'), "pending"],
    [text.replace('"type":"ask"', '"type":"constructor"'), "no event of type"],
    [text.replaceAll('"run":"a"', '"run":"../a"'), "id"],
    [text.replace('"runId":"a.1"', '"runId":"other"'), "parent"],
  ] as const;
  for (const [wrong, words] of cases) {
    const journal = memoryJournal();
    const refusal = { ...coded("invalid-archive"), message: expect.stringContaining(words) };
    await expect(importRun(journal, wrong), words).rejects.toMatchObject(refusal);
    expect([await journal.find("a"), await journal.find("a.1.1")]).toEqual([undefined, undefined]);
  }
  for (const field of ['"thoughtloop":', '"format":']) {
    expect(() => parseArchive(text.replace(`${field}1`, `${field}3`))).toThrow("Upgrade thoughtloop");
  }
});

test("an import overwrites nothing, undoes itself on a failure, and completes after a crash", async () => {
  const { journal, text } = await exported();
  await expect(importRun(journal, text)).rejects.toMatchObject(coded("run-exists"));
  const taken = memoryJournal();
  await seed(taken, "a.1");
  await expect(importRun(taken, text)).rejects.toMatchObject(coded("run-exists"));
  expect(await taken.find("a.1.1")).toBeUndefined();

  const full = memoryJournal();
  const create = full.create.bind(full);
  const failing = vi.spyOn(full, "create");
  failing.mockImplementation((id, write) => (id === "a" ? Promise.reject(new Error("full")) : create(id, write)));
  await expect(importRun(full, text)).rejects.toThrow("full");
  expect([await full.find("a.1"), await full.find("a.1.1")]).toEqual([undefined, undefined]);

  vi.spyOn(full, "delete").mockRejectedValue(new Error("dead"));
  await expect(importRun(full, text)).rejects.toThrow("full");
  expect(await full.list()).toEqual([]);
  failing.mockRestore();
  await importRun(full, text);
  expect(await exportRun(full, "a")).toBe(text);
});

test("an import into SQLite is one write, so that a kill cannot part children from their parent", async () => {
  const { text } = await exported();
  const journal = sqliteJournal(join(tempFolder(), "runs.db"));
  const [create, createAll] = [vi.spyOn(journal, "create"), vi.spyOn(journal, "createAll")];
  await importRun(journal, text);
  expect([create.mock.calls.length, createAll.mock.calls.length, await exportRun(journal, "a")]).toEqual([0, 1, text]);
  await journal.close();
});

test("a queued run arrives as interrupted", async () => {
  const [journal, other] = [memoryJournal(), memoryJournal()];
  await journal.create("a", { events: [start, event(2, { type: "handoff", until: "worker" })], summary: summary("a") });
  await importRun(other, await exportRun(journal, "a"));
  expect(await other.find("a")).toMatchObject({ status: "running", owned: false });
});

test("pruning takes old, finished runs with their children", async () => {
  const journal = memoryJournal();
  const ids = async (options: object) => (await prune(journal, options)).map((run) => run.id);
  const statuses = ["done", "failed", "stopped", "paused", "running", "queued"] as const;
  for (const status of statuses) await seed(journal, status, { status });
  await seed(journal, "kid", { status: "done", parentId: "done" });
  await seed(journal, "talked-to-lately", { status: "done", updatedAt: Date.now() });
  await journal.claim("failed");
  for (const wrong of [{}, { keep: -1 }, { olderThanMs: Number.NaN }]) {
    await expect(ids(wrong)).rejects.toMatchObject(coded("invalid-prune"));
  }
  expect(await ids({ keep: 2, dryRun: true })).toEqual(["done"]);
  expect(await ids({ olderThanMs: 60_000 })).toEqual(["stopped", "done"]);
  expect(await journal.find("kid")).toBeUndefined();
  expect(await ids({ keep: 0, status: "paused" })).toEqual(["paused"]);
  expect((await journal.list()).map((run) => run.id)).toEqual(["talked-to-lately", "queued", "running", "failed"]);
});
