import { describe, expect, it } from "vitest";
import { createAgent, ModelError } from "../../src/index.ts";
import { asTool, planAndExecute, reactThenVote, reflect, treeSearch, vote } from "../../src/patterns/index.ts";
import { scriptedModel } from "../../src/testing/index.ts";
import { call, finish, noting, sent, stepsIn, taskOf } from "../support/agents.ts";

const plan = (...tasks) => finish({ tasks: tasks.map(([task, ...needs]) => ({ task, needs })) });
const isPlanner = (request) => request.system.includes("Split the job");
const isCritic = (request) => request.system.includes("Judge this attempt");
const isWriter = (request) => taskOf(request).includes("From these results");

describe("planAndExecute", () => {
  it("runs independent tasks side by side, and shows a task only the results that it needs", async () => {
    let [now, peak] = [0, 0];
    const model = scriptedModel(async (request) => {
      if (isPlanner(request)) return plan(["Alpha"], ["Beta"], ["Gamma", 1]);
      peak = Math.max(peak, ++now);
      await new Promise((resolve) => setTimeout(resolve, 20));
      now--;
      return isWriter(request) ? "All three." : `result of ${taskOf(request).split("\n")[0]}`;
    });
    const result = await planAndExecute(createAgent({ model })).run("Do three things.");
    const gamma = sent(model.requests.find((request) => taskOf(request).startsWith("Gamma")));

    expect(result).toMatchObject({ status: "done", answer: "All three.", usage: { inputTokens: 50 } });
    expect([peak, gamma.includes("result of Alpha"), gamma.includes("Beta")]).toEqual([2, true, false]);
  });

  it.each([
    ["fails", new ModelError("bad-request", "Refused.")],
    ["is surprised", "REPLAN: there is no Beta."],
  ])("plans again when a task %s, and keeps its finished sibling", async (_, reply) => {
    const model = scriptedModel((request) => {
      const task = taskOf(request);
      if (isPlanner(request))
        return task.includes("what is left") ? plan(["Delta"]) : plan(["Alpha"], ["Beta"], ["Gamma", 2]);
      return isWriter(request) ? task : task.startsWith("Beta") ? reply : `did ${task.split("\n")[0]}`;
    });
    const { answer } = await planAndExecute(createAgent({ model })).run("Work.");
    expect(answer).toMatch(/did Alpha.*did Delta/s);
    expect(answer).not.toContain("Gamma");
    const bounded = await planAndExecute(createAgent({ model }), { replans: 0 }).run("Work.");
    expect(bounded).toMatchObject({
      status: "failed",
      error: { code: "plan-failed" },
      report: expect.stringContaining("did Alpha"),
    });
  });

  it.each([
    ["empty", plan(), /too few|at least/i],
    ["circular", plan(["A", 2], ["B", 1]), /circular/],
    ["dangling", plan(["A", 5]), /needs task 5/],
    ["oversized", plan(["A"], ["B"], ["C"]), /too many|at most/i],
  ])("sends back a plan that is %s once, then fails", async (_, reply, fault) => {
    const model = scriptedModel(() => reply);
    const result = await planAndExecute(createAgent({ model }), { maxTasks: 2 }).run("Work.");
    expect(result).toMatchObject({
      status: "failed",
      error: { code: "bad-plan", message: expect.stringMatching(fault) },
    });
    expect(model.requests).toHaveLength(2);
    expect(JSON.stringify(model.requests[1].messages.at(-1))).toMatch(fault);
  });
});

describe("reflect", () => {
  const judged = (scores) =>
    scriptedModel((request) => {
      const task = taskOf(request);
      if (!isCritic(request)) return `try ${task.split("lesson").length}`;
      const round = Number(/try (\d)/.exec(task)[1]);
      return finish({ lesson: `lesson ${round}`, score: scores[round - 1] });
    });

  it("carries the lessons forward, and returns the best attempt, not the last", async () => {
    const model = judged([2, 6, 3]);
    expect(await reflect(createAgent({ model })).run("Write.")).toMatchObject({ answer: "try 2", verified: false });
    expect(taskOf(model.requests[4])).toMatch(/lesson 1\n- lesson 2/);
  });

  it("stops when the critic is content, but lets only a real check verify", async () => {
    expect(await reflect(createAgent({ model: judged([9]) })).run("Write.")).toMatchObject({
      answer: "try 1",
      verified: false,
    });
    const check = (answer) => answer === "try 2" || "Wrong.";
    expect(await reflect(createAgent({ model: judged([9]) }), { check }).run("Write.")).toMatchObject({
      answer: "try 2",
      verified: true,
    });
  });

  it("sends a critic's nonsense back once, then fails with the attempt in its report", async () => {
    const model = scriptedModel((request) => (isCritic(request) ? finish({ score: "purple" }) : "A poem."));
    const result = await reflect(createAgent({ model })).run("Write.");
    expect(result).toMatchObject({ error: { code: "bad-critique" }, report: expect.stringContaining("A poem.") });
    expect(model.requests).toHaveLength(3);
  });
});

describe("treeSearch", () => {
  it("forks the best paths, and finds an answer that the first guess misses", async () => {
    const look = noting("read");
    const model = scriptedModel((request) => {
      const seen = request.messages.filter(({ role }) => role === "tool").map(({ text }) => text.at(-1));
      if (request.system.includes("Score how likely")) return finish(taskOf(request).split("saw 2").length * 3);
      return seen.length === 2 ? seen.join("") : call("look", `${request.seed ?? 0}`);
    });
    const agent = createAgent({ model, tools: { look: look.tool } });
    const result = await treeSearch(agent, { keep: 1 }).run("Find 22.");
    expect(result.answer).toBe("22");
    expect(look.ran).toHaveLength(6);
    const score = ({ steps }) => steps.filter(({ actions }) => actions[0]?.input.text === "1").length;
    expect((await treeSearch(agent, { keep: 1, score }).run("Find 11.")).answer).toBe("11");
    expect(await treeSearch(agent, { depth: 1 }).run("Find.")).toMatchObject({ status: "stopped", reason: "limit" });
  });

  it("refuses tools that do more than read, a team member's too, unless they are isolated", () => {
    const model = scriptedModel([]);
    const writer = createAgent({ model, tools: { save: noting("reversible").tool } });
    for (const agent of [writer, createAgent({ model, tools: { writer: asTool(writer, "Writes.") } })]) {
      expect(() => treeSearch(agent)).toThrow(/"save"/);
    }
    expect(
      treeSearch(createAgent({ model, tools: { save: noting("reversible", { isolated: true }).tool } })).name,
    ).toBe("agent");
  });
});

describe("voting", () => {
  const ballots = ["Lyon", "Paris.", "paris", "-1", "1"];

  it("takes the commonest answer, however it is spelt", async () => {
    const model = scriptedModel(({ seed }) => ballots[seed - 1]);
    expect((await vote(createAgent({ model })).run("Capital?")).answer).toBe("Paris.");
  });

  it("is the fallback only when acting finds nothing", async () => {
    const model = scriptedModel((request) => {
      if (request.seed) return finish(ballots[request.seed - 1]);
      return taskOf(request) === "Easy?" ? "Yes." : call("look", "same");
    });
    const hybrid = reactThenVote(createAgent({ model, tools: { look: noting("read").tool } }));
    expect([(await hybrid.run("Easy?")).answer, model.requests.length]).toEqual(["Yes.", 1]);
    expect((await hybrid.run("Capital?")).answer).toBe("Paris.");
    expect(model.requests.at(-1).tools.map(({ name }) => name)).toEqual(["finish"]);
  });
});

describe("a team", () => {
  it("gives a member its own history, and counts its spending", async () => {
    const memberModel = scriptedModel([call("look", "x"), "Found x."]);
    const member = createAgent({ model: memberModel, tools: { look: noting("read").tool } });
    const model = scriptedModel((request) =>
      stepsIn(request) ? "Done." : { calls: [{ name: "finder", input: { task: "Find x." } }] },
    );
    const result = await createAgent({ model, tools: { finder: asTool(member, "Finds.") } }).run("A private brief.");

    expect(result.steps[0].actions[0].observation.text).toBe("Found x.");
    expect(result.usage.inputTokens).toBe(40);
    expect(sent(memberModel.requests[1])).not.toContain("private");
    expect(sent(model.requests[1])).not.toContain("saw x");
  });

  it("is bounded in depth", () => {
    const nest = (agent) => createAgent({ model: scriptedModel([]), tools: { inner: asTool(agent, "Helps.") } });
    expect(() => Array.from({ length: 7 }).reduce(nest, createAgent({ model: scriptedModel([]) }))).toThrow(
      /nest more than 6/,
    );
  });
});

it("a pattern holds a conversation", async () => {
  const model = scriptedModel((request) => `Heard: ${taskOf(request)}`);
  const agent = vote(createAgent({ model }), { samples: 1 });
  const second = await agent.resume((await agent.run("One.")).id, { message: "Two." });
  expect(second.answer).toMatch(/User: One\.\nAnswer: Heard: One\.\n\nNow: Two\./);
});
