import type { Agent, IncomingMessage } from "node:http";
import type { LookupFunction } from "node:net";
import type { Readable } from "node:stream";
import { scheduler } from "node:timers/promises";
import { messageOf } from "../core/errors.ts";
import { onAbort, Timeout, within } from "../core/wait.ts";
import { proxyFor } from "./proxy.ts";

/** Names are in lower case. */
export type Headers = Readonly<Record<string, string | string[] | undefined>>;

export interface HttpRequest {
  url: URL;
  /** By default POST with a body, and GET without. */
  method?: "GET" | "HEAD" | "POST";
  headers: Readonly<Record<string, string>>;
  /** The pieces are written as they are, without a copy. */
  body?: readonly Buffer[];
  signal?: AbortSignal | undefined;
  /** The longest silence, from the start of connecting to the last byte. Beyond it the error's code is `ETIMEDOUT`. */
  idleMs: number;
  /** Resolves the host. With it, no proxy is used and no open connection is reused. */
  lookup?: LookupFunction | undefined;
}

export interface HttpResponse {
  status: number;
  headers: Headers;
  /** Read it to its end, or destroy it. */
  body: Readable & Partial<Pick<IncomingMessage, "socket">>;
}

/** Many servers close an idle connection after five seconds, without announcing that timeout. */
const REUSE_MS = 4000;
const isWorkerd = Reflect.get(globalThis, "navigator")?.userAgent === "Cloudflare-Workers";
const pools: { http?: Agent; https?: Agent } = {};

/** Sends a request once: to try again is the caller's decision. Redirects are not followed, so credentials go nowhere else. */
export async function open(request: HttpRequest): Promise<HttpResponse> {
  const { url, body, signal, idleMs, lookup, method = body ? "POST" : "GET" } = request;
  const headers: Record<string, string> = { "accept-encoding": "identity", ...request.headers };
  if (body) headers["content-length"] = String(body.reduce((sum, piece) => sum + piece.length, 0));
  // A whole turn of the event loop, to learn of connections that were closed while a tool kept it busy.
  await scheduler.yield();
  await scheduler.yield();
  if (isWorkerd && !lookup) return openWithFetch({ ...request, method, headers });
  const proxy = lookup ? undefined : await proxyFor(url);
  signal?.throwIfAborted();
  if (!proxy) return openDirectly({ ...request, method, headers });

  const path = url.pathname + url.search;
  const limits = { signal, headersTimeout: idleMs, bodyTimeout: idleMs };
  try {
    const sent = { origin: url.origin, path, method, headers, body: body && Buffer.concat(body), ...limits };
    const response = await proxy.request(sent);
    return { status: response.statusCode, headers: response.headers, body: response.body.on("error", ignore) };
  } catch (error) {
    signal?.throwIfAborted();
    throw Object(error).code === "UND_ERR_HEADERS_TIMEOUT" ? silence(idleMs) : coded("EPROXY", Object(error).message);
  }
}

function openDirectly({ url, method, headers, body = [], signal, idleMs, lookup }: HttpRequest): Promise<HttpResponse> {
  const scheme = url.protocol === "https:" ? "https" : "http";
  // Looked up at each request, so that tracing and mocks see it whenever they were installed.
  const client = process.getBuiltinModule(scheme);
  pools[scheme] ??= new client.Agent({ keepAlive: true, keepAliveMsecs: 30_000, timeout: REUSE_MS });
  const outgoing = client.request({
    protocol: url.protocol,
    hostname: url.hostname.replace(/^\[|\]$/g, ""),
    port: url.port,
    path: url.pathname + url.search,
    method,
    headers,
    lookup,
    agent: lookup ? false : pools[scheme],
    timeout: idleMs,
    maxHeaderSize: 65_536,
  });
  return new Promise((resolve, reject) => {
    let incoming: IncomingMessage | undefined;
    const fail = (error: Error) => (incoming ?? outgoing).destroy(error);
    const unwatch = signal && onAbort(signal, () => fail(signal.reason));
    outgoing.on("error", reject).on("timeout", () => fail(silence(idleMs)));
    outgoing.on("socket", (socket) => {
      if (outgoing.reusedSocket) return;
      // TCP keep-alives stop a router from dropping the connection while a model thinks.
      socket.setKeepAlive(true, 30_000);
      // Until it is destroyed, the pool would reuse a connection that the server has ended.
      socket.on("end", () => socket.destroy());
    });
    outgoing.on("response", (response) => {
      incoming = response.on("error", ignore);
      // llama.cpp promises to keep a connection and closes it after a stream, often just as the next request leaves.
      if (response.headers.server === "llama.cpp") outgoing.shouldKeepAlive = false;
      resolve({ status: response.statusCode ?? 0, headers: response.headers, body: response });
    });
    outgoing.on("close", () => {
      unwatch?.();
      if (!incoming) reject(coded("ECONNRESET", "the server closed the connection"));
    });
    for (const piece of body) outgoing.write(piece);
    outgoing.end();
  });
}

/** workerd has only a part of `node:http`, and that is built on `fetch`. */
async function openWithFetch({ url, method, headers, body, signal, idleMs }: HttpRequest): Promise<HttpResponse> {
  const controller = new AbortController();
  const unwatch = signal && onAbort(signal, () => controller.abort(signal.reason));
  // Its network errors have no code.
  const heard = <Value>(work: Promise<Value>, code: string): Promise<Value> =>
    Promise.resolve(within(work, controller.signal, idleMs)).catch((error) => {
      unwatch?.();
      controller.abort(error instanceof Timeout ? silence(idleMs) : coded(code, messageOf(error)));
      throw controller.signal.reason;
    });
  const sent = { method, headers, body: body && Buffer.concat(body), signal: controller.signal };
  const response = await heard(fetch(url, { ...sent, redirect: "manual" }), "EHOSTUNREACH");
  const reader = response.body?.getReader();
  async function* chunks(): AsyncGenerator<Uint8Array> {
    try {
      for (let next = await read(); next?.value; next = await read()) yield next.value;
    } finally {
      unwatch?.();
      controller.abort();
    }
  }
  const read = () => reader && heard(reader.read(), "ECONNRESET");
  const stream = process.getBuiltinModule("node:stream").Readable.from(chunks(), { objectMode: false });
  return { status: response.status, headers: Object.fromEntries(response.headers), body: stream.on("error", ignore) };
}

/** Whoever reads a body gets its error, even one that came before the reading began. */
const ignore = (): void => {};
const coded = (code: string, message: string): Error => Object.assign(new Error(message), { code });
export const silence = (idleMs: number): Error => coded("ETIMEDOUT", `nothing came for ${idleMs} ms`);
