import { expect, test } from "vitest";
import { baselines, commandScorer, evaluate, judgeScorer } from "../../src/eval/index.ts";
import { reportIn } from "../../src/eval/report.ts";
import { createAgent, ModelError, tool } from "../../src/index.ts";
import { vote } from "../../src/patterns/index.ts";
import { cancel, decide, readRun } from "../../src/runs/index.ts";
import { scriptedModel } from "../../src/testing/index.ts";
import { call, finish, noting, sent, stepsIn, taskOf } from "../support/agents.ts";

/** Each is answered by saying it again. */
const echoes = (count) => Array.from({ length: count }, (_, n) => ({ task: `t${n + 1}`, answer: `t${n + 1}` }));
const outcomes = (report) => report.variants[0].attempts.map(({ outcome }) => outcome);

function world(script = taskOf, options = {}, info = {}) {
  const model = scriptedModel(script, { retries: 0, ...info });
  return { model, agent: createAgent({ model, tools: { look: noting("read").tool }, ...options }) };
}

test("tells right from wrong, loops, limits and a provider's failure, and tries only that again", async () => {
  let isDown = true;
  const { agent, model } = world(
    (request) => {
      const steps = stepsIn(request);
      const replies = {
        t1: steps === 0 ? call("absent", "x") : "t1",
        t2: "something else",
        t3: call("look", "same"),
        t4: call("look", `page ${steps}`),
        t5: isDown ? new ModelError("overloaded", "Busy.", { retryable: true }) : "t5",
      };
      return replies[taskOf(request)] ?? "An account.";
    },
    { limits: { steps: 4 } },
  );
  const first = await evaluate(agent, { tasks: echoes(5) });
  expect(outcomes(first)).toEqual(["right", "wrong", "wrong", "wrong", "error"]);
  expect(first).toMatchObject({ incomplete: "errors", notice: expect.stringContaining("scripted:model") });
  expect(first.variants[0]).toMatchObject({ accuracy: { value: 0.25 }, malformed: 1, loops: 1, limits: 1 });
  expect(first.variants[0].attempts.map(({ why }) => why)).toEqual([
    undefined,
    undefined,
    "loop",
    "steps limit",
    "Busy.",
  ]);

  isDown = false;
  const asked = model.requests.length;
  const second = await evaluate(agent, { tasks: echoes(5) });
  expect([second.id, second.incomplete, model.requests.length - asked]).toEqual([first.id, undefined, 1]);
  expect(second.variants[0].accuracy.value).toBe(0.4);
  expect(reportIn(await agent.journal.read(first.id))).toEqual(second);
  expect(await agent.journal.list({ group: first.id })).toHaveLength(5);
  expect((await evaluate(agent, { tasks: echoes(5) })).id).not.toBe(first.id);
});

test("stops asking a server that only fails", async () => {
  const { agent, model } = world(() => new ModelError("unauthorized", "Wrong key."));
  const report = await evaluate(agent, { tasks: echoes(40), concurrency: 1 });
  expect([model.requests.length, report.variants[0].accuracy]).toEqual([10, undefined]);
  expect(report.variants[0].counts).toEqual({ right: 0, wrong: 0, error: 10, unfinished: 30 });
});

test("an overfull context is the agent's failure", async () => {
  const { agent } = world(() => new ModelError("context-overflow", "Too long."));
  expect(outcomes(await evaluate(agent, { tasks: echoes(1) }))).toEqual(["wrong"]);
});

test("a pattern whose members were refused is tried anew, and their steps are counted", async () => {
  let isDown = true;
  const { agent } = world((request) => (isDown ? new ModelError("unauthorized", "Wrong key.") : taskOf(request)));
  const voting = vote(agent, { samples: 3 });
  expect(outcomes(await evaluate(voting, { tasks: echoes(1) }))).toEqual(["error"]);
  isDown = false;
  const [variant] = (await evaluate(voting, { tasks: echoes(1) })).variants;
  expect(variant).toMatchObject({ pattern: "vote", counts: { right: 1 }, perTask: { steps: 3, tokens: 45 } });
});

test("does not take up the results of an agent whose functions gave something else", async () => {
  const { agent } = world(taskOf, { instructions: ({ context }) => `Be ${context}.` });
  const idWith = async (context) => (await evaluate(agent, { tasks: echoes(1), context })).id.slice(0, 13);
  const first = await idWith("brief");
  expect([(await idWith("brief")) === first, (await idWith("kind")) === first]).toEqual([true, false]);
});

test("the budget holds over all resumes, within one request for each run in flight", async () => {
  const script = (request) => (stepsIn(request) < 2 ? call("look", `${stepsIn(request)}`) : taskOf(request));
  const { agent, model } = world(script, {}, { price: { input: 1e5, output: 0 } });
  const options = { tasks: echoes(10), concurrency: 2 };
  const first = await evaluate(agent, { ...options, budget: { usd: 7 } });
  expect([first.incomplete, first.spent.usd]).toEqual(["budget", model.requests.length]);
  expect([7, 8]).toContain(first.spent.usd);
  expect((await evaluate(agent, { ...options, budget: { usd: 7 } })).spent).toEqual(first.spent);
  const last = await evaluate(agent, { ...options, budget: { usd: 30 } });
  expect([last.incomplete, last.variants[0].counts.right, model.requests.length]).toEqual([undefined, 10, 30]);
});

test("keeps to its concurrency, is cancelled from outside, and resumes", async () => {
  let [flying, peak] = [0, 0];
  const { agent } = world(async (request, index) => {
    peak = Math.max(peak, ++flying);
    if (index === 5) await cancel(agent.journal, "night");
    await new Promise((resolve) => setTimeout(resolve, 2));
    flying--;
    return taskOf(request);
  });
  const options = { tasks: echoes(12), concurrency: 3, id: "night" };
  const running = evaluate(agent, options);
  await expect(evaluate(agent, options)).rejects.toMatchObject({ code: expect.stringMatching(/^run-(owned|exists)$/) });
  expect([(await running).incomplete, peak]).toEqual(["interrupted", 3]);
  expect((await evaluate(agent, options)).variants[0].counts.right).toBe(12);
  await expect(evaluate(agent.with({ instructions: "New." }), options)).rejects.toMatchObject({ code: "eval-changed" });
});

test("an irreversible call waits for a person here too", async () => {
  const pay = noting("irreversible");
  const { agent } = world([call("pay", "5"), "t1"], { tools: { pay: pay.tool } });
  const first = await evaluate(agent, { tasks: echoes(1) });
  expect([first.incomplete, pay.ran]).toEqual(["waiting", []]);
  const { runId } = first.variants[0].attempts[0];
  const [{ callId }] = (await readRun(agent.journal, runId)).result.pending;
  await decide(agent.journal, runId, [{ callId, type: "approve" }]);
  expect([outcomes(await evaluate(agent, { tasks: echoes(1) })), pay.ran]).toEqual([["right"], ["5"]]);
});

test("each baseline takes its part of ReAct away, and differences are paired", async () => {
  const queries = [];
  const search = tool({
    description: "Search.",
    input: { type: "object", properties: { query: { type: "string" } }, required: ["query"] },
    risk: "read",
    run: ({ query }) => queries.push(query) && `found ${query}`,
  });
  const { agent, model } = world(
    (request) => {
      const offered = request.tools?.map(({ name }) => name) ?? [];
      if (sent(request).includes("found t") || taskOf(request) === "t1")
        return offered.includes("finish") ? finish("t1") : taskOf(request);
      if (offered.includes("search")) return { calls: [{ name: "search", input: { query: taskOf(request) } }] };
      return offered.includes("finish") ? finish("a guess") : "a guess";
    },
    { tools: { search } },
  );
  const report = await evaluate([{ name: "react", agent }, ...(await baselines(agent))], { tasks: echoes(4) });
  expect(report.variants.map(({ name, counts, protocol }) => [name, counts.right, protocol])).toEqual([
    ["react", 4, "native"],
    ["direct", 1, "act"],
    ["cot", 1, "native"],
    ["retrieve", 4, "act"],
    ["act", 4, "act"],
  ]);
  expect(report.variants[1].difference).toMatchObject({
    value: -0.75,
    against: "react",
    better: 0,
    worse: 3,
    p: expect.closeTo(0.25),
  });
  expect([report.variants[3].perTask.steps, queries.length]).toEqual([1, 3 + 4 + 3]);

  const [textual] = await baselines(agent.with({ protocol: "text" }), ["act"]);
  await textual.agent.run("t1", { limits: { steps: 1 } });
  expect(model.requests.findLast(({ system }) => system).system).toMatch(/^(?!.*Thought).*Action:/s);
  expect((await baselines(agent.with({ tools: {} }))).map(({ name }) => name)).toEqual(["direct", "cot"]);
});

test("a function scores, and what it throws or wrongly gives is no wrong answer", async () => {
  const scorer = (answer) => (answer === "t3" ? JSON.parse("{") : { t1: true, t2: 0.5, t4: 7 }[answer]);
  const report = await evaluate(world().agent, { tasks: echoes(4), scorer });
  expect([outcomes(report), report.variants[0].score]).toEqual([["right", "wrong", "error", "error"], 0.75]);
});

test.skipIf(process.platform === "win32")("a command scores, and gets the answer as data", async () => {
  const tasks = ["$(exit 2) 'a'", "b", "crash"].map((task) => ({ task, answer: "$(exit 2) 'a'" }));
  const command = `case $ANSWER in crash) echo oops >&2; exit 2;; esac; [ "$ANSWER" = "$EXPECTED" ] && grep -q runId`;
  const report = await evaluate(world().agent, { tasks, scorer: commandScorer(command) });
  expect(outcomes(report)).toEqual(["right", "wrong", "error"]);
  expect(report.variants[0].attempts[2].why).toContain("It said: oops");
  const scorer = commandScorer("sleep 600", { timeoutMs: 20 });
  expect(outcomes(await evaluate(world().agent, { tasks: echoes(1), scorer }))).toEqual(["error"]);
});

test("a judge's verdicts are runs, counted in the spending and paid for once", async () => {
  const judge = scriptedModel((request) =>
    finish({ reason: "So.", correct: JSON.parse(taskOf(request)).answer === "t1" }),
  );
  const { agent, model } = world();
  const options = { tasks: echoes(2), id: "judged" };
  expect(outcomes(await evaluate(agent, options))).toEqual(["right", "right"]);
  await evaluate(agent, { ...options, scorer: judgeScorer(judge) });
  const report = await evaluate(agent, { ...options, scorer: judgeScorer(judge) });
  expect([outcomes(report), report.spent.tokens]).toEqual([["right", "wrong"], 60]);
  expect([model.requests.length, judge.requests.length]).toEqual([2, 2]);
});

test.each([
  [{ tasks: [] }, "invalid-tasks"],
  [{ tasks: [...echoes(1), { task: "no answer" }] }, "invalid-tasks"],
  [{ scorer: "bleu" }, "invalid-eval"],
  [{ budget: { usd: 1 } }, "price-unknown"],
  [{ budget: { steps: 1 } }, "invalid-eval"],
  [{ concurrency: 0 }, "invalid-eval"],
  [{ detach: true }, "invalid-eval"],
  [{ id: "a b" }, "invalid-id"],
])("%j is refused before anything is asked or written", async (options, code) => {
  const { agent, model } = world();
  await expect(evaluate(agent, { tasks: echoes(1), ...options })).rejects.toMatchObject({ code });
  expect([model.requests, await agent.journal.list()]).toEqual([[], []]);
});
