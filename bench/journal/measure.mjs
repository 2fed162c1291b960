// A journal against its targets. Times are medians, in wall and in CPU milliseconds.
//
//   npm run build && node bench/journal/measure.mjs [disk|resume|append|listing|search|recall]
//   node bench/journal/measure.mjs append|listing|search|recall postgres
import { execFileSync } from "node:child_process";
import { mkdtempSync, readdirSync, rmSync, statSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { startPostgres } from "../../scripts/postgres.mjs";
import { importSource } from "../source.mjs";

const { openJournal } = await importSource("journals/open.ts");

const root = mkdtempSync(join(tmpdir(), "thoughtloop-bench-"));
process.on("exit", () => rmSync(root, { recursive: true, force: true }));
const newFolder = () => mkdtempSync(join(root, "journal-"));
const newJournal = async () =>
  openJournal(process.argv[3] === "postgres" ? (await startPostgres()).url : join(newFolder(), "runs.db"));
const median = (values) => Number(values.toSorted((a, b) => a - b)[values.length >> 1].toFixed(2));

async function timed(work, times = 9) {
  const samples = [];
  for (let n = 0; n < times; n++) {
    const [wall, cpu] = [performance.now(), process.cpuUsage()];
    await work(n);
    const { user, system } = process.cpuUsage(cpu);
    samples.push({ wall: performance.now() - wall, cpu: (user + system) / 1000 });
  }
  return { wall: median(samples.map(({ wall }) => wall)), cpu: median(samples.map(({ cpu }) => cpu)) };
}

const longRun = (...args) =>
  execFileSync(process.execPath, [fileURLToPath(new URL("long-run.mjs", import.meta.url)), ...args.map(String)]);

/** Every file of the journal, after a process that never called `close()`. */
function disk() {
  const kilobytes = (steps) => {
    const folder = newFolder();
    longRun(join(folder, "runs.db"), steps);
    return Math.round(readdirSync(folder).reduce((sum, file) => sum + statSync(join(folder, file)).size, 0) / 1000);
  };
  return { "100 steps": { kB: kilobytes(100) }, "1,000 steps": { kB: kilobytes(1000) } };
}

/** In a new process each time, from calling `resume` to the model's having the next request. */
function resume() {
  const path = join(newFolder(), "runs.db");
  longRun(path, 1000);
  const samples = Array.from({ length: 7 }, () => JSON.parse(longRun(path, 1000, "resume")));
  return {
    "1,000 steps": { wall: median(samples.map(({ wall }) => wall)), cpu: median(samples.map(({ cpu }) => cpu)) },
  };
}

const usage = { inputTokens: 1000, cachedTokens: 0, outputTokens: 100, thoughtTokens: 20 };
function opening(n) {
  const task = `Look up order ${n} and tell the customer whether it can ship this week, and from which warehouse.`;
  const facts = { agent: "agent", model: "scripted:a", status: "done", steps: 3, ms: 1, startedAt: n, updatedAt: n };
  const events = [{ seq: 1, at: n, type: "start", format: 1, task, agent: "agent", limits: {} }];
  return { events, summary: { id: `run-${n}`, task, usage, ...facts } };
}

async function append() {
  const journal = await newJournal();
  const { summary } = opening(0);
  const lease = await journal.create("run-0", opening(0));
  const text = "x".repeat(750);
  let seq = 1;
  const thousand = async () => {
    for (let n = 0; n < 1000; n++)
      await lease.append({ events: [{ seq: ++seq, at: 1, type: "message", text }], summary });
  };
  return { "1,000 appends": await timed(thousand) };
}

async function listing() {
  const journal = await newJournal();
  for (let n = 0; n < 100_000; n++) await (await journal.create(`run-${n}`, opening(n))).release();
  const filters = {
    newest: {},
    "a late page": { cursor: "run-100" },
    "an id's prefix": { idPrefix: "run-777" },
    "a status that none has": { status: "paused" },
    "a model that none has": { model: "scripted:b" },
    "text that none has": { search: "zebra" },
  };
  const rows = {};
  for (const [name, filter] of Object.entries(filters)) rows[name] = await timed(() => journal.list(filter));
  return rows;
}

let seed = 1;
/** Words follow Zipf's law, so the commonest are in most texts. */
function word() {
  seed = (seed * 48271) % 2147483647;
  return `w${Math.floor(20_000 ** (seed / 2147483647))}`;
}

/** 10,000 runs, each with a task of 200 words, ten observations of 1 kB and an answer of 100 words. */
async function search() {
  const journal = await newJournal();
  const prose = (count) => Array.from({ length: count }, word).join(" ");
  const seen = { type: "observation", callId: "c", observation: { text: prose(240) } };
  for (let n = 0; n < 10_000; n++) {
    const { events, summary } = opening(n);
    const bodies = [
      { ...events[0], task: `${summary.task} ${prose(180)} invoice-${n}.` },
      ...Array(10).fill(seen),
      { type: "end", ending: { status: "done", answer: `${prose(100)} Shipped.`, verified: false } },
    ];
    const write = { events: bodies.map((body, index) => ({ ...body, at: n, seq: index + 1 })), summary };
    await (await journal.create(summary.id, write)).release();
  }
  const rows = { "the values to filter by": await timed(() => journal.choices()) };
  for (const search of ["shipped", "zebra", "shipped invoice-7. w1"])
    rows[search] = { found: (await journal.list({ search })).length, ...(await timed(() => journal.list({ search }))) };
  return rows;
}

/** The worst case: one user has them all. */
async function recall() {
  const { memories } = await newJournal();
  const words = (count) => Array.from({ length: count }, word).join(" ");
  const needle = words(16);
  for (let at = 0; at < 100_000; at++) {
    await memories.put({ id: `m${at}`, user: "ann", kind: "conclusion", text: at === 0 ? needle : words(16), at });
  }
  const [best] = await memories.search("ann", needle.split(" ").slice(0, 8).join(" "), 10);
  if (best.id !== "m0") throw new Error("The oldest memory was not found by half its words.");
  const queries = { "12 words": () => words(12), "300 words": () => words(300), "commonest words": () => "w1 w2 w3" };
  const rows = {};
  for (const [name, query] of Object.entries(queries))
    rows[name] = await timed(() => memories.search("ann", query(), 10));
  return rows;
}

console.log(`Node ${process.version}`);
for (const [name, measure] of Object.entries({ disk, resume, append, listing, search, recall })) {
  if ((process.argv[2] ?? name) === name) console.log(name, await measure());
}
