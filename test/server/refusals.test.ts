import { describe, expect, onTestFinished, test } from "vitest";
import { createHandler, serve } from "../../src/doors/http/index.ts";
import { memoryJournal } from "../../src/journals/memory.ts";
import { clientOf, TOKEN } from "./client.ts";
import { shopAgent } from "./shop.ts";

async function withRun(options = {}) {
  const agent = shopAgent(memoryJournal(), () => ({ text: "Yes." }));
  await agent.run("Well?", { id: "r" });
  return { agent, ...clientOf({ agent, ...options }) };
}

describe("who may call", () => {
  test("every route needs the token", async () => {
    const { get, raw } = await withRun();
    const { paths } = (await get("/openapi.json")).body;
    for (const [path, methods] of Object.entries({ ...paths, "/api/openapi.json": { get: {} } })) {
      for (const method of Object.keys(methods)) {
        for (const authorization of ["", "Bearer wrong", TOKEN]) {
          const response = await raw(`${path.replace(/{\w+}/g, "r")}?token=${TOKEN}`, {
            method,
            headers: { authorization },
          });
          expect(response.status, `${method} ${path}`).toBe(401);
        }
      }
    }
  });

  test.each([
    [{ host: "other.example:7327" }, "wrong-host"],
    [{ host: "localhost.other.example" }, "wrong-host"],
    [{ origin: "https://other.example" }, "wrong-origin"],
    [{ origin: "http://localhost:3000" }, "wrong-origin"],
    [{ origin: "null" }, "wrong-origin"],
  ])("refuses the headers %j, token or not", async (headers, code) => {
    const { post, agent } = await withRun();
    expect(await post("/runs", { task: "Go" }, headers)).toMatchObject({ status: 403, body: { error: { code } } });
    expect(await agent.journal.list()).toHaveLength(1);
  });

  test("answers to its own origin and listed hosts, under a base path", async () => {
    const { raw } = await withRun({ hosts: ["Agents.example"], basePath: "agent/" });
    const headers = { host: "agents.example", origin: "https://agents.example" };
    expect((await raw("/agent/api/runs", { headers })).status).toBe(200);
    expect((await raw("/agent/api/runs", { headers: { authorization: "" } })).status).toBe(401);
    expect((await raw("/api/runs")).status).toBe(404);
    for (const path of ["/agent", "/agent/"]) expect(await (await raw(path)).text()).toContain("<!doctype html>");
  });

  test("the page has a strict policy, and holds neither token nor runs", async () => {
    const { raw } = await withRun();
    const response = await raw("/", { headers: { authorization: "" } });
    const policy = response.headers.get("content-security-policy");
    expect(policy).toMatch(/^default-src 'none'; script-src 'sha256-[^']+'; .*frame-ancestors 'none'/);
    expect(policy).not.toContain("unsafe");
    expect(await response.text()).not.toMatch(new RegExp(`${TOKEN}|Well\\?`));
    expect((await raw("/api/nothing")).headers.get("x-content-type-options")).toBe("nosniff");
  });

  test.each([[{ token: "short" }], [{ token: undefined }], [{ journal: undefined }], [{ maxRuns: 0 }]])(
    "will not start with %j",
    (options) => {
      expect(() => createHandler({ journal: memoryJournal(), token: TOKEN, ...options })).toThrow(/The server needs/);
    },
  );
});

describe("a bad request is told its cause", () => {
  test.each([
    ["/runs", "{", 400, /not JSON/],
    ["/runs", "[]", 400, /object/],
    ["/runs", {}, 400, /task/],
    ["/runs", { task: 5 }, 400, /task/],
    ["/runs", { task: "  " }, 400, /not empty/],
    ["/runs", { task: "Go", agent: "other.ts" }, 400, /agent/],
    ["/runs", { task: "Go", id: "a/b" }, 400, /id/],
    ["/runs", { task: "Go", limits: { steps: -1 } }, 400, /steps/],
    ["/runs", { task: "x".repeat(2000) }, 413, /1000 bytes/],
    ["/runs/r/fork", { afterStep: 9 }, 400, /0 to 1/],
    ["/runs/r/decisions", { callId: "c", type: "maybe" }, 400, /type/],
    ["/runs/r/decisions", { callId: "c", type: "approve" }, 409, /not waiting/],
    ["/runs/r/steer", { text: "Left." }, 409, /has ended/],
    ["/runs/r/cancel", {}, 409, /already ended/],
    ["/runs/none/resume", {}, 404, /none/],
    ["/runs/r/events", {}, 405, /takes GET/],
  ])("POST %s %#", async (path, body, status, message) => {
    const { post, errors } = await withRun({ maxBodyBytes: 1000 });
    expect(await post(path, body)).toMatchObject({
      status,
      body: { error: { message: expect.stringMatching(message) } },
    });
    expect(errors).toEqual([]);
  });

  test.each([
    ["/runs?limit=many", 400, /limit/],
    ["/runs?status=asleep", 400, /status/],
    ["/runs?colour=red", 400, /colour/],
    ["/runs/r/steps/one/request", 400, /whole number/],
    ["/runs/r/steps/9/request", 404, /no step 9/],
    ["/runs/r/stream?after=99", 400, /none can follow/],
    ["/runs/none/stream", 404, /none/],
    ["/runs/none?waitMs=5", 404, /none/],
    ["/runs/%E0%A4%A/events", 404, /no run/],
    ["/runs/r/diff", 404, /working copy/],
    ["/blobs/none", 404, /hash/],
    ["/elsewhere", 404, /openapi/],
  ])("GET %s", async (path, status, message) => {
    const { get, errors } = await withRun();
    expect(await get(path)).toMatchObject({ status, body: { error: { message: expect.stringMatching(message) } } });
    expect(errors).toEqual([]);
  });

  test("a form is not JSON", async () => {
    const { post } = await withRun();
    expect((await post("/runs", "task=Go", { "content-type": "application/x-www-form-urlencoded" })).status).toBe(415);
  });

  test("an unexpected error goes to the log, not to the client", async () => {
    const journal = Object.assign(memoryJournal(), { list: () => Promise.reject(new Error("private detail")) });
    const { get, errors } = clientOf({ journal });
    const reply = await get("/runs");
    expect(reply.status).toBe(500);
    expect(JSON.stringify(reply)).not.toContain("private");
    expect(errors).toMatchObject([{ message: "private detail" }]);
  });
});

test("serve listens on loopback, and a single-use link works once", async () => {
  const server = await serve({ journal: memoryJournal() });
  onTestFinished(() => server.close());
  const { hostname, port } = new URL(server.url);
  expect(hostname).toBe("127.0.0.1");
  const link = server.singleUseLink("r");
  const visit = async () => (await fetch(link, { redirect: "manual" })).headers.get("location");
  expect(link).not.toContain(server.token);
  expect([await visit(), await visit()]).toEqual([server.link("r"), null]);
  await expect(serve({ journal: memoryJournal(), port: Number(port) })).rejects.toMatchObject({ code: "port-in-use" });
});

test("over a socket, a body of unknown length is read, or refused at the limit", async () => {
  const server = await serve({ agent: shopAgent(memoryJournal(), () => ({ text: "Yes." })), maxBodyBytes: 100 });
  onTestFinished(() => server.close());
  const headers = { authorization: `Bearer ${server.token}`, "content-type": "application/json" };
  const send = async (path, text) => {
    const body = text && new Blob([text]).stream();
    return (await fetch(`${server.url}/api${path}`, { method: "POST", headers, body, duplex: "half" })).status;
  };
  expect(await send("/runs", JSON.stringify({ task: "Go" }))).toBe(202);
  expect(await send("/runs/none/cancel")).toBe(404);
  expect(await send("/runs", JSON.stringify({ task: "Go".repeat(2_000_000) }))).toBe(413);
});
