import { createOpenAICompatible } from "@ai-sdk/openai-compatible";
import { describe, expect, test } from "vitest";
import { z } from "zod";
import { createAgent, type LiveEvent, type Model } from "../../src/index.ts";
import { scriptedModel } from "../../src/testing/index.ts";
import { call, noting } from "../support/agents.ts";
import { ANTHROPIC_ANSWER, ANTHROPIC_CALL, RESPONSES_ANSWER, RESPONSES_CALL } from "./samples.ts";
import { delta, fragment, says, serve, stream, tide } from "./server.ts";

async function inputsOf(model, tools: object = { tide }) {
  const events: LiveEvent[] = [];
  const result = await createAgent({ model, tools }).run("When?", { onEvent: (event) => events.push(event) });
  const inputs = events.filter((event) => event.type === "delta" && event.channel === "input");
  expect(inputs.map(({ text }) => text).join("")).toBe("");
  return { result, inputs: inputs.map(({ callId, tool, json }) => [callId.slice(result.id.length), tool, json]) };
}

const IN_TWO = [
  ["-1-1", "tide", '{"port":'],
  ["-1-1", "tide", '"Hull"}'],
];
const ITEM = { type: "function_call", id: "fc_1", call_id: "call_1", name: "tide", arguments: '{"port":"Hull"}' };
const BEGUN = [
  { type: "response.output_item.added", output_index: 0, item: { ...ITEM, arguments: "" } },
  ...IN_TWO.map(([, , text]) => ({ type: "response.function_call_arguments.delta", output_index: 0, delta: text })),
];

describe("a tool's input streams", () => {
  test("in Messages", async () => {
    const { model } = await serve([stream(...ANTHROPIC_CALL), stream(...ANTHROPIC_ANSWER)]);
    expect((await inputsOf(model("anthropic:m"))).inputs).toEqual(IN_TWO);
  });

  test("in Responses, once, and whole where no pieces came", async () => {
    const done = { type: "response.output_item.done", output_index: 0, item: ITEM };
    const completed = { type: "response.completed", response: { output: [ITEM] } };
    const { model } = await serve([
      stream(...BEGUN, done, completed),
      stream(...RESPONSES_CALL),
      stream(...RESPONSES_ANSWER),
    ]);
    expect((await inputsOf(model("openai:m"))).inputs).toEqual([...IN_TWO, ["-2-1", "tide", ITEM.arguments]]);
  });

  test.each(["chat", "ai-sdk"])("in %s, with each piece under its own call and the tool's real name", async (kind) => {
    const { model, baseUrl } = await serve([
      stream(
        fragment(0, "a", "sea_tide", '{"port":'),
        fragment(1, "b", "sea_tide", '{"port":"Leith"}'),
        fragment(0, undefined, undefined, '"Hull"}'),
        delta({}, "tool_calls"),
      ),
      says("Noon."),
    ]);
    const chosen = kind === "chat" ? model() : createOpenAICompatible({ name: "loopback", baseURL: baseUrl })("m");
    const { result, inputs } = await inputsOf(chosen, { "sea.tide": { ...tide, name: "sea.tide" } });
    expect(inputs).toEqual([
      ["-1-1", "sea.tide", '{"port":'],
      ["-1-2", "sea.tide", '{"port":"Leith"}'],
      ["-1-1", "sea.tide", '"Hull"}'],
    ]);
    expect(result.steps[0].actions).toMatchObject([
      { callId: `${result.id}-1-1`, input: { port: "Hull" } },
      { callId: `${result.id}-1-2`, input: { port: "Leith" } },
    ]);
  });

  test("a call that was only shown, and never finished, does not run", async () => {
    const { model } = await serve([stream(...BEGUN, { type: "response.completed", response: { output: [] } })]);
    const sdk = {
      ...{ specificationVersion: "v2", provider: "scripted", modelId: "m" },
      doStream: async () => ({
        stream: [
          { type: "tool-input-start", id: "a", toolName: "tide" },
          { type: "tool-input-delta", id: "a", delta: ITEM.arguments },
          { type: "finish", finishReason: "stop", usage: {} },
        ],
      }),
    };
    for (const each of [model("openai:m"), sdk]) {
      const { result, inputs } = await inputsOf(each);
      expect([inputs.length > 0, result.steps.flatMap(({ actions }) => actions)]).toEqual([true, []]);
    }
  });
});

/** A scripted model that writes each reply a character at a time. `{ finish }` is the input of that call. */
function spelling(...replies: (string | { finish: string })[]): Model {
  return {
    spec: "scripted:spelling",
    async generate(_request, { onDelta }) {
      const reply = replies.shift();
      if (typeof reply === "string") {
        for (const character of reply) onDelta("text", character);
        return { text: reply, stop: "end" };
      }
      for (const character of reply.finish) onDelta("input", character, { index: 0, name: "finish" });
      return { text: "", calls: [{ name: "finish", arguments: reply.finish }], stop: "end" };
    },
  };
}

async function all(events) {
  const seen = [];
  for await (const event of events) seen.push(event);
  return seen;
}
const partialsOf = async (events) => (await all(events)).flatMap((it) => (it.type === "partial" ? [it.answer] : []));

describe("agent.stream", () => {
  test("gives what onEvent gets, also to a reader who comes late", async () => {
    const heard = [];
    const agent = createAgent({
      model: scriptedModel([call("look", "a"), "Done."]),
      tools: { look: noting("read").tool },
    });
    const events = agent.stream("Look.", { id: "mine", onEvent: (event) => heard.push(event) });
    expect(await events.result).toMatchObject({ id: "mine", answer: "Done." });
    expect(await all(events)).toEqual(heard);
    expect(heard.at(-1).type).toBe("end");
  });

  test("leaving the loop leaves the run going", async () => {
    const model = scriptedModel([call("look", "a"), "Done."], { latencyMs: 5 });
    const events = createAgent({ model, tools: { look: noting("read").tool } }).stream("Look.");
    for await (const _ of events) break;
    expect(model.unused).toBeGreaterThan(0);
    expect(await events.result).toMatchObject({ status: "done", answer: "Done." });
  });

  test("misuse throws in the loop, and rejects the result", async () => {
    const agent = createAgent({ model: scriptedModel([]) });
    await expect(all(agent.stream(""))).rejects.toMatchObject({ code: "invalid-task" });
    await expect(agent.stream("Go.", { maxSteps: 1 }).result).rejects.toThrow('stream() has no option "maxSteps"');
  });

  const output = z.object({ n: z.number(), ports: z.array(z.string()) });
  const ANSWER = '{"n":12,"ports":["Ay"]}';
  test.each([
    ["native", { finish: `{"answer":${ANSWER}}` }],
    ["text", `Thought: I know it.\nFinal Answer: \`\`\`json\n${ANSWER}\n\`\`\``],
    ["structured", `{"thought":"I know it.","action":{"tool":"finish","input":{"answer":${ANSWER}}}}`],
  ])("the answer grows under %s, and never shows half a number", async (protocol, reply) => {
    const events = createAgent({ model: spelling(reply), protocol, output }).stream("Which?");
    const lists = [[], [""], ["A"], ["Ay"]].map((ports) => ({ n: 12, ports }));
    expect(await partialsOf(events)).toEqual([{}, { n: 12 }, ...lists]);
  });

  test("an answer that is sent back starts afresh, and the last partial is the result's", async () => {
    const model = spelling({ finish: '{"answer":{"a":"x"}}' }, { finish: '{"answer":{"b":""}}' });
    const schema = z.object({ b: z.string(), c: z.number().default(3) });
    const partials = await partialsOf(createAgent({ model, output: schema }).stream("Which?"));
    expect(partials).toEqual([{}, { a: "" }, { a: "x" }, {}, { b: "" }, { b: "", c: 3 }]);
  });

  test("a long answer is not read again for every piece", async () => {
    const model = spelling({ finish: JSON.stringify({ answer: "a".repeat(50_000) }) });
    const partials = await partialsOf(createAgent({ model, output: z.string() }).stream("Write."));
    expect([partials.length < 1000, partials.at(-1).length]).toEqual([true, 50_000]);
  });
});
