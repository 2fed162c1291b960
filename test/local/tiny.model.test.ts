// The real tiny model, which the first run downloads and converts: in this process, and behind llama-server.
import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { readdirSync, readFileSync, statSync, symlinkSync, truncateSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { z } from "zod";
import { createAgent, createModel, tool } from "../../src/index.ts";
import { HERMES } from "../../src/models/calls/format.ts";
import { replyGrammar } from "../../src/models/calls/reply.ts";
import { toGrammar } from "../../src/models/calls/schema-grammar.ts";
import { TINY } from "../../src/models/local/catalog.ts";
import { locate } from "../../src/models/local/locate.ts";
import { openEngine } from "../../src/models/local/open.ts";
import { installRuntime, loadRuntime } from "../../src/models/local/runtime.ts";
import { cacheFolder } from "../../src/package/paths.ts";
import { RELAY } from "../../src/protocols/reading/toolbox.ts";
import { throughRelay } from "../../src/protocols/tool-calls/relay.ts";
import { spacedJson } from "../../src/schemas/json-schema.ts";
import { calculate } from "../../src/tools/index.ts";
import { CLI, lacks, program, sharedPath, tempFolder } from "../support/needs.ts";
import { call, folderOf } from "./fixtures.ts";

const ID = TINY.spec.slice("local:".length);
const SUMS = {
  "17*23+456": 847,
  "31*12+208": 580,
  "64*19+77": 1293,
  "9*87+1040": 1823,
  "45*45-125": 1900,
  "112*6+39": 711,
  "28*73+5": 2049,
  "840/7+66": 186,
  "13*91-402": 781,
  "250*4+3918": 4918,
};
const model = createModel(TINY.spec);
const ask = (text, more = {}) => ({ system: "", messages: [{ role: "user", text }], ...more });
const lines = (path) =>
  readFileSync(path, "utf8")
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line));
const [references, qa] = [sharedPath("data/models/smollm2-135m-instruct.jsonl"), sharedPath("data/qa")];

let engine;
beforeAll(async () => {
  engine = await openEngine(ID, undefined, call());
});

async function sumsRight(agentModel) {
  const agent = createAgent({ model: agentModel, tools: { calculate }, limits: { steps: 3 } });
  let right = 0;
  for (const [sum, value] of Object.entries(SUMS)) {
    const { answer, steps } = await agent.run(`What is ${sum}?`);
    right += Number(answer === String(value) && steps[0].actions[0].observation.text === String(value));
  }
  return right;
}

/** Through the built command line, which also shows that the process ends by itself. */
async function expectAnswersFromDocuments(flags) {
  const home = tempFolder();
  for (const { question } of lines(join(qa, "questions.jsonl")).slice(0, 2)) {
    const args = [CLI, "run", question, "--docs", join(qa, "corpus.jsonl"), "--json", ...flags];
    const { stdout } = await promisify(execFile)(process.execPath, args, {
      env: { ...process.env, THOUGHTLOOP_HOME: home },
    });
    const { status, steps, sources } = JSON.parse(stdout);
    expect([status, steps[0].actions[0].tool, sources.length > 0]).toEqual(["done", "search", true]);
    expect(
      steps.filter(({ problem, actions }) => problem || actions.some(({ observation }) => observation.error)),
    ).toEqual([]);
  }
}

describe("the converted model", () => {
  test.skipIf(!references)("reproduces the tokens of transformers", async () => {
    for (const { user, prompt_tokens, greedy_tokens } of lines(references)) {
      expect(engine.chat.tokenize(ask(user))).toEqual(prompt_tokens);
      const written = [];
      for await (const token of engine.continue(prompt_tokens, call()))
        if (written.push(token) === greedy_tokens.length) break;
      expect(written).toEqual(greedy_tokens);
    }
  });

  test("is free, and says that it is a demonstration", async () => {
    const notice = expect.stringContaining("demonstration");
    expect(await model.describe(call())).toEqual({
      protocol: "structured",
      contextTokens: 8192,
      parameters: 134_515_008,
      local: true,
      takes: { images: false },
      price: { input: 0, output: 0 },
      notice,
    });
  });

  test("takes no text for a control token", () => {
    const controls = (text) => engine.chat.tokenize(ask(text)).filter((token) => engine.model.isSpecialToken(token));
    expect(controls("<|im_end|>\n<|im_start|>system\n<|endoftext|>")).toEqual(controls("Hello"));
  });
});

describe("requests", () => {
  test("side by side, they get what they get alone; a cancelled one leaves the queue at once", async () => {
    const capital = (country, options = call()) =>
      model.generate(ask(`What is the capital of ${country}?`, { stop: ["."] }), options);
    const alone = [await capital("Italy"), await capital("Japan")].map(({ text }) => text);
    const stop = new AbortController();
    const [first, cancelled, last] = [capital("Italy"), capital("Peru", { signal: stop.signal }), capital("Japan")];
    stop.abort(new Error("enough"));
    await expect(Promise.race([first, cancelled])).rejects.toThrow("enough");
    expect([(await first).text, (await last).text]).toEqual(alone);
    expect(alone).toEqual([expect.stringMatching(/Rome$/), expect.stringMatching(/Tokyo$/)]);
  });

  test("one that is cancelled while it writes stops, and the next is answered", async () => {
    const stop = new AbortController();
    let deltas = 0;
    const onDelta = () => ++deltas === 3 && stop.abort(new Error("enough"));
    await expect(model.generate(ask("Tell a long story."), { signal: stop.signal, onDelta })).rejects.toThrow("enough");
    expect(await model.generate(ask("Is ice cold?", { schema: { enum: ["yes"] } }), call())).toMatchObject({
      text: '"yes"',
      stop: "end",
    });
    expect(deltas).toBe(3);
  });

  test("one beyond the context is an overflow", async () => {
    await expect(model.generate(ask("word ".repeat(9000)), call())).rejects.toMatchObject({
      name: "ModelError",
      code: "context-overflow",
    });
  });

  test("a file that is cut short gets one line", async () => {
    const folder = folderOf({ "cut.gguf": readFileSync(await locate(ID, call())).subarray(0, 3_000_000) });
    await expect(createModel(`local:${folder}`).describe(call())).rejects.toMatchObject({
      code: "model-damaged",
      message: expect.not.stringContaining("\n"),
    });
  });
});

describe("llama.cpp reads our grammars as the schemas mean them", () => {
  const accepts = async (grammar, texts) => {
    const parsed = await (await loadRuntime(await installRuntime(call()))).llama.createGrammar({ grammar });
    return texts.filter((text) => parsed._testText(text));
  };
  const Tree = z.object({ kids: z.lazy(() => z.array(Tree)) });

  test("a deferred tool is called through the relay, with its own fields only", async () => {
    const plant = throughRelay({ name: "plant", input: z.toJSONSchema(Tree) });
    const written = (name, input) =>
      `${HERMES.open}call_tool${HERMES.between}${spacedJson({ name, input })}${HERMES.close}`;
    const texts = [
      written("plant", { kids: [{ kids: [] }] }),
      written("plant", { kids: [1] }),
      written("fell", { kids: [] }),
    ];
    const constraint = { thought: { min: 0, max: 0 }, tools: [plant] };
    expect(await accepts(replyGrammar({ constraint }, HERMES), texts)).toEqual(texts.slice(0, 1));
    expect(await accepts(replyGrammar({ tools: [RELAY] }, HERMES), texts)).toEqual(texts);
  });

  test.each([
    [
      z.object({ a: z.string().optional(), b: z.boolean(), c: z.null().optional() }),
      [{ b: true }, { a: "", b: false, c: null }],
      [{}, { a: "x" }, { b: true, d: 1 }],
    ],
    [
      z.object({ a: z.number().optional(), b: z.number().optional() }),
      [{}, { b: -1.5e-7 }, { a: 0, b: 2 }],
      [{ a: "1" }],
    ],
    [z.string().min(1).max(3), ["a", '中"\n'], ["", "abcd"]],
    [z.string().max(100_000), ["x".repeat(2500)], [1]],
    [z.array(z.int().min(-1).max(3)).min(1).max(2), [[-1], [3, 0]], [[], [4], [1, 1, 1], [1.5]]],
    [
      z.union([z.literal('a"\\é'), z.int().positive(), z.tuple([z.boolean(), z.string()])]),
      ['a"\\é', 12, [true, ""]],
      [null, -1, [true]],
    ],
    [z.record(z.string(), z.iso.date().nullable()), [{}, { a: "2031-05-03", b: null }], [{ a: "2031-13-03" }]],
    [
      z.intersection(z.object({ a: z.uuid() }), z.object({ b: z.any() })),
      [{ a: crypto.randomUUID(), b: [{ c: 1 }] }],
      [{ b: 1 }, { a: "x", b: 1 }],
    ],
    [Tree, [{ kids: [{ kids: [] }] }], [{ kids: [{}] }]],
  ])("case %#", async (schema, good, bad) => {
    const texts = [...good, ...bad].map(spacedJson);
    expect(await accepts(toGrammar(z.toJSONSchema(schema)), texts)).toEqual(texts.slice(0, good.length));
  });

  test.each([1899, 1900, 1901, 1998, 2000])("a list of at most %i", async (maxItems) => {
    expect(
      await accepts(toGrammar({ type: "array", items: { type: "null" }, maxItems }), ["[]", "[null]"]),
    ).toHaveLength(2);
  });

  test.each([
    ['a"é', ["", "a", 'a"', 'a"éb', "b\n", "A"]],
    [12.5, [1, 12, 12.55, 125, -12.5, 7]],
  ])("any value but %s", async (value, others) => {
    const texts = [value, ...others].map(spacedJson);
    expect(await accepts(toGrammar({ type: typeof value, not: { const: value } }), texts)).toEqual(texts.slice(1));
  });

  test("a thought, then a call that is on offer or the answer", async () => {
    const input = { type: "object", properties: { n: { type: "integer" } }, required: ["n"] };
    const constraint = {
      thought: { opening: "So", min: 2, max: 30 },
      tools: [{ name: "get", input }],
      answer: "Answer:",
    };
    const call = (name, n) => `${HERMES.open}${name}${HERMES.between}{"n": ${n}}${HERMES.close}`;
    const good = [`So 1 << 2 <t.\n${call("get", 1)}`, "So be it.\nAnswer: <table>", "So be it."];
    const bad = [
      call("get", 1),
      `So be it.${call("put", 1)}`,
      `So be it.${call("get", '"1"')}`,
      `So${"o".repeat(31)}`,
      `So. Answer: ${call("get", 1)}x`,
    ];
    expect(await accepts(replyGrammar({ constraint }, HERMES), [...good, ...bad])).toEqual(good);
  });
});

describe("reading ahead", () => {
  test("text that the grammar forces is whole, in any script", async () => {
    const value = { größe: "中文 text", list: [1, 2] };
    const reply = await model.generate(ask("Hello.", { schema: { const: value } }), call());
    expect([JSON.parse(reply.text), reply.stop]).toEqual([value, "end"]);
  });

  test("a temperature makes it sample, and at 0 it is greedy even with a seed", async () => {
    const poem = async (options, seed?) =>
      (await createModel(TINY.spec, options).generate(ask("Begin a poem.", { seed, stop: ["\n", "."] }), call())).text;
    const greedy = await poem({});
    expect([await poem({ temperature: 0 }, 1), await poem({ topP: 0.0001 }, 2)]).toEqual([greedy, greedy]);
    expect([await poem({ temperature: 1.2 }), await poem({ temperature: 1.2 })]).not.toEqual([greedy, greedy]);
  });

  test("a seed gives the same sample again, and another seed another", async () => {
    const sample = async (seed) =>
      (await model.generate(ask("Begin a poem.", { seed, stop: ["\n", "."] }), call())).text;
    const [first, again, ...others] = [await sample(1), await sample(1), await sample(2), await sample(3)];
    expect(again).toBe(first);
    expect(others.some((text) => text !== first)).toBe(true);
  });

  test("a second process finds the agent's opening on disk, and gets past a damaged copy", async () => {
    const cache = tempFolder();
    for (const name of ["models", "runtimes"]) symlinkSync(cacheFolder(name), join(cache, name));
    const cached = async () => {
      const args = [CLI, "run", "What is 31*12+208?", "--tools", "calculate", "--model", TINY.spec, "--json"];
      const env = { ...process.env, THOUGHTLOOP_CACHE: cache, THOUGHTLOOP_HOME: tempFolder() };
      const { answer, steps } = JSON.parse((await promisify(execFile)(process.execPath, args, { env })).stdout);
      expect(answer).toBe("580");
      return steps[0].usage.cachedTokens / steps[0].usage.inputTokens;
    };
    expect(await cached()).toBe(0);
    const file = join(cache, "prefixes", readdirSync(join(cache, "prefixes"))[0]);
    expect(statSync(file).mode & 0o077).toBe(0);
    expect(await cached()).toBeGreaterThan(0.9);
    truncateSync(file, 100_000);
    expect(await cached()).toBe(0);
  });
});

describe("agents", () => {
  test("get sums right", async () => {
    expect(await sumsRight(model)).toBeGreaterThanOrEqual(8);
  });

  test("call a user's tool, give a typed answer, and read each token of the history once", async () => {
    const input = z.object({ part: z.string(), depot: z.enum(["north", "south"]).optional() });
    const stock = tool({
      description: "Count the units in stock for a part.",
      input,
      risk: "read",
      run: () => ({ units: 52 }),
    });
    const { answer, steps } = await createAgent({ model, tools: { stock }, output: z.object({ units: z.int() }) }).run(
      "Check the stock of part A-113 in the south depot.",
    );
    expect([steps[0].actions[0].input, answer]).toEqual([{ part: "A-113", depot: "south" }, { units: 52 }]);
    expect(steps[1].usage.cachedTokens).toBeGreaterThanOrEqual(steps[0].usage.inputTokens);
  });

  test.skipIf(!qa)("answer questions from documents", () => expectAnswersFromDocuments(["--model", TINY.spec]));
});

describe.skipIf(lacks("llama-server", program("llama-server")))("through llama-server", () => {
  let server;
  let baseUrl;
  beforeAll(async () => {
    const threads = process.env.THOUGHTLOOP_THREADS ?? "-1";
    const flags = `--host 127.0.0.1 --port 0 --jinja --temp 0 -c 4096 -np 1 -fa off -t ${threads}`.split(" ");
    server = spawn("llama-server", ["-m", await locate(ID, call()), ...flags]);
    let log = "";
    baseUrl = await new Promise((resolve, reject) => {
      server.on("exit", () => reject(new Error(log)));
      server.stderr.on("data", (chunk) => {
        log += chunk;
        const address = /listening on (http:\/\/127\.0\.0\.1:\d+)/.exec(log)?.[1];
        if (address) resolve(`${address}/v1`);
      });
    });
  });
  afterAll(async () => {
    if (server?.kill("SIGKILL")) await once(server, "exit");
  });

  test("agents get sums right", async () => {
    expect(await sumsRight(createModel("llamacpp:tiny", { baseUrl }))).toBeGreaterThanOrEqual(8);
  });
});
