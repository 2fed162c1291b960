import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, onTestFinished, test } from "vitest";
import { startWorker } from "../../src/cluster/index.ts";
import { baselines, evaluate } from "../../src/eval/index.ts";
import { createAgent, ModelError } from "../../src/index.ts";
import { openJournal } from "../../src/journals/open.ts";
import { scriptedModel } from "../../src/testing/index.ts";
import { setUp } from "../cli/harness.ts";
import { taskOf } from "../support/agents.ts";
import { lacks } from "../support/needs.ts";
import { databases, hasPostgres } from "../support/postgres.ts";

const newDatabase = databases();
const tasks = Array.from({ length: 20 }, (_, n) => ({ task: `t${n}`, answer: `t${n}` }));

async function connect(url, script) {
  const journal = await openJournal(url);
  onTestFinished(() => journal.close());
  const model = scriptedModel(script, { latencyMs: 300, retries: 0 });
  return { journal, model, agent: createAgent({ name: "echo", model, journal }) };
}

describe.skipIf(lacks("PostgreSQL", hasPostgres))("an evaluation on workers", () => {
  test("spreads its tasks, and queues a provider's failure again", async () => {
    const url = await newDatabase();
    const { agent, model, journal } = await connect(url, []);
    const collect = () => evaluate(agent, { tasks, detach: true });
    const { id, incomplete } = await collect();
    expect(incomplete).toBe("waiting");

    let failures = 1;
    const script = (request) =>
      taskOf(request) === "t3" && failures-- > 0 ? new ModelError("overloaded", "Busy.") : taskOf(request);
    const fleet = [await connect(url, script), await connect(url, script)];
    for (const member of fleet) {
      const worker = await startWorker(member.agent, { concurrency: 2, log: () => {} });
      onTestFinished(() => worker.stop());
    }
    const ended = async (status) => (await journal.list({ group: id, status })).length;
    await expect.poll(async () => [await ended("done"), await ended("failed")], { timeout: 60_000 }).toEqual([19, 1]);
    expect((await collect()).variants[0].attempts[3]).toMatchObject({ outcome: "error", why: "Busy." });
    await expect.poll(() => ended("done"), { timeout: 60_000 }).toBe(20);
    const report = await collect();
    expect([report.id, report.incomplete, report.variants[0].counts.right]).toEqual([id, undefined, 20]);
    const asked = fleet.map((member) => member.model.requests.length);
    expect([model.requests.length, asked[0] + asked[1], Math.min(...asked) > 0]).toEqual([0, 21, true]);
  });

  test("hands a conversation its next turn each time that it is collected", async () => {
    const url = await newDatabase();
    const { agent } = await connect(url, []);
    const member = await connect(url, ({ messages }) => messages.at(-1).text);
    const worker = await startWorker(member.agent, { log: () => {} });
    onTestFinished(() => worker.stop());
    const collect = () =>
      evaluate(agent, { tasks: [{ task: "one", followUps: ["two"], answer: "two" }], detach: true });
    await expect
      .poll(async () => (await collect()).variants[0].counts.right, { timeout: 60_000, interval: 500 })
      .toBe(1);
    expect(member.model.requests.length).toBe(2);
  });

  test("compares agent files from the command line, on a worker process", async () => {
    const url = await newDatabase();
    const { cli, start, home, model } = await setUp(({ messages }) =>
      messages[0].content.includes("Echo.") ? messages.at(-1).content : "No idea.",
    );
    writeFileSync(join(home, "tasks.json"), JSON.stringify(tasks.slice(0, 3)));
    writeFileSync(join(home, "a.mjs"), 'export default { name: "a", instructions: "Echo." };');
    writeFileSync(join(home, "b.mjs"), 'export default { name: "b", instructions: "Shrug." };');
    const fleet = ["--agent", "a.mjs", "--agent", "b.mjs", "--journal", url, ...model];
    const queued = await cli(["eval", "tasks.json", "--detach", "--json", ...fleet]);
    expect([queued.code, queued.json().incomplete]).toEqual([0, "waiting"]);
    const worker = start(["worker", ...fleet]);
    await expect.poll(() => worker.seen.stdout.match(/"run-left"/g)?.length, { timeout: 60_000 }).toBe(6);
    const { code, stdout } = await cli(["resume", queued.json().id, "--journal", url]);
    expect([code, stdout]).toEqual([0, expect.stringMatching(/a\.mjs +3\/3 .*\nb\.mjs +0\/3/)]);
  });

  test("refuses what a worker would not run as it was asked", async () => {
    const { agent, journal } = await connect(await newDatabase(), []);
    const options = { tasks, detach: true };
    const twins = [agent, agent.with({ protocol: "text" })].map((agent, n) => ({ name: `v${n}`, agent }));
    await expect(evaluate(twins, options)).rejects.toThrow("Workers know agents by name");
    await expect(evaluate(await baselines(agent), options)).rejects.toThrow("not the baseline");
    await expect(evaluate(agent, { ...options, budget: { tokens: 9 } })).rejects.toThrow("total budget");
    expect(await journal.list()).toEqual([]);
  });
});
