import { Validator } from "@cfworker/json-schema";
import { describe, expect, test, vi } from "vitest";
import { ModelError, tool } from "../../src/index.ts";
import { memoryJournal } from "../../src/journals/memory.ts";
import { asTool } from "../../src/patterns/index.ts";
import { scriptedModel } from "../../src/testing/index.ts";
import { teller } from "../journals/clerk.ts";
import { clientOf, gated } from "./client.ts";
import { call, EMAIL, SHIPPING, shopAgent, shopTools } from "./shop.ts";

const MAIL = [call("I will write.", "send_email", EMAIL), { text: "Told them." }];

async function pausedRun(journal = memoryJournal()) {
  const sent = [];
  const agent = shopAgent(journal, MAIL, { tools: shopTools(sent) });
  const { id, pending } = await agent.run("Tell them.");
  return { journal, agent, sent, id, callId: pending[0].callId, asked: pending[0].asked };
}

describe("runs", () => {
  test("starts, continues and forks a run", async () => {
    const agent = shopAgent(memoryJournal(), [...SHIPPING, { text: "Tomorrow." }, { text: "No." }]);
    const { post, get, result } = clientOf({ agent, meta: { from: "test" } });
    expect(await post("/runs", { task: "Can we ship?", id: "first" })).toEqual({ status: 202, body: { id: "first" } });
    expect(await result("first")).toMatchObject({ status: "done", answer: SHIPPING[3].text });
    expect((await post("/runs", { task: "Can we ship?", id: "first" })).body.error.code).toBe("run-exists");

    await post("/runs/first/resume", { message: "When?" });
    expect((await result("first")).answer).toBe("Tomorrow.");
    const { id } = (await post("/runs/first/fork", { afterStep: 1, message: "North only." })).body;
    expect(await result(id)).toMatchObject({ answer: "No.", steps: { length: 2 } });
    expect((await get(`/runs/${id}/events`)).body.events[0].meta).toEqual({ from: "test" });
    expect((await get("/runs/first/steps/2/request")).body).toEqual(
      JSON.parse(JSON.stringify(agent.options.model.requests[1])),
    );
  });

  test("a run falls back with its attachment, and stays with that model through an edited approval", async () => {
    const down = scriptedModel(() => new ModelError("quota", "No credit."), { name: "first" });
    const [next, sent] = [scriptedModel(MAIL, { name: "next" }), []];
    const agent = shopAgent(memoryJournal(), []).with({ model: [down, next], tools: shopTools(sent) });
    const { post, get, result } = clientOf({ agent });
    const attachments = [{ data: btoa("Order 7741"), mediaType: "text/plain" }];
    const { id } = (await post("/runs", { task: "Tell them.", attachments })).body;
    const [{ callId }] = (await result(id)).pending;
    const input = { ...EMAIL, body: "It ships." };
    await post(`/runs/${id}/decisions`, { callId, type: "approve", input });
    expect([(await result(id)).answer, sent, down.requests.length]).toEqual(["Told them.", [input], 1]);
    const { events } = (await get(`/runs/${id}/events`)).body;
    expect(events.filter(({ type }) => type === "fallback")).toMatchObject([{ to: "scripted:next", code: "quota" }]);
    const request = (await get(`/runs/${id}/steps/2/request`)).body;
    expect(request).toEqual(JSON.parse(JSON.stringify(next.requests[1])));
    expect(JSON.stringify(request)).toMatch(/Order 7741.*The user changed the input/);
  });

  test("pages and filters the list", async () => {
    const agent = shopAgent(memoryJournal(), () => ({ text: "Yes." }));
    for (const id of ["a", "b", "c"]) await agent.run(id === "b" ? "100% of O'Neil's" : "other", { id });
    const { get } = clientOf({ agent });
    const first = (await get("/runs?limit=2")).body;
    const second = (await get(`/runs?limit=2&cursor=${first.next}`)).body;
    expect([...first.runs, ...second.runs].map(({ id }) => id)).toEqual(["c", "b", "a"]);
    expect(second.next).toBeUndefined();
    expect((await get(`/runs?search=${encodeURIComponent("% of o'")}`)).body.runs).toMatchObject([{ id: "b" }]);
  });

  test("gives tools the context of the request", async () => {
    const whoami = tool({
      description: "Who asks.",
      input: { type: "object" },
      risk: "read",
      run: (_, { context }) => context,
    });
    const agent = shopAgent(memoryJournal(), [call("", "whoami", {}), { text: "Done." }], { tools: { whoami } });
    const { post, result } = clientOf({ agent, context: (request) => request.headers.get("x-user") });
    const { id } = (await post("/runs", { task: "Who?" }, { "x-user": "u17" })).body;
    expect((await result(id)).steps[0].actions[0].observation.text).toBe("u17");
  });

  test("steers and cancels, and holds runs in flight to the limit", async () => {
    const { script, release } = gated(SHIPPING);
    const agent = shopAgent(memoryJournal(), script);
    const { post, get, result } = clientOf({ agent, maxRuns: 1 });
    const started = await Promise.all([post("/runs", { task: "One", id: "one" }), post("/runs", { task: "Two" })]);
    expect(started.map(({ status }) => status)).toEqual([202, 429]);
    expect((await get("/runs/one?waitMs=1")).body).toEqual({
      run: expect.objectContaining({ status: "running", owned: true }),
    });

    await post("/runs/one/steer", { text: "North only." });
    release();
    await vi.waitFor(() => expect(JSON.stringify(agent.options.model.requests.at(-1))).toContain("North only."));
    await post("/runs/one/cancel", { by: "ops" });
    expect(await result("one")).toMatchObject({ reason: "cancelled", report: expect.stringContaining("ops") });
    await vi.waitFor(async () => expect((await post("/runs", { task: "Three" })).status).toBe(202));
  });

  test("closing leaves its runs fit to resume", async () => {
    const journal = memoryJournal();
    const { post, handler } = clientOf({ agent: shopAgent(journal, gated(SHIPPING).script) });
    await post("/runs", { task: "One", id: "one" });
    await handler.close();
    expect((await post("/runs", { task: "Two" })).status).toBe(503);
    expect((await shopAgent(journal, SHIPPING).resume("one")).status).toBe("done");
  });

  test("leaves runs to workers where the journal has a queue", async () => {
    const agent = shopAgent(Object.assign(memoryJournal(), { hasQueue: true }), SHIPPING);
    const { post, get } = clientOf({ agent });
    const { id } = (await post("/runs", { task: "Can we ship?" })).body;
    await post(`/runs/${id}/cancel`);
    await post(`/runs/${id}/resume`);
    expect((await get(`/runs/${id}`)).body.run.status).toBe("queued");
    expect(agent.options.model.requests).toEqual([]);
  });
});

describe("decisions", () => {
  test("an approval runs the call once, however often it is sent", async () => {
    const { agent, sent, id, callId, asked } = await pausedRun();
    const { post, result } = clientOf({ agent });
    const replies = await Promise.all(
      [1, 2, 3].map(() => post(`/runs/${id}/decisions`, { callId, asked, type: "approve" })),
    );
    expect(replies.map(({ status }) => status).sort()).toEqual([202, 409, 409]);
    expect((await result(id)).status).toBe("done");
    expect(sent).toEqual([EMAIL]);
  });

  test("a decision waits for an owner that has paused the run but not yet let go", async () => {
    const { journal, id, callId } = await pausedRun();
    const lease = await journal.claim(id);
    setTimeout(() => lease.release(), 30);
    expect((await clientOf({ journal }).post(`/runs/${id}/decisions`, { callId, type: "approve" })).status).toBe(202);
  });

  test("a decision on an earlier asking changes nothing", async () => {
    const { agent, sent, id, callId, asked } = await pausedRun();
    const { post, result } = clientOf({ agent });
    expect((await post(`/runs/${id}/decisions`, { callId, asked: asked - 1, type: "approve" })).body.error.code).toBe(
      "not-pending",
    );
    expect((await result(id)).pending).toHaveLength(1);
    expect(sent).toEqual([]);
  });

  test("without an agent it is recorded, and the reply has the command that goes on", async () => {
    const { journal, agent, sent, id, callId } = await pausedRun();
    const { post } = clientOf({ journal, journalFlag: "--journal runs.db" });
    const { body } = await post(`/runs/${id}/decisions`, { callId, type: "deny", reason: "Wrong address." });
    expect(body).toEqual({ id, command: `thoughtloop resume ${id} --journal runs.db` });
    expect((await post("/runs", { task: "More" })).body.error.code).toBe("no-agent");
    expect((await agent.resume(id)).steps[0].actions[0].observation.text).toContain("Wrong address.");
    expect(sent).toEqual([]);
  });

  test("with another agent it is recorded, and the reply says why the run waits", async () => {
    const { journal, id, callId } = await pausedRun();
    const { post } = clientOf({ agent: shopAgent(journal, [], { tools: {} }) });
    const { body } = await post(`/runs/${id}/decisions`, { callId, type: "approve" });
    expect(body).toMatchObject({ command: `thoughtloop resume ${id}`, reason: expect.stringContaining("is gone") });
  });

  test("a child's call is decided through the child, and the root goes on", async () => {
    const [journal, sent] = [memoryJournal(), []];
    const tools = { writer: asTool(shopAgent(journal, MAIL, { tools: shopTools(sent) }), "Writes.") };
    const agent = shopAgent(journal, [call("", "writer", { task: "Tell them." }), { text: "Done." }], { tools });
    const { id, pending } = await agent.run("Have them told.");
    const { post, result } = clientOf({ agent });
    expect(
      (await post(`/runs/${pending[0].runId}/decisions`, { callId: pending[0].callId, type: "approve" })).body,
    ).toEqual({ id });
    expect((await result(id)).status).toBe("done");
    expect(sent).toHaveLength(1);
  });
});

test("replies fit the OpenAPI description", async () => {
  const { agent, id } = await pausedRun();
  const { get, post } = clientOf({ agent });
  const { paths, components } = (await get("/openapi.json")).body;
  const check = (path, method, { status, body }) => {
    const { responses } = paths[`/api${path}`][method];
    const { schema } = (responses[status] ?? responses.default).content["application/json"];
    return new Validator({ ...schema, components }, "2020-12").validate(body).errors;
  };
  for (const path of [
    "/info",
    "/runs",
    "/runs/{id}",
    "/runs/{id}/events",
    "/runs/{id}/steps/{step}/request",
    "/runs/{id}/diff",
  ]) {
    expect(check(path, "get", await get(path.replace("{id}", id).replace("{step}", "1"))), path).toEqual([]);
  }
  expect(check("/runs/{id}/cancel", "post", await post(`/runs/${id}/cancel`))).toEqual([]);
  expect(check("/runs", "get", { status: 200, body: { runs: [{ id }] } })).not.toEqual([]);
});

describe("a conversation", () => {
  const file = (text) => ({ data: Buffer.from(text).toString("base64"), mediaType: "text/plain" });

  test("takes files, a history, an answer and an edit", async () => {
    const paid = [];
    const { post, get, result } = clientOf({ agent: teller(memoryJournal(), paid) });
    await post("/runs", {
      task: "Pay.",
      id: "a",
      attachments: [file("Bill 7")],
      history: [{ role: "user", text: "Hi." }],
    });
    expect((await result("a")).pending).toMatchObject([{ why: "question" }]);
    await post("/runs/a/decisions", { callId: "a-1-1", type: "answer", text: "Savings." });
    await result("a");
    await post("/runs/a/decisions", { callId: "a-2-1", type: "approve", input: { amount: 15 } });
    expect([(await result("a")).status, paid]).toEqual(["done", [{ amount: 15 }]]);
    await post("/runs/a/resume", { message: "And this.", attachments: [file("Bill 8")] });
    await result("a");
    expect(JSON.stringify((await get("/runs/a/steps/4/request")).body)).toMatch(/Hi\..*Bill 7.*Savings.*Bill 8/);
  });

  test("has room in a body for files, and for nothing else", async () => {
    const { post } = clientOf({ agent: teller(memoryJournal()) });
    const large = "x".repeat(2 ** 20);
    const bodies = [
      [{ task: "Pay.", attachments: [file(large)] }, 202],
      [{ task: large }, 413],
      [{ task: "Pay.", attachments: [{ ...file(""), data: "data:text/plain;base64,eA==" }] }, 400],
      [{ task: "Pay.", attachments: [{ ...file("PK"), mediaType: "application/zip" }] }, 400],
    ];
    for (const [body, status] of bodies) expect((await post("/runs", body)).status).toBe(status);
  });
});
