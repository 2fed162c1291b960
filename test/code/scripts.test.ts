import { readFileSync } from "node:fs";
import { describe, expect, it } from "vitest";
import { z } from "zod";
import { grounded, toolSearch } from "../../src/guards/index.ts";
import { createAgent, tool } from "../../src/index.ts";
import { replay, scriptedModel } from "../../src/testing/index.ts";
import { following, sent } from "../support/agents.ts";
import { giving, js, RECEIPTS, REFUND_LATE, shop, told } from "./shop.ts";

/** What the model is told of each script, in one run. */
const observed = async (scripts, options = {}) =>
  told(await shop([...scripts, 'finish("Done.")'], options).agent.run("Go.")).slice(0, scripts.length);

describe("a script", () => {
  it("makes many calls in one step, each an action under it", async () => {
    const { agent, model, ran } = shop([REFUND_LATE]);
    const result = await agent.run("Refund the late orders.", { id: "run" });
    expect(result).toMatchObject({ status: "done", answer: RECEIPTS });
    expect(ran).toEqual(["list", "O-1001", "O-1002", "O-1004"]);
    expect(model.requests).toHaveLength(1);
    expect(result.steps[0].actions.map(({ callId, tool, parent }) => [callId, tool, parent])).toEqual([
      ["run-1-1", "script", undefined],
      ["run-1-1.1", "list", "run-1-1"],
      ...[2, 3, 4].map((n) => [`run-1-1.${n}`, "refund", "run-1-1"]),
    ]);
    expect(result.steps[0].actions[2].origins).toEqual([{ path: "id", value: "O-1001", from: "observation", step: 1 }]);
  });

  it("shows the model its log, and not the results, however large", async () => {
    const rows = Array.from({ length: 30_000 }, (_, id) => ({ id, note: "unseen" }));
    const scripts = ['const all = await rows(); console.log("rows:", all.length, all.at(-1).id)', "finish(all[7].id)"];
    const { agent, model } = shop(scripts, { tools: { rows: giving(() => rows) }, info: { contextTokens: 4000 } });
    expect(await agent.run("Count.", { id: "run" })).toMatchObject({ answer: "7" });
    expect(model.requests[1].messages.at(-1)).toEqual({ role: "user", text: "Observation: rows: 30000 29999" });
    expect(sent(model.requests[1])).not.toContain("unseen");
    expect(JSON.stringify(await agent.journal.read("run")).length).toBeLessThan(100_000);
  });

  it("gets each value with its type", async () => {
    const values = ["12", 12, "", undefined, null, '{"a":1}', { a: [true] }, "a\0\ud83d\u2028"];
    const tools = { value: giving(({ n }) => values[n]) };
    const script = `const all = []; for (let n = 0; n < 8; n++) all.push(await value({ n }));
      console.log(all.map((one) => JSON.stringify(one) ?? "undefined").join(" "))`;
    const expected = values.map((one) => JSON.stringify(one) ?? "undefined").join(" ");
    expect(await observed([script], { tools })).toEqual([expected]);
  });

  it("keeps values, functions and classes, and may declare a name again", async () => {
    const scripts = [
      "const seen = new Map([[1, 2]]); let n = 1; function more() { return ++n } class A {} loose = 5; return more()",
      "const seen = 'again'; console.log(seen, more(), n, new A() instanceof A, loose); const list = await list()",
      "console.log(seen, (await list()).length, new Set([1]), new Map([['k', 1n]]), NaN)",
    ];
    const [first, second, third] = await observed(scripts);
    expect(first).toBe("2");
    expect(second).toMatch(/^again 3 3 true 5\nError at line 1: ReferenceError: list is not initialized/);
    expect(third).toBe('again 4 [1] {"k":"1"} NaN');
  });

  it("keeps the earlier value of a name whose new declaration it did not reach", async () => {
    const texts = await observed([
      "const a = 1; let b = 2; var c = 3; class D {}; const sum = () => a + b + later",
      "const reached = 4; null.x; const a = 0; let b = 0; var c = 0; class D {}; const fresh = 0",
      "b++; const later = 10; console.log(a, b, c, typeof D, reached, typeof fresh); finish(''); const reached2 = 1",
      "console.log(sum(), typeof reached2)",
    ]);
    expect(texts.slice(2)).toEqual([expect.stringMatching(/^1 3 3 function 4 undefined\n/), "14 undefined"]);
  });

  it("frees the value of a name that is declared again", async () => {
    const scripts = [1, 2, 3, 4, 5].map((n) => `const rows = new Uint8Array(3e6); console.log(${n})`);
    expect(await observed(scripts, { limits: { scriptMb: 8 } })).toEqual([..."12345"]);
  });

  it("finds a tool by search and calls it, and keeps a variable that has the name of one it never saw", async () => {
    const tools = Object.fromEntries([..."abcdefg", "total"].map((name) => [name, giving(() => name)]));
    const scripts = ['const total = 5; console.log(await find_tools({ query: "g" }))', "console.log(total, await g())"];
    const texts = await observed(scripts, { tools, plugins: [toolSearch({ maxTokens: 1 })] });
    expect(texts).toEqual([expect.stringContaining("async function g()"), "5 g"]);
  });

  it("names the line of its error, and the changes that stand", async () => {
    const texts = await observed([
      "function first(list) {\n  return list[0].id;\n}",
      'console.log("a");\nawait refund({ id: "O-7" });\nfirst([]);',
      "const a = 1;\nconst b = ;\nawait list()",
      'await list();\n\nawait refund({ id: "O-0" });',
      "if (true) {\n  list()",
      'throw "up"',
      "await new Promise(() => {})",
    ]);
    expect(texts[1]).toMatch(/^a\nError at line 3: TypeError: .*\n3 \| first\(\[\]\);\n/);
    expect(texts[1]).toContain('not undone:\n- refund({"id":"O-7"})');
    expect(texts[2]).toMatch(/^Error at line 2: SyntaxError.*\n2 \| const b = ;\nNothing ran\.$/);
    expect(texts[3]).toMatch(/^Error at line 3: ToolError: no such order/);
    expect(texts[4]).toMatch(/^Error at line 2: SyntaxError/);
    expect(texts[5]).toBe("Error: up");
    expect(texts[6]).toContain("nothing will settle");
  });

  it("is told which tools there are when it awaits one that is made up", async () => {
    const [madeUp, misspelt] = await observed(["await list_all({})", "console.log(totl)"]);
    expect(madeUp).toMatch(/There is no such tool\. Use one of these: .*list/);
    expect(misspelt).not.toContain("no such tool");
  });

  it("can catch a failure, a bad input, a time-out and a guard's denial", async () => {
    const tools = { slow: giving(() => new Promise(() => {}), { timeoutMs: 5 }) };
    const plugins = [
      { name: "no", beforeAction: (_, call) => (call.tool === "list" ? { kind: "deny", text: "No." } : undefined) },
    ];
    const script = `for (const call of [() => refund({ id: "O-0" }), () => refund({ id: 5 }), slow, list])
      try { await call() } catch (error) { console.log(error instanceof Error, error.name, error.message) }`;
    expect((await observed([script], { tools, plugins }))[0].split("\n")).toEqual([
      "true ToolError no such order",
      expect.stringMatching(/^true ToolError the input does not fit refund/),
      expect.stringMatching(/^true ToolError the tool timed out/),
      "true DeniedError No.",
    ]);
  });

  it("is told of slips that would give a wrong result in silence", async () => {
    const tools = { text: giving(() => '{"total":5}') };
    const { agent, ran } = shop(
      [
        // biome-ignore lint/suspicious/noTemplateCurlyInString: it is the script's
        "finish(`There are ${list()}`)",
        'await refund({ id: "O-1", amount: undefined * 2 })',
        "finish((await text()).total)",
        'refund({ id: "O-0" }); finish("Refunded.")',
        "await text()",
        'finish("Done.")',
      ],
      { tools },
    );
    const texts = told(await agent.run("Go."));
    const expected = ["Put await", "NaN cannot", "JSON.parse", "no such order", 'nothing.\ntext gave "{', "no output"];
    expect(texts).toEqual(expected.map((words) => expect.stringContaining(words)));
    expect(ran).toEqual(["list"]);
  });

  it.each(["await list().length", "for (const order of list());", "list().filter(Boolean)"])(
    "is told that %s lacks an await",
    async (script) => expect((await observed([script]))[0]).toMatch(/^Error at line 1: .*Put await/),
  );

  it("pages through a log that was cut, and may log a page whole", async () => {
    const page = (offset) => `console.log("Page:", await read_more({ step: 1, offset: ${offset} }))`;
    const texts = await observed(['console.log("x".repeat(40_000))', page(12_000), `${page(0)}; ${page(1)}`]);
    expect(texts.map((text) => text.includes("[truncated"))).toEqual([true, false, true]);
  });

  it("ends at finish, whatever catches it, and waits for the calls that it did not await", async () => {
    const { agent, ran } = shop([
      'async function main() { await refund("O-1", "2"); console.log("in") }\nmain();',
      'refund({ id: "O-2" }); try { finish({ answer: "One." }) } catch { await refund({ id: "O-3" }) }',
    ]);
    const result = await agent.run("Go.");
    expect([result.answer, told(result)[0], ran]).toEqual(["One.", "in", ["O-1 2", "O-2"]]);
  });

  it("runs reads side by side, and changes in order", async () => {
    const order: string[] = [];
    let [busy, most] = [0, 0];
    const run = async ({ n }) => {
      most = Math.max(most, ++busy);
      await new Promise((resolve) => setTimeout(resolve, 3 - (n % 3)));
      order.push(`${n}:${busy--}`);
      return n;
    };
    const tools = { read: giving(run), write: giving(run, { risk: "reversible" }) };
    const all = (name, length) =>
      `console.log(await Promise.all(Array.from({ length: ${length} }, (_, n) => ${name}({ n }))))`;
    const texts = await observed([all("read", 40), all("write", 3)], { tools });
    expect(texts).toEqual([JSON.stringify([...Array(40).keys()]), "[0,1,2]"]);
    expect([most, order.slice(40)]).toEqual([16, ["0:1", "1:1", "2:1"]]);
  });

  it("has its answer checked, and is stopped when none passes", async () => {
    const output = z.object({ count: z.number() });
    const typed = shop(['finish({ count: "many" })', "finish({ count: (await list()).length })"], { output });
    expect(await typed.agent.run("Count.")).toMatchObject({ status: "done", answer: { count: 4 } });
    expect(typed.model.requests[1].messages.at(-1).text).toMatch(/^Observation: The answer does not fit/);

    const wrong = shop(["finish(1)", "finish(2)", "finish(3)", "finish(4)"], { verify: () => "Wrong." });
    expect(await wrong.agent.run("Count.")).toMatchObject({ reason: "unverified", steps: { length: 3 } });

    const rude = (_, reading) => (reading.answer === "Bah." ? { kind: "reject", text: "Be kind." } : undefined);
    const judged = shop(['await list(); finish("Bah.")', 'finish("Hello.")'], {
      plugins: [{ name: "kind", afterReply: rude }],
    });
    const { answer, steps } = await judged.agent.run("Greet.");
    expect([answer, steps[0].actions[1].observation.error]).toEqual(["Hello.", undefined]);
  });

  it("is a loop when it repeats, but not for repeating a call", async () => {
    const again = "for (let n = 0; n < 5; n++) await list(); console.log(1)";
    expect(await shop(Array(5).fill(again)).agent.run("Go.")).toMatchObject({ reason: "loop", steps: { length: 3 } });
    let page = 0;
    const paging = shop([...Array(5).fill("await next(); console.log(1)"), "finish(1)"], {
      tools: { next: giving(() => page++) },
    });
    expect(await paging.agent.run("Go.")).toMatchObject({ status: "done" });
  });

  it("grounds an answer with what it computed, and not with what the model wrote into it", async () => {
    const scripts = [
      'const made = 4711; console.log(made, "All is well"); finish(`"All is well" at ` + made)',
      "const sum = (await list()).reduce((all, { total }) => all + total, 0); console.log(sum); finish(sum)",
    ];
    const { answer, steps } = await shop(scripts, { verify: grounded }).agent.run("Go.");
    expect([steps[0].problem, answer]).toEqual([expect.stringContaining('4711, "All is well"'), "370"]);
  });

  it("never gets a secret", async () => {
    const tools = { key: giving(() => ({ key: "hunter2-hunter2" })) };
    const [text] = await observed(['console.log([...(await key()).key].join(" "))'], {
      tools,
      secrets: ["hunter2-hunter2"],
    });
    expect(text).not.toContain("h u n t");
  });

  it("passes a small model's holds with what it computed, and not with what the model made up", async () => {
    const { agent, ran } = shop(
      [
        'const id = "O-9977"; console.log(id)',
        "await refund({ id })",
        "const orders = await list(); await refund({ id: orders[0].id, amount: 613.5 })",
        "await refund({ id: orders[1].id, amount: orders.reduce((sum, { total }) => sum + total ** 2, 0) / 7 })",
        'finish("Done.")',
      ],
      { info: { local: true, parameters: 3e9 } },
    );
    const texts = told(await agent.run("Give the money back."));
    expect(texts.slice(1, 3)).toEqual([
      expect.stringContaining("the real id"),
      expect.stringContaining("the real amount"),
    ]);
    expect(ran).toEqual(["list", `O-1002 ${(37 * 37 * 30) / 7}`]);
  });
});

describe("the sandbox", () => {
  it("has nothing of the machine", async () => {
    const names = ["process", "require", "fetch", "setTimeout", "std", "os", "WebAssembly"];
    const texts = await observed([`console.log(${names.map((name) => `typeof ${name}`)})`, 'await import("node:fs")']);
    expect(texts).toEqual([names.map(() => "undefined").join(" "), expect.stringMatching(/^Error.*module/)]);
  });

  it.each([
    ["a loop", "for (;;) try { for (;;); } catch {}"],
    ["promises", "for (;;) await null"],
    ["a pattern", '/(a+)+$/.test("a".repeat(50) + "b")'],
    ["a built-in", "Array.prototype.includes.call({ length: 2 ** 53 - 1 }, 1)"],
  ])("stops endless work in %s, and keeps what came before", async (_, endless) => {
    const scripts = [
      "const kept = 7",
      `const orders = await list(); await list(); ${endless}`,
      "console.log(kept, orders.length)",
    ];
    const texts = await observed(scripts, { limits: { scriptMs: 500 } });
    expect(texts.slice(1)).toEqual([expect.stringContaining("limit of 0.5 s"), "7 4"]);
  });

  it.each([
    ["arrays", "const all = []; for (;;) try { all.push(new Array(1e5).fill(1)) } catch {}"],
    ["a buffer", "await null; new ArrayBuffer(1e9)"],
    ["small objects", "await list(); let chain; for (;;) chain = { chain }"],
  ])("stops a script that fills its memory with %s", async (_, greedy) => {
    const texts = await observed(["const kept = 7", greedy, "console.log(kept)"], { limits: { scriptMb: 8 } });
    expect(texts.slice(1)).toEqual([expect.stringContaining("out of memory, of which it has 8 MB"), "7"]);
  });

  it("starts afresh when a script has spoiled the built-ins", async () => {
    const texts = await observed(["Promise = 1", "console.log(1)", "console.log((await list()).length)"]);
    expect(texts.slice(1)).toEqual([expect.stringContaining("No variable is kept"), "4"]);
  });

  it("survives endless recursion, and cuts a flood of logs", async () => {
    const texts = await observed([
      "const f = () => f(); f()",
      'for (let n = 0; n < 3e3; n++) console.log("x".repeat(1e3))',
    ]);
    expect(texts[0]).toMatch(/^Error at line 1: RangeError/);
    expect(texts[1]).toMatch(/\[truncated, 1000\d{3} chars total\].*the rest of the log was dropped/s);
  });

  it("holds a script to its number of calls, which it cannot catch", async () => {
    const { agent, ran } = shop([
      "let n = 0; for (;; n++) try { await list() } catch {}",
      "for (;;) list()",
      "finish(n)",
    ]);
    const result = await agent.run("Go.", { limits: { scriptCalls: 5 } });
    expect(told(result).slice(0, 2)).toEqual(
      [5, 0].map((n) => expect.stringMatching(`only 5 calls.* made ${n} calls`)),
    );
    expect([ran.length, result.answer]).toEqual([5, "5"]);
  });

  it.each([
    ["together", "await Promise.allSettled(Array.from({ length: 1000 }, () => page()))", 16],
    ["in turn", "for (;;) await page().catch(() => {})", 7],
  ])("makes no more calls once large results that come %s have filled their share", async (_, greedy, calls) => {
    let made = 0;
    const tools = { page: giving(() => String(made++).padEnd(300_000)) };
    const { agent } = shop(["const kept = 7", greedy, "finish(kept)"], { tools, limits: { scriptMb: 8 } });
    const result = await agent.run("Go.");
    expect([told(result)[1], made, result.answer]).toEqual([
      expect.stringMatching(`only 2000000 characters.* made ${calls} calls`),
      calls,
      "7",
    ]);
    expect((await replay(agent, { journal: agent.journal, id: result.id })).difference).toBeUndefined();
  });

  it("refuses inputs that would swell the journal, and outlives one that nests without end", async () => {
    const nested = (depth) => `var deep = {}; for (let n = 0; n < ${depth}; n++) deep = { deep }; await list(deep)`;
    const texts = await observed(['await refund({ id: "x".repeat(9e6) })', nested(100), nested(3000), nested(1e5)]);
    expect(texts[0]).toContain("only 8000000 characters");
    for (const text of texts.slice(1)) expect(text).toMatch(/^Error at line 1: .*64 levels/);
  });

  it("obeys a cancel and the run's time limit while a script computes", async () => {
    const { agent } = shop(["for (;;);"], { limits: { scriptMs: 1e9 } });
    expect(await agent.run("Go.", { signal: AbortSignal.timeout(300) })).toMatchObject({ reason: "cancelled" });
    expect(await agent.run("Go.", { limits: { timeMs: 300 } })).toMatchObject({ limit: "timeMs" });
  });
});

describe("the protocol", () => {
  const firstStep = async (reply) => {
    const model = scriptedModel([reply, js("finish(2)")]);
    const { steps } = await createAgent({ model, protocol: "code" }).run("Go.");
    return { step: steps[0], requests: model.requests };
  };

  it.each([
    ["Thought: Add.\n```js\nconsole.log(1)\n```\nObservation: 9\n```js\nfinish(9)\n```"],
    ["Add.\r\n```JavaScript\r\nconsole.log(1)\r\n```\r\n"],
    ["Add. ```js\nconsole.log(1)```"],
    ["Add.\n```\nconsole.log(1)\n```"],
    ["<think>```js\nfinish(9)\n```</think>Add.\n````js\nconsole.log(1)\n````<|im_end|>"],
  ])("reads the first block of %j", async (reply) => {
    const { step, requests } = await firstStep(reply);
    expect(step).toMatchObject({ thought: "Add.", actions: [{ input: { code: "console.log(1)" } }] });
    expect(requests[1].messages[1].text).toMatch(/^[^9]*```$/);
    expect(requests[1].stop).toEqual(["\nObservation:"]);
  });

  it("stops a local model at the closing fence, which it then does without", async () => {
    const model = following(["Add.\n```js\nfinish(1)"], { local: true });
    expect(await createAgent({ model, protocol: "code" }).run("Go.")).toMatchObject({ answer: "1" });
    expect(model.requests[0].stop).toEqual(["\n```\n"]);
  });

  it.each([
    ["The answer is 1."],
    ["```python\nprint(1)\n```"],
    ["```js\n```"],
    ["Some servers call this an end.\n```js\nfinish(1)"],
    [{ text: js("finish(1)"), stop: "length" }],
  ])("runs nothing of %j, and asks again without the stop sequence", async (reply) => {
    const { step, requests } = await firstStep(reply);
    expect([step.actions, typeof step.problem, requests[1].stop]).toEqual([[], "string", undefined]);
  });

  it("runs the manual's script", async () => {
    const [, script] = /^```js\n(.*?)^```/ms.exec(readFileSync("docs/protocols.md", "utf8"));
    const tools = { list_orders: giving(() => [{ id: "O-1", total: 5, late: true }, { id: "O-2" }]) };
    const { agent, ran } = shop([script, "finish(1)"], { tools });
    await agent.run("Go.");
    expect(ran).toEqual(["O-1 5"]);
  });

  it("shows tools as signatures, under names that a script can call", async () => {
    const node = z.object({
      get parts() {
        return z.array(node).optional();
      },
    });
    const input = z.object({
      city: z.string().describe("In English."),
      days: z.int().min(1).optional(),
      units: z.array(z.enum(["C", "F"])),
      node,
    });
    const tools = {
      "maps.get-weather": tool({ description: "The\nweather.", input, risk: "read", run: () => "sun" }),
      delete: giving(() => "gone"),
    };
    const examples = [{ task: "Clear.", steps: [{ tool: "delete", input: {}, observation: "gone" }], answer: "Done." }];
    const { agent, model } = shop(
      ["", "", 'finish(await maps_get_weather({ city: "Cork", units: [], node: {} }) + await delete_())'],
      { tools, examples },
    );
    expect(await agent.run("Go.")).toMatchObject({ answer: "sungone" });
    const [{ system, messages, tools: offered }] = model.requests;
    expect(system).toContain(
      '// The weather.\nasync function maps_get_weather(input: { city: string /* In English. */, days?: number /* minimum 1 */, units: ("C" | "F")[], node: { parts?: object[] } })',
    );
    expect([messages[1].text, offered]).toEqual(["```js\nconsole.log(await delete_({}));\n```", undefined]);
  });
});
