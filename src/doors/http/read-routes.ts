import type { Journal, ListedRun, RunFilter } from "../../core/contracts/journal.ts";
import { ThoughtloopError } from "../../core/errors.ts";
import { clip } from "../../core/json.ts";
import { runNotFound } from "../../journals/errors.ts";
import { choicesOf } from "../../journals/listing.ts";
import { follow, readRun, requestAt, requestOf } from "../../runs/read.ts";
import { exportHtml } from "./export-html.ts";
import type { Settings } from "./options.ts";
import type { Route } from "./route.ts";
import { choice, integer, list, named, object, STATUS, text } from "./schemas.ts";
import type { RunList, RunRecord, ServerInfo } from "./shapes.ts";
import type { Streams } from "./streams.ts";

const get = <Input>(path: string, name: string, rest: Omit<Route<Input>, "method" | "path" | "name">): Route => ({
  method: "get",
  path,
  name,
  ...rest,
});

export function readRoutes({ journal, agent, journalFlag }: Settings, streams: Streams): Route[] {
  return [
    get("/info", "getInfo", {
      summary: "What this server can do.",
      reply: object({}, { agent: object({ name: text() }), journalFlag: text() }),
      handle: (): ServerInfo => ({ agent: agent && { name: agent.name }, journalFlag }),
    }),
    get<RunFilter>("/runs", "listRuns", {
      summary: "Runs, newest first.",
      input: {
        status: STATUS,
        search: text("Words that must all occur in the task, the user's messages, an answer or an error."),
        agent: text(),
        model: text(),
        group: text(),
        parentId: text("List this run's children."),
        startedAfter: integer("Milliseconds since 1970."),
        startedBefore: integer(),
        cursor: text("The `next` of the page before."),
        limit: integer("Default 50.", 1, 1000),
      },
      reply: object({ runs: list(named("Run")) }, { next: text() }),
      handle: ({ input }) => listPage(journal, input),
    }),
    get("/choices", "getChoices", {
      summary: "The values that runs can be listed by.",
      reply: object({ agent: list(text()), model: list(text()), group: list(text()) }),
      handle: async () => (await journal.choices?.()) ?? choicesOf(await journal.list({ limit: Infinity })),
    }),
    get<{ waitMs?: number }>("/runs/:id", "getRun", {
      summary: "A run, with its result once it has ended or paused.",
      input: { waitMs: integer("Wait at most this long for the result.", 0, 300_000) },
      reply: object({ run: named("Run") }, { result: named("Result") }),
      async handle({ id, input: { waitMs }, c }) {
        if (waitMs) await untilEnded(journal, id, waitMs, c.req.raw.signal);
        const { result, summary } = await readRun(journal, id);
        return { run: { ...(await find(journal, id)), ...summary }, result };
      },
    }),
    get<{ after?: number }>("/runs/:id/events", "getEvents", {
      summary: "A run's stored events.",
      input: { after: integer("Only those with a higher seq.") },
      reply: object({
        run: named("Run"),
        events: list(named("Event")),
        children: list(named("Run")),
        steers: list(text("A steer that the model has not been given yet.")),
      }),
      handle: async ({ id, input }): Promise<RunRecord> => ({
        run: await find(journal, id),
        events: await journal.read(id, input.after),
        children: await journal.list({ parentId: id, limit: Infinity }),
        steers: ((await journal.letters?.(id)) ?? []).flatMap((letter) => (letter.type === "steer" ? letter.text : [])),
      }),
    }),
    get<{ after?: number }>("/runs/:id/stream", "streamEvents", {
      summary: "A run's events as they happen, until it ends. It resumes after the Last-Event-ID header.",
      input: { after: integer("Where to begin, without that header.") },
      reply: "text/event-stream",
      handle({ id, input, c }) {
        const last = c.req.header("last-event-id");
        return streams.open(id, last ? wholeNumber(last, "Last-Event-ID") : (input.after ?? 0), c.req.raw.signal);
      },
    }),
    ...detailRoutes(journal),
  ];
}

function detailRoutes(journal: Journal): Route[] {
  return [
    get("/runs/:id/steps/:step/request", "getRequest", {
      summary: "What the model was sent for a step.",
      reply: object({ system: text(), messages: list({ type: "object" }) }),
      handle: ({ id, c }) => requestAt(journal, id, wholeNumber(c.req.param("step") ?? "", "The step")),
    }),
    get("/runs/:id/events/:seq/request", "getEventRequest", {
      summary: "What the model was sent for a step or a model-error event.",
      reply: object({ system: text(), messages: list({ type: "object" }) }),
      handle: async ({ id, c }) =>
        requestOf(journal, id, await journal.read(id), wholeNumber(c.req.param("seq") ?? "", "The event")),
    }),
    get("/runs/:id/diff", "getDiff", {
      summary: "The changes in a run's working copy.",
      reply: object({ diff: text("A unified diff.") }),
      async handle({ id }) {
        const diff = await (await import("../../workspace/diff.ts")).workingCopyDiff(journal, id);
        if (diff !== undefined) return { diff };
        throw new ThoughtloopError("no-working-copy", `Run ${id} has no working copy on this machine.`);
      },
    }),
    get("/runs/:id/copy", "getCopy", {
      summary: "The state of a run's working copy.",
      reply: object(
        { state: choice("open", "kept", "discarded", "elsewhere") },
        { folder: text("The project, while the copy is open."), writable: { type: "boolean" } },
      ),
      handle: async ({ id }) => (await import("./changes.ts")).copyStatus(journal, id),
    }),
    get<{ reasoning?: boolean }>("/runs/:id/export", "exportRun", {
      summary: "A run as one self-contained page.",
      input: { reasoning: { type: "boolean", description: "False leaves out thoughts, requests and raw replies." } },
      reply: "text/html",
      handle: async ({ id, input, c }) =>
        c.html(await exportHtml(journal, id, input), 200, { "content-disposition": 'attachment; filename="run.html"' }),
    }),
    get("/blobs/:hash", "getBlob", {
      summary: "The whole of a truncated observation, or an image.",
      reply: object({ content: text("Text, or base64 for an image.") }),
      async handle({ c }) {
        const content = await journal.blob(c.req.param("hash") ?? "");
        if (content !== undefined) return { content };
        throw new ThoughtloopError("blob-not-found", "The journal has no output with that hash.");
      },
    }),
  ];
}

async function listPage(journal: Journal, { limit = 50, ...filter }: RunFilter): Promise<RunList> {
  const runs = await journal.list({ ...filter, limit: limit + 1 });
  return { runs: runs.slice(0, limit), next: runs.length > limit ? runs[limit - 1]?.id : undefined };
}

export async function find(journal: Journal, id: string): Promise<ListedRun> {
  const run = await journal.find(id);
  if (run) return run;
  throw runNotFound(clip(id, 130));
}

async function untilEnded(journal: Journal, id: string, waitMs: number, left: AbortSignal): Promise<void> {
  const timeUp = new AbortController();
  const timer = setTimeout(() => timeUp.abort(), waitMs);
  left.addEventListener("abort", () => timeUp.abort());
  try {
    for await (const _ of follow(journal, id, { signal: timeUp.signal }));
  } finally {
    clearTimeout(timer);
  }
}

function wholeNumber(given: string, what: string): number {
  if (/^\d{1,15}$/.test(given)) return Number(given);
  throw new ThoughtloopError("invalid-request", `${what} must be a whole number, not "${clip(given, 40)}".`);
}
