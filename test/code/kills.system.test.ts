import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { stateOf } from "../../src/core/record/fold.ts";
import { sqliteJournal } from "../../src/journals/sqlite/index.ts";

const KILLS_PER_TEST = 50;
const INVOICES = [0, 1, 2, 3, 4, 5, 6, 7];

/** Gives the result, or nothing if the process was killed, `delay` ms after so many of its moments. */
async function live(folder: string, moments: number, delay: number) {
  const child = spawn(process.execPath, [join(import.meta.dirname, "fixtures/payer.mjs"), folder]);
  let [out, err] = ["", ""];
  child.stderr.on("data", (text) => (err += text));
  child.stdout.on("data", (text) => {
    const wasDue = out.length >= moments;
    out += text;
    // The result is no moment. Killing at it would kill each resume of the finished run.
    if (!wasDue && out.length >= moments && !out.includes("{")) setTimeout(() => child.kill("SIGKILL"), delay);
  });
  const [code, signal] = await once(child, "close");
  if (signal) return undefined;
  expect(code, err).toBe(0);
  return JSON.parse(out.slice(out.indexOf("{")));
}

async function isInScript(folder: string): Promise<boolean> {
  const journal = sqliteJournal(join(folder, "journal.db"));
  const [script] = (await stateOf(journal, "run")).steps.at(-1)?.actions ?? [];
  await journal.close();
  return script !== undefined && !script.observation;
}

test.each([1, 2, 3, 4])(`${KILLS_PER_TEST} kills inside scripts repeat no effect (seed %i)`, async (seed) => {
  const random = (below: number) => {
    seed = (seed * 48_271) % 2_147_483_647;
    return seed % below;
  };
  const landed = { inScript: 0, beforeEffect: 0, afterEffect: 0 };
  while (landed.inScript < KILLS_PER_TEST) {
    const folder = mkdtempSync(join(tmpdir(), "kills-"));
    onTestFinished(() => rmSync(folder, { recursive: true }));
    writeFileSync(join(folder, "ledger"), "");
    let result = await live(folder, 1 + random(12), random(5));
    while (!result) {
      if (await isInScript(folder)) landed.inScript++;
      result = await live(folder, landed.inScript < KILLS_PER_TEST ? 1 + random(12) : Infinity, random(5));
    }

    const entries = readFileSync(join(folder, "ledger"), "utf8")
      .trim()
      .split("\n")
      .map((line) => JSON.parse(line));
    const paid = entries.filter(([kind]) => kind === "paid");
    expect(paid.map(([, , invoice]) => invoice)).toEqual(INVOICES);
    expect(result.answer).toBe(paid.map(([, , invoice, stamp]) => `receipt-${invoice}-${stamp}`).join(" "));
    // A value that the first script kept is the same in every process.
    expect(new Set(paid.map(([, , , stamp]) => stamp.split(",")[0])).size).toBe(1);
    expect(result.steps).toHaveLength(2);
    for (const [kind, , wasPaid] of entries) if (kind === "unknown") landed[wasPaid ? "afterEffect" : "beforeEffect"]++;
  }
  console.log(landed);
  expect(Math.min(landed.beforeEffect, landed.afterEffect)).toBeGreaterThan(0);
});
