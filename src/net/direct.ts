// HTTP/1.1 on a bare socket. node:http builds two streams and a dozen listeners for each request, which was a quarter
// of all the CPU of a step, and nearly a third when replies came token by token.
import type { Socket } from "node:net";
import { ResponseParser } from "./response.ts";
import { coded, type Headers, type HttpRequest, type Listener, type Transfer } from "./transport.ts";

/** For a server that does not say how long it keeps a connection. Many close one after five seconds. */
const REUSE_MS = 4000;
const LONGEST_REUSE_MS = 60_000;
const HEADER_LINE = /^[\w!#$%&'*+.^`|~-]+: [\t -~]*$/;

/** All sockets read into this, since each read is dealt with before the next. */
const inbox = Buffer.allocUnsafeSlow(65_536);
/** By origin, the latest last. */
const pools = new Map<string, Connection[]>();

export function sendDirect(request: HttpRequest, listener: Listener): Transfer {
  const head = headOf(request);
  const { origin } = request.url;
  const pool = request.lookup ? undefined : (pools.get(origin) ?? []);
  if (pool) pools.set(origin, pool);
  let connection = pool?.pop();
  for (; connection?.isStale; connection = pool?.pop()) connection.destroy();
  const body = request.body ?? [];
  const sendAfresh = () => new Connection(request, pool).send(head, body, listener);
  if (!connection) return sendAfresh();
  // llama.cpp promises to keep a connection and closes it after a stream, often just as the next request leaves.
  let current = connection.send(head, body, listener, () => {
    current = sendAfresh();
  });
  return { destroy: () => current.destroy(), unref: () => current.unref() };
}

const starts = new WeakMap<object, { url: URL; text: string }>();

function headOf({ url, headers, body }: HttpRequest): string {
  let start = starts.get(headers);
  if (start?.url !== url) {
    const fields = Object.entries({ host: url.host, "accept-encoding": "identity", ...headers });
    const lines = fields.map(([name, value]) => `${name}: ${value}`);
    if (!lines.every((line) => HEADER_LINE.test(line))) throw new TypeError("A header is not one line of ASCII.");
    start = { url, text: `${url.pathname}${url.search} HTTP/1.1\r\n${lines.join("\r\n")}\r\n` };
    starts.set(headers, start);
  }
  if (!body) return `GET ${start.text}\r\n`;
  return `POST ${start.text}content-length: ${body.reduce((sum, piece) => sum + piece.length, 0)}\r\n\r\n`;
}

/** Carries one request at a time, and waits in its pool between them. */
class Connection implements Transfer {
  readonly #socket: Socket;
  readonly #pool: Connection[] | undefined;
  #listener: Listener | undefined;
  #parser: ResponseParser | undefined;
  #resend: (() => void) | undefined;
  #usableUntil = 0;

  constructor(request: HttpRequest, pool: Connection[] | undefined) {
    this.#pool = pool;
    this.#socket = connect(request, (bytes) => this.#read(inbox.subarray(0, bytes)));
    this.#socket.on("error", (error) => this.#lose(error)).on("end", () => this.#lose());
    this.#socket.on("close", () => this.#lose());
  }

  get isStale(): boolean {
    return Date.now() > this.#usableUntil;
  }

  /** `resend` is called, and nothing fails, if the connection is lost before the first byte of a response. */
  send(head: string, body: readonly Buffer[], listener: Listener, resend?: () => void): Connection {
    const socket = this.#socket;
    this.#listener = listener;
    this.#resend = resend;
    this.#parser = new ResponseParser(listener);
    socket.ref().cork();
    socket.write(head, "latin1");
    for (const piece of body) socket.write(piece);
    socket.uncork();
    return this;
  }

  destroy(): void {
    this.#listener = this.#parser = this.#resend = undefined;
    this.#socket.destroy();
    const at = this.#pool?.indexOf(this) ?? -1;
    if (at >= 0) this.#pool?.splice(at, 1);
  }

  unref(): void {
    this.#socket.unref();
  }

  #read(bytes: Buffer): void {
    const listener = this.#listener;
    const parser = this.#parser;
    this.#resend = undefined;
    try {
      if (!listener || !parser) throw new SyntaxError("nothing was asked");
      if (!parser.feed(bytes) || this.#socket.destroyed) return;
    } catch (error) {
      this.#lose(error);
      return;
    }
    // A server may answer before it has read the request. The rest of that would pass for the next one.
    if (this.#pool && parser.isReusable && this.#socket.writableLength === 0) this.#rest(parser.headers);
    else this.destroy();
    listener.end();
  }

  #rest(headers: Headers): void {
    const seconds = /timeout=(\d+)/.exec(String(headers["keep-alive"]))?.[1];
    this.#usableUntil = Date.now() + (seconds ? Math.min(Number(seconds) * 1000 - 1000, LONGEST_REUSE_MS) : REUSE_MS);
    this.#listener = this.#parser = undefined;
    this.#socket.unref();
    this.#pool?.push(this);
  }

  #lose(error?: unknown): void {
    const listener = this.#listener;
    const resend = this.#resend;
    const isComplete = !error && this.#parser?.endsWithConnection;
    this.destroy();
    if (resend) resend();
    else if (isComplete) listener?.end();
    else listener?.fail(error ?? coded("ECONNRESET", "the server closed the connection"));
  }
}

function connect({ url, lookup }: HttpRequest, onRead: (bytes: number) => void): Socket {
  const net = process.getBuiltinModule("node:net");
  const isSecure = url.protocol === "https:";
  const host = url.hostname.replace(/^\[|\]$/g, "");
  const callback = (bytes: number): true => {
    onRead(bytes);
    return true;
  };
  const options = {
    host,
    port: Number(url.port) || (isSecure ? 443 : 80),
    lookup,
    onread: { buffer: inbox, callback },
  };
  const socket = isSecure
    ? process.getBuiltinModule("node:tls").connect({ ...options, servername: net.isIP(host) ? undefined : host })
    : net.connect(options);
  // The probes keep a router from forgetting a connection on which a model thinks in silence.
  return socket.setNoDelay().setKeepAlive(true, 30_000);
}
