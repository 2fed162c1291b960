import { ThoughtloopError } from "../../core/errors.ts";
import type { LiveEvent } from "../../core/record/events.ts";
import { Feed } from "./feed.ts";
import type { Settings } from "./options.ts";

/** Server-sent events. A stream is pulled by its client, so no run ever waits for one. */
export class Streams {
  readonly #feeds = new Map<string, Feed>();
  readonly #settings: Settings;
  #open = 0;

  constructor(settings: Settings) {
    this.#settings = settings;
  }

  publish(event: LiveEvent): void {
    this.#feeds.get(event.runId)?.publish(event);
  }

  async open(id: string, afterSeq: number, signal: AbortSignal): Promise<Response> {
    const { feed, leave } = this.#join(id);
    try {
      await feed.read();
      if (afterSeq > feed.length) {
        throw new ThoughtloopError(
          "invalid-request",
          `Run ${id} has ${feed.length} events, so none can follow ${afterSeq}.`,
        );
      }
    } catch (error) {
      leave();
      throw error;
    }
    if (signal.aborted || (feed.over && afterSeq === feed.length)) {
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

  #join(id: string): { feed: Feed; leave(): void } {
    const { journal, maxStreams } = this.#settings;
    if (this.#open >= maxStreams) {
      throw new ThoughtloopError(
        "too-many-streams",
        `The limit of ${maxStreams} event streams is reached. Close some.`,
      );
    }
    const feed = this.#feeds.get(id) ?? new Feed(journal, id);
    this.#feeds.set(id, feed);
    this.#open++;
    feed.clients++;
    let joined = true;
    const leave = (): void => {
      if (!joined) return;
      joined = false;
      this.#open--;
      if (--feed.clients > 0) return;
      feed.close();
      this.#feeds.delete(id);
    };
    return { feed, leave };
  }
}

function bodyOf(feed: Feed, afterSeq: number, leave: () => void): ReadableStream<Uint8Array> {
  const position = { seq: afterSeq };
  let cancelled = false;
  return new ReadableStream({
    start: (controller) => controller.enqueue(Buffer.from("retry: 1000\n\n")),
    async pull(controller) {
      // If the journal fails or the run is deleted, the stream ends, and the client is told why when it reconnects.
      const chunk = await feed.next(position).catch(() => undefined);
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
