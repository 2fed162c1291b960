import { describe, expect, test } from "vitest";
import { floodGuard, toolSearch } from "../../src/guards/index.ts";
import { ranker } from "../../src/guards/tool-search/rank.ts";
import { createAgent, memoryJournal, tool } from "../../src/index.ts";
import { replay, scriptedModel } from "../../src/testing/index.ts";
import { atEveryBoundary, following, noting, textInput } from "../support/agents.ts";

const SMALL = { contextTokens: 4096 };
const crowd = Object.fromEntries(
  Array.from({ length: 100 }, (_, n) => [
    `crm_list_${n}`,
    tool({
      description: `List the records of table ${n}, newest first.`,
      input: textInput,
      risk: "read",
      run: () => "none",
    }),
  ]),
);

function world(replies, options = {}, info = SMALL) {
  const send = noting("irreversible", { description: "Send an email to a customer." });
  const model = following(replies, info);
  return {
    model,
    sent: send.ran,
    agent: createAgent({ model, tools: { ...crowd, "mail.send": send.tool }, ...options }),
  };
}

const direct = (name, input) => ({ text: "Next.", calls: [{ name, input }] });
const relayed = (name, input) => direct("call_tool", { name, input });
const object = (name, input) => JSON.stringify({ thought: "Next.", action: { tool: name, input } });
const script = (code) => `Next.\n\`\`\`js\n${code}\n\`\`\``;
/** How each protocol calls a listed tool, calls a deferred one, and answers. */
const withCalls = [direct, relayed, "Done."];
const action = (name, input) => `Thought: Next.\nAction: ${name}(${JSON.stringify(input)})`;
const logged = (name, input) => script(`console.log(await ${name.replace(".", "_")}(${JSON.stringify(input)}))`);
const WAYS = {
  ...{ native: withCalls, thinking: withCalls, act: withCalls },
  text: [action, action, "Final Answer: Done."],
  structured: [object, object, object("finish", { answer: "Done." })],
  code: [logged, logged, script('finish("Done.")')],
};
const finding = ([call, callFound, answer]) => [
  call("find_tools", { query: "emails" }),
  callFound("mail.send", { text: "hi" }),
  answer,
];
const approve = ({ callId }) => ({ callId, type: "approve" });
const listedIn = ({ tools }) => tools.map(({ name }) => name);

function expectOnePrefix(requests) {
  for (const [at, { system, tools, messages }] of requests.entries()) {
    const before = requests[at - 1] ?? requests[0];
    expect([system, tools, messages.slice(0, before.messages.length)]).toEqual([
      before.system,
      before.tools,
      before.messages,
    ]);
  }
}

describe.each(Object.entries(WAYS))("in %s", (protocol, ways) => {
  test("a tool is found, approved under its own name and run, with one prefix through a resume and a fork", async () => {
    const journal = memoryJournal();
    const [first, second, third] = [1, 2, 3].map(() => world(finding(ways), { protocol, journal }));
    const { id, pending } = await first.agent.run("Say hi.");
    expect(pending).toMatchObject([{ tool: "mail.send", input: { text: "hi" } }]);
    const result = await second.agent.resume(id, { decisions: pending.map(approve) });
    expect([result.answer, second.sent]).toEqual(["Done.", ["hi"]]);

    const requests = [...first.model.requests, ...second.model.requests];
    expectOnePrefix(requests);
    expect(JSON.stringify(requests[0]).length).toBeLessThan(4096);
    expect(requests.map((request) => JSON.stringify(request).includes("Send an email"))).toEqual([false, true, true]);

    await third.agent.fork(id, { afterStep: 1 });
    expect(third.model.requests[0]).toEqual(requests[1]);
    expect(await replay(second.agent, { journal, id })).toEqual({ id, runs: 1, steps: 3 });
  });

  test("the pager is on offer once an observation is cut, and stays so in a fork", async () => {
    const [call, callFound, answer] = ways;
    const paging = (ways === withCalls ? call : callFound)("read_more", { step: 1, offset: 20_000 });
    const model = following([call("get", { text: "a" }), paging, answer]);
    const agent = createAgent({
      model,
      protocol,
      tools: { get: noting("read", { run: () => `${"x".repeat(20_000)}NEEDLE${"y".repeat(9000)}` }).tool },
    });
    const { id, steps } = await agent.run("Find it.");
    expect(steps[1].actions[0].observation.text).toMatch(/^NEEDLE/);
    expect(model.requests.map((request) => JSON.stringify(request).includes("read_more"))).toEqual([false, true, true]);
    if (ways === withCalls) expect(listedIn(model.requests[1])).toEqual(["get", "read_more"]);
    else expectOnePrefix(model.requests);

    await agent.fork(id, { afterStep: 1 });
    expect(model.requests[3]).toEqual(model.requests[1]);
    expect(await replay(agent, { journal: agent.journal, id })).toEqual({ id, runs: 1, steps: 3 });
  });
});

test("a search survives a crash at every boundary", async () => {
  const made = () => ({
    ...world(finding(withCalls)),
    decide: ({ callId, why }) =>
      why === "approval" ? { callId, type: "approve" } : { callId, type: "record", observation: "sent" },
  });
  const boundaries = await atEveryBoundary("Say hi.", made, (result, { sent }) => {
    expect([result.answer, sent]).toEqual(["Done.", ["hi"]]);
  });
  expect(boundaries).toBeGreaterThan(5);
});

test("tools that fit are all listed, and of the others those that are kept, brought by a plugin or used in an example", async () => {
  const listed = async (options, info?) => {
    const { agent, model } = world([], options, info);
    await agent.run("Hi.");
    return listedIn(model.requests[0]);
  };
  expect(await listed({}, {})).toEqual([...Object.keys(crowd), "mail_send"]);
  expect(await listed({ plugins: [toolSearch({ maxTokens: 500 })] }, {})).toEqual(["find_tools", "call_tool"]);
  const plugins = [toolSearch({ keep: ["mail.*"] }), { name: "own", tools: { note: noting("read").tool } }];
  const examples = [{ task: "a", steps: [{ tool: "crm_list_7", input: {}, observation: "b" }], answer: "c" }];
  expect(await listed({ plugins, examples })).toEqual(["crm_list_7", "mail_send", "note", "find_tools", "call_tool"]);
});

test("a wrong call is told how to mend it, without a list of every tool", async () => {
  const wrong = [
    relayed("mail.send", { body: "hi" }),
    relayed("mail.sned", {}),
    direct("call_tool", { name: "crm_list_1", text: "a" }),
  ];
  const found = direct("find_tools", { query: "zebra" });
  const { agent, sent } = world([wrong[0], wrong[1], found, wrong[2], direct("crm_list_1", { text: "a" })]);
  const { steps } = await agent.run("Go.");
  expect(steps.flatMap(({ actions }) => actions.map(({ observation }) => observation.text))).toEqual([
    expect.stringMatching(/does not fit.*"description":"Send an email/s),
    'Error: there is no tool "mail.sned". The tools are: find_tools, mail.send.',
    expect.stringMatching(/^No tool/),
    expect.stringMatching(/takes only the tool's "name"/),
    "none",
  ]);
  expect(sent).toEqual([]);
});

test("a grammar lets a small model call only what it has found, with that tool's fields", async () => {
  const model = scriptedModel(finding(withCalls), { ...SMALL, local: true, parameters: 3e9 });
  await world([], { model, protocol: "native" }).agent.run("Say hi.");
  const [before, after] = model.requests.map(({ constraint }) => constraint.tools);
  expect(before.map(({ name }) => name)).toEqual(["find_tools"]);
  expect(after.at(-1)).toMatchObject({
    name: "call_tool",
    input: { properties: { name: { const: "mail.send" }, input: textInput } },
  });

  const structured = world(finding(WAYS.structured), { protocol: "structured" });
  await structured.agent.run("Say hi.");
  const choices = ({ schema }) => schema.properties.action.anyOf.map(({ properties }) => properties.tool.enum[0]);
  expect(structured.model.requests.map(choices)).toEqual([
    ["find_tools", "finish"],
    ["find_tools", "mail.send", "finish"],
  ]);
});

test("where tools are deferred, the pager leaves the list as it is", async () => {
  const get = noting("read", { run: () => `${"x".repeat(5000)}NEEDLE${"y".repeat(5000)}` }).tool;
  const model = scriptedModel(
    [relayed("get", { text: "a" }), relayed("read_more", { step: 1, offset: 5000 }), "Done."],
    SMALL,
  );
  const { steps } = await createAgent({ model, tools: { ...crowd, get } }).run("Go.");
  expect(steps[1].actions[0].observation.text).toMatch(/^NEEDLE/);
  expectOnePrefix(model.requests);
});

test("an agent's own read_more stands, and the pager can be switched off", async () => {
  const long = noting("read", { run: () => "x".repeat(20_000) }).tool;
  for (const options of [
    { tools: { long, read_more: long } },
    { tools: { long }, plugins: [floodGuard({ pager: false })] },
  ]) {
    const model = scriptedModel([direct("long", { text: "a" }), "Done."]);
    const { steps } = await createAgent({ model, ...options }).run("Go.");
    expect(steps[0].actions[0].observation.text).toContain("chars total]\n");
    expectOnePrefix(model.requests);
  }
});

test.each([
  ["creating issues on github", "GitHub.createIssue"],
  ["who is the assignee", "GitHub.createIssue"],
  ["查询天气", "tq"],
  ["add", "add"],
  ["add an issue", "GitHub.createIssue"],
])("ranks for %j", (query, name) => {
  const tools = [
    { name: "add", description: "Sum two numbers.", input: {} },
    {
      name: "GitHub.createIssue",
      description: "Add an issue.",
      input: { properties: { assignees: { type: "array" } } },
    },
    { name: "tq", description: "获取城市的天气", input: {} },
  ];
  expect(ranker(tools)(query)[0].name).toBe(name);
});
