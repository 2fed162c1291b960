import { once } from "node:events";
import { type AddressInfo, createServer, type LookupFunction, type Socket } from "node:net";
import fc from "fast-check";
import { expect, onTestFinished, test } from "vitest";
import { probeJson } from "../../src/net/index.ts";
import { ResponseParser } from "../../src/net/response.ts";

function parse(text: string, sizes = [Infinity]) {
  const seen = { status: 0, wait: undefined as unknown, body: "", complete: false };
  const parser = new ResponseParser({
    head: (status, headers) => Object.assign(seen, { status, wait: headers["retry-after"] }),
    data: (chunk) => (seen.body += chunk.toString("latin1")),
  });
  const bytes = Buffer.from(text, "latin1");
  for (let at = 0, n = 0; at < bytes.length; n++) {
    const size = sizes[n % sizes.length] as number;
    seen.complete = parser.feed(bytes.subarray(at, at + size));
    at += size;
  }
  return { ...seen, reusable: parser.isReusable };
}

const OK = "HTTP/1.1 200 OK\r\n";
const CHUNKED = `${OK}Transfer-Encoding: chunked\r\n\r\n`;

test("a response reads the same however it is framed and split, and is not complete before its last byte", () => {
  const piece = fc.string({ minLength: 1, maxLength: 40, unit: fc.constantFrom(..."a0\r\n:\xff") });
  const sizes = fc.array(fc.integer({ min: 1, max: 30 }), { minLength: 1 });
  const property = fc.property(fc.array(piece), sizes, fc.boolean(), fc.boolean(), (pieces, split, chunked, ornate) => {
    const body = pieces.join("");
    const chunks = pieces.map((text) => `${text.length.toString(16)}${ornate ? ";x=y" : ""}\r\n${text}\r\n`).join("");
    const framed = chunked
      ? `transfer-encoding: Chunked\r\n\r\n${chunks}0\r\n${ornate ? "Checksum: 1\r\n" : ""}\r\n`
      : `Content-Length:${body.length}\r\n\r\n${body}`;
    const text = `${ornate ? "HTTP/1.1 103 Early Hints\r\nRetry-After: 9\r\n\r\n" : ""}HTTP/1.1 429\r\nRetry-After:  3 \r\n${framed}`;
    expect(parse(text, split)).toEqual({ status: 429, wait: "3", body, complete: true, reusable: true });
    expect(parse(text.slice(0, -1), split).complete).toBe(false);
  });
  fc.assert(property, { seed: 7, numRuns: 300 });
});

test.each([
  "SSH-2.0-OpenSSH\r\n",
  `${OK}no colon\r\n\r\n`,
  `${OK}Content-Length: 1\r\nContent-Length: 2\r\n\r\n`,
  `${OK}Content-Length: -1\r\n\r\n`,
  `${OK}Transfer-Encoding: gzip, chunked\r\n\r\n`,
  `${CHUNKED}1z\r\n`,
  `${CHUNKED}1\r\nab\r\n`,
  `${OK}X: ${"x".repeat(70_000)}`,
  "HTTP/1.1 100 Continue\r\n\r\n".repeat(5000),
])("malformed response %# is refused", (text) => {
  expect(() => parse(text)).toThrow(SyntaxError);
});

async function rawServer(answer: (socket: Socket) => void) {
  const sockets: Socket[] = [];
  const server = createServer((socket) => sockets.push(socket.on("data", () => answer(socket)).on("error", () => {})));
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void [server.close(), sockets.map((socket) => socket.destroy())]);
  const url = new URL(`http://127.0.0.1:${(server.address() as AddressInfo).port}/`);
  return { url, sockets, get: (headers = {}) => probeJson({ url, headers, idleMs: 5000 }) };
}

test.each([
  [1, `${OK}Content-Length: 1\r\n\r\n7`],
  [2, `${OK}Content-Length: 1\r\nConnection: close\r\n\r\n7`],
  [2, `${OK}Content-Length: 1\r\nKeep-Alive: timeout=0\r\n\r\n7`],
  [2, "HTTP/1.0 200 OK\r\nContent-Length: 1\r\n\r\n7"],
  [2, `${OK}Content-Length: 1\r\n\r\n7${OK}Content-Length: 1\r\n\r\n8`],
])("two requests take %i connections after %j", async (connections, response) => {
  const { get, sockets } = await rawServer((socket) => socket.write(response));
  expect([await get(), await get(), sockets.length]).toEqual([7, 7, connections]);
});

test("a body without a length ends with its connection, and one with a length does not", async () => {
  expect(await (await rawServer((socket) => socket.end(`${OK}\r\n78`))).get()).toBe(78);
  expect(await (await rawServer((socket) => socket.end(`${OK}Content-Length: 3\r\n\r\n78`))).get()).toBeUndefined();
});

test.each<[string, (socket: Socket) => void]>([
  ["closed", (socket) => socket.end()],
  ["written to unasked", (socket) => socket.write("HTTP/1.1 408 Timeout\r\n\r\n")],
])("a resting connection that was %s is not used again", async (_, spoil) => {
  const { get, sockets } = await rawServer((socket) => socket.write(`${OK}Content-Length: 1\r\n\r\n7`));
  await get();
  spoil(sockets[0] as Socket);
  await once(sockets[0] as Socket, "close");
  expect([await get(), sockets.length]).toEqual([7, 2]);
});

test("a header with a line break is never sent", async () => {
  const { get, sockets } = await rawServer((socket) => socket.end(`${OK}\r\n7`));
  expect([await get({ a: "b\r\nc: d" }), sockets.length]).toEqual([undefined, 0]);
});

test("a request with its own lookup goes where that says, on a connection that is neither borrowed nor kept", async () => {
  const { url, sockets } = await rawServer((socket) => socket.write(`${OK}Content-Length: 1\r\n\r\n7`));
  url.hostname = "localhost";
  const asked: string[] = [];
  const lookup: LookupFunction = (host, _options, done) => {
    asked.push(host);
    setImmediate(done, null, [{ address: "127.0.0.1", family: 4 }]);
  };
  for (const own of [undefined, lookup, lookup])
    expect(await probeJson({ url, headers: {}, idleMs: 5000, lookup: own })).toBe(7);
  expect([asked, sockets.length]).toEqual([["localhost", "localhost"], 3]);
});

test("a request is sent again if a reused connection closes without a word, and only then", async () => {
  const answer = (socket: Socket) => socket.write(`${OK}Content-Length: 1\r\n\r\n7`);
  const close = (socket: Socket) => socket.destroy();
  const begin = (socket: Socket) => socket.end(OK);
  const script = [answer, close, answer, begin, answer, close, close];
  const { get, sockets } = await rawServer((socket) => script.shift()?.(socket));
  expect([await get(), await get(), await get(), await get(), await get()]).toEqual([7, 7, undefined, 7, undefined]);
  expect([script, sockets.length]).toEqual([[], 4]);
});
