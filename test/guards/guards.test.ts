import { describe, expect, test } from "vitest";
import { floodGuard, grounded, mismatchGuard } from "../../src/guards/index.ts";
import { announcedInstead } from "../../src/guards/mismatch.ts";
import { call, reader, runOn } from "./harness.ts";

describe("loop", () => {
  const tools = { get: reader(({ key }) => `value of ${key}`) };
  const gets = (keys: string) => [...keys].map((key) => call("get", { key }));

  test.each([
    ["abc", "done", []],
    ["aaaa", "stopped", ["note", "stop"]],
    ["abababab", "stopped", ["note", "note", "stop"]],
    ["abacad", "done", ["note", "note"]],
    ["abacaa", "stopped", ["note", "note", "stop"]],
  ])("%s ends as %s", async (keys, status, expected) => {
    const { result, kinds } = await runOn(gets(keys), { tools });
    expect([result.status, result.reason, kinds]).toEqual([status, status === "done" ? undefined : "loop", expected]);
  });

  test("the order of keys makes no new input", async () => {
    const { result } = await runOn(
      [call("get", { a: 1, b: 2 }), call("get", { b: 2, a: 1 }), call("get", { a: 1, b: 2 })],
      { tools },
    );
    expect(result.reason).toBe("loop");
  });

  test("a changing result warns but never stops, even where the change is cut from view", async () => {
    let n = 0;
    const get = reader(() => `${"x".repeat(50)}${n++}${"x".repeat(50)}`, { maxChars: 20 });
    const { result, kinds } = await runOn(gets("aaaa"), { tools: { get } });
    expect([result.status, kinds.filter((kind) => kind === "note").length]).toEqual(["done", 3]);
  });

  test("a repeatable tool is exempt", async () => {
    expect((await runOn(gets("aaaaa"), { tools: { get: reader(() => "wait", { repeatable: true }) } })).kinds).toEqual(
      [],
    );
  });

  test("a user's message starts the count again", async () => {
    const { agent, result } = await runOn(gets("aaaaa"), { tools });
    expect((await agent.resume(result.id, { message: "Twice more." })).status).toBe("done");
  });
});

describe("flood", () => {
  const shown = async (text, options = {}, more = {}) =>
    (await runOn([call("get")], { tools: { get: reader(() => text, more) }, ...options })).result.steps[0].actions[0]
      .observation.text;

  test("shows the head and the tail, and the full length", async () => {
    expect(await shown("0123456789abcdef", {}, { maxChars: 8 })).toBe(
      "012345\n[truncated, 16 chars total] For the rest, call read_more with step=1, offset=6.\nef",
    );
    expect(await shown("01234567", {}, { maxChars: 8 })).toBe("01234567");
  });

  test.each([
    [undefined, undefined, 16_000],
    [undefined, 30_000, 30_000],
    [2048, undefined, 1024],
    [2048, 30_000, 3072],
  ])("with a window of %s and maxChars %s it keeps %s", async (contextTokens, maxChars, kept) => {
    expect(
      (await shown("#".repeat(40_000), { info: { contextTokens } }, { maxChars })).replace(/[^#]/g, ""),
    ).toHaveLength(kept);
  });

  test("never cuts a character in two", async () => {
    expect(await shown("😀".repeat(20), {}, { maxChars: 12 })).toMatch(/^😀+\n.*\n😀+$/u);
  });

  test("the pager reads what was cut", async () => {
    const replies = [call("get"), ...[6, 14, 99].map((offset) => call("read_more", { step: 1, offset }))];
    const { result } = await runOn(replies, {
      tools: { get: reader(() => "0123456789abcdef") },
      plugins: [floodGuard({ maxChars: 8, pager: true })],
    });
    expect(result.steps.flatMap(({ actions }) => actions.map(({ observation }) => observation.text))).toEqual([
      expect.stringContaining("read_more with step=1, offset=6"),
      "6789abcd\n[6 to 14 of 16 chars; go on with offset=14]",
      "ef\n[14 to 16 of 16 chars; that is the end]",
      expect.stringContaining("Only 16 characters"),
    ]);
  });

  test("refuses a limit that is none", () => {
    expect(() => floodGuard({ maxChars: 0 })).toThrow(/whole number above 0 as maxChars/);
  });
});

describe("long thoughts", () => {
  const tools = { get: reader(({ n }) => n) };
  test.each([
    [{ text: "word ".repeat(50) }, []],
    [{ text: "word ".repeat(51) }, ["note"]],
    [{ text: "思考".repeat(60) }, ["note"]],
    [{ text: "", reasoning: "word ".repeat(99) }, []],
    [{ text: `<think>${"word ".repeat(99)}</think>` }, []],
  ])("reminds once, and only of written thoughts: case %#", async (reply, expected) => {
    expect(
      (
        await runOn(
          [1, 2, 3].map((n) => ({ ...call("get", { n }), ...reply })),
          { tools },
        )
      ).kinds,
    ).toEqual(expected);
  });
});

describe("mismatch", () => {
  const names = ["read_file", "delete_file", "search", "lookup"].map((name) => ({ name }));
  test.each([
    ["I will use read_file to look.", "delete_file", "read_file"],
    ["Let me read the file first.", "delete_file", "read_file"],
    ["I need to search for it.", "lookup", "search"],
    ["I'll call `readFile`.", "delete_file", "read_file"],
    ["我需要调用read_file看看。", "delete_file", "read_file"],
    ["I will search, after looking up the date.", "lookup", undefined],
    ["The search gave nothing.", "lookup", undefined],
    ["I should not use search again.", "lookup", undefined],
    ["I used read_file, and it is empty.", "delete_file", undefined],
    ["Find the date, then I will search.", "lookup", undefined],
  ])("%j before %s announces %s", (thought, called, announced) => {
    expect(announcedInstead(thought, [called], names)).toBe(announced);
  });

  const slip = (n) => call("delete_file", { n }, "I will use read_file.");
  test("whoever approves sees the flag", async () => {
    const tools = { read_file: reader(() => ""), delete_file: reader(() => "", { risk: "irreversible" }) };
    const { result } = await runOn([slip(1)], { tools });
    expect(result.pending[0].flags).toEqual(["The thought names read_file, but the action calls delete_file."]);
  });

  test("with hold, the action runs only if the model insists", async () => {
    const ran = [];
    const tools = { read_file: reader(() => ""), delete_file: reader(({ n }) => ran.push(n)) };
    const { result } = await runOn([slip(1), slip(2)], { tools, plugins: [mismatchGuard({ hold: true })] });
    expect([result.status, ran]).toEqual(["done", [2]]);
    const [{ problem, actions }] = result.steps;
    expect(actions[0].observation).toEqual({ text: problem, error: "skipped" });
  });
});

describe("grounded", () => {
  const steps = [
    {
      actions: [{ observation: { text: "The tower is 1,250.46 m tall. It’s “a needle of\nglass and steel”. 7,300" } }],
    },
    { actions: [{ observation: { text: "No page on 999.", error: "failed" } }] },
  ];
  const about = { steps, task: "Is it above 40 m?" };
  test.each([
    "1250.46 m, above 40",
    "About 1,250.5 m",
    "1250 m",
    '"A needle … steel."',
    "1. Yes\n2. 300",
    { "9": [1250.46, "yes"] },
  ])("passes %j", (answer) => expect(grounded(answer, about)).toBe(true));
  test.each([
    ["It is 125 m", "125"],
    ["1250.47", "1250.47"],
    ["999", "999"],
    ["“a needle of gold”", "“a needle of gold”"],
    [{ height: 41 }, "41"],
  ])("sends back %j", (answer, named) => expect(grounded(answer, about)).toContain(`has ${named}.`));

  test("counts what the user said in an earlier turn", async () => {
    const { agent, result } = await runOn(
      ["a", "b", "7 it is"].map((answer) => call("finish", { answer })),
      { verify: grounded },
    );
    await agent.resume(result.id, { message: "Mine is 7." });
    expect((await agent.resume(result.id, { message: "Which?" })).answer).toBe("7 it is");
  });

  test("serves as an agent's verify", async () => {
    const replies = [call("finish", { answer: "12" }), call("get"), call("finish", { answer: "12" })];
    const { result } = await runOn(replies, { tools: { get: reader(() => 12) }, verify: grounded });
    expect([result.verified, result.steps.length]).toEqual([true, 3]);
  });
});
