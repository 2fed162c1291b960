import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { createAgent, tool } from "../../src/index.ts";
import { bestSentences, leadIn, likelyAnswers } from "../../src/protocols/structured/aids/evidence.ts";
import { Form } from "../../src/protocols/structured/aids/form.ts";
import { scriptedModel } from "../../src/testing/scripted-model.ts";
import { calculate } from "../../src/tools/index.ts";

const text = (name, description, run) =>
  tool({
    description,
    input: { type: "object", properties: { [name]: { type: "string" } }, required: [name] },
    risk: "read",
    run,
  });
const PAGES = {
  first: "[Mira Holt] Mira Holt is a Danish sculptor. She trained at Aalborg Academy.\n\n[Clay] Clay is a soil.",
  second: "[Aalborg Academy] Aalborg Academy is an art school. It has a garden. The school was founded in 1904.",
};
const tools = {
  calculate,
  search: text("query", "Search the documents.", ({ query }) => (query.includes("?") ? PAGES.first : PAGES.second)),
  get_weather: text("city", "Give the weather in a city.", ({ city }) =>
    city === "Atlantis" ? Promise.reject(new Error("No such city.")) : "Rain",
  ),
  find_attractions: text("city", "List sights to visit.", () => "A museum"),
};

/** Runs a scripted model that always takes the first thing on offer, and gives what each step offered. */
async function offers(task, { parameters = 135e6, ...options } = {}) {
  const offered = [];
  const model = scriptedModel(
    ({ schema }) => {
      const actions = schema.properties.action.anyOf.map(({ properties }) => ({
        tool: properties.tool.enum[0],
        fields: properties.input.properties,
      }));
      offered.push(actions.map((action) => action.tool));
      const { tool: name, fields } = actions.at(-1);
      const input = Object.fromEntries(Object.entries(fields).map(([key, field]) => [key, field.enum?.[0] ?? "1"]));
      return JSON.stringify({ thought: "", action: { tool: name, input } });
    },
    { protocol: "structured", parameters },
  );
  let prompt;
  const onEvent = (event) => {
    prompt ??= event.prompt;
  };
  const result = await createAgent({ model, tools, ...options }).run(task, { onEvent });
  return {
    offered,
    result,
    prompt,
    requests: model.requests,
    inputs: result.steps.flatMap(({ actions }) => actions.map(({ input }) => input)),
  };
}

describe("who gets aids", () => {
  const everything = [...Object.keys(tools), "finish"];

  test.each([{ parameters: 1e9 }, { parameters: Number.NaN }, { aids: false }])("%o has none", async (options) => {
    const { offered, prompt } = await offers("What is 2+3?", options);
    expect([offered, prompt.aids, prompt.examples]).toEqual([[everything], undefined, []]);
  });

  test("under a billion parameters: examples for its tools, and no finish before an observation", async () => {
    const { offered, prompt } = await offers("What is 2+3?", { parameters: 600e6, tools: { calculate } });
    expect([offered, prompt.aids]).toEqual([
      [["calculate"], ["calculate", "finish"]],
      ["examples", "act-first"],
    ]);
    expect(new Set(JSON.stringify(prompt.examples).match(/(?<=tool\\": \\")\w+/g))).toEqual(
      new Set(["calculate", "finish"]),
    );
  });

  test("with no tools, even a tiny model may answer at once", async () => {
    expect((await offers("Hello", { tools: {} })).offered).toEqual([["finish"]]);
  });
});

describe("a tiny model's steps", () => {
  test("a sum goes to the calculator whole, and its value is the answer", async () => {
    const { offered, inputs, result } = await offers("Please work out (12 + 30) * 2.");
    expect([offered, inputs, result.answer]).toEqual([
      [["calculate"], ["finish"]],
      [{ expression: "(12 + 30) * 2" }],
      "84",
    ]);
  });

  test("a question is searched for, then its lead, and answered from the best sentences", async () => {
    const task = "In what year was the school where Mira Holt trained founded?";
    const { inputs, result, requests } = await offers(task);
    expect([inputs, result.answer]).toEqual([[{ query: task }, { query: "Aalborg Academy" }], "1904"]);
    expect(requests[2].messages.at(-1).text).toBe(`Observation: The school was founded in 1904.\nQuestion: ${task}`);
    expect(result.steps[1].actions[0].observation.text).toBe(PAGES.second);
  });

  test("the last step is kept for the answer", async () => {
    const { offered } = await offers("Where did Mira Holt train?", { limits: { steps: 2 } });
    expect(offered).toEqual([["search"], ["finish"]]);
  });

  test("each tool that the task names gets its turn", async () => {
    const { offered, inputs } = await offers("Check the weather in Da Nang, then suggest attractions.");
    expect(offered.slice(0, 2)).toEqual([["get_weather"], ["find_attractions"]]);
    expect(inputs).toEqual([{ city: "Da Nang" }, { city: "Da Nang" }]);
  });

  test("after a failure, every choice is open again", async () => {
    const { offered } = await offers("What is the weather in Atlantis?");
    expect(offered).toEqual([["get_weather"], [...Object.keys(tools), "finish"]]);
  });
});

describe("a field offers what the task says", () => {
  const valuesOf = (task, name, field, required = [name]) =>
    new Form(task, { name: "do_it", input: { type: "object", properties: { [name]: field }, required } }).schema()
      .properties[name];
  const [string, number] = [{ type: "string" }, { type: "number" }];

  test.each([
    ["Lend 1,250.50 at 4% for -3 days", "x", number, [1250.5, 0.04, -3]],
    ["Add 4% to it", "percent", number, [4]],
    ["Take two of them", "x", { type: "integer" }, [2]],
    ["Set 2.5 or 7 or 90", "x", { type: "integer", maximum: 10 }, [7]],
    ["Meet on 3rd of May, 2031", "day", { type: "string", format: "date" }, ["2031-05-03"]],
    ["Read https://example.com/a?b=1.", "url", string, ["https://example.com/a?b=1"]],
    ["Fly us from Hanoi to Lima", "destination", { anyOf: [string, { type: "null" }] }, ["Lima"]],
    ["Use the dark blue theme", "x", { enum: ["blue", "dark_blue", "red"] }, ["dark_blue"]],
    ["Export it without headers", "headers", { type: "boolean" }, [false]],
    ["Sort [[1, 2], [3]] now", "x", { type: "array" }, [[[1, 2], [3]]]],
    ["Mail it to Ana, Bo and Cy", "x", { type: "array", items: string }, expect.arrayContaining([["Ana", "Bo", "Cy"]])],
    ["请查询北京的天气", "city", string, expect.arrayContaining(["北京"])],
  ])("%s", (task, name, field, expected) => {
    expect(valuesOf(task, name, field).enum).toEqual(expected);
  });

  test("with nothing to offer, a required field is free and an optional one is left out", () => {
    expect(valuesOf("Take some", "x", number)).toBe(number);
    expect(valuesOf("What is 3+4, times 5?", "expression", string)).toBe(string);
    expect(valuesOf("Take some", "x", number, [])).toBeUndefined();
  });
});

describe("answers on offer", () => {
  const found =
    "[Returns] Keep the box. To return a lamp, post it to Nord Depot within 30 days.\nEach lamp is taken in Port Sud by Ida Lund.";
  test.each([
    ["How long do I have to return a lamp?", ["30 days"]],
    ["How do I return a lamp?", ["To return a lamp, post it to Nord Depot within 30 days."]],
    ["Who has each lamp taken?", ["Ida Lund"]],
    ["Where is a lamp taken?", ["Port Sud"]],
    ["Is a box needed?", ["yes", "no"]],
    ["Which is nearer, Nord Depot or Port Sud?", ["Nord Depot", "Port Sud"]],
  ])("%s", (task, expected) => {
    expect(likelyAnswers(task, [{ query: task, text: found }])).toEqual(expected);
  });
});

test("no text makes an aid throw", () => {
  const piece = fc.oneof(
    fc.string({ unit: "binary", maxLength: 4 }),
    fc.constantFrom(..."What Who or to Lima 3 4.5% [ ] ( ) ' \" : , . ? + \n 北京".split(" ")),
  );
  const anyText = fc.array(piece, { maxLength: 20 }).map((pieces) => pieces.join(" "));
  const properties = {
    a: { type: "string" },
    b: { type: "array" },
    c: { type: "number" },
    d: true,
    expression: { type: "string" },
  };
  const holds = (task, found) => {
    const finding = { query: task, text: found };
    leadIn(task, finding);
    bestSentences(task, finding);
    expect(likelyAnswers(task, [finding]).length).toBeLessThanOrEqual(3);
    const required = Object.keys(properties);
    expect(Object.keys(new Form(task, { name: "t", input: { properties, required } }).schema().properties)).toEqual(
      required,
    );
  };
  fc.assert(fc.property(anyText, anyText, holds), { seed: 1, numRuns: 100 });
});
