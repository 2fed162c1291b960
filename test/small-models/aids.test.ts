import { describe, expect, test } from "vitest";
import { z } from "zod";
import { createAgent, tool } from "../../src/index.ts";
import { scriptedModel } from "../../src/testing/scripted-model.ts";
import { calculate } from "../../src/tools/index.ts";

const SMALL = { parameters: 3e9, local: true };
const define = (fields, run, risk = "read") => tool({ description: "A tool.", input: z.object(fields), risk, run });
const tools = {
  find_guest: define({ name: z.string() }, ({ name }) => (name === "Ida" ? { id: "G-41" } : "Error: no such guest.")),
  list_bookings: define({ guest_id: z.string() }, () => [
    { id: "B-17", nights: 12 },
    { id: "B-18", nights: 30 },
  ]),
  get_guest: define({ guest_id: z.string() }, () => ({ town: "Bergen" })),
  get_booking: define({ booking_id: z.string() }, () => ({ state: "open" })),
  cancel_booking: define({ booking_id: z.string() }, () => "OK", "reversible"),
};
const READS = ["find_guest", "list_bookings", "get_guest", "get_booking"];
const call = (name, input, text = "I need this.\n") => ({ text, calls: [{ name, input }] });
const LOOK = [call("find_guest", { name: "Ida" }), call("list_bookings", { guest_id: "G-41" })];
const cancel = (booking_id, text?) => call("cancel_booking", { booking_id }, text);

async function run(script, { info = SMALL, task = "Cancel the bookings of Ida.", ...options } = {}) {
  const model = scriptedModel((_request, i) => script[i] ?? "That is all.\nAnswer: done", info);
  const agent = createAgent({ model, tools, ...options });
  const result = await agent.run(task);
  const { prompt } = (await agent.journal.read(result.id)).find(({ type }) => type === "prompt");
  const offered = model.requests.map(({ constraint }) => constraint?.tools.map(({ name }) => name));
  return { result, prompt, offered, requests: model.requests };
}

describe("who gets aids", () => {
  test.each([
    ["a hosted model", { info: {} }],
    ["a large model on a server", { info: { parameters: 70e9 } }],
    ["an agent that declines them", { aids: false }],
    ["an agent without tools", { tools: {} }],
  ])("not %s", async (_name, options) => {
    const { prompt, requests } = await run([], options);
    expect([prompt.aids, prompt.examples, requests[0].constraint]).toEqual([undefined, [], undefined]);
  });

  test("a large local model gets the holds, and the prompt of a hosted one", async () => {
    const [large, hosted] = [
      await run([cancel("B-99")], { info: { parameters: 70e9, local: true } }),
      await run([], { info: {} }),
    ];
    expect([large.prompt.system, large.prompt.examples]).toEqual([hosted.prompt.system, []]);
    expect(large.result.steps[0].actions[0].observation.error).toBe("denied");
  });

  test("a tiny model is shown sums for a calculator, must act before it may finish, and may not go on for ever", async () => {
    const step = (name, input) => JSON.stringify({ thought: "", action: { tool: name, input } });
    const script = [
      step("calculate", { expression: "2+3" }),
      step("calculate", { expression: "5" }),
      step("finish", { answer: "5" }),
    ];
    const { prompt, requests } = await run(script, {
      info: { parameters: 135e6, protocol: "structured" },
      tools: { calculate },
    });
    const names = ({ schema }) => schema.properties.action.anyOf.map(({ properties }) => properties.tool.enum[0]);
    expect(requests.map(names)).toEqual([["calculate"], ["calculate", "finish"], ["finish"]]);
    expect(prompt.examples[1].text).toContain('"tool": "calculate"');
  });

  test.each(["native", "structured", "text"])("the %s prompt has no placeholder to copy", async (protocol) => {
    const { prompt } = await run([], { protocol, limits: { steps: 1 } });
    expect(JSON.stringify([prompt.system, prompt.examples])).not.toMatch(/…|name=\\"value|Final Answer: the answer/);
  });

  test("the user's own sentence and examples stay", async () => {
    const examples = [{ task: "Mine.", steps: [], thought: "Easy.", answer: "Yes." }];
    const { prompt } = await run([], { prompts: { native: "Be quick." }, examples });
    expect(prompt.system).toMatch(/Be quick\.$/);
    expect(prompt.examples.slice(-2).map(({ text }) => text)).toEqual(["Mine.", "Easy.\nAnswer: Yes."]);
  });
});

describe("a small model's reply", () => {
  test("is parted into the thought and the answer, and goes back whole", async () => {
    const model = scriptedModel(["It is open.\nAnswer: open", "Answer: yes"], SMALL);
    const agent = createAgent({ model, tools });
    const { id, steps } = await agent.run("Is it open?");
    expect(steps).toMatchObject([{ thought: "It is open.", answer: "open" }]);
    await agent.resume(id, { message: "Sure?" });
    expect(model.requests[1].messages.at(-2).text).toBe("It is open.\nAnswer: open");
  });

  test("is the answer as it stands where a server enforced no label", async () => {
    expect((await run(["Nothing is to be done."])).result.answer).toBe("Nothing is to be done.");
  });

  test("must be a call where only finish gives an answer", async () => {
    const { requests, offered, result } = await run([call("finish", { answer: "done" })], { verify: () => true });
    expect([requests[0].constraint.answer, offered[0].at(-1), result.answer]).toEqual([undefined, "finish", "done"]);
  });

  test("follows a result that repeats the task and short instructions", async () => {
    const { requests } = await run(LOOK, { instructions: "Be brief." });
    expect(requests[1].messages.at(-1).text).toBe('{"id":"G-41"}\n\nTask: Cancel the bookings of Ida.\nBe brief.');
    expect(requests[1].stop).toEqual(["\n\nTask: Cancel the bookings of I"]);
  });
});

describe("what it may call next", () => {
  test("no change to a record before anything has been read", async () => {
    expect((await run(LOOK)).offered.slice(0, 2)).toEqual([READS, Object.keys(tools)]);
  });

  test("an agent that only looks things up must begin with a call, unless it is greeted", async () => {
    const first = async (task) =>
      (await run([], { tools: { find_guest: tools.find_guest }, task })).requests[0].constraint;
    expect(await first("Which id does the guest Ida have?")).toEqual({
      thought: expect.objectContaining({ opening: expect.any(String) }),
      tools: [expect.anything()],
    });
    expect((await first("Good morning!")).answer).toBe("Answer:");
  });

  test("a name from the worked example is sent back unless the task has it, and the tool stays on offer", async () => {
    const options = { tools: { search: define({ query: z.string() }, () => "23:40"), find_guest: tools.find_guest } };
    const script = [call("search", { query: "Valmor ferry times" }), call("search", { query: "ferry times" })];
    const errors = ({ result }) => result.steps.slice(0, 2).map(({ actions }) => actions[0].observation.error);
    const copied = await run(script, { ...options, task: "When does the last ferry leave?" });
    expect([errors(copied), copied.offered[1]]).toEqual([
      ["denied", undefined],
      ["search", "find_guest"],
    ]);
    expect(copied.requests[1].constraint.answer).toBeUndefined();
    expect(errors(await run(script, { ...options, task: "When is the ferry to Valmor?" }))).toEqual([
      undefined,
      undefined,
    ]);
  });

  test("after an invented id, no tool that needs that id, and the mistake is not shown", async () => {
    const { offered, requests } = await run([call("list_bookings", { guest_id: "ID-123" }), ...LOOK]);
    expect(offered.slice(1, 3)).toEqual([["find_guest", "get_booking"], Object.keys(tools)]);
    expect(JSON.stringify(requests[1].messages)).not.toContain("ID-123");
    expect(requests[1].messages.at(-1).text).toContain("list_bookings needs the real guest_id");
  });

  test("after an error, the same tool with any other input", async () => {
    const { requests } = await run([call("find_guest", { name: "Ada" })]);
    expect(requests[1].constraint.tools[0].input.anyOf[0].properties.name.not).toEqual({ const: "Ada" });
  });

  test("a change that failed is not made again, is never narrowed, and is open once more after a read", async () => {
    const failing = { ...tools, cancel_booking: define({ booking_id: z.string() }, () => "Error: busy", "reversible") };
    const { result, requests, offered } = await run([...LOOK, cancel("B-17"), cancel("B-17"), LOOK[1]], {
      tools: failing,
    });
    expect(requests[3].constraint.tools.at(-1)).toEqual({
      name: "cancel_booking",
      input: requests[3].tools.at(-1).input,
    });
    expect(result.steps[3].actions[0].observation.text).toContain("has just failed");
    expect(offered.slice(4, 6)).toEqual([READS, Object.keys(tools)]);
  });

  test("a tool that polls may be asked the same again", async () => {
    const poll = tool({
      description: "Polls.",
      input: z.object({}),
      risk: "read",
      repeatable: true,
      run: () => "Error: not yet",
    });
    const { result, offered } = await run(Array(4).fill(call("poll", {})), { tools: { ...tools, poll } });
    expect([result.steps[3].actions[0].observation.text, offered[4]]).toEqual([
      "Error: not yet",
      expect.arrayContaining(["poll"]),
    ]);
  });

  test("never nothing at all", async () => {
    const options = { tools: { get_guest: tools.get_guest }, verify: () => true, limits: { steps: 2 } };
    expect((await run([call("get_guest", { guest_id: "X-99" })], options)).offered[1]).toEqual(["get_guest", "finish"]);
  });

  test("after a repeated change, only reads", async () => {
    const { offered, result } = await run([...LOOK, cancel("B-17"), cancel("B-17")]);
    expect([result.steps[3].actions[0].observation.error, offered[4]]).toEqual(["denied", READS]);
  });
});

describe("what it is told of a task", () => {
  const grow = define({ rate: z.number() }, () => 107);

  test("how to give a percentage, once, and only if a tool takes a decimal", async () => {
    const notes = async (task, offered) => {
      const { requests } = await run([call("grow", { rate: 0.07 })], { task, tools: offered });
      return JSON.stringify(requests.at(-1).messages).split("as a fraction").length - 1;
    };
    expect(await notes("What is 100 after growing by 7%?", { grow })).toBe(1);
    expect(await notes("What is 100 after growing by 0.07?", { grow })).toBe(0);
    expect(await notes("Which guest has 7% off?", tools)).toBe(0);
  });

  test("a question opens with a look-up, and an order does not", async () => {
    const opening = async (task) => (await run([], { task, tools: { grow } })).requests[0].constraint.thought.opening;
    expect(await opening("How large will my savings be?")).toBe("First, I need to find");
    expect(await opening("Grow my savings by a tenth of their size.")).toBeUndefined();
  });
});

describe("what is sent back", () => {
  test.each([
    ["as a name", "Who made booking B-17?", call("find_guest", { name: "B-17" }), "get_booking"],
    ["as another id", "Who made booking B-17?", call("get_guest", { guest_id: "B-17" }), "get_booking"],
    ["from JSON", 'Whose is {"guestId": "G-41"}?', call("find_guest", { name: "G-41" }), "list_bookings, get_guest"],
  ])("an id that is given %s, once", async (_name, task, misplaced, takers) => {
    const { result } = await run([misplaced, misplaced], { task });
    const [first, second] = result.steps.map(({ actions }) => actions[0]?.observation);
    expect(first.text).toMatch(new RegExp(`^Sent back: .* take: ${takers}.$`));
    expect(second.error).toBeUndefined();
  });

  test.each([
    ["in its own field", "Who made booking B-17?", call("get_booking", { booking_id: "B-17" })],
    ["that nothing has named", "Who is G-41?", call("get_guest", { guest_id: "G-41" })],
  ])("not an id %s", async (_name, task, reply) => {
    expect((await run([reply], { task })).result.steps[0].actions[0].observation.error).toBeUndefined();
  });

  const problemOf = async (script, answer) =>
    (await run([...script, `Answer: ${answer}`])).result.steps[script.length].problem;

  test.each([
    "I cancelled B-17.",
    "The bookings have been successfully canceled.",
    "I will now cancel them.",
    "They will be cancelled.",
  ])("a change that no action made: %s", async (answer) => {
    expect(await problemOf(LOOK, answer)).toContain("cancel_booking has not been run");
  });

  test("one of two changes that was not made", async () => {
    expect(await problemOf([...LOOK, cancel("B-17")], "I cancelled B-17 and B-18.")).toContain("for B-18");
  });

  test.each([
    [LOOK, "I have not cancelled B-17."],
    [LOOK, "A booking is cancelled by phone."],
    [LOOK, "Shall I cancel B-17?"],
    [LOOK, "Ida stays 42 nights."],
    [[...LOOK, cancel("B-17")], "I cancelled B-17, but B-18 is still open."],
  ])("not a true account, case %#", async (script, answer) => {
    expect(await problemOf(script, answer)).toBeUndefined();
  });

  test("an answer that the model insists on is taken, and flagged", async () => {
    const { result } = await run([...LOOK, ...Array(3).fill("Answer: I cancelled them.")]);
    expect([result.status, result.steps.length, result.steps[4].flags.length]).toEqual(["done", 5, 1]);
  });

  test.each(["She lives in Oslo.", "Ida stays 43 nights."])(
    "a fact from no result, and a read must follow: %s",
    async (answer) => {
      const { result, requests, offered } = await run([...LOOK, `Answer: ${answer}`]);
      expect(result.steps[2].problem).toContain("in no result");
      expect([offered[3], requests[3].constraint.answer]).toEqual([READS, undefined]);
    },
  );

  test.each([
    ["So: $3,024 (padding) + $864 (old floor) + $7344 = $12192.", "3024 + 864 + 7344"],
    ["Total = 9 eggs/day * $2/egg = $19/day", "9 * 2"],
    ["It is 50 + 100 - 20 = 130, and 10 / 3 = 3.33.", undefined],
    ["2x + 100 = 300, and 30% of 130 = 39. For 3 days 4 * 5 = 20.", undefined],
  ])("a slip in a sum, with the reasoning kept: %s", async (thought, sum) => {
    const { result, requests } = await run([`${thought}\nAnswer: done`], {
      tools: { calculate },
      task: "Add 1 and 2.",
    });
    expect(result.steps[0].problem?.split(" is ")[0]).toBe(sum);
    expect(requests[1]?.messages.at(-2).text).toBe(sum && `${thought}\nAnswer: done`);
  });

  test("an answer in place of the look-up that its thought announces", async () => {
    const { result } = await run([...LOOK, "The town is not given, so I look it up.\nAnswer: none"]);
    expect(result.steps[2].problem).toContain("in no result");
  });

  test("a change that rests on a figure from no result", async () => {
    const errorAfter = async (thought) =>
      (await run([...LOOK, cancel("B-17", thought)])).result.steps[2].actions[0].observation.error;
    expect(await errorAfter("B-17 costs 977, which is more.")).toBe("denied");
    expect(await errorAfter("12 + 30 = 42, and 42 * 30 = 1260.")).toBeUndefined();
  });
});
