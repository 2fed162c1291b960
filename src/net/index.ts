import { onAbort } from "../core/wait.ts";
import { sendDirect } from "./direct.ts";
import { coded, type Headers, type HttpRequest, type Listener, type Transfer, type Transport } from "./transport.ts";

export type { Headers };

/** Plain callbacks, since a promise for each chunk costs more than reading it. Whatever they throw ends the request. */
export interface HttpReceiver {
  head(status: number, headers: Headers): void;
  /** `chunk` is overwritten after the call: copy what is kept. Returns true once it has all it needs: the rest is then not waited for. */
  data(chunk: Buffer): boolean;
  /** Called `TICKS_PER_IDLE` times in each `idleMs`, for deadlines of the receiver's own. */
  tick?(): void;
}

export const TICKS_PER_IDLE = 4;
const MAX_JSON_BYTES = 8_000_000;

/** One request, on a kept-alive connection. Redirects are not followed, so credentials go nowhere else. */
export function send(request: HttpRequest, receiver: HttpReceiver): Promise<void> {
  const by = (transport: Transport) =>
    new Promise<void>((resolve, reject) => {
      request.signal?.throwIfAborted();
      new Exchange(request, receiver, resolve, reject, transport);
    });
  if (request.lookup || !isProxied(request.url)) return by(sendDirect);
  return import("./proxy.ts").then(({ sendByProxy }) => by(sendByProxy));
}

class Exchange implements Listener {
  readonly #receiver: HttpReceiver;
  readonly #resolve: () => void;
  readonly #reject: (error: unknown) => void;
  readonly #transfer: Transfer;
  readonly #idleMs: number;
  readonly #unwatch: (() => void) | undefined;
  #quietTicks = 0;
  #state: "reading" | "draining" | "over" = "reading";

  constructor(
    request: HttpRequest,
    receiver: HttpReceiver,
    resolve: () => void,
    reject: (error: unknown) => void,
    transport: Transport,
  ) {
    const { signal, idleMs } = request;
    this.#receiver = receiver;
    this.#resolve = resolve;
    this.#reject = reject;
    this.#idleMs = idleMs;
    this.#transfer = transport(request, this);
    this.#unwatch = signal && onAbort(signal, () => this.fail(signal.reason));
    watchedFor(idleMs).add(this);
  }

  head(status: number, headers: Headers): void {
    this.#quietTicks = 0;
    this.#receiver.head(status, headers);
  }

  data(chunk: Buffer): void {
    if (this.#state !== "reading") return;
    this.#quietTicks = 0;
    try {
      if (!this.#receiver.data(chunk) || this.#state !== "reading") return;
      this.#state = "draining";
      this.#transfer.unref?.();
      this.#resolve();
    } catch (error) {
      this.fail(error);
    }
  }

  end(): void {
    this.#state = "over";
    this.#unwatch?.();
    watched.get(this.#idleMs)?.delete(this);
    this.#resolve();
  }

  fail(error: unknown): void {
    if (this.#state === "over") return;
    this.#reject(error);
    this.end();
    this.#transfer.destroy();
  }

  tick(): void {
    try {
      const silent = this.#state === "draining" || ++this.#quietTicks > TICKS_PER_IDLE;
      if (silent) throw coded("ETIMEDOUT", `nothing came for ${this.#idleMs} ms`);
      this.#receiver.tick?.();
    } catch (error) {
      this.fail(error);
    }
  }
}

/** By `idleMs`. One timer serves all requests, and it is their sockets that keep the process alive. */
const watched = new Map<number, Set<Exchange>>();

function watchedFor(idleMs: number): Set<Exchange> {
  const known = watched.get(idleMs);
  if (known) return known;
  const exchanges = new Set<Exchange>();
  const timer = setInterval(() => {
    for (const exchange of exchanges) exchange.tick();
    if (exchanges.size > 0) return;
    clearInterval(timer);
    watched.delete(idleMs);
  }, idleMs / TICKS_PER_IDLE).unref();
  watched.set(idleMs, exchanges);
  return exchanges;
}

/** For probes: the JSON of a 200 response, or undefined if anything at all went wrong. */
export async function probeJson(request: HttpRequest, onStatus?: (status: number) => void): Promise<unknown> {
  const chunks: Buffer[] = [];
  let status = 0;
  let bytes = 0;
  let ticks = 0;
  try {
    await send(request, {
      head(code) {
        status = code;
        onStatus?.(code);
      },
      data(chunk) {
        bytes += chunk.length;
        if (bytes > MAX_JSON_BYTES) throw new Error("too long");
        chunks.push(Buffer.from(chunk));
        return false;
      },
      tick() {
        if (++ticks > TICKS_PER_IDLE) throw new Error("too slow");
      },
    });
    return status === 200 ? JSON.parse(Buffer.concat(chunks).toString()) : undefined;
  } catch {
    request.signal?.throwIfAborted();
    return undefined;
  }
}

export function isLoopback({ hostname }: URL): boolean {
  return /^(localhost|127(\.\d+){3}|0\.0\.0\.0|\[::1\])$/.test(hostname);
}

const proxied = new WeakMap<URL, boolean>();

/** Whether a proxy is set at all. `NO_PROXY` is left to undici. */
function isProxied(url: URL): boolean {
  if (!proxied.has(url)) {
    const { http_proxy, HTTP_PROXY, https_proxy, HTTPS_PROXY } = process.env;
    const proxy = http_proxy || HTTP_PROXY || (url.protocol === "https:" && (https_proxy || HTTPS_PROXY));
    proxied.set(url, Boolean(proxy) && !isLoopback(url));
  }
  return proxied.get(url) === true;
}
