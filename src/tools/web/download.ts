import type { LookupAddress } from "node:dns";
import type { IncomingMessage, RequestOptions } from "node:http";
import { promisify } from "node:util";
import { brotliDecompress, gunzip, inflate } from "node:zlib";
import { hasCode, messageOf } from "../../core/errors.ts";
import { isObject } from "../../core/json.ts";

export interface Download {
  /** After redirects, and without credentials. */
  url: URL;
  status: number;
  /** The Content-Type header, in lower case. */
  type: string;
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
const MAX_REDIRECTS = 5;
const REDIRECTS = [301, 302, 303, 307, 308];
const HEADERS = {
  "user-agent": "thoughtloop/0.1 (a ReAct agent runtime)",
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
    const response = await get(url, { ...options, headers: url.origin === first.origin ? options.headers : {} });
    const { statusCode: status = 0, headers } = response;
    if (!REDIRECTS.includes(status) || !headers.location || !URL.canParse(headers.location, url.href)) {
      const shown = Object.assign(new URL(url), { username: "", password: "" });
      return {
        url: shown,
        status,
        type: headers["content-type"]?.toLowerCase() ?? "",
        bytes: await readBody(response, url),
      };
    }
    response.destroy();
    // Node reads headers as Latin-1, but servers that leave a path unescaped write UTF-8.
    url = new URL(Buffer.from(headers.location, "latin1").toString(), url);
  }
  throw new Error(`${first.host} redirected more than ${MAX_REDIRECTS} times.`);
}

/** For a service that the user chose. `mends` says what to do about an HTTP status. */
export async function downloadJson(
  url: URL,
  options: DownloadOptions & { mends?: Record<number, string> },
): Promise<Record<string, unknown>> {
  const { status, bytes } = await download(url, {
    ...options,
    headers: { accept: "application/json", ...options.headers },
  });
  if (status !== 200) {
    const mend =
      options.mends?.[status] ?? (status === 429 || status >= 500 ? "Try again later." : "Check its address.");
    throw new Error(`${url.host} answered HTTP ${status}. ${mend}`);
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

async function get(url: URL, { signal, headers, addresses }: DownloadOptions): Promise<IncomingMessage> {
  const pinned = await addresses?.(url);
  const http = await (url.protocol === "https:" ? import("node:https") : import("node:http"));
  const options = { signal, headers: { ...HEADERS, ...headers }, ...(pinned && connectOnlyTo(pinned)) };
  return new Promise((resolve, reject) => {
    http
      .get(url, options, resolve)
      .on("error", (cause) => reject(signal.aborted ? signal.reason : unreachable(url, cause)));
  });
}

/** No pooled socket either: it could lead to an address that was never checked. */
function connectOnlyTo(addresses: LookupAddress[]): RequestOptions {
  const [{ address = "", family = 4 } = {}] = addresses;
  return {
    agent: false,
    lookup: (_host, { all }, done) =>
      process.nextTick(() => (all ? done(null, addresses) : done(null, address, family))),
  };
}

function unreachable(url: URL, cause: unknown): Error {
  const { code } = Object(cause);
  return new Error(
    `The connection to ${url.host} failed (${code ?? messageOf(cause)}). Check the address and the network.`,
    { cause },
  );
}

async function readBody(response: IncomingMessage, url: URL): Promise<Buffer> {
  const maxBytes = MAX_MB * 2 ** 20;
  const tooLarge = new Error(`The page is over the limit of ${MAX_MB} MB.`);
  const chunks: Buffer[] = [];
  let size = 0;
  try {
    if (Number(response.headers["content-length"]) > maxBytes) throw tooLarge;
    for await (const chunk of response as AsyncIterable<Buffer>) {
      size += chunk.length;
      if (size > maxBytes) throw tooLarge;
      chunks.push(chunk);
    }
    const unpack = UNPACKERS.get(response.headers["content-encoding"]?.toLowerCase() ?? "");
    const body = Buffer.concat(chunks);
    return unpack && size > 0 ? await promisify(unpack)(body, { maxOutputLength: maxBytes }) : body;
  } catch (cause) {
    response.destroy();
    throw cause === tooLarge || hasCode(cause, "ERR_BUFFER_TOO_LARGE") ? tooLarge : unreachable(url, cause);
  }
}
