import { expect, it, vi } from "vitest";
import { createAgent } from "../../src/index.ts";
import { memoryJournal } from "../../src/journals/memory.ts";
import { scriptedModel } from "../../src/testing/index.ts";

/** An agent after two turns. Its plugin holds each state, as the collector might otherwise take it. */
async function talking(journal = memoryJournal()) {
  const states = new Set();
  const model = scriptedModel((_, n) => `Reply ${n}.`);
  const agent = createAgent({ model, journal, plugins: [{ name: "hold", open: (run) => void states.add(run.state) }] });
  await agent.run("One.", { id: "a" });
  const result = await agent.resume("a", { message: "Two." });
  return { agent, model, result, heard: () => model.requests.at(-1).messages.map(({ text }) => text) };
}

it("a turn reads only the last event, and renders only what is new", async () => {
  const { agent, model } = await talking();
  const read = vi.spyOn(agent.journal, "read");
  await agent.resume("a", { message: "Three." });
  expect(read.mock.settledResults.map(({ value }) => value.length)).toEqual([1]);
  expect(model.requests[2].messages[1]).toBe(model.requests[1].messages[1]);
});

it("a turn hears what another process added meanwhile", async () => {
  const { agent, heard } = await talking();
  const elsewhere = new Proxy(agent.journal, { get: (journal, name) => journal[name]?.bind?.(journal) });
  await createAgent({ model: scriptedModel(["Elsewhere."]), journal: elsewhere }).resume("a", { message: "Three." });
  await agent.resume("a", { message: "Four." });
  expect(heard()).toEqual(["One.", "Reply 0.", "Two.", "Reply 1.", "Three.", "Elsewhere.", "Four."]);
});

it("a run that takes a deleted one's id has none of its history", async () => {
  const { agent, heard } = await talking();
  await agent.journal.delete("a");
  await agent.run("Anew.", { id: "a" });
  await agent.resume("a", { message: "More." });
  expect(heard()).toEqual(["Anew.", "Reply 2.", "More."]);
});

it("what had been streamed of a cancelled reply is in the report, without secrets, and never goes back", async () => {
  const stop = new AbortController();
  const scripted = scriptedModel(["It was built by hunter2-secret in", "Done."]);
  const generate = (request, call) =>
    scripted.generate(request, call).then((reply) => (call.signal.aborted ? new Promise(() => {}) : reply));
  const agent = createAgent({ model: { spec: scripted.spec, generate }, secrets: ["hunter2-secret"] });
  const onEvent = ({ type }) => type === "delta" && stop.abort();
  const { id, report, steps } = await agent.run("Who?", { signal: stop.signal, onEvent });
  expect([report, steps]).toEqual(["Cancelled.\nThe reply that was cut off: It was built by [redacted] in", []]);
  await agent.resume(id);
  expect(scripted.requests[1].messages).toEqual([{ role: "user", text: "Who?" }]);
});
