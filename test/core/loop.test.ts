import { describe, expect, it, vi } from "vitest";
import { z } from "zod";
import { createAgent, ModelError, tool } from "../../src/index.ts";
import { readRun, requestAt } from "../../src/runs/index.ts";
import { scriptedModel } from "../../src/testing/index.ts";
import { call, finish, noting, sent, textInput } from "../support/agents.ts";

const never = () => new Promise(() => {});
const reading = (run, more = {}) => tool({ description: "Reads.", input: textInput, risk: "read", run, ...more });
const observations = (result) => result.steps.flatMap((step) => step.actions.map((action) => action.observation));

describe("the loop", () => {
  it("thinks, acts, observes and answers, and each request begins with the one before", async () => {
    const look = noting("read");
    const model = scriptedModel([call("look", "a"), call("look", "b"), "Both seen."]);
    const agent = createAgent({ model, tools: { look: look.tool } });
    const result = await agent.run("Look.");

    expect(result).toMatchObject({ status: "done", answer: "Both seen.", verified: false });
    expect(result.usage).toMatchObject({ inputTokens: 30, outputTokens: 15 });
    expect(result.usage.usd).toBeUndefined();
    expect(result.steps[0]).toMatchObject({
      thought: "I will use look.",
      actions: [{ observation: { text: "saw a" } }],
    });
    expect(model.requests[2].messages.slice(0, 3)).toEqual(model.requests[1].messages);
    for (const step of [1, 2, 3])
      expect(await requestAt(agent.journal, result.id, step)).toEqual(model.requests[step - 1]);
    expect(await agent.resume(result.id)).toEqual(result);
  });

  it("tells the model of an unknown tool and of bad input, and runs neither", async () => {
    const look = noting("read");
    const model = scriptedModel([call("lok", "a"), call("look", 7), "Gave up."]);
    const result = await createAgent({ model, tools: { look: look.tool } }).run("Look.");
    expect(look.ran).toEqual([]);
    expect(observations(result).map(({ text }) => text)).toEqual([
      expect.stringContaining("The tools are: look"),
      expect.stringMatching(/text.*string/),
    ]);
  });

  it.each([
    ["empty", { text: " " }, { status: "failed", error: { code: "unusable-replies" } }, 3],
    ["cut off", { ...call("look", "a"), stop: "length" }, { status: "failed", error: { code: "unusable-replies" } }, 3],
    ["refused", { text: "No.", stop: "refusal" }, { status: "stopped", reason: "refused" }, 2],
  ])("never takes a reply that is %s for an answer or a call", async (_, reply, ending, requests) => {
    const look = noting("read");
    const model = scriptedModel(() => reply);
    expect(await createAgent({ model, tools: { look: look.tool } }).run("Look.")).toMatchObject(ending);
    expect([look.ran, model.requests.length]).toEqual([[], requests]);
  });

  it("makes observations of errors, time-outs, values, endless streams and parts", async () => {
    const circle = {};
    circle.self = circle;
    const image = { mediaType: "image/png", data: "AAAA" };
    const tools = {
      throws: reading(() => Promise.reject(new Error(`jammed\n${new Error("x").stack}`))),
      hangs: reading(never, { timeoutMs: 20 }),
      json: reading(() => ({ text: "a", n: 1 })),
      circle: reading(() => circle),
      endless: reading(async function* () {
        for (;;) yield "x".repeat(10_000);
      }),
      parts: reading(() => ({ text: "A chart.", images: [image], sources: [{ url: "chart.png" }] })),
    };
    const model = scriptedModel([...Object.keys(tools).map((name) => call(name, "")), "Done."]);
    const result = await createAgent({ model, tools }).run("Try all.");
    const [throws, hangs, json, circular, endless] = observations(result);

    expect(throws).toMatchObject({ error: "failed", text: expect.not.stringMatching(/:\d+:\d+/) });
    expect([hangs.error, json.text]).toEqual(["timeout", '{"text":"a","n":1}']);
    expect(circular.text).toContain("cannot be shown");
    expect(endless.text).toContain("cut off");
    expect(result.sources).toEqual([{ url: "chart.png" }]);
    expect(model.requests.at(-1).messages.at(-1).images).toEqual([image]);
  });

  it("gives a tool the parsed input, and keeps the record safe from it", async () => {
    const input = z.object({ list: z.array(z.string()), size: z.number().default(3) });
    const pop = tool({ description: "Pops.", input, risk: "read", run: ({ list, size }) => `${list.pop()} ${size}` });
    const model = scriptedModel([{ calls: [{ name: "pop", input: { list: ["a"] } }] }, "Done."]);
    const { steps } = await createAgent({ model, tools: { pop } }).run("Pop.");
    expect(steps[0].actions[0]).toMatchObject({ input: { list: ["a"] }, observation: { text: "a 3" } });
  });

  it("runs reads side by side only when asked", async () => {
    const peaks = [];
    for (const parallel of [false, true]) {
      let [now, peak] = [0, 0];
      const look = reading(async () => {
        peak = Math.max(peak, ++now);
        await new Promise(setImmediate);
        now--;
      });
      const model = scriptedModel([{ calls: ["a", "b"].map((text) => ({ name: "look", input: { text } })) }, "Done."]);
      await createAgent({ model, tools: { look }, parallel }).run("Look.");
      peaks.push(peak);
    }
    expect(peaks).toEqual([1, 2]);
  });

  it("retries what may pass, and after an outage resumes where it was", async () => {
    const busy = new ModelError("overloaded", "Busy.", { retryable: true, retryAfterMs: 1 });
    const look = noting("read");
    const model = scriptedModel([call("look", "a"), busy, busy, "Done."], { retries: 1 });
    const agent = createAgent({ model, tools: { look: look.tool } });
    const failed = await agent.run("Look.");
    expect(failed).toMatchObject({ status: "failed", error: { code: "overloaded", provider: "outage" } });
    expect(failed.report).toContain("saw a");
    expect(await agent.resume(failed.id)).toMatchObject({ status: "done" });
    expect(look.ran).toEqual(["a"]);
  });

  it("falls back to text when a server refuses tools, and records it", async () => {
    const model = scriptedModel([new ModelError("tools-unsupported", "No tools."), "Final Answer: 4"]);
    const agent = createAgent({ model, tools: { look: noting("read").tool } });
    const result = await agent.run("2+2?");
    expect(result.answer).toBe("4");
    expect((await readRun(agent.journal, result.id)).summary.method).toBe("text");
  });

  it("keeps secrets from the model and the journal", async () => {
    const key = 'sk-"quoted"-0123456789';
    vi.stubEnv("SOME_API_KEY", key);
    const model = scriptedModel([call("leak", ""), new Error(`Bad key ${key}`)]);
    const agent = createAgent({ model, tools: { leak: reading(() => ({ key })) } });
    vi.unstubAllEnvs();
    const result = await agent.run(`Use ${key}`, { meta: { key } });
    const everything = JSON.stringify([await agent.journal.read(result.id), model.requests, result]);
    expect(everything).toContain("[redacted]");
    expect(everything).not.toContain("0123456789");
  });

  it("records an observation even if a plugin throws on it, and then fails", async () => {
    const plugins = [{ name: "brittle", afterAction: () => Promise.reject(new Error("oops")) }];
    const model = scriptedModel([call("save", "a")]);
    const result = await createAgent({ model, tools: { save: noting("reversible").tool }, plugins }).run("Save.");
    expect(result).toMatchObject({ status: "failed", error: { code: "plugin-error" } });
    expect(observations(result)[0].text).toBe("saw a");
  });
});

describe("answers", () => {
  it("are sent back until they fit output and pass verify", async () => {
    const model = scriptedModel([finish({ n: "many" }), finish({ n: 1 }), finish({ n: 2 })]);
    const agent = createAgent({
      model,
      output: z.object({ n: z.number() }),
      verify: ({ n }) => n === 2 || "Count again.",
    });
    const result = await agent.run("Count.");
    expect(result).toMatchObject({ status: "done", answer: { n: 2 }, verified: true });
    expect(sent(model.requests[2])).toMatch(/does not fit.*Count again/);
  });

  it.each([undefined, false])("carry what verify reports of them, with verified: %s", async (verified) => {
    const agent = createAgent({
      model: scriptedModel([finish("a"), finish("b")]),
      secrets: ["hunter2hunter2"],
      verify(answer, { report }) {
        report({ warnings: [`${answer} hunter2hunter2`], evidence: { answer }, verified });
        return answer === "b" || "No.";
      },
    });
    const result = await agent.run("Guess.");
    expect(result).toMatchObject({ status: "done", verified: verified ?? true, warnings: ["b [redacted]"] });
    const checks = (await agent.journal.read(result.id)).filter(({ type }) => type === "check");
    expect(checks.map(({ evidence }) => evidence)).toEqual([undefined, { answer: "b" }]);
  });

  it("end as unverified when verify keeps refusing", async () => {
    const result = await createAgent({ model: scriptedModel(() => finish("x")), verify: () => "No." }).run("Guess.");
    expect(result).toMatchObject({ status: "stopped", reason: "unverified" });
    expect(result).not.toHaveProperty("answer");
  });
});

describe("limits", () => {
  const wanderer = (info?) =>
    scriptedModel((request, n) => (request.tools ? call("look", `${n}`) : "Nothing yet."), info);
  const tools = { look: noting("read").tool };

  it("stop with a report, stay stopped, and go on only when raised", async () => {
    const model = wanderer();
    const agent = createAgent({ model, tools, limits: { steps: 2 } });
    const result = await agent.run("Wander.");
    expect(result).toMatchObject({
      status: "stopped",
      reason: "limit",
      limit: "steps",
      report: expect.stringContaining("Nothing yet."),
    });
    expect(await agent.resume(result.id)).toEqual(result);
    expect(model.requests).toHaveLength(3);
    expect((await agent.resume(result.id, { limits: { steps: 3 } })).steps).toHaveLength(3);
    expect((await agent.resume(result.id, { message: "More." })).steps).toHaveLength(6);
  });

  it("count tokens and dollars, and split the cost", async () => {
    const price = { input: 1e6, output: 2e6 };
    const byTokens = await createAgent({ model: wanderer(), tools, limits: { tokens: 40 } }).run("Wander.");
    const byDollars = await createAgent({ model: wanderer({ price }), tools, limits: { usd: 30 } }).run("Wander.");
    expect([byTokens.limit, byTokens.steps.length, byDollars.limit, byDollars.usage.usd]).toEqual([
      "tokens",
      3,
      "usd",
      40,
    ]);
    const { input, cached, thought, output } = byDollars.usage.cost;
    expect([input, cached, thought + output, thought > 0]).toEqual([20, 0, 20, true]);
  });

  it("refuse dollars without a price", async () => {
    const agent = createAgent({ model: wanderer(), limits: { usd: 1 } });
    await expect(agent.run("Wander.")).rejects.toMatchObject({ code: "price-unknown" });
    expect(await agent.journal.list()).toEqual([]);
  });

  it.each([
    ["model", { model: scriptedModel(never) }],
    ["tool", { model: wanderer(), tools: { look: reading(never) } }],
    ["check", { model: scriptedModel(() => finish("x")), verify: never }],
    ["plugin", { model: wanderer(), plugins: [{ name: "slow", beforeRequest: never }] }],
  ])("end the wait for a deaf %s, as does a cancel", async (_, options) => {
    const agent = createAgent(options);
    expect(await agent.run("Wait.", { limits: { timeMs: 30 } })).toMatchObject({ reason: "limit", limit: "timeMs" });
    expect(await agent.run("Wait.", { signal: AbortSignal.timeout(30) })).toMatchObject({ reason: "cancelled" });
  });

  it("do not count the time that a person takes", async () => {
    vi.useFakeTimers({ toFake: ["Date"] });
    const approve = () => vi.setSystemTime(Date.now() + 3_600_000) && { type: "approve" };
    const model = scriptedModel([call("pay", "a"), "Paid."]);
    const result = await createAgent({
      model,
      tools: { pay: noting("irreversible").tool },
      approve,
      limits: { timeMs: 60_000 },
    }).run("Pay.");
    vi.useRealTimers();
    expect(result).toMatchObject({ status: "done", ms: 0 });
  });
});

describe("misuse", () => {
  const model = scriptedModel([]);
  const base = { description: "d", input: textInput, risk: "read", run: () => "" };
  it.each([
    ["invalid-tool", () => tool({ ...base, risk: undefined })],
    ["invalid-tool", () => tool({ ...base, input: z.string() })],
    ["invalid-schema", () => tool({ ...base, input: z.object({ at: z.date() }) })],
    ["invalid-schema", () => tool({ ...base, input: { type: "object", properties: { a: { type: "str" } } } })],
    ["invalid-agent", () => createAgent({ model, tools: { finish: tool(base) } })],
    ["invalid-agent", () => createAgent({ model, tools: { plain: base } })],
    ["invalid-agent", () => createAgent({ model, maxSteps: 3 })],
    ["invalid-limit", () => createAgent({ model, limits: { steps: 0 } })],
    ["invalid-task", () => createAgent({ model }).run(" ")],
    ["invalid-id", () => createAgent({ model }).run("Go.", { id: "../x" })],
    ["run-not-found", () => createAgent({ model }).resume("nothing")],
    ["no-queue", () => createAgent({ model }).start("Go.")],
  ])("throws %s (%#)", async (code, misuse) => {
    await expect((async () => misuse())()).rejects.toMatchObject({ code });
  });
});
