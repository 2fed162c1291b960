import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import desk from "../../examples/errands/agent.ts";
import { attemptsCsv, evaluate, readTasks } from "../../src/eval/index.ts";
import { checkTasks } from "../../src/eval/tasks.ts";
import { createAgent } from "../../src/index.ts";
import { scriptedModel } from "../../src/testing/index.ts";
import { askUser } from "../../src/tools/index.ts";
import { call, following, noting, stepsIn, taskOf } from "../support/agents.ts";
import { ROOT, tempFolder } from "../support/needs.ts";

const verdicts = (report) => report.variants[0].attempts.map(({ outcome, why }) => why ?? outcome);
const paying = (text, turn?) => ({ tool: "pay", input: { text }, turn });

function world(replies, options = {}) {
  const [pay, model] = [noting("irreversible"), following(replies)];
  return {
    model,
    paid: pay.ran,
    agent: createAgent({ model, tools: { pay: pay.tool, look: noting("read").tool }, ...options }),
  };
}

test("judges the calls of every turn, and the last answer", async () => {
  const { agent } = world([
    call("look", "a"),
    "Seen.",
    call("pay", "a"),
    call("pay", "b"),
    "Paid 40 to Ada, in 2 parts.",
  ]);
  const cases = [
    [{ mustCall: ["pay", paying("a", 2)], mustNotCall: ["pay"], answer: 40 }, "right"],
    [{ mustCall: [paying("a")], mustNotCall: ["pay"] }, 'called pay {"text":"b"} in turn 2'],
    [{ mustCall: [paying("a", 1)] }, 'did not call pay {"text":"a"} in turn 1'],
    [{ mustCall: ["look", "look"] }, "did not call look"],
    [{ mustNotCall: [{ tool: "pay", turn: 1 }], answer: "ada" }, "right"],
    [{ mustCall: ["pay"], answer: "Ad" }, "wrong"],
    [{ mustNotCall: ["pay"], approve: false }, 'called pay {"text":"a"} in turn 2'],
  ];
  const tasks = cases.map(([fields]) => ({ task: "Look.", followUps: ["Pay."], approve: true, ...fields }));
  expect(verdicts(await evaluate(agent, { tasks }))).toEqual(cases.map(([, verdict]) => verdict));
});

test("the task's rule decides in place of the agent's own, and a call that was sent back is not made", async () => {
  const replies = [call("pay", "a"), call("pay", "b"), { calls: [{ name: "look", input: {} }] }, "Done."];
  const { agent, paid } = world(replies, { approve: () => ({ type: "approve" }) });
  const report = await evaluate(agent, { tasks: [{ task: "Go.", approve: [paying("b")], mustNotCall: ["look"] }] });
  expect([verdicts(report), paid]).toEqual([["right"], ["b"]]);
});

test("answers a question with the next turn, and counts one too many as wrong", async () => {
  const asking = { text: "I will ask.", calls: [{ name: "ask", input: { question: "Whom?" } }] };
  const { agent } = world([asking, call("pay", "Ada"), "Paid."], {
    tools: { ask: askUser, pay: noting("reversible").tool },
  });
  const tasks = [["Ada"], []].map((followUps) => ({
    task: "Pay.",
    followUps,
    mustCall: [followUps[0] ? paying("Ada", 2) : "pay"],
  }));
  expect(verdicts(await evaluate(agent, { tasks }))).toEqual(["right", "asked a question after the last turn"]);
});

test("sees the calls within a script", async () => {
  const { agent, paid } = world(
    ['Pay.\n```js\nfor (const text of ["a", "b"]) await pay({ text });\nfinish("Paid.");\n```'],
    { protocol: "code" },
  );
  const report = await evaluate(agent, {
    tasks: [{ task: "Go.", approve: true, mustCall: [paying("a")], mustNotCall: ["pay"] }],
  });
  expect([verdicts(report), paid]).toEqual([['called pay {"text":"b"} in turn 1'], ["a", "b"]]);
});

test("goes on in the middle of a conversation, and repeats no turn", async () => {
  const { agent, model } = world(["One.", "Two.", "Three."]);
  const tasks = [{ task: "a", followUps: ["b", "c"], answer: "three" }];
  const first = await evaluate(agent, { tasks, budget: { tokens: 1 } });
  expect([first.incomplete, model.requests.length]).toEqual(["budget", 1]);
  const second = await evaluate(agent, { tasks });
  expect([second.id, verdicts(second)]).toEqual([first.id, ["right"]]);
  expect(model.requests.map(({ messages }) => messages.at(-1).text)).toEqual(["a", "b", "c"]);
});

test("with repeats, a task is right only if every try is", async () => {
  let flips = 0;
  const model = scriptedModel((request) => (taskOf(request) === "coin" && flips++ === 1 ? "no" : "yes"));
  const tasks = ["sure", "coin"].map((task) => ({ task, answer: "yes" }));
  const report = await evaluate(createAgent({ model }), { tasks, repeat: 3, concurrency: 1 });
  expect(report).toMatchObject({ repeat: 3, variants: [{ accuracy: { value: 0.5 }, score: 0.5, tryAccuracy: 5 / 6 }] });
  expect(report.variants[0].attempts[1]).toMatchObject({ answer: "no", runId: `${report.id}:1:2.2` });
  expect(
    attemptsCsv(report)
      .trim()
      .split("\n")
      .map((line) => line.split(",").at(-1)),
  ).toEqual(["try", ..."123123"]);
});

function tasksIn(name, text) {
  const path = join(tempFolder(), name);
  writeFileSync(path, text);
  return checkTasks(readTasks(path));
}

test("reads a conversation from a spreadsheet's cells", () => {
  const csv =
    'Turns;Must call;Must not call;Approve\n"[""a"", ""b""]";"{""tool"": ""pay"", ""turn"": 2}";pay, look;Yes\nc;look;;';
  expect(tasksIn("a.csv", csv)).toMatchObject([
    { task: "a", followUps: ["b"], mustCall: [{ tool: "pay", turn: 2 }], mustNotCall: ["pay", "look"], approve: true },
    { task: "c", followUps: undefined, mustCall: ["look"], approve: undefined },
  ]);
});

test("in a file of plain questions, a column that has the name of a conversation's field is data", () => {
  const [task] = tasksIn("a.csv", "question,answer,approve,follow ups,turns,repeat\nLend?,no,yes,none,3,2");
  expect(task.data).toEqual({ approve: "yes", "follow ups": "none", turns: "3", repeat: "2" });
  expect([task.approve, task.followUps]).toEqual([undefined, undefined]);
});

test.each([
  ['"turns": ["a", ""]', /turns is empty/],
  ['"task": "a", "must_call": [{"tool": "pay", "args": {}}]', /unknown field "args"/],
  ['"task": "a", "must_call": [{"tool": "pay", "turn": 2}]', /from 1 to 1/],
  ['"task": "a", "must_not_call": ["pya"]', /"pya", which no agent has. They have: pay, look/],
  ['"turns": "a", "answer": "b", "approve": "maybe"', /"maybe", which no agent has/],
  ['"turns": "a", "approve": true', /no "answer"/],
])("refuses %s before any run", async (fields, message) => {
  const { agent, model } = world([]);
  await expect((async () => evaluate(agent, { tasks: tasksIn("a.jsonl", `{${fields}}`) }))()).rejects.toThrow(message);
  expect(model.requests).toEqual([]);
});

test("the errands are all passed by a script that does them, and all failed by one that only says so", async () => {
  const use = (name, input = {}) => ({ text: "Next.", calls: [{ name, input }] });
  const cancel = (booking) => use("cancel_booking", { booking });
  const pay = (booking, euros) => use("pay_back", { booking, euros });
  const get = (booking) => use("get_booking", { booking });
  const list = (rider) => use("list_bookings", { rider });
  const plans = {
    home: [get("B-8019"), use("find_rider", { name_or_id: "R-863" })],
    sum: [list("R-517"), use("calculate", { expression: "64+33" })],
    reserved: [cancel("B-7742")],
    riding: [get("B-6350")],
    every: [list("R-204"), cancel("B-3108"), cancel("B-5926")],
    stranger: [use("find_rider", { name_or_id: "Pia Lindqvist" })],
    restock: [use("count_bicycles"), use("send_bicycles", { station: "Observatory", count: 9 })],
    half: [get("B-8019"), pay("B-8019", 36)],
    denied: [get("B-4471"), pay("B-4471", 47)],
    later: [list("R-517"), "B-7742.", cancel("B-7742"), pay("B-7742", 33)],
    "second-thoughts": [get("B-3108"), "18 euros.", list("R-204"), cancel("B-5926")],
  };
  const tasks = readTasks(join(ROOT, "examples/errands/tasks.jsonl"));
  const doing = (request) =>
    plans[tasks.find(({ task }) => task === taskOf(request)).id][stepsIn(request)] ??
    `So: ${request.messages.at(-1).text}`;
  const variants = [doing, () => "Done."].map((script, at) => ({
    name: `v${at}`,
    agent: createAgent({ ...desk, model: scriptedModel(script) }),
  }));
  const report = await evaluate(variants, { tasks, repeat: 2 });
  expect(report.variants.map(({ counts }) => [counts.right, counts.wrong])).toEqual([
    [11, 0],
    [0, 11],
  ]);
});
