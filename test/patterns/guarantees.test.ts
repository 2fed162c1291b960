import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { createAgent, ModelError, tool } from "../../src/index.ts";
import { sqliteJournal } from "../../src/journals/sqlite/index.ts";
import { planAndExecute, reflect } from "../../src/patterns/index.ts";
import { scriptedModel } from "../../src/testing/index.ts";
import { atEveryBoundary, call, finish, noting, stepsIn, taskOf, textInput } from "../support/agents.ts";
import { ROOT, sharedPath, tempFolder } from "../support/needs.ts";

/** Reflection around a plan of three tasks, of which the second pays. The critic asks for one more round. */
function composition(more = {}, outage = () => false) {
  const pay = noting("irreversible");
  const model = scriptedModel(
    (request) => {
      const task = taskOf(request);
      const round = /Lessons|again/.test(task) ? "again" : "first";
      if (request.system.includes("Judge this"))
        return finish({ lesson: "Once more.", score: round === "again" ? 9 : 2 });
      if (request.system.includes("Split the job")) {
        return finish({
          tasks: [{ task: `look ${round}` }, { task: `pay ${round}` }, { task: `look after ${round}`, needs: [1, 2] }],
        });
      }
      if (task.includes("From these results")) return `Finished ${round}.`;
      if (task.startsWith("pay") && outage()) return new ModelError("overloaded", "Busy.", { retryable: true });
      return stepsIn(request) ? "ok" : call(task.split(" ")[0], round);
    },
    { retries: 0 },
  );
  const agent = reflect(
    planAndExecute(createAgent({ model, tools: { pay: pay.tool, look: noting("read").tool }, ...more })),
  );
  const decide = ({ callId, why, input }) =>
    why === "outcome-unknown" && pay.ran.includes(input.text)
      ? { callId, type: "record", observation: "Paid." }
      : { callId, type: "approve" };
  return { agent, model, pay, decide };
}

const REQUESTS = 18;
const approve = () => ({ type: "approve" });

describe("a composition of patterns", () => {
  it("resumes from every journal boundary, and asks again only for replies that were never stored", async () => {
    const boundaries = await atEveryBoundary("Settle up.", composition, (result, { model, pay }) => {
      expect(result).toMatchObject({
        status: "done",
        answer: "Finished again.",
        usage: { inputTokens: REQUESTS * 10 },
      });
      expect(pay.ran).toEqual(["first", "again"]);
      // Two tasks run side by side, so two replies can be in flight at the stop.
      expect(model.requests.length).toBeLessThanOrEqual(REQUESTS + 2);
    });
    expect(boundaries).toBeGreaterThan(100);
  });

  it("pauses at the root for an approval two levels down, which another process gives", async () => {
    const file = join(tempFolder(), "runs.db");
    const { agent, pay } = composition({ journal: sqliteJournal(file) });
    const paused = await agent.run("Settle up.", { id: "root" });
    expect(paused.pending).toMatchObject([{ runId: expect.stringMatching(/^root\.1\.\d$/), tool: "pay" }]);

    const [{ runId, callId }] = paused.pending;
    const program = `import { decide } from "thoughtloop/runs"; import { sqliteJournal } from "thoughtloop/sqlite";
      const [file, runId, callId] = process.argv.slice(1);
      await decide(sqliteJournal(file), runId, [{ callId, type: "approve" }]);`;
    execFileSync(process.execPath, ["--input-type=module", "-e", program, file, runId, callId], { cwd: ROOT });

    expect((await agent.resume("root")).pending).toMatchObject([{ input: { text: "again" } }]);
    expect(pay.ran).toEqual(["first"]);
  });

  it("tells a listener which run each event belongs to", async () => {
    const { agent } = composition({ approve });
    const heard = [];
    await agent.run("Settle up.", {
      id: "root",
      onEvent: (event) => event.runId === "root" && event.seq && heard.push(event),
    });
    expect(heard).toEqual((await agent.journal.read("root")).map((event) => ({ ...event, runId: "root" })));
  });

  it("starts no request once the shared budget is spent, and goes on when it is raised", async () => {
    const { agent, model } = composition({ approve, limits: { tokens: 15 } });
    const stopped = await agent.run("Settle up.");
    expect([stopped.limit, model.requests.length]).toEqual(["tokens", 1]);
    expect((await agent.resume(stopped.id, { limits: { tokens: 40 } })).limit).toBe("tokens");
    expect(model.requests).toHaveLength(3);
    expect((await agent.resume(stopped.id, { limits: { tokens: 1000 } })).status).toBe("done");
    expect(model.requests).toHaveLength(REQUESTS);
  });

  it("waits out an outage or a cancel without losing finished children", async () => {
    let down = true;
    const { agent, model } = composition({ approve }, () => down);
    const failed = await agent.run("Settle up.");
    expect(failed).toMatchObject({ status: "failed", error: { provider: "outage" } });
    down = false;
    const controller = new AbortController();
    const onEvent = (event) => event.type === "mark" && event.name === "critique" && controller.abort();
    expect((await agent.resume(failed.id, { signal: controller.signal, onEvent })).reason).toBe("cancelled");
    expect((await agent.resume(failed.id)).answer).toBe("Finished again.");
    expect(model.requests).toHaveLength(REQUESTS + 1);
  });
});

const recording = sharedPath("data/episodes/hotpotqa-reflexion.jsonl");

it.skipIf(!recording)("replayed through reflect, the recorded Reflexion trials give their curve", async () => {
  const episodes = readFileSync(recording, "utf8")
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line));
  const normal = (text) =>
    text
      .toLowerCase()
      .replace(/[!-/:-@[-`{-~]/g, "")
      .split(/\s+/)
      .filter((word) => !/^(a|an|the|)$/.test(word))
      .join(" ");
  const solvedIn = [];
  for (const { task, gold, trials } of episodes) {
    // The number of lessons in the task says which trial this is. A trial that the log lacks gives no answer.
    let step;
    const trialAt = (n) => trials.find(({ trial }) => trial === n);
    const model = scriptedModel((request) => {
      if (request.system.includes("Judge this"))
        return `Final Answer: ${JSON.stringify({ lesson: "(lesson)", score: 0 })}`;
      step = trialAt(taskOf(request).split("(lesson)").length)?.steps[stepsIn(request)];
      return step?.reply ?? "";
    });
    const replayed = tool({
      description: "Gives the recorded observation.",
      input: textInput,
      risk: "read",
      run: () => step.observation,
    });
    const actor = createAgent({
      model,
      protocol: "text",
      tools: { search: replayed, lookup: replayed },
      limits: { steps: 6 },
    });
    let rounds = 0;
    const onEvent = (event) => event.type === "child" && event.member === "actor" && rounds++;
    const check = (answer) => normal(answer) === normal(gold) || "Incorrect.";
    if ((await reflect(actor, { rounds: 7, check }).run(task, { onEvent })).verified) solvedIn.push(rounds);
  }
  const curve = [1, 2, 3, 4, 5, 6, 7].map((trial) => solvedIn.filter((round) => round <= trial).length);
  expect(curve).toEqual([32, 42, 48, 50, 51, 53, 53]);
});
