// One run's events for all the clients that follow it. Each client is only a position in them, and nothing is read or
// serialised until one asks for it. So 500 clients cost one read, and one that stops reading costs none. The events
// stay in memory until the last client disconnects.

import type { Journal } from "../../core/contracts/journal.ts";
import type { LiveEvent, RunEvent } from "../../core/record/events.ts";

const BATCH_MS = 15;
const HEARTBEAT_MS = 15_000;
const CHUNK_CHARS = 64_000;

export interface Position {
  seq: number;
  /** The deltas that it was last sent, and how many of them. */
  deltas?: { of: readonly string[]; count: number };
}

export class Feed {
  clients = 0;
  closed = false;
  /** The last event is an ending other than a pause. */
  over = false;
  readonly #journal: Journal;
  readonly #id: string;
  /** Each event is replaced by its serialised frame when it is first sent. */
  readonly #entries: (RunEvent | string)[] = [];
  /** The frames of the token deltas since the last event. They have no id, since they are not stored. */
  #deltas: string[] = [];
  #reading: Promise<void> | undefined;
  #batch: NodeJS.Timeout | undefined;
  readonly #waiting = new Set<() => void>();
  readonly #heartbeat = setInterval(() => this.#wake(), HEARTBEAT_MS).unref();
  readonly #unwatch: () => void;

  constructor(journal: Journal, id: string) {
    this.#journal = journal;
    this.#id = id;
    this.#unwatch = journal.watch(id, () => this.#wakeSoon());
  }

  get length(): number {
    return this.#entries.length;
  }

  async read(): Promise<void> {
    for (const event of await this.#journal.read(this.#id, this.length)) this.#store(event);
  }

  /** What a run in this process reports. Taking its events here too keeps them in order with the deltas. */
  publish(event: LiveEvent): void {
    if ("seq" in event) this.#store(event);
    else this.#deltas.push(this.#frame(event));
    this.#wakeSoon();
  }

  /** The next text for a client, as soon as there is any, and nothing when its stream is to end. */
  async next(position: Position): Promise<string | undefined> {
    const ready = this.#take(position);
    if (ready || this.over || this.closed) return ready || undefined;
    if (this.#reading) await new Promise<void>((resolve) => this.#waiting.add(resolve));
    this.#reading ??= this.read();
    await this.#reading;
    return this.#take(position) || ":\n\n";
  }

  close(): void {
    this.closed = true;
    this.#unwatch();
    clearInterval(this.#heartbeat);
    this.#wake();
  }

  #store(event: RunEvent): void {
    if (event.seq !== this.length + 1) return;
    this.#entries.push(event);
    this.#deltas = [];
    this.over = event.type === "end" && event.ending.status !== "paused";
  }

  #frame(event: RunEvent | LiveEvent): string {
    return `${"seq" in event ? `id: ${event.seq}\n` : ""}data: ${JSON.stringify({ runId: this.#id, ...event })}\n\n`;
  }

  #take(position: Position): string {
    let chunk = "";
    for (const entry of this.#entries.slice(position.seq)) {
      if (chunk.length >= CHUNK_CHARS) return chunk;
      const frame = typeof entry === "string" ? entry : this.#frame(entry);
      this.#entries[position.seq++] = frame;
      chunk += frame;
    }
    chunk += this.#deltas.slice(position.deltas?.of === this.#deltas ? position.deltas.count : 0).join("");
    position.deltas = { of: this.#deltas, count: this.#deltas.length };
    return chunk;
  }

  #wakeSoon(): void {
    this.#batch ??= setTimeout(() => this.#wake(), BATCH_MS);
  }

  /** The first client to ask after this reads the journal again, and the others share that read. */
  #wake(): void {
    clearTimeout(this.#batch);
    this.#batch = undefined;
    this.#reading = undefined;
    for (const resolve of this.#waiting) resolve();
    this.#waiting.clear();
  }
}
