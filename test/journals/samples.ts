import type { Journal, Memory, RunSummary, Write } from "../../src/core/contracts/journal.ts";
import type { EventBody, RunEvent } from "../../src/core/record/events.ts";
import { NO_USAGE } from "../../src/core/record/usage.ts";

export const summary = (id: string, more: Partial<RunSummary> = {}): RunSummary => ({
  id,
  task: "Count the stock.",
  agent: "clerk",
  status: "running",
  steps: 0,
  usage: NO_USAGE,
  startedAt: 1000,
  updatedAt: 1000,
  ms: 0,
  ...more,
});

export const event = (seq: number, body: EventBody): RunEvent => ({ ...body, seq, at: 1000 + seq });

export const start = event(1, { type: "start", format: 1, task: "Count the stock.", agent: "clerk", limits: {} });

export const opening = (id: string, more?: Partial<RunSummary>): Write => ({
  events: [start],
  summary: summary(id, more),
});

export const saying = (id: string, seq: number, text = "Go on."): Write => ({
  events: [event(seq, { type: "message", text })],
  summary: summary(id),
});

/** Stores a run that nobody owns. */
export async function seed(journal: Journal, id: string, more?: Partial<RunSummary>) {
  await (await journal.create(id, opening(id, more))).release();
}

export const memory = (id: string, text: string, more: Partial<Memory> = {}): Memory => ({
  id,
  user: "ann",
  kind: "conclusion",
  text,
  at: 1000,
  ...more,
});

export const coded = (code: string) => ({ name: "ThoughtloopError", code });
