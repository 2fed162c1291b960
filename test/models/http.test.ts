import { once } from "node:events";
import http from "node:http";
import { type AddressInfo, createServer, type LookupFunction, type Socket } from "node:net";
import { expect, onTestFinished, test, vi } from "vitest";
import { createAgent } from "../../src/index.ts";
import { probeJson, send } from "../../src/net/index.ts";
import { type Answer, ask, calls, says, serve, tide } from "./server.ts";

const OK = "HTTP/1.1 200 OK\r\n";
const SEVEN = `${OK}Content-Length: 1\r\n\r\n7`;

async function rawServer(answer: (socket: Socket) => void) {
  const sockets: Socket[] = [];
  const server = createServer((socket) => sockets.push(socket.on("data", () => answer(socket)).on("error", () => {})));
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void [server.close(), sockets.map((socket) => socket.destroy())]);
  const url = new URL(`http://127.0.0.1:${(server.address() as AddressInfo).port}/`);
  return { url, sockets, get: (headers = {}) => probeJson({ url, headers, idleMs: 5000 }) };
}

test.each([
  [1, SEVEN],
  [2, `${OK}Content-Length: 1\r\nConnection: close\r\n\r\n7`],
  [2, `${OK}Content-Length: 1\r\nKeep-Alive: timeout=0\r\n\r\n7`],
  [2, "HTTP/1.0 200 OK\r\nContent-Length: 1\r\n\r\n7"],
  [2, `${OK}Content-Length: 1\r\nServer: llama.cpp\r\nKeep-Alive: timeout=5, max=100\r\n\r\n7`],
])("two requests take %i connections after %j", async (connections, response) => {
  const { get, sockets } = await rawServer((socket) => socket.write(response));
  expect([await get(), await get(), sockets.length]).toEqual([7, 7, connections]);
});

test("a body without a length ends with its connection, and one with a length does not", async () => {
  expect(await (await rawServer((socket) => socket.end(`${OK}\r\n78`))).get()).toBe(78);
  expect(await (await rawServer((socket) => socket.end(`${OK}Content-Length: 3\r\n\r\n78`))).get()).toBeUndefined();
});

test.each(["end", "destroy", "resetAndDestroy"] as const)(
  "a resting connection is not used after the server's %s, even if the event loop has not turned since",
  async (close) => {
    const { get, sockets } = await rawServer((socket) => socket.write(SEVEN));
    await get();
    sockets[0]?.[close]();
    expect([await get(), sockets.length]).toEqual([7, 2]);
  },
);

test("a header with a line break is never sent", async () => {
  const { get, sockets } = await rawServer((socket) => socket.end(`${OK}\r\n7`));
  expect([await get({ a: "b\r\nc: d" }), sockets.length]).toEqual([undefined, 0]);
});

test("a request with its own lookup goes where that says, on a connection that is neither borrowed nor kept", async () => {
  const { url, sockets } = await rawServer((socket) => socket.write(SEVEN));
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

test.each([
  "SSH-2.0-OpenSSH\r\n",
  "HTTP/1.1 101 Switching Protocols\r\nConnection: upgrade\r\nUpgrade: websocket\r\n\r\n",
  `${OK}Transfer-Encoding: chunked\r\n\r\n1z\r\n`,
])("a response that cannot be read is an error, and no wait: %j", async (response) => {
  const { url } = await rawServer((socket) => socket.write(response));
  const sent = send({ url, headers: {}, idleMs: 600_000 }, { head() {}, data: () => false });
  await expect(sent).rejects.toMatchObject({ code: expect.stringMatching(/^HPE_|ECONNRESET/) });
});

test.each([
  [0, "failed", 2],
  [1, "done", 3],
])(
  "with %i retries, a request lost on a reused connection is repeated only on the record",
  async (retries, status, sent) => {
    const reset: Answer = (response) => response.socket?.resetAndDestroy();
    const { model, requests } = await serve([calls("tide", { port: "Hull" }), reset, says("At noon.")]);
    const agent = createAgent({ model: model(undefined, { retries }), tools: { tide } });
    const result = await agent.run("When?");
    const errors = (await agent.journal.read(result.id)).filter(({ type }) => type === "model-error");
    expect([result.status, requests.length, errors.length]).toEqual([status, sent, 1]);
  },
);

test("whoever wraps node:http sees a model's requests, even after the first", async () => {
  const model = (await serve([says("Hi")])).model();
  await ask(model);
  const request = vi.spyOn(http, "request");
  onTestFinished(() => request.mockRestore());
  await ask(model);
  expect(request.mock.calls).toMatchObject([[{ method: "POST", path: "/v1/chat/completions" }]]);
});

test("requests work under mock timers, and their deadlines hold afterwards", async () => {
  const comments: Answer = (response) => {
    const timer = setInterval(() => response.write(": alive\n\n"), 5);
    response.on("close", () => clearInterval(timer));
  };
  const model = (await serve([says("Hi"), comments])).model(undefined, { idleMs: 400 });
  vi.useFakeTimers();
  expect((await ask(model).finally(() => vi.useRealTimers())).text).toBe("Hi");
  await expect(ask(model)).rejects.toMatchObject({ code: "timeout" });
});
