// Server-sent events. A run is read and serialised once, however many clients follow it, and each client is only a
// position in those frames. Nothing is pushed, so a client that stops reading costs no time and no more memory.
import { ThoughtloopError } from "../core/errors.ts";
import type { LiveEvent, RunEvent } from "../core/events.ts";
import type { Journal } from "../core/journal.ts";
import { follow } from "../runs/read.ts";

const BATCH_MS = 15;
const HEARTBEAT_MS = 15_000;
const CHUNK_CHARS = 64_000;

class Feed {
  /** The frame of the event with `seq` is at `seq - 1`. */
  readonly frames: string[] = [];
  /** The token deltas since the last stored event. They have no id, since they cannot be had again. */
  deltas: string[] = [];
  /** The last event is an ending that waits for nobody. */
  over = false;
  clients = 0;
  readonly loaded: Promise<void>;
  readonly #id: string;
  readonly #stop = new AbortController();
  readonly #waiting = new Set<() => void>();
  readonly #heartbeat = setInterval(() => this.#wake(), HEARTBEAT_MS).unref();
  #batch: NodeJS.Timeout | undefined;

  constructor(journal: Journal, id: string, onError: (error: unknown) => void) {
    this.#id = id;
    this.loaded = this.catchUp(journal);
    this.loaded
      .then(() => this.#follow(journal).catch(onError))
      .finally(() => this.close())
      .catch(() => {}); // A run that cannot be read is reported to the clients, who await `loaded`.
  }

  get closed(): boolean {
    return this.#stop.signal.aborted;
  }

  async catchUp(journal: Journal): Promise<void> {
    for (const event of await journal.read(this.#id, this.frames.length)) this.add(event);
  }

  async #follow(journal: Journal): Promise<void> {
    const options = { afterSeq: this.frames.length, forever: true, signal: this.#stop.signal };
    for await (const event of follow(journal, this.#id, options)) this.add(event);
  }

  /** An event may come twice: from the run in this process, and from the journal. */
  add(event: RunEvent | LiveEvent): void {
    if ("seq" in event && event.seq !== this.frames.length + 1) return;
    const data = `data: ${JSON.stringify({ runId: this.#id, ...event })}\n\n`;
    if ("seq" in event) {
      this.frames.push(`id: ${event.seq}\n${data}`);
      this.deltas = [];
      this.over = event.type === "end" && event.ending.status !== "paused";
    } else this.deltas.push(data);
    this.#batch ??= setTimeout(() => this.#wake(), BATCH_MS);
  }

  changed(): Promise<void> {
    return new Promise((resolve) => this.#waiting.add(resolve));
  }

  close(): void {
    this.#stop.abort();
    clearInterval(this.#heartbeat);
    this.#wake();
  }

  #wake(): void {
    clearTimeout(this.#batch);
    this.#batch = undefined;
    for (const resolve of this.#waiting) resolve();
    this.#waiting.clear();
  }
}

export class Streams {
  readonly #feeds = new Map<string, Feed>();
  readonly #settings: { journal: Journal; maxStreams: number; onError(error: unknown): void };
  #open = 0;

  constructor(settings: { journal: Journal; maxStreams: number; onError(error: unknown): void }) {
    this.#settings = settings;
  }

  publish(event: LiveEvent): void {
    // In these two, `runId` may name a child. They reach the right feed through the journal.
    if (event.type !== "child" && event.type !== "decision") this.#feeds.get(event.runId)?.add(event);
  }

  async open(id: string, afterSeq: number, signal: AbortSignal): Promise<Response> {
    const { journal, maxStreams, onError } = this.#settings;
    if (this.#open >= maxStreams) {
      throw new ThoughtloopError(
        "too-many-streams",
        `${maxStreams} event streams are open, which is the limit. Close some.`,
      );
    }
    const known = this.#feeds.get(id);
    const feed = known && !known.closed ? known : new Feed(journal, id, onError);
    const leave = this.#join(id, feed);
    try {
      await feed.loaded;
      if (feed === known) await feed.catchUp(journal);
      if (afterSeq > feed.frames.length) {
        throw new ThoughtloopError(
          "invalid-request",
          `Run ${id} has ${feed.frames.length} events, so none can follow ${afterSeq}.`,
        );
      }
    } catch (error) {
      leave();
      throw error;
    }
    if (signal.aborted || (feed.over && afterSeq === feed.frames.length)) {
      leave();
      return new Response(null, { status: 204 }); // Tells an EventSource not to reconnect.
    }
    signal.addEventListener("abort", leave);
    const headers = { "content-type": "text/event-stream", "x-accel-buffering": "no" };
    return new Response(bodyOf(feed, afterSeq, leave), { headers });
  }

  close(): void {
    for (const feed of this.#feeds.values()) feed.close();
  }

  #join(id: string, feed: Feed): () => void {
    let joined = true;
    this.#feeds.set(id, feed);
    this.#open++;
    feed.clients++;
    return () => {
      if (!joined) return;
      joined = false;
      this.#open--;
      if (--feed.clients > 0) return;
      feed.close();
      if (this.#feeds.get(id) === feed) this.#feeds.delete(id);
    };
  }
}

function bodyOf(feed: Feed, afterSeq: number, leave: () => void): ReadableStream<Uint8Array> {
  let seq = afterSeq;
  let sent = { deltas: feed.deltas, count: 0 };
  let cancelled = false;
  function take(): string {
    let chunk = "";
    while (seq < feed.frames.length && chunk.length < CHUNK_CHARS) chunk += feed.frames[seq++];
    if (seq < feed.frames.length) return chunk;
    chunk += feed.deltas.slice(sent.deltas === feed.deltas ? sent.count : 0).join("");
    sent = { deltas: feed.deltas, count: feed.deltas.length };
    return chunk;
  }
  return new ReadableStream({
    start: (controller) => controller.enqueue(Buffer.from("retry: 1000\n\n")),
    async pull(controller) {
      let chunk = take();
      if (!chunk && !feed.over && !feed.closed) {
        await feed.changed();
        chunk = take() || ":\n\n";
      }
      if (cancelled) return;
      if (chunk) return controller.enqueue(Buffer.from(chunk));
      controller.close();
      leave();
    },
    cancel() {
      cancelled = true;
      leave();
    },
  });
}
