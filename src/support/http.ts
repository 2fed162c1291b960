import type { Agent, IncomingHttpHeaders, RequestOptions } from "node:http";
import type { Readable } from "node:stream";
import type { Dispatcher } from "undici";

export interface HttpRequest {
  url: URL;
  headers: Readonly<Record<string, string>>;
  /** With a body the request is a POST. The pieces are written as they are, without a copy. */
  body?: readonly Buffer[];
  signal?: AbortSignal | undefined;
  /** The longest silence, from the start of connecting to the last byte. Beyond it the error's code is `ETIMEDOUT`. */
  idleMs: number;
  /** Decides where the connection goes. So no proxy is used, and no connection that is open already. */
  lookup?: RequestOptions["lookup"];
}

/** Plain callbacks, since a promise for each chunk costs more than reading it. Whatever they throw ends the request. */
export interface HttpReceiver {
  head(status: number, headers: IncomingHttpHeaders): void;
  /** Returns true once it has all that it needs: the rest is then not waited for. */
  data(chunk: Buffer): boolean;
  /** Called `TICKS_PER_IDLE` times in each `idleMs`, for deadlines of the receiver's own. */
  tick?(): void;
}

export const TICKS_PER_IDLE = 4;
const MAX_JSON_BYTES = 8_000_000;

type Respond = (status: number, headers: IncomingHttpHeaders, body: Readable) => void;
interface Connection {
  destroy(): void;
  /** Lets the process exit while the rest of a response drains. */
  unref?(): void;
}

/** One request, on a kept-alive connection. Redirects are not followed, so credentials go nowhere else. */
export function send(request: HttpRequest, receiver: HttpReceiver): Promise<void> {
  return new Promise((resolve, reject) => {
    const { signal, idleMs } = request;
    signal?.throwIfAborted();
    let quietTicks = 0;
    let satisfied = false;
    let over = false;
    const finish = () => {
      over = true;
      clearInterval(watch);
      signal?.removeEventListener("abort", abort);
    };
    const fail = (error: unknown) => {
      if (over) return;
      finish();
      connection.destroy();
      reject(error);
    };
    const abort = () => fail(signal?.reason);
    const onData = (chunk: Buffer) => {
      if (satisfied || over) return;
      quietTicks = 0;
      try {
        satisfied = receiver.data(chunk);
      } catch (error) {
        fail(error);
      }
      if (!satisfied) return;
      watch.unref();
      connection.unref?.();
      resolve();
    };
    const respond: Respond = (status, headers, body) => {
      quietTicks = 0;
      receiver.head(status, headers);
      body
        .on("data", onData)
        .on("error", fail)
        .on("end", () => {
          finish();
          resolve();
        });
    };
    const tick = () => {
      try {
        if (satisfied || ++quietTicks > TICKS_PER_IDLE) throw coded("ETIMEDOUT", `nothing came for ${idleMs} ms`);
        receiver.tick?.();
      } catch (error) {
        fail(error);
      }
    };
    const connection = (route(request.url).proxied && !request.lookup ? viaProxy : direct)(request, respond, fail);
    const watch = setInterval(tick, idleMs / TICKS_PER_IDLE);
    signal?.addEventListener("abort", abort);
  });
}

/** For probes: the JSON of a 200 response, or undefined if anything at all went wrong. */
export async function probeJson(request: HttpRequest): Promise<unknown> {
  const chunks: Buffer[] = [];
  let status = 0;
  let bytes = 0;
  let ticks = 0;
  try {
    await send(request, {
      head(code) {
        status = code;
      },
      data(chunk) {
        bytes += chunk.length;
        if (bytes > MAX_JSON_BYTES) throw new Error("too long");
        chunks.push(chunk);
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

const coded = (code: string, message: string): Error => Object.assign(new Error(message), { code });

interface Route {
  proxied: boolean;
  secure: boolean;
  target: RequestOptions;
}

const routes = new WeakMap<URL, Route>();

function route(url: URL): Route {
  let known = routes.get(url);
  if (!known) {
    const { http_proxy, HTTP_PROXY, https_proxy, HTTPS_PROXY } = process.env;
    const secure = url.protocol === "https:";
    const proxy = http_proxy || HTTP_PROXY || (secure && (https_proxy || HTTPS_PROXY));
    const target = { hostname: url.hostname.replace(/^\[|\]$/g, ""), port: url.port, path: url.pathname + url.search };
    known = { proxied: Boolean(proxy) && !isLoopback(url), secure, target };
    routes.set(url, known);
  }
  return known;
}

const agents: { http?: Agent; https?: Agent } = {};

function direct(
  { url, headers, body, lookup }: HttpRequest,
  respond: Respond,
  fail: (error: unknown) => void,
): Connection {
  const { secure, target } = route(url);
  // Not `import`: that reads every export of node:http, and one of them loads all of undici.
  const client = secure ? process.getBuiltinModule("node:https") : process.getBuiltinModule("node:http");
  const scheme = secure ? "https" : "http";
  agents[scheme] ??= new client.Agent({ keepAlive: true, keepAliveMsecs: 30_000 });
  const outgoing = client.request({
    hostname: target.hostname,
    port: target.port,
    path: target.path,
    method: body ? "POST" : "GET",
    headers: body ? { ...headers, "content-length": lengthOf(body) } : headers,
    agent: lookup ? false : agents[scheme],
    lookup,
  });
  outgoing
    .on("error", fail)
    .on("response", (response) => respond(response.statusCode ?? 0, response.headers, response));
  for (const piece of body ?? []) outgoing.write(piece);
  outgoing.end();
  return { destroy: () => outgoing.destroy(), unref: () => outgoing.socket?.unref() };
}

const lengthOf = (pieces: readonly Buffer[]): number => pieces.reduce((sum, piece) => sum + piece.length, 0);

let proxyAgent: Promise<Dispatcher> | undefined;

function viaProxy({ url, headers, body }: HttpRequest, respond: Respond, fail: (error: unknown) => void): Connection {
  const controller = new AbortController();
  // Silence is watched above, so undici's own time limits are off.
  proxyAgent ??= import("undici").then(
    ({ EnvHttpProxyAgent }) => new EnvHttpProxyAgent({ headersTimeout: 0, bodyTimeout: 0 }),
  );
  proxyAgent
    .then((agent) =>
      agent.request({
        origin: url.origin,
        path: url.pathname + url.search,
        method: body ? "POST" : "GET",
        headers,
        body: body ? Buffer.concat(body) : null,
        signal: controller.signal,
      }),
    )
    .then(
      (response) => respond(response.statusCode, response.headers, response.body),
      (error: Error) => fail(coded("EPROXY", error.message)),
    );
  return { destroy: () => controller.abort() };
}
