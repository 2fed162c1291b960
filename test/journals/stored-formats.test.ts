// Journals and exports that an earlier version wrote must open for ever.
import { copyFileSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import type { Journal } from "../../src/core/contracts/journal.ts";
import { memoryJournal } from "../../src/journals/memory.ts";
import { sqliteJournal } from "../../src/journals/sqlite/index.ts";
import { MIGRATIONS } from "../../src/journals/sqlite/schema.ts";
import { decide, exportRun, importRun, readArchive, readRun, requestAt } from "../../src/runs/index.ts";
import { ROOT, tempFolder } from "../support/needs.ts";
import { BILL, clerk, teller } from "./clerk.ts";
import { DRIVERS } from "./drivers.ts";

const stored = (file: string, format = 1) => join(ROOT, `test/journals/fixtures/format-${format}`, file);
/** In the header of a SQLite file. */
const USER_VERSION_AT = 60;
const IDS = ["paused", "fork", "team"];

async function expectTheRuns(journal: Journal) {
  expect(await journal.list()).toMatchObject([
    { id: "team", status: "stopped", steps: 1, owned: false, usage: { inputTokens: 40 } },
    { id: "fork", status: "done", steps: 3, forkOf: "paused" },
    { id: "paused", status: "paused", steps: 2, group: "invoices" },
  ]);
  expect(await journal.list({ search: "paid now" })).toMatchObject([{ id: "fork" }]);
  expect(await journal.list({ parentId: "team.1" })).toHaveLength(2);
  expect((await readRun(journal, "team.1")).result).toMatchObject({ answer: "Yes." });
  expect((await requestAt(journal, "fork", 2)).messages.at(-1)).toMatchObject({ role: "user", text: "Pay it now." });
  const decisions = [{ callId: "paused-2-1", type: "approve" as const }];
  expect(await clerk(journal).resume("paused", { decisions })).toMatchObject({ status: "done", answer: "Paid." });
}

test.each(DRIVERS)("a SQLite journal in format 1 opens through %s, and its paused run goes on", async (driver) => {
  const path = join(tempFolder(), "journal.db");
  copyFileSync(stored("journal.db"), path);
  const journal = sqliteJournal(path, { driver });
  onTestFinished(() => journal.close());
  for (const id of IDS) expect(await exportRun(journal, id)).toBe(readFileSync(stored(`${id}.jsonl`), "utf8"));
  await expectTheRuns(journal);
  expect(await journal.read("paused")).toContainEqual(expect.objectContaining({ steer: true, text: "Be brief." }));
  expect(await journal.memories.search("user", "绿茶", 5)).toMatchObject([{ id: "tea", runId: "fork" }]);
});

test("exports in format 1 import, and their paused run goes on", async () => {
  const journal = memoryJournal();
  for (const id of IDS) await importRun(journal, await readArchive(stored(`${id}.jsonl`)));
  await expectTheRuns(journal);
});

test.each(["journal.db", "talk.jsonl"])("%s in format 2 opens, and its edited call runs as edited", async (file) => {
  const path = join(tempFolder(), "journal.db");
  if (file.endsWith(".db")) copyFileSync(stored(file, 2), path);
  const journal = sqliteJournal(path);
  onTestFinished(() => journal.close());
  if (!file.endsWith(".db")) await importRun(journal, await readArchive(stored(file, 2)));
  expect(await exportRun(journal, "talk")).toBe(readFileSync(stored("talk.jsonl", 2), "utf8"));
  const paid = [];
  expect([(await teller(journal, paid).resume("talk")).status, paid]).toEqual(["done", [{ amount: 15 }]]);
  expect((await requestAt(journal, "talk", 3)).messages).toMatchObject([
    { text: "Hello." },
    { text: "Good day." },
    { text: expect.stringContaining("Bill 7: €40"), images: [{ data: "iVBORw0KGgo=" }] },
    { role: "assistant" },
    { text: "Savings." },
    { role: "assistant" },
    { text: expect.stringContaining('{"amount":15}') },
  ]);
});

test("every version of the SQLite tables has a stored journal, and the latest is searched as it was written", async () => {
  const versionOf = (format: number) => readFileSync(stored("journal.db", format)).readUInt32BE(USER_VERSION_AT);
  expect([1, 2].map(versionOf)).toEqual(MIGRATIONS.map((_, index) => index + 1));
  const path = join(tempFolder(), "journal.db");
  copyFileSync(stored("journal.db", 2), path);
  const journal = sqliteJournal(path);
  onTestFinished(() => journal.close());
  expect(await journal.list({ search: "paid now" })).toMatchObject([{ id: "fork" }]);
});

test("a run stays in format 1 until it holds what the version that wrote that would misread", async () => {
  const journal = memoryJournal();
  const formatsOf = async (id: string) =>
    (await exportRun(journal, id)).match(/(?<="(thoughtloop|format)":)\d/g).join();
  for (const id of ["paused", "fork"]) await importRun(journal, await readArchive(stored(`${id}.jsonl`)));
  await clerk(journal).with({ instructions: "Be brief." }).resume("fork", { message: "Thanks." });
  expect(await formatsOf("fork")).toBe("1,1");

  await clerk(journal).resume("fork", { message: "And this.", attachments: [BILL] });
  await clerk(journal).fork("fork", { id: "copy", afterStep: 5 });
  await decide(journal, "paused", [{ callId: "paused-2-1", type: "approve", input: { amount: 15 } }]);
  await clerk(journal).run("Go on.", { id: "history", history: [{ role: "user", text: "Hello." }] });
  await teller(journal).run("Pay.", { id: "question" });
  for (const id of ["fork", "copy", "paused", "history", "question"]) expect(await formatsOf(id), id).toBe("2,2");
});
