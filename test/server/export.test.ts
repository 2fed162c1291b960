import { describe, expect, test } from "vitest";
import { exportHtml } from "../../src/doors/http/index.ts";
import { evaluate } from "../../src/eval/index.ts";
import { ModelError } from "../../src/index.ts";
import { memoryJournal } from "../../src/journals/memory.ts";
import { asTool, reflect, treeSearch } from "../../src/patterns/index.ts";
import { requestAt } from "../../src/runs/index.ts";
import { js } from "../code/shop.ts";
import { call, EMAIL, longRun, SHIPPING, shopAgent, shopTools } from "./shop.ts";

const bundleIn = (html) => JSON.parse(/id="bundle">(.*)<\/script>/.exec(html)[1]);

describe("without reasoning, no thought is anywhere in the file", () => {
  const thinking = {
    ...call("MUSING one", "stock", { part: "A-1" }),
    reasoning: "MUSING two",
    native: { signed: "MUSING three" },
  };
  const finishing = call("MUSING on it at a length that a quotation would clip", "finish", { answer: "4" });
  const quoted = ({ state }) => `You said: ${state.steps[0].thought.slice(0, 40)}`;
  const child = (journal) => ({ tools: { helper: asTool(shopAgent(journal, [thinking, { text: "4" }]), "Helps.") } });
  test.each([
    ["tool calls", [thinking, { text: "Done." }]],
    [
      "the text protocol",
      [{ text: 'Thought: MUSING\nAction: stock("A-1")' }, { text: "Thought: MUSING\nFinal Answer: 4" }],
      () => ({ protocol: "text" }),
    ],
    ["a pending call", [call("MUSING", "send_email", EMAIL)]],
    ["unusable replies", () => ({ text: "MUSING" }), () => ({ protocol: "text" })],
    ["a report at the limit", [thinking, { text: "MUSING on the steps" }], () => ({ limits: { steps: 1 } })],
    [
      "a call that cannot be read",
      [{ text: 'Action: stock(part="A\nThought: MUSING\nObservation:' }, { text: "Final Answer: 4" }],
      () => ({ protocol: "text" }),
    ],
    [
      "a member's report",
      [call("", "helper", { task: "Count." }), { text: "Done." }],
      (journal) => {
        const scout = shopAgent(journal, () => thinking, { tools: {} });
        return { tools: { helper: asTool(treeSearch(scout, { depth: 1, branches: 1, score: () => 1 }), "Helps.") } };
      },
    ],
    [
      "a guard that quotes one",
      [thinking, thinking, { text: "Done." }],
      () => {
        const quote =
          (kind) =>
          ({ state }) => ({ kind, text: `You said: ${state.steps[0].thought}` });
        return { plugins: [{ name: "quoting", beforeAction: quote("deny"), afterAction: quote("note") }] };
      },
    ],
    ["a request for a report that failed", [thinking, new Error("It is down.")], () => ({ limits: { steps: 1 } })],
    ["a child", [call("", "helper", { task: "Count." }), { text: "Done." }], child],
    ["a call to a tool that is not there", [call("", "think", { thought: "MUSING" }), { text: "Done." }]],
    ["a server's error", [new ModelError("bad-request", 'The server answered 400: {"failed_generation":"MUSING"}')]],
    [
      "a guard's reason to stop",
      [thinking],
      () => ({ plugins: [{ name: "g", afterAction: (run) => ({ kind: "stop", reason: "loop", text: quoted(run) }) }] }),
    ],
    [
      "an observation that a plugin has reshaped",
      [thinking, { text: "Done." }],
      () => ({ plugins: [{ name: "g", afterAction: (run) => ({ kind: "reshape", text: quoted(run) }) }] }),
    ],
    [
      "an approver's reason",
      [call("MUSING", "send_email", EMAIL), { text: "Done." }],
      () => ({ approve: ({ thought }) => ({ type: "deny", reason: `Not "${thought}"` }) }),
    ],
    ["a check that fails", () => finishing, () => ({ verify: (_, { run }) => quoted(run) })],
    ["a check that throws", [finishing], () => ({ verify: (_, { run }) => Promise.reject(new Error(quoted(run))) })],
    [
      "a check's evidence and warnings",
      [finishing],
      () => ({
        verify(_, { run, report }) {
          report({ warnings: [quoted(run)], evidence: { read: [quoted(run)] } });
          return true;
        },
      }),
    ],
    [
      "a script's comments",
      [{ text: js("// MUSING\nnull.count; // MUSING") }, { text: js('finish("4") /* MUSING */') }],
      () => ({ protocol: "code" }),
    ],
    [
      "a script that logs what a guard said",
      [{ text: js('await stock({ part: "A-1" }).catch(console.log)', "MUSING") }, { text: js('finish("4")') }],
      () => ({
        protocol: "code",
        plugins: [{ name: "g", beforeAction: (run) => ({ kind: "deny", text: quoted(run) }) }],
      }),
    ],
  ])("%s", async (_, replies, options) => {
    const journal = memoryJournal();
    const { id } = await shopAgent(journal, replies, options?.(journal)).run("Count.");
    expect(await exportHtml(journal, id)).toContain("MUSING");
    expect(await exportHtml(journal, id, { reasoning: false })).not.toContain("MUSING");
  });
});

test("without reasoning, a script's calls and log stay, and so does evidence that quotes no thought", async () => {
  const journal = memoryJournal();
  const code = 'console.log("Counted:", await stock({ part: "A-1" })); finish("4")';
  const verify = (_, { report }) => {
    report({ warnings: ["Only one warehouse."], evidence: { ledger: 7 } });
    return true;
  };
  const { id } = await shopAgent(journal, [{ text: js(code) }], { protocol: "code", verify }).run("Count.");
  const kept = JSON.stringify(bundleIn(await exportHtml(journal, id, { reasoning: false })));
  for (const text of ['{"part":"A-1"}', "Counted:", "Only one warehouse.", '{"ledger":7}'])
    expect(kept).toContain(text);
});

test("without reasoning, a critic's brief does not give the thoughts away", async () => {
  const journal = memoryJournal();
  const replies = [
    call("MUSING", "stock", { part: "A-1" }),
    { text: "4" },
    call("", "finish", { answer: { lesson: "Good.", score: 9 } }),
  ];
  const { id, status } = await reflect(shopAgent(journal, replies)).run("Count.");
  expect(status).toBe("done");
  expect(await exportHtml(journal, id, { reasoning: false })).not.toContain("MUSING");
});

test.each(["native", "text"])(
  "without reasoning, a judged tree search with faulty calls has no thought: %s",
  async (protocol) => {
    const journal = memoryJournal();
    const asText = ['Thought: MUSING\nAction: stock("A-1")', 'Thought: MUSING\nAction: stock(part="A\nThought: MUSING'];
    const replies = ({ system, seed = 0 }) => {
      if (system.includes("Score how likely"))
        return protocol === "text"
          ? { text: "Thought: MUSING\nFinal Answer: 5" }
          : call("MUSING", "finish", { answer: 5 });
      return protocol === "text"
        ? { text: asText[seed % 2] }
        : call("MUSING", seed % 2 ? "none" : "stock", { part: "A-1" });
    };
    const { id, limit } = await treeSearch(
      shopAgent(journal, replies, { protocol, tools: { stock: shopTools().stock } }),
      { depth: 2, branches: 2 },
    ).run("Count.");
    expect(limit).toBe("steps");
    expect(await exportHtml(journal, id, { reasoning: false })).not.toContain("MUSING");
  },
);

test("without reasoning, an evaluation's report does not quote an unusable reply", async () => {
  const journal = memoryJournal();
  const quoting = { name: "quoting", afterReply: (_, { thought }) => ({ kind: "reject", text: `Not: ${thought}` }) };
  const agent = shopAgent(journal, () => call("MUSING", "stock", {}), { plugins: [quoting] });
  const { id } = await evaluate(agent, { tasks: [{ task: "Count.", answer: "4" }] });
  expect(await exportHtml(journal, id)).toContain("MUSING");
  expect(await exportHtml(journal, id, { reasoning: false })).not.toContain("MUSING");
});

test("holds each step's request, across a compaction, and none of the caller's notes", async () => {
  const journal = memoryJournal();
  const masking = {
    name: "masking",
    beforeRequest: ({ state }) =>
      state.steps.length === 2 ? { kind: "mask", throughStep: 1, text: "gone" } : undefined,
  };
  const { id } = await shopAgent(journal, SHIPPING, { plugins: [masking] }).run("Can we ship?", {
    meta: { cwd: "PRIVATE-FOLDER" },
  });
  const html = await exportHtml(journal, id);
  const messages = [];
  const { requests } = bundleIn(html).runs[0];
  expect(requests).toHaveLength(4);
  for (const [index, change] of requests.entries()) {
    messages.splice(change.kept, Infinity, ...change.messages);
    expect(messages).toEqual((await requestAt(journal, id, index + 1)).messages);
  }
  expect(html).not.toContain("PRIVATE-FOLDER");
});

test("grows in step with the run", async () => {
  const journal = memoryJournal();
  const size = async (steps) => {
    await longRun(journal, steps, `r${steps}`);
    return JSON.stringify(bundleIn(await exportHtml(journal, `r${steps}`))).length;
  };
  expect((await size(80)) / (await size(20))).toBeLessThan(4.1);
});
