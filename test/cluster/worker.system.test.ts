import { setTimeout as sleep } from "node:timers/promises";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { type LogEntry, serveHealth, startWorker, type WorkerOptions } from "../../src/cluster/index.ts";
import { type Agent, createAgent, type Journal, ModelError, tool } from "../../src/index.ts";
import { postgresJournal } from "../../src/journals/postgres/index.ts";
import { asTool, vote } from "../../src/patterns/index.ts";
import { cancel, decide, exportRun, importRun, readRun, requeue } from "../../src/runs/index.ts";
import { scriptedModel } from "../../src/testing/scripted-model.ts";
import { workspace } from "../../src/workspace/index.ts";
import { RECEIPTS, REFUND_LATE, shop } from "../code/shop.ts";
import { BILL, clerk, teller } from "../journals/clerk.ts";
import { coded } from "../journals/samples.ts";
import { lacks } from "../support/needs.ts";
import { databases, hasPostgres } from "../support/postgres.ts";

const newDatabase = databases();
const soon = <Value>(check: () => Value) => vi.waitFor(check, { timeout: 60_000, interval: 50 });

async function setUp() {
  const url = await newDatabase();
  function open() {
    const journal = postgresJournal(url);
    onTestFinished(() => journal.close());
    return journal;
  }
  const journal = open();
  async function addWorker(make: (journal: Journal) => Agent<unknown>, options?: WorkerOptions) {
    const log: LogEntry[] = [];
    const worker = await startWorker(make(open()), { log: (entry) => log.push(entry), ...options });
    onTestFinished(() => worker.stop());
    return { worker, logged: (event: string) => log.filter((entry) => entry.event === event) };
  }
  const reaches = (id: string, status: string) =>
    soon(async () => expect(await journal.find(id)).toMatchObject({ status, owned: false }));
  return { journal, addWorker, reaches };
}

describe.skipIf(lacks("PostgreSQL", hasPostgres))("workers", () => {
  test("a worker falls back, and tries the first model again in the next turn", async () => {
    const { journal, addWorker, reaches } = await setUp();
    const make = (own: Journal) => {
      const first = scriptedModel([new ModelError("quota", "No credit."), "First."]);
      return createAgent({ model: [first, scriptedModel(["Second."])], journal: own });
    };
    await addWorker(make);
    await reaches(await make(journal).start("Go.", { id: "a" }), "done");
    await requeue(journal, "a", { message: "More." });
    await reaches("a", "done");
    const answers = (await journal.read("a")).flatMap((event) => (event.type === "step" ? event.answer : []));
    expect(answers).toEqual(["Second.", "First."]);
  });

  test("a paused run holds no slot, and a decision or a message wakes it", async () => {
    const { journal, addWorker, reaches } = await setUp();
    await addWorker(clerk, { concurrency: 1 });
    for (const id of ["a", "b"]) await clerk(journal).start("Settle.", { id });
    for (const id of ["a", "b"]) await reaches(id, "paused");
    await decide(journal, "a", [{ callId: "a-2-1", type: "approve" }]);
    await reaches("a", "done");
    await requeue(journal, "a", { message: "Thanks." });
    await reaches("a", "done");
    expect(await journal.find("a")).toMatchObject({ steps: 4 });
    expect(await journal.find("b")).toMatchObject({ status: "paused" });
  });

  test("a script goes on from each approval on another worker", async () => {
    const { journal, addWorker, reaches } = await setUp();
    const scripts = ["const kept = await list()", REFUND_LATE.replace("await list()", "kept")];
    await shop(scripts, { journal }).agent.start("Refund.", { id: "a" });
    const ran: string[][] = [];
    for (const callId of [undefined, "a-2-1.1", "a-2-1.2", "a-2-1.3"]) {
      if (callId) await decide(journal, "a", [{ callId, type: "approve" }]);
      const { worker } = await addWorker((journal) => {
        const made = shop(scripts, { journal, risk: "irreversible" });
        ran.push(made.ran);
        return made.agent;
      });
      await reaches("a", ran.length < 4 ? "paused" : "done");
      await worker.stop();
    }
    expect(ran).toEqual([["list"], ["O-1001"], ["O-1002"], ["O-1004"]]);
    expect((await readRun(journal, "a")).result).toMatchObject({ answer: RECEIPTS });
  });

  test("a pattern's children spread over the workers, and their parent holds no slot", async () => {
    const { journal, addWorker, reaches } = await setUp();
    let asking = 0;
    const model = scriptedModel(async () => {
      asking++;
      await soon(() => expect(asking).toBeGreaterThan(1));
      return "Yes.";
    });
    const voters = (journal: Journal) => vote(createAgent({ model, journal }), { samples: 6 });
    const workers = [await addWorker(voters, { concurrency: 1 }), await addWorker(voters, { concurrency: 1 })];
    await voters(journal).start("Is it so?", { id: "a" });
    await reaches("a", "done");
    expect(model.requests).toHaveLength(6);
    for (const { logged } of workers) expect(logged("run-taken").some(({ runId }) => runId !== "a")).toBe(true);
  });

  test("an approval inside a child pauses the root, and deciding it wakes both", async () => {
    const { journal, addWorker, reaches } = await setUp();
    const chief = (journal: Journal) =>
      createAgent({
        name: "chief",
        journal,
        model: scriptedModel([{ calls: [{ name: "clerk", input: { task: "Settle." } }] }, "All paid."]),
        tools: { clerk: asTool(clerk(journal), "Pays.") },
      });
    await addWorker(chief, { concurrency: 1 });
    await chief(journal).start("Have it paid.", { id: "a" });
    await reaches("a", "paused");
    await decide(journal, "a", [{ callId: "a.1-2-1", type: "approve" }]);
    await reaches("a", "done");

    const text = await exportRun(journal, "a");
    await journal.delete("a");
    await importRun(journal, text);
    expect((await readRun(journal, "a.1")).result).toMatchObject({ answer: "Paid." });
  });

  test("a limit on runs in flight holds across the fleet", async () => {
    const { journal, addWorker, reaches } = await setUp();
    let [inFlight, most] = [0, 0];
    const model = scriptedModel(async () => {
      most = Math.max(most, ++inFlight);
      await soon(() => expect(most).toBeGreaterThan(2));
      await sleep(100);
      inFlight--;
      return "Done.";
    });
    const agent = (journal: Journal) => createAgent({ model, journal });
    await Promise.all([1, 2, 3].map(() => addWorker(agent, { maxInFlight: 3 })));
    const ids = await Promise.all(Array.from({ length: 20 }, () => agent(journal).start("Go.")));
    for (const id of ids) await reaches(id, "done");
    expect(most).toBe(3);
  });

  test("a cancel reaches a tool on a worker, which has the run's context", async () => {
    const { journal, addWorker, reaches } = await setUp();
    const run = vi.fn((_input, _context) => new Promise(() => {}));
    const tools = { wait: tool({ description: "Wait.", input: { type: "object" }, risk: "read", run }) };
    const agent = (journal: Journal) =>
      createAgent({ model: scriptedModel([{ calls: [{ name: "wait" }] }]), tools, journal });
    await addWorker(agent, { context: async (runId) => `for ${runId}` });
    await agent(journal).start("Wait.", { id: "a" });
    await soon(() => expect(run.mock.calls[0]?.[1].context).toBe("for a"));
    await cancel(journal, "a");
    await reaches("a", "stopped");
  });

  test("a worker that lacks the agent, or the tool that was approved, says so and leaves the run to others", async () => {
    const { journal, addWorker, reaches } = await setUp();
    const cook = await addWorker((journal) => clerk(journal).with({ name: "cook" }));
    await clerk(journal).start("Settle.", { id: "a" });
    await soon(() => expect(cook.logged("agent-missing")).toMatchObject([{ runId: "a", agent: "clerk" }]));
    expect(await journal.read("a")).toHaveLength(2);
    const right = await addWorker(clerk);
    await reaches("a", "paused");
    await right.worker.stop();

    const changed = await addWorker((journal) => clerk(journal).with({ tools: {} }));
    await decide(journal, "a", [{ callId: "a-2-1", type: "approve" }]);
    await soon(() => expect(changed.logged("run-postponed")[0]).toMatchObject({ code: "agent-changed" }));
    await reaches("a", "paused");
    await decide(journal, "a", [{ callId: "a-2-1", type: "deny" }]);
    await reaches("a", "done");
  });

  test("files, answers, edits and a deploy reach a worker, and several calls are decided one at a time", async () => {
    const { journal, addWorker, reaches } = await setUp();
    const paid: unknown[] = [];
    const first = await addWorker(teller);
    await teller(journal).start("Pay this.", { id: "a", attachments: [BILL] });
    await reaches("a", "paused");
    await decide(journal, "a", [{ callId: "a-1-1", type: "answer", text: "Savings." }]);
    await soon(async () => expect((await readRun(journal, "a")).result?.pending).toMatchObject([{ tool: "pay" }]));
    await first.worker.stop();

    const model = scriptedModel([
      "Paid.",
      { calls: [1, 2].map((amount) => ({ name: "pay", input: { amount } })) },
      "Paid.",
    ]);
    const instructions = ({ context }) => `You serve ${context}.`;
    await addWorker((journal) => teller(journal, paid).with({ model, instructions }), { context: (id) => `run ${id}` });
    await decide(journal, "a", [{ callId: "a-2-1", type: "approve", input: { amount: 15 } }]);
    await reaches("a", "done");
    await requeue(journal, "a", { message: "And this.", attachments: [{ ...BILL, data: Buffer.from("Bill 8") }] });
    await reaches("a", "paused");
    expect(await decide(journal, "a", [{ callId: "a-4-2", type: "approve" }])).toMatchObject({ queued: false });
    expect(await decide(journal, "a", [{ callId: "a-4-1", type: "approve" }])).toMatchObject({ queued: true });
    await reaches("a", "done");
    expect(paid).toEqual([{ amount: 15 }, { amount: 1 }, { amount: 2 }]);
    expect(JSON.stringify(model.requests[1])).toMatch(/You serve run a.*Bill 7.*Savings.*Bill 8/);
  });

  test("misuse is refused at the start", async () => {
    const { journal, addWorker } = await setUp();
    const agent = clerk(journal);
    const { plugin } = await workspace({ folder: import.meta.dirname, test: false, readOnly: true, sandbox: "none" });
    const withCopy = vote(agent.with({ tools: {}, plugins: [{ ...plugin, name: "renamed" }] }));
    for (const agents of [[], [agent, agent], createAgent({ model: scriptedModel([]) })]) {
      await expect(startWorker(agents)).rejects.toMatchObject(coded("invalid-worker"));
    }
    await expect(startWorker(withCopy)).rejects.toThrow("has a working copy");
    await expect(startWorker(agent, { concurrency: 0 })).rejects.toMatchObject(coded("invalid-worker"));
    const { worker } = await addWorker(clerk);
    const { port, close } = await serveHealth(worker, { port: 0 });
    onTestFinished(close);
    await expect(serveHealth(worker, { port })).rejects.toMatchObject(coded("port-unavailable"));
  });
});
