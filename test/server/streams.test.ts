import { expect, onTestFinished, test, vi } from "vitest";
import { serve } from "../../src/doors/http/index.ts";
import { memoryJournal } from "../../src/journals/memory.ts";
import { all, clientOf, gated, messagesOf } from "./client.ts";
import { call, EMAIL, SHIPPING, shopAgent } from "./shop.ts";

const seqs = (events) => events.flatMap(({ seq }) => seq ?? []);

test("a client that reconnects after every event gets each one once, and then 204", async () => {
  const agent = shopAgent(memoryJournal(), SHIPPING);
  const { id } = await agent.run("Can we ship?");
  const { raw } = clientOf({ agent, maxStreams: 1 });
  const seen = [];
  for (;;) {
    const response = await raw(`/api/runs/${id}/stream`, { headers: { "last-event-id": seen.at(-1)?.id ?? "" } });
    if (response.status === 204) break;
    for await (const message of messagesOf(response)) {
      seen.push(message);
      break;
    }
    await new Promise(setImmediate);
  }
  expect(seen).toMatchObject(JSON.parse(JSON.stringify(await agent.journal.read(id))));
});

test("follows a run that another owner drives, through its pause", async () => {
  const { script, release } = gated([call("", "send_email", EMAIL), { text: "Told." }]);
  const agent = shopAgent(memoryJournal(), script);
  const pausing = agent.run("Tell them.", { id: "r" });
  await vi.waitFor(async () => expect(await agent.journal.find("r")).toBeDefined());
  const streamed = all(messagesOf(await clientOf({ journal: agent.journal }).raw("/api/runs/r/stream")));
  release(2);
  await agent.resume("r", { decisions: [{ callId: (await pausing).pending[0].callId, type: "approve" }] });
  expect(seqs(await streamed)).toEqual(seqs(await agent.journal.read("r")));
});

test("token deltas come without an id, ahead of their step", async () => {
  const agent = shopAgent(memoryJournal(), SHIPPING);
  const { script, release } = gated([{ text: "Yes.", stop: "end" }]);
  let speak;
  agent.options.model.generate = (request, { onDelta }) => {
    speak = onDelta;
    return script(request, 0);
  };
  const { post, raw } = clientOf({ agent });
  await post("/runs", { task: "Well?", id: "r" });
  await vi.waitFor(() => expect(speak).toBeDefined());
  const messages = messagesOf(await raw("/api/runs/r/stream?after=2"));
  speak("text", "Ye");
  expect((await messages.next()).value).toEqual({
    id: undefined,
    runId: "r",
    type: "delta",
    step: 1,
    attempt: 1,
    channel: "text",
    text: "Ye",
  });
  release();
  expect((await all(messages)).map(({ type }) => type)).toEqual(["step", "check", "end"]);
});

test("a client that stops reading holds up neither the run nor other clients, and loses nothing", async () => {
  const { script, release } = gated(SHIPPING);
  const agent = shopAgent(memoryJournal(), script);
  const { post, raw, result } = clientOf({ agent });
  await post("/runs", { task: "Can we ship?", id: "r" });
  const [stalled, eager] = [await raw("/api/runs/r/stream"), await raw("/api/runs/r/stream")];
  release(4);
  const seen = await all(messagesOf(eager));
  expect((await result("r")).status).toBe("done");
  expect(seqs(await all(messagesOf(stalled)))).toEqual(seqs(seen));
  expect(seen.at(-1).type).toBe("end");
});

test("clients share one watcher, and a closed socket frees its place", async () => {
  const agent = shopAgent(memoryJournal(), [call("", "send_email", EMAIL)]);
  await agent.run("Tell them.", { id: "r" });
  const stop = vi.fn();
  const watch = vi.spyOn(agent.journal, "watch").mockReturnValue(stop);
  const server = await serve({ agent, maxStreams: 3 });
  onTestFinished(() => server.close());
  const leave = new AbortController();
  const open = (signal) =>
    fetch(`${server.url}/api/runs/r/stream`, { signal, headers: { authorization: `Bearer ${server.token}` } });
  const responses = await Promise.all([1, 2, 3, 4].map(() => open(leave.signal)));
  expect(responses.map(({ status }) => status).sort()).toEqual([200, 200, 200, 429]);
  expect(watch).toHaveBeenCalledTimes(1);
  leave.abort();
  await vi.waitFor(() => expect(stop).toHaveBeenCalled(), 10_000);
  expect((await open()).status).toBe(200);
});
