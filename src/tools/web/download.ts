import type { LookupAddress } from "node:dns";
import type { IncomingHttpHeaders } from "node:http";
import type { LookupFunction } from "node:net";
import { unescape as percentDecode } from "node:querystring";
import { setTimeout as sleep } from "node:timers/promises";
import { promisify } from "node:util";
import { brotliDecompress, gunzip, inflate } from "node:zlib";
import { messageOf } from "../../core/errors.ts";
import { isObject } from "../../core/json.ts";
import { send } from "../../net/index.ts";

export interface Download {
  /** After redirects, and without credentials. */
  url: URL;
  status: number;
  /** The Content-Type header, in lower case. */
  type: string;
  bytes: Buffer;
  retryAfter?: string | undefined;
}

interface Answer {
  status: number;
  headers: IncomingHttpHeaders;
  bytes: Buffer;
}

interface DownloadOptions {
  signal: AbortSignal;
  /** Sent to the first URL's origin only. */
  headers?: Record<string, string>;
  /** Asked before each hop. It throws to refuse, and the connection goes only to what it gives. */
  addresses?(url: URL): Promise<LookupAddress[]>;
}

const MAX_MB = 10;
const MAX_BYTES = MAX_MB * 2 ** 20;
const IDLE_MS = 20_000;
const MAX_REDIRECTS = 5;
const MAX_WAIT_MS = 20_000;
const REDIRECTS = [301, 302, 303, 307, 308];
export const PRODUCT = "thoughtloop/0.1";
const HEADERS = {
  "user-agent": `${PRODUCT} (a ReAct agent runtime)`,
  "accept-encoding": "gzip, br",
};
const UNPACKERS = new Map([
  ["gzip", gunzip],
  ["x-gzip", gunzip],
  ["deflate", inflate],
  ["br", brotliDecompress as typeof gunzip],
]);

export async function download(first: URL, options: DownloadOptions): Promise<Download> {
  let url = first;
  for (let redirects = 0; redirects <= MAX_REDIRECTS; redirects++) {
    if (!/^https?:$/.test(url.protocol)) throw new Error(`Only http and https addresses are read, not ${url.protocol}`);
    const own = url.origin === first.origin ? { ...basicAuth(first), ...options.headers } : {};
    const { status, headers, bytes } = await get(url, { ...options, headers: own });
    // Node reads headers as Latin-1, but servers that leave a path unescaped write UTF-8.
    const location = Buffer.from(headers.location ?? "", "latin1").toString();
    if (!REDIRECTS.includes(status) || !location || !URL.canParse(location, url.href)) {
      const shown = Object.assign(new URL(url), { username: "", password: "" });
      return {
        url: shown,
        status,
        type: headers["content-type"]?.toLowerCase() ?? "",
        bytes,
        retryAfter: headers["retry-after"],
      };
    }
    url = new URL(location, url);
  }
  throw new Error(`${first.host} redirected more than ${MAX_REDIRECTS} times.`);
}

/** For a service that the user chose. `hints` says what to do about an HTTP status. */
export async function downloadJson(
  url: URL,
  options: DownloadOptions & { hints?: Record<number, string> },
): Promise<Record<string, unknown>> {
  const headers = { accept: "application/json", ...options.headers };
  const { status, bytes } = await downloadWhenAllowed(url, { ...options, headers });
  if (status !== 200) {
    const hint =
      options.hints?.[status] ?? (status === 429 || status >= 500 ? "Try again later." : "Check its address.");
    throw new Error(`${url.host} answered HTTP ${status}. ${hint}`);
  }
  const notJson = `${url.host} did not answer with a JSON object. Check its address.`;
  let body: unknown;
  try {
    body = JSON.parse(new TextDecoder().decode(bytes));
  } catch (cause) {
    throw new Error(notJson, { cause });
  }
  if (!isObject(body)) throw new Error(notJson);
  return body;
}

/** By origin: the time before which a service has asked not to be called. */
const retryAt = new Map<string, number>();

/** Obeys Retry-After, in this call and in later ones. A call waits at most once, and only for a short time. */
async function downloadWhenAllowed(url: URL, options: DownloadOptions): Promise<Download> {
  for (let attempt = 1; ; attempt++) {
    const waitMs = (retryAt.get(url.origin) ?? 0) - Date.now();
    if (waitMs > MAX_WAIT_MS || attempt > 2) {
      throw new Error(`${url.host} takes no more requests for ${Math.max(1, Math.ceil(waitMs / 1000))} s. Try later.`);
    }
    if (waitMs > 0) await sleep(waitMs, undefined, { signal: options.signal });
    const answer = await download(url, options);
    const { status, retryAfter = "" } = answer;
    const until = /^[\d.]+$/.test(retryAfter) ? Date.now() + 1000 * Number(retryAfter) : Date.parse(retryAfter);
    if (![429, 503].includes(status) || Number.isNaN(until)) return answer;
    retryAt.set(url.origin, until);
  }
}

async function get(url: URL, { signal, headers, addresses }: DownloadOptions): Promise<Answer> {
  const lookup = addresses && fixedLookup(await addresses(url));
  const answer: Answer = { status: 0, headers: {}, bytes: Buffer.alloc(0) };
  const chunks: Buffer[] = [];
  let size = 0;
  const data = (chunk: Buffer): boolean => {
    size += chunk.length;
    if (Math.max(size, Number(answer.headers["content-length"] ?? 0)) > MAX_BYTES) throw new RangeError();
    chunks.push(chunk);
    return false;
  };
  try {
    const request = { url, signal, headers: { ...HEADERS, ...headers }, idleMs: IDLE_MS, lookup };
    await send(request, { head: (status, headers) => Object.assign(answer, { status, headers }), data });
    const unpack = UNPACKERS.get(answer.headers["content-encoding"]?.toLowerCase() ?? "");
    const body = Buffer.concat(chunks);
    return {
      ...answer,
      bytes: unpack && size > 0 ? await promisify(unpack)(body, { maxOutputLength: MAX_BYTES }) : body,
    };
  } catch (cause) {
    signal.throwIfAborted();
    // zlib throws one too, for a page that grows past the limit when unpacked.
    if (cause instanceof RangeError) throw new Error(`The page is over the limit of ${MAX_MB} MB.`);
    const reason = Object(cause).code ?? messageOf(cause);
    throw new Error(`The connection to ${url.host} failed (${reason}). Check the address and the network.`, { cause });
  }
}

function fixedLookup(addresses: LookupAddress[]): LookupFunction {
  const [{ address = "", family = 4 } = {}] = addresses;
  return (_host, { all }, done) => setImmediate(() => (all ? done(null, addresses) : done(null, address, family)));
}

function basicAuth({ username, password }: URL): Record<string, string> {
  if (!username && !password) return {};
  return { authorization: `Basic ${Buffer.from(percentDecode(`${username}:${password}`)).toString("base64")}` };
}
