// A run with its children and blobs, as one JSONL file that is fit to commit. docs/format.md describes it.
import { createHash } from "node:crypto";
import { readFile } from "node:fs/promises";
import type { Journal, Write } from "../core/contracts/journal.ts";
import { messageOf, ThoughtloopError } from "../core/errors.ts";
import { isObject } from "../core/json.ts";
import { blobsOf, FORMAT, type RunEvent } from "../core/record/events.ts";
import { apply, fold } from "../core/record/fold.ts";
import { summaryOf } from "../core/record/result.ts";
import { journalDamaged, runExists, runNotFound } from "../journals/errors.ts";
import { faultOfEvent } from "./event-shapes.ts";

/** As for a new run, with room for the numbers that children add. Ids end up in URLs, commands and file names. */
const RUN_ID = /^\w[\w.:@-]{0,199}$/;

/** It reads like a journal, so `readRun` and `requestAt` take it as one. */
export interface Archive extends Pick<Journal, "read" | "blob"> {
  /** The run that was exported. */
  id: string;
  /** That run, then its descendants, each after its parent. */
  runs: ReadonlyMap<string, RunEvent[]>;
  blobs: ReadonlyMap<string, string>;
}

/** The same run always gives the same text. */
export async function exportRun(journal: Pick<Journal, "read" | "blob" | "list">, id: string): Promise<string> {
  const lines: string[] = [];
  const hashes = new Set<string>();
  const family = new Set([id]);
  let format = 1;
  for (const run of family) {
    for (const event of await journal.read(run)) {
      lines.push(JSON.stringify({ run, ...event }));
      if (event.type === "start") format = Math.max(format, event.format);
      for (const hash of blobsOf(event)) hashes.add(hash);
    }
    const children = await journal.list({ parentId: run, limit: Infinity });
    for (const child of children.map(({ id }) => id).sort()) family.add(child);
  }
  for (const blob of hashes) {
    const data = await journal.blob(blob);
    if (data === undefined) throw journalDamaged(`Blob ${blob} of run ${id} is missing`);
    lines.push(JSON.stringify({ blob, data }));
  }
  return `${[JSON.stringify({ thoughtloop: format, run: id, lines: lines.length }), ...lines].join("\n")}\n`;
}

/** Takes the file as editors and shells leave it: with a BOM, CRLF, or in UTF-16. */
export async function readArchive(path: string): Promise<Archive> {
  const bytes = await readFile(path).catch((cause) => {
    const message = `${path} cannot be read (${cause.code ?? messageOf(cause)}). Check the path.`;
    throw new ThoughtloopError("invalid-archive", message, { cause });
  });
  const { decodeText } = await import("../text/decode.ts");
  let text: string;
  try {
    text = decodeText(bytes);
  } catch {
    throw invalid(path, "it is not Unicode text");
  }
  return parseArchive(text, path);
}

const invalid = (name: string, fault: string): ThoughtloopError =>
  new ThoughtloopError("invalid-archive", `${name} is not a whole export of a run: ${fault}. Export it again.`);

/** Checks every line, and needs no journal. `name` stands for the text in errors. */
export function parseArchive(text: string, name = "The text"): Archive {
  const [header, ...lines] = recordsOf(text);
  const { thoughtloop: format, run: id, lines: count } = header?.record ?? {};
  if (typeof format === "number" && format > FORMAT) {
    throw new ThoughtloopError("journal-too-new", `${name} is in format ${format}. Upgrade thoughtloop to read it.`);
  }
  if (typeof format !== "number" || format < 1 || typeof id !== "string")
    throw invalid(name, "it does not begin with an export's header");
  const runs = new Map<string, RunEvent[]>();
  const blobs = new Map<string, string>();
  for (const { record, number } of lines) {
    const fault = !record
      ? "it is not a JSON object"
      : "blob" in record
        ? addBlob(blobs, record)
        : addEvent(runs, id, record);
    if (fault) throw invalid(name, `on line ${number}, ${fault}`);
  }
  if (lines.length !== count) throw invalid(name, `${count} lines should follow its header, and ${lines.length} do`);
  if (!runs.has(id)) throw invalid(name, "it has no events");
  for (const [run, events] of runs) {
    const missing = events.flatMap(blobsOf).find((hash) => !blobs.has(hash));
    if (missing) throw invalid(name, `it lacks blob ${missing}`);
    fold(run, events);
  }
  const read = async (run: string, afterSeq = 0): Promise<RunEvent[]> =>
    runs.get(run)?.slice(afterSeq) ?? Promise.reject(runNotFound(run));
  return { id, runs, blobs, read, blob: async (hash) => blobs.get(hash) };
}

function recordsOf(text: string): { number: number; record?: Record<string, unknown> }[] {
  return text.split("\n").flatMap((line, index) => {
    if (line.trim() === "") return [];
    try {
      const record = JSON.parse(line.trim());
      return { number: index + 1, record: isObject(record) ? record : undefined };
    } catch {
      return { number: index + 1 };
    }
  });
}

/** Runs share blobs by hash, so a wrong one would change what other runs show. */
function addBlob(blobs: Map<string, string>, { blob, data }: Record<string, unknown>): string | undefined {
  if (typeof data !== "string" || createHash("sha256").update(data).digest("hex") !== blob) {
    return "the blob does not match its hash";
  }
  blobs.set(blob, data);
  return undefined;
}

function addEvent(runs: Map<string, RunEvent[]>, rootId: string, record: Record<string, unknown>): string | undefined {
  const { run, ...rest } = record;
  if (typeof run !== "string" || !RUN_ID.test(run)) return "the run's id is missing, or is not one";
  const events = runs.get(run) ?? [];
  const fault = faultOfEvent(rest, events.length + 1);
  if (fault) return fault;
  const event = rest as RunEvent;
  if (event.type === "start" && (run === rootId ? runs.size > 0 : !runs.has(event.parent?.runId ?? ""))) {
    return `run ${run} does not follow its parent`;
  }
  events.push(event);
  runs.set(run, events);
  return undefined;
}

/** Adds the runs under their own ids, all or none, and gives the first one's. It overwrites nothing and starts nothing. */
export async function importRun(journal: Journal, source: Archive | string): Promise<string> {
  const archive = typeof source === "string" ? parseArchive(source) : source;
  const missing: Write[] = [];
  for (const [id, events] of archive.runs) {
    if (!(await journal.find(id))) missing.unshift(writeOf(id, events, archive.blobs));
    else if (id === archive.id || !startsWith(await journal.read(id), events)) throw runExists(id);
  }
  await (journal.createAll?.(missing) ?? createEach(journal, missing, archive.id));
  return archive.id;
}

/** The root is stored last, so a crash leaves nothing in listings, and importing again completes it. */
async function createEach(journal: Journal, missing: Write[], rootId: string): Promise<void> {
  const added: string[] = [];
  try {
    for (const write of missing) {
      await (await journal.create(write.summary.id, write)).release();
      added.push(write.summary.id);
    }
  } catch (error) {
    // If the root is there now, another import of it won the race, and these runs are its children.
    const isAdopted = await journal.find(rootId).catch(() => undefined);
    if (!isAdopted) for (const id of added) await journal.delete(id).catch(() => {});
    throw error;
  }
}

const startsWith = (stored: RunEvent[], events: RunEvent[]): boolean =>
  JSON.stringify(stored.slice(0, events.length)) === JSON.stringify(events);

function writeOf(id: string, events: RunEvent[], blobs: Archive["blobs"]): Write {
  const state = fold(id, events);
  // A queued run may still be running where it came from. Here it arrives as interrupted, and waits to be resumed.
  if (state.handoff) apply(state, { seq: events.length + 1, at: Date.now(), type: "resume" });
  const used = events.flatMap(blobsOf).map((hash) => [hash, blobs.get(hash) as string] as const);
  return { events: state.events, summary: summaryOf(state), blobs: new Map(used) };
}
