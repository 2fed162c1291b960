// What every journal does to events and summaries on their way in and out.

import type { Memory, RunSummary, Write } from "../core/contracts/journal.ts";
import type { RunEvent } from "../core/record/events.ts";
import { journalDamaged, leaseLost } from "./errors.ts";

export const DEFAULT_LIMIT = 50;

/** The `seq` that a write ends on. It must follow `lastSeq` without a gap. */
export function lastSeqAfter(id: string, { events }: Write, lastSeq: number): number {
  for (const [index, event] of events.entries()) {
    if (event.seq !== lastSeq + index + 1) throw leaseLost(id);
  }
  return lastSeq + events.length;
}

/** A `seq` or a limit that every database takes. They may come from outside, as in a `Last-Event-ID` header. */
export const wholeCount = (count: number): number => Math.min(Math.max(0, Math.floor(count) || 0), 2 ** 31 - 1);

export function parseStored<Value>(json: string, what: string): Value {
  try {
    return JSON.parse(json);
  } catch {
    throw journalDamaged(`${what} cannot be read`);
  }
}

/** A missing event might be the start of an effect, so a gap is never skipped. */
export function parseEvents(id: string, bodies: readonly string[], afterSeq: number, lastSeq: number): RunEvent[] {
  const events: RunEvent[] = [];
  for (let seq = afterSeq + 1; seq <= lastSeq; seq++) {
    const what = `Event ${seq} of run ${id}`;
    const event = parseStored<RunEvent | null>(bodies[events.length] ?? "null", what);
    if (event?.seq !== seq) throw journalDamaged(`${what} is missing`);
    events.push(event);
  }
  return events;
}

/** For columns that are only compared. Databases refuse or cut a NUL; whole values are kept as JSON, which escapes it. */
export const comparable = (text = ""): string => text.replaceAll("\0", "\uFFFD");

/** Users and the ids of memories are compared as JSON, in which no two strings look alike. */
export const exact = JSON.stringify;

export const parseMemory = (row: { body: string }): Memory => parseStored(row.body, "A memory");

export const searchable = (text: string): string => comparable(text).normalize("NFC").toLowerCase();

/** The columns that listings filter by. An absent value is the empty string. */
export function columnsOf(summary: RunSummary): [string, string, number, string, string, string, string] {
  const { parentId, group, startedAt, status, agent, model, task } = summary;
  const text = comparable;
  return [text(parentId), text(group), startedAt, status, text(agent), text(model), searchable(task)];
}

export function sameColumns(a: RunSummary, b: RunSummary): boolean {
  return (
    a.status === b.status &&
    a.model === b.model &&
    a.agent === b.agent &&
    a.task === b.task &&
    a.group === b.group &&
    a.parentId === b.parentId &&
    a.startedAt === b.startedAt
  );
}
