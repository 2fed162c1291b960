import { spawnSync } from "node:child_process";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { floodGuard, toolSearch } from "../../src/guards/index.ts";
import { createAgent, ModelError, tool } from "../../src/index.ts";
import { asTool, memory, reflect, treeSearch } from "../../src/patterns/index.ts";
import { exportRun } from "../../src/runs/archive.ts";
import { steer } from "../../src/runs/index.ts";
import { assertReplay, replay, scriptedModel } from "../../src/testing/index.ts";
import { documents } from "../../src/tools/index.ts";
import { CLI, tempFolder } from "../support/needs.ts";

const INPUT = { type: "object", properties: { key: { type: "string" } } };
const call = (name, key = "a") => ({ text: "Next.", calls: [{ name, input: { key } }] });
const finish = (answer) => ({ calls: [{ name: "finish", input: { answer } }] });

/** `reached` counts every use of a tool or the model, so that a replay can be shown to make none. */
function world(
  replies,
  { get = ({ key }, _context?) => `value of ${key}`, info = {}, ...options } = {} as Record<string, never>,
) {
  const reached = { count: 0 };
  const counted =
    (work) =>
    (...args) =>
      ++reached.count && work(...args);
  let next = 0;
  const model = scriptedModel(
    counted(typeof replies === "function" ? replies : ({ tools }) => (tools ? replies[next++] : "The gist.")),
    info,
  );
  const tools = {
    get: tool({ description: "Get.", input: INPUT, risk: "read", run: counted(get), timeoutMs: 50 }),
    send: tool({ description: "Send.", input: INPUT, risk: "irreversible", run: counted(() => "sent") }),
  };
  const agent = createAgent({ model, tools, ...options });
  const again = async (id, today = agent, more = {}) => {
    const before = [reached.count, await agent.journal.read(id)];
    const replayed = await replay(today, { journal: agent.journal, id }, more);
    expect([reached.count, await agent.journal.read(id)]).toEqual(before);
    return replayed;
  };
  return { agent, tools, again };
}

describe("the same agent does the same", () => {
  const pictured = () => ({
    text: "see",
    images: [{ mediaType: "image/png", data: "AAAA" }],
    sources: [{ url: "a.md" }],
  });
  const many = Array.from({ length: 14 }, (_, n) => ({ ...call("get", `${n}`), text: "why".repeat(400) }));
  test.each([
    ["a plain run", "done", [call("get"), "Done."], {}],
    ["faults", "done", [{ text: "" }, call("nope"), call("get"), call("get", 1), "Done."], {}],
    ["a tool that throws", "done", [call("get"), "Done."], { get: () => Promise.reject(new Error("no")) }],
    ["a tool that hangs", "done", [call("get"), "Done."], { get: () => new Promise(() => {}) }],
    ["a flood", "done", [call("get"), "Done."], { get: () => "x".repeat(4_100_000) }],
    ["images", "done", [call("get"), "Done."], { get: pictured }],
    ["a loop", "stopped", [call("get"), call("get"), call("get")], {}],
    ["the step limit", "stopped", [call("get")], { limits: { steps: 1 } }],
    ["the token limit", "stopped", [call("get")], { limits: { tokens: 1 } }],
    ["a pause", "paused", [call("send")], {}],
    [
      "an approver",
      "done",
      [call("send"), call("send", "b"), "Done."],
      { approve: ({ input }) => ({ type: input.key === "a" ? "approve" : "deny" }) },
    ],
    ["verify", "done", [finish("no"), finish("yes")], { verify: (answer) => answer === "yes" || "Say yes." }],
    ["a retry", "done", [new ModelError("busy", "Busy.", { retryable: true, retryAfterMs: 1 }), "Done."], {}],
    ["a server's refusal", "failed", [call("get"), new ModelError("auth", "No.")], {}],
    ["summaries", "done", [...many, "Done."], { info: { contextTokens: 3000 } }],
    ["an overflow", "done", [...many, new ModelError("context-overflow", "Long."), "Done."], {}],
    [
      "the fall back to text",
      "done",
      ({ tools }) => (tools ? new ModelError("tools-unsupported", "No.") : "Final Answer: a"),
      {},
    ],
    [
      "calls side by side",
      "done",
      [{ calls: ["20", "0"].map((key) => ({ name: "get", input: { key } })) }, "Done."],
      { parallel: true, get: ({ key }) => new Promise((resolve) => setTimeout(resolve, Number(key), key)) },
    ],
  ])("with %s", async (_what, status, replies, options) => {
    const { agent, again } = world(replies, options);
    const { id, steps, ...result } = await agent.run("Go.");
    expect(result.status).toBe(status);
    expect(await again(id)).toEqual({ id, runs: 1, steps: steps.length });
  });

  test("through a decision, a steer, a cancel, a conversation and a fork", async () => {
    const cancel = new AbortController();
    const get = ({ key }, { runId }) => (key === "steer" ? steer(agent.journal, runId, "Hurry.") : cancel.abort());
    const { agent, again } = world([call("send"), call("get", "steer"), call("get"), "One.", "Two.", "Other."], {
      get,
    });
    const { id, pending } = await agent.run("Go.");
    const decisions = [{ callId: pending[0].callId, type: "approve" }];
    expect((await agent.resume(id, { decisions, signal: cancel.signal })).reason).toBe("cancelled");
    await agent.resume(id, { message: "Go on." });
    expect((await agent.resume(id, { message: "And?" })).answer).toBe("Two.");
    expect(await again(id)).toEqual({ id, runs: 1, steps: 5 });
    const fork = await agent.fork(id, { afterStep: 1, message: "Else?" });
    expect(await again(fork.id)).toEqual({ id: fork.id, runs: 1, steps: 1 });
  });

  test("through a change of context and a deploy, before which it compares what it can", async () => {
    const instructions = ({ context }) => `The cart holds ${context}.`;
    const { agent, tools, again } = world([call("get"), "One.", "Two.", "Three."], { instructions });
    const { id } = await agent.run("Go.", { context: 1 });
    await agent.resume(id, { message: "And?", context: 2 });
    expect(await again(id, agent, { context: 2 })).toEqual({ id, runs: 1, steps: 3 });
    expect((await again(id, agent, { context: 1 })).difference.summary).toContain("step 2: System prompt");
    const strict = agent.with({ tools: { ...tools, get: tools.send } });
    expect((await again(id, strict, { context: 2 })).difference.step).toBe(1);

    const deployed = agent.with({ tools: { send: tools.send } });
    await deployed.resume(id, { message: "Now?", context: 2 });
    expect(await again(id, deployed, { context: 2 })).toEqual({ id, runs: 1, steps: 1, skipped: 3 });
    expect((await again(id, agent, { context: 2 })).difference.summary).toContain("Tool get");
  });

  test("wherever a crash cut the record short", async () => {
    const both = { calls: [call("get").calls[0], call("send").calls[0]] };
    const { agent } = world([both, call("get"), finish("a"), finish("b")], {
      approve: () => ({ type: "approve" }),
      verify: (answer) => answer === "b" || "No.",
    });
    const { id } = await agent.run("Go.");
    const events = await agent.journal.read(id);
    for (let kept = 1; kept <= events.length; kept++) {
      const journal = { read: async () => events.slice(0, kept), blob: async () => undefined };
      expect([kept, (await replay(agent, { journal, id })).difference]).toEqual([kept, undefined]);
    }
  });

  test("with memory, which has changed since and is not written to", async () => {
    const { agent, again } = world(["One.", "Two."], { plugins: [memory({ user: "kim" })], instructions: "Be kind." });
    await agent.run("Count otters.");
    const { id } = await agent.run("Count otters again.");
    expect((await again(id)).difference).toBeUndefined();
    expect((await again(id, agent.with({ instructions: "Be brief." }))).difference.diff).toContain("+Be brief.");
    expect(await agent.journal.memories.list("kim")).toHaveLength(2);
  });

  test("with a plugin that holds something outside the run, and the check that needs it", async () => {
    let uses = 0;
    const plugin = {
      name: "desk",
      open: () => void uses++,
      afterAction: () => ({ kind: "reshape", text: `use ${uses++}` }),
    };
    const { agent, again } = world([call("get"), finish("a"), finish("b")], {
      plugins: [plugin],
      verify: () => ++uses > 3 || "Again.",
    });
    const { id } = await agent.run("Go.");
    expect([(await again(id)).difference, uses]).toEqual([undefined, 4]);
  });
});

describe("a change shows as the first difference", () => {
  const changed = (tools, name, more) => ({
    tools: { ...tools, [name]: tool({ ...tools[name], input: INPUT, ...more }) },
  });
  test.each([
    ["instructions", () => ({ instructions: "Be brief." }), {}, 0, "+Be brief."],
    ["a description", (tools) => changed(tools, "get", { description: "Fetch." }), {}, 0, "-Get.\n+Fetch."],
    ["a new tool", (tools) => ({ tools: { ...tools, more: tools.get } }), {}, 0, "+Tool more:"],
    [
      "a missing tool",
      ({ send }) => ({ tools: { send } }),
      { ignorePrompt: true },
      1,
      '+Observation: Error: there is no tool "get"',
    ],
    [
      "a schema",
      (tools) => changed(tools, "get", { input: { required: ["id"] } }),
      { ignorePrompt: true },
      1,
      "-Observation: value of a",
    ],
    ["a guard", () => ({ plugins: [floodGuard({ maxChars: 4 })] }), {}, 1, "+[truncated, 10 chars total]"],
    [
      "a new note",
      () => ({ plugins: [{ name: "nag", afterAction: () => ({ kind: "note", text: "Hm." }) }] }),
      {},
      1,
      "+Plugin nag: note: Hm.",
    ],
    [
      "a higher risk",
      (tools) => changed(tools, "get", { risk: "irreversible" }),
      { ignorePrompt: true },
      1,
      "+Waits for: approval",
    ],
    [
      "a lost approval",
      (tools) => changed(tools, "send", { risk: "reversible" }),
      { ignorePrompt: true },
      2,
      "-Waits for: approval",
    ],
    ["verify", () => ({ verify: () => "Never." }), {}, 3, "+Check: Never."],
  ])("in %s", async (_what, change, options, step, line) => {
    const { agent, tools, again } = world([call("get"), call("send"), finish("a")], {
      approve: () => ({ type: "approve" }),
      verify: () => true,
    });
    const { id } = await agent.run("Go.");
    const { difference } = await again(id, agent.with(change(tools)), options);
    expect(difference).toMatchObject({ runId: id, step, diff: expect.stringContaining(line) });
  });
});

describe("children", () => {
  test("of a team, through a child's pause", async () => {
    const { agent: clerk, again: clerkAgain } = world([call("send"), "Sent."]);
    const teamOf = (member) => ({ tools: { clerk: asTool(member, "Sends.") } });
    const { agent, again } = world([{ calls: [{ name: "clerk", input: { task: "Send." } }] }, "Done."], {
      ...teamOf(clerk),
      journal: clerk.journal,
    });
    const { id, pending } = await agent.run("Go.");
    expect((await again(id)).difference).toBeUndefined();
    await agent.resume(id, { decisions: [{ callId: pending[0].callId, type: "approve" }] });
    expect(await clerkAgain(id, agent)).toEqual({ id, runs: 2, steps: 4 });
    expect(await again(`${id}.1`)).toMatchObject({ runs: 1, steps: 2 });
    expect((await again(id, agent.with(teamOf(clerk.with({ instructions: "New." }))))).difference.runId).toBe(
      `${id}.1`,
    );
  });

  test("of a reflection, whose check is not run again", async () => {
    const { agent, again } = world(["Bad.", finish({ lesson: "Be good.", score: 1 }), "Good."]);
    let checks = 0;
    const check = (answer) => (++checks && answer === "Good.") || "No.";
    const { id } = await reflect(agent, { check }).run("Go.");
    expect([await again(id, reflect(agent, { check })), checks]).toEqual([{ id, runs: 4, steps: 3 }, 2]);
    expect((await again(id, reflect(agent, { check, rounds: 1 }))).difference.diff).toContain("-Child 1/attempt-2");
    expect((await again(id, agent)).difference.diff).toContain("-Pattern: reflect");
  });

  test("of a team, when one was forked into a run of its own", async () => {
    const { agent, again } = world([
      { calls: [{ name: "helper", input: { task: "Look." } }] },
      "Seen.",
      "Done.",
      "Seen again.",
    ]);
    const team = agent.with({ tools: { helper: asTool(agent.with({ name: "helper" }), "Helps.") } });
    const [child] = await team.journal.list({ parentId: (await team.run("Go.")).id });
    const { id } = await team.fork(child.id, { afterStep: 0 });
    expect(await again(id, team)).toEqual({ id, runs: 1, steps: 1 });
  });

  test("of a tree search, which are forks", async () => {
    const { agent, tools, again } = world(({ messages, seed }) =>
      messages.length > 1 ? "Found." : call("get", `${seed}`),
    );
    const searching = (branches) => treeSearch(agent.with({ tools: { get: tools.get } }), { branches, score: () => 1 });
    const { id } = await searching(2).run("Go.");
    expect(await again(id, searching(2))).toEqual({ id, runs: 7, steps: 6 });
    expect((await again(id, searching(3))).difference.diff).toContain("+Child 1/branch-1-3");
  });
});

test("an exported file replays in any test runner, and on the command line with no key", async () => {
  const folder = tempFolder();
  const { agent } = world([], { tools: {} });
  const file = join(folder, "run.jsonl");
  const recorder = createAgent({ model: scriptedModel(["Done."]), instructions: "Be kind." });
  writeFileSync(file, await exportRun(recorder.journal, (await recorder.run("Go.")).id));
  await assertReplay(recorder, file);
  await expect(assertReplay(agent, file)).rejects.toMatchObject({
    code: "replay-differs",
    message: expect.stringContaining("-Be kind."),
  });

  const cli = (instructions) => {
    const source = `import { createAgent } from "thoughtloop"; export default createAgent(${JSON.stringify({ model: "anthropic:x", instructions })});`;
    writeFileSync(join(folder, "agent.mjs"), source);
    const env = { PATH: process.env.PATH, THOUGHTLOOP_HOME: folder };
    const { status, stdout } = spawnSync(process.execPath, [CLI, "replay", file, "--agent", "agent.mjs"], {
      cwd: folder,
      env,
      encoding: "utf8",
    });
    return [status, stdout];
  };
  expect(cli("Be kind.")).toEqual([0, expect.stringMatching(/^Same\./)]);
  expect(cli("Be \u001b[31mred.")).toEqual([1, expect.stringMatching(/-Be kind\.\n\+Be \P{Cc}*red\./u)]);
});

test("a run of the first release replays without the tools that the runtime has since come to add", async () => {
  const set = documents(tempFolder());
  const long = tool({ description: "Gives much.", input: INPUT, risk: "read", run: () => "x".repeat(20_000) });
  const own = Object.fromEntries([..."abcdefg"].map((name) => [name, long]));
  const { agent } = world([call("a"), "Done."], {
    tools: { ...own, search: set.search, lookup: set.lookup },
    plugins: [floodGuard({ pager: false })],
  });
  const { id } = await agent.run("Go.");
  const events = await agent.journal.read(id);
  const today = agent.with({ tools: { ...own, ...set }, plugins: [toolSearch({ maxTokens: 1 })] });
  const differenceFrom = async (stored) =>
    (await replay(today, { journal: { read: async () => stored, blob: (hash) => agent.journal.blob(hash) }, id }))
      .difference;
  expect(await differenceFrom(events)).toBeDefined();
  const released = events.map((event) => (event.type === "prompt" ? { ...event, agent: undefined } : event));
  expect(await differenceFrom(released)).toBeUndefined();
});

test("what onDone flagged is no difference, and the hook is not called again", async () => {
  let calls = 0;
  const onDone = () => ({ kind: "flag", text: `Seen ${++calls} times.` });
  const { agent, again } = world([call("get"), "Done."], { plugins: [{ name: "last", onDone }] });
  const { id } = await agent.run("Go.");
  expect((await agent.journal.read(id)).at(-2)).toMatchObject({ verdict: { kind: "flag" } });
  expect([(await again(id)).difference, calls]).toEqual([undefined, 1]);
});
