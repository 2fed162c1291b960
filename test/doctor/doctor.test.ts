import { describe, expect, test } from "vitest";
import { examine, type Finding } from "../../src/doctor/index.ts";
import { checkTools } from "../../src/doctor/tools.ts";
import type { ModelOptions } from "../../src/index.ts";
import { type Answer, delta, fragment, live, refusal, serve, stream } from "../models/server.ts";

interface Habits {
  cutsAt?: number;
  refusesAbove?: number;
  dropsTools?: boolean;
  counts?: boolean;
}

/** A scripted model that can only call tools natively, behind a server with the given habits. */
const scripted =
  ({ cutsAt = Infinity, refusesAbove = Infinity, dropsTools = false, counts = true }: Habits): Answer =>
  (response, seen) => {
    const tools = dropsTools ? undefined : seen.body.tools;
    const whole = JSON.stringify([tools, seen.body.messages]);
    if (whole.length / 4 > refusesAbove) return refusal(400, "The prompt is too long.")(response, seen);
    const prompt = whole.slice(-cutsAt * 4);
    const usage = counts ? { prompt_tokens: Math.ceil(prompt.length / 4), completion_tokens: 1 } : undefined;
    const content = /\d+ units|code is \d+/.exec(prompt)?.[0];
    const acts = !content && tools?.[0].function.name === "stock";
    const reply = acts ? fragment(0, "a", "stock", '{"product":"rope"}') : delta({ content: content ?? "OK" });
    return stream(reply, { ...delta({}, "stop"), usage })(response, seen);
  };

async function findingsFor(answer: Answer, options?: ModelOptions) {
  const findings: Finding[] = [];
  for await (const finding of examine({ model: (await serve([answer])).model(undefined, options) }, live()))
    findings.push(finding);
  return findings.map(({ level, topic, message }) => `${level} ${topic}: ${message}`).join("\n");
}

test("tells the protocols that work from those that do not", async () => {
  const report = await findingsFor(scripted({}));
  expect(report).toMatch(/ok protocol: native works \(2 steps/);
  expect(report).toMatch(/warning protocol: text did not work/);
  expect(report).toMatch(/ok context: The server read all/);
  expect(report).not.toContain("problem");
});

test.each<[Habits, ModelOptions, RegExp]>([
  [{ cutsAt: 4096 }, {}, /problem context: .*in silence.*--context-tokens 4096/],
  [{ cutsAt: 4096 }, { contextTokens: 4096 }, /warning context: .*in silence/],
  [{ cutsAt: 4096 }, { contextTokens: 128_000 }, /problem context/],
  [{ cutsAt: 4096, counts: false }, {}, /problem context: .*recalls the first line of a short prompt but not/],
  [{ refusesAbove: 4096 }, {}, /ok context: .*openly/],
  [{ dropsTools: true }, {}, /drops tool definitions.*problem protocol: Runs use native/s],
])("a server that %j, given %j", async (habits, options, finding) => {
  expect(await findingsFor(scripted(habits), options)).toMatch(finding);
});

test("dropped tool definitions are no fault under the code protocol, which sends none", async () => {
  const model = (await serve([scripted({ dropsTools: true })])).model();
  const findings: Finding[] = [];
  for await (const finding of examine({ model, protocol: "code" }, live())) findings.push(finding);
  expect(findings.find(({ message }) => message.includes("drops tool"))?.level).toBe("ok");
});

test("a model that cannot be used is one problem", async () => {
  expect(await findingsFor(refusal(401, "No."))).toMatch(/^problem model: [^\n]*API_KEY[^\n]*$/);
});

describe("tools", () => {
  const warnings = (descriptions: Record<string, string>, info = {}, input = {}) =>
    checkTools(
      Object.entries(descriptions).map(([name, description]) => ({ name, description, input })),
      info,
    )
      .filter(({ level }) => level !== "ok")
      .map(({ message }) => message);
  const CLEAR = {
    read_file: "Read a text file from the project, with line numbers.",
    write_file: "Replace the whole content of a file in the project.",
    weather: "查询指定城市的实时天气。",
  };

  test("clear ones pass", () => expect(warnings(CLEAR)).toEqual([]));

  test.each(["", "Does stuff.", "Gets the user data.", "A helper tool for various things."])(
    "%j is vague",
    (description) => {
      expect(warnings({ getUser: description })).toEqual([
        expect.stringMatching(/^getUser has (a vague|no) description/),
      ]);
    },
  );

  test("so is a field that says nothing", () => {
    const input = { properties: { data: { type: "string" }, city: { type: "string" } } };
    expect(warnings({ weather: CLEAR.weather }, {}, input)).toEqual([expect.stringContaining('"data"')]);
  });

  test("two ways of saying the same overlap", () => {
    const found = warnings({
      ...CLEAR,
      a: "Search orders by customer name.",
      b: "Look up an order by the name of its customer.",
    });
    expect(found).toEqual([expect.stringMatching(/^a and b have nearly the same/)]);
  });

  test("how many are too many depends on the model", () => {
    const eight = Object.fromEntries([..."abcdefgh"].map((name) => [name, `Weigh ${name}1 against ${name}2.`]));
    expect(warnings(eight)).toEqual([]);
    expect(warnings(eight, { parameters: 135e6 })).toEqual([expect.stringContaining("8 tools are too many")]);
    expect(warnings(eight, { contextTokens: 512 })).toEqual([expect.stringContaining("512")]);
  });
});
