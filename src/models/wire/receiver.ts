import { createParser } from "eventsource-parser";
import { ModelError } from "../../core/errors.ts";
import { type Headers, type HttpReceiver, TICKS_PER_IDLE } from "../../net/index.ts";
import { parseExactJson } from "../../text/digits.ts";
import { type Draft, endless, MAX_REPLY_CHARS } from "./draft.ts";
import { ServerFault } from "./fault.ts";
import type { Reader } from "./format.ts";

const { StringDecoder } = process.getBuiltinModule("node:string_decoder");

/** A reply of 128,000 tokens takes about 40 MB as a stream. */
const MAX_STREAM_BYTES = 128_000_000;
const MAX_BODY_CHARS = 16_000_000;
const MAX_ERROR_CHARS = 200_000;
const MAX_REPLY_MS = 2 * 3_600_000;
/** Keep-alives without any of the reply extend the wait to this many times `idleMs`. */
const KEEP_ALIVE_PATIENCE = 3;

/** Ends a reply that stalls behind keep-alives, or trickles on for ever. Returns what to call at each tick. */
export function deadlines(draft: Draft, idleMs: number): () => void {
  const patience = KEEP_ALIVE_PATIENCE * TICKS_PER_IDLE;
  let ticks = 0;
  let grewAt = 0;
  let size = 0;
  return () => {
    ticks++;
    if (draft.size !== size) [size, grewAt] = [draft.size, ticks];
    if (ticks - grewAt > patience) {
      const waited = `The server sent only keep-alives for ${(KEEP_ALIVE_PATIENCE * idleMs) / 1000} s`;
      throw new ModelError("timeout", `${waited}. If the model is that slow, raise idleMs.`, { retryable: true });
    }
    if (ticks > patience && (ticks * idleMs) / TICKS_PER_IDLE > MAX_REPLY_MS) throw endless("2 hours");
  };
}

/** Turns a response's bytes into a draft. Stream or not is judged by the bytes, since content types are often wrong. */
export class Receiver implements HttpReceiver {
  readonly tick: () => void;
  status = 0;
  headers: Headers = {};
  readonly #reader: Reader;
  readonly #decoder = new StringDecoder();
  #events: { feed(text: string): void } | undefined;
  #text = "";
  #bytes = 0;
  #ended = false;
  #closing = false;

  constructor(reader: Reader, tick: () => void) {
    this.#reader = reader;
    this.tick = tick;
  }

  head(status: number, headers: Headers): void {
    this.status = status;
    this.headers = headers;
  }

  data(chunk: Buffer): boolean {
    this.#bytes += chunk.length;
    if (this.#bytes > MAX_STREAM_BYTES) throw endless(`${MAX_STREAM_BYTES / 1e6} MB`);
    let text = this.#decoder.write(chunk);
    if (!this.#events && !this.#text) {
      text = text.trimStart();
      if (this.status === 200 && /^[deir:]/.test(text)) this.#events = this.#parser();
    }
    if (this.#events) {
      this.#events.feed(text);
      return this.#ended;
    }
    this.#text += text;
    if (this.#text.length > MAX_BODY_CHARS) throw endless(`${MAX_BODY_CHARS / 1e6} MB`);
    return this.status !== 200 && this.#text.length > MAX_ERROR_CHARS;
  }

  /** Call when the response is over. */
  close(): void {
    if (this.#ended) return;
    this.#closing = true;
    if (this.#events) this.#events.feed("\n\n");
    else if (this.status !== 200) throw new ServerFault(parse(this.#text) ?? this.#text);
    else this.#read(this.#text, /^[{[]|^$/.test(this.#text), (data) => this.#reader.whole(data));
  }

  #parser(): { feed(text: string): void } {
    const readEvent = (data: unknown) => {
      this.#ended = this.#reader.event(data);
    };
    return createParser({
      maxBufferSize: MAX_REPLY_CHARS,
      onEvent: ({ data, event }) => {
        if (this.#ended || data === "") return;
        if (data.startsWith("[DONE]")) this.#ended = true;
        else if (event === "error") throw new ServerFault(parse(data) ?? data);
        else if (event !== "ping") this.#read(data, this.#closing, readEvent);
      },
      onError: ({ type, field, value = "" }) => {
        if (type === "max-buffer-size-exceeded") throw endless(`${MAX_REPLY_CHARS / 1e6} MB in one event`);
        // Older llama.cpp servers report a failure in a field of their own.
        if (field === "error") throw new ServerFault(parse(value) ?? value);
      },
    });
  }

  /** Text that may only be truncated is skipped, which leaves the draft without its ending. */
  #read(text: string, mayBeCut: boolean, take: (data: unknown) => void): void {
    const data = parse(text);
    if (data !== undefined) take(data);
    else if (!mayBeCut) throw new SyntaxError(/^</.test(text) ? "it is a web page" : "it is not JSON");
  }
}

function parse(text: string): unknown {
  try {
    return parseExactJson(text);
  } catch {
    return undefined;
  }
}
