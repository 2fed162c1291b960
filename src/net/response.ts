import type { Listener } from "./transport.ts";

/** For the head, and for the framing between two pieces of the body. */
const MAX_FRAMING_BYTES = 65_536;
const LINE_FEED = 10;

/** Reads one HTTP/1.1 response (RFC 9112) from bytes split anywhere. It throws a `SyntaxError` rather than guess. */
export class ResponseParser {
  headers: Record<string, string> = Object.create(null);
  /** Once the response is complete: whether its connection can carry another. */
  isReusable = false;
  readonly #listener: Pick<Listener, "head" | "data">;
  /** What comes after the `#left` bytes of body that are still due. */
  #next: "status" | "header" | "size" | "chunk-end" | "trailer" | "nothing" = "status";
  #left = 0;
  #line = "";
  #framingBytes = 0;
  #status = 0;

  constructor(listener: Pick<Listener, "head" | "data">) {
    this.#listener = listener;
  }

  /** Whether the body has no stated length, and so is complete when the connection closes. */
  get endsWithConnection(): boolean {
    return this.#left === Number.POSITIVE_INFINITY;
  }

  /** Returns true when the response is complete. */
  feed(bytes: Buffer): boolean {
    let at = 0;
    while (at < bytes.length && (this.#left > 0 || this.#next !== "nothing")) {
      at = this.#left > 0 ? this.#takeBody(bytes, at) : this.#takeLine(bytes, at);
    }
    if (at < bytes.length) this.isReusable = false;
    return this.#left === 0 && this.#next === "nothing";
  }

  #takeBody(bytes: Buffer, from: number): number {
    const to = Math.min(bytes.length, from + this.#left);
    this.#left -= to - from;
    this.#framingBytes = 0;
    this.#listener.data(bytes.subarray(from, to));
    return to;
  }

  #takeLine(bytes: Buffer, from: number): number {
    const feed = bytes.indexOf(LINE_FEED, from);
    const to = feed < 0 ? bytes.length : feed;
    this.#framingBytes += to + 1 - from;
    if (this.#framingBytes > MAX_FRAMING_BYTES) throw new SyntaxError("its headers have no end");
    const line = this.#line + bytes.toString("latin1", from, to);
    this.#line = feed < 0 ? line : "";
    if (feed < 0) return to;
    this.#readLine(line.trim());
    return to + 1;
  }

  #readLine(line: string): void {
    switch (this.#next) {
      case "size":
        if (!/^[\da-f]{1,12}\s*(;|$)/i.test(line)) throw new SyntaxError("a chunk has no size");
        this.#left = Number.parseInt(line, 16);
        this.#next = this.#left > 0 ? "chunk-end" : "trailer";
        break;
      case "chunk-end":
        if (line) throw new SyntaxError("a chunk is longer than it says");
        this.#next = "size";
        break;
      case "status":
        if (!line) break;
        if (!/^HTTP\/1\.[01] \d{3}( |$)/.test(line)) throw new SyntaxError("it is not HTTP");
        this.#status = Number(line.slice(9, 12));
        this.isReusable = line.startsWith("HTTP/1.1");
        this.#next = "header";
        break;
      case "header":
        if (line) this.#readHeader(line);
        else this.#beginBody();
        break;
      default:
        if (!line) this.#next = "nothing";
    }
  }

  #readHeader(line: string): void {
    const colon = line.indexOf(":");
    if (colon < 1) throw new SyntaxError("a header has no name");
    const name = line.slice(0, colon).toLowerCase();
    const value = line.slice(colon + 1).trim();
    const earlier = this.headers[name];
    this.headers[name] = earlier === undefined || earlier === value ? value : `${earlier}, ${value}`;
  }

  #beginBody(): void {
    if (this.#status < 200) {
      // An interim response. The real one follows.
      this.headers = Object.create(null);
      this.#next = "status";
      return;
    }
    const { "transfer-encoding": coding, "content-length": length, connection = "" } = this.headers;
    if (/close/i.test(connection)) this.isReusable = false;
    this.#next = "nothing";
    if (this.#status === 204 || this.#status === 304) this.#left = 0;
    else if (coding?.toLowerCase() === "chunked") this.#next = "size";
    else if (coding !== undefined) throw new SyntaxError("its transfer encoding is unknown");
    else if (length === undefined) this.#left = Number.POSITIVE_INFINITY;
    else if (/^\d{1,15}$/.test(length)) this.#left = Number(length);
    else throw new SyntaxError("its length is not one number");
    this.#listener.head(this.#status, this.headers);
  }
}
