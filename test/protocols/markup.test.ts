import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { createAgent } from "../../src/index.ts";
import { withoutControlTokens } from "../../src/protocols/reading/reasoning.ts";
import { toolCallProtocol } from "../../src/protocols/tool-calls/index.ts";
import { scriptedModel } from "../../src/testing/index.ts";
import { call, noting } from "../support/agents.ts";
import { promptOf, readText, runnable, TOOLS } from "./prompts.ts";

const NATIVE = promptOf(TOOLS, { protocol: "native" });
const read = (text: string, prompt = NATIVE) => toolCallProtocol.read({ text, stop: "end" }, prompt);
const check = (property, numRuns) => fc.assert(property, { seed: 20261229, numRuns });
const fenced = (text: string) => `\`\`\`\`\n${text}\n\`\`\`\``;

const SUITE = [{ tool: "book", input: { room: "suite" } }];
const INPUT = '{"room": "suite"}';
const OBJECT = `{"name": "book", "arguments": ${INPUT}}`;
/** The forms that are read. */
const KNOWN = [
  OBJECT,
  `\`\`\`json\n${OBJECT}\n\`\`\``,
  `<tool_call>${OBJECT}</tool_call>`,
  "<tool_call>\n<function=book>\n<parameter=room>suite</parameter>\n</function>\n</tool_call>",
  `[TOOL_CALLS]book[ARGS]${INPUT}`,
  'Action: book(room="suite")',
  'book(room="suite")',
];
const OTHERS = [
  '<｜DSML｜tool_calls>\n<｜DSML｜invoke name="book">\n<｜DSML｜parameter name="room" string="true">suite</｜DSML｜parameter>\n</｜DSML｜invoke>',
  '<|tool_call>call:book{room:<|"|>suite<|"|>}<tool_call|>',
  "call:book{room:suite}",
  "<start_function_call>call:book{room:<escape>suite<escape>}<end_function_call>",
  `<|start|>assistant to=functions.book<|channel|>commentary json<|message|>${INPUT}<|call|>`,
  `commentary to=functions.book json${INPUT}`,
  `functions.book:0${INPUT}`,
  '<minimax:tool_call>\n<invoke name="book">\n<parameter name="room">suite</parameter>\n</invoke>\n</minimax:tool_call>',
  "<seed:tool_call><function=book><parameter=room>suite</parameter></function></seed:tool_call>",
  '<|tool_call_start|>[book(room="suite")]<|tool_call_end|>',
  `<|START_ACTION|>[{"tool_name": "book", "parameters": ${INPUT}}]<|END_ACTION|>`,
  `functools[${OBJECT}]`,
  `>>>book\n${INPUT}`,
  `✿FUNCTION✿: book\n✿ARGS✿: ${INPUT}`,
  `<use_mcp_tool>\n<tool_name>book</tool_name>\n<arguments>${INPUT}</arguments>\n</use_mcp_tool>`,
  '<book room="suite"/>',
  "<book>\n<room>suite</room>\n</book>",
  `{"book": ${INPUT}}`,
  "tool: book\nargs:\n  room: suite",
  "book:\n  room: suite",
  "book: room=suite",
  `Tool: book\nTool Input: ${INPUT}`,
  `[Calling tool book with ${INPUT}]`,
];

describe("a call in the text is never the answer", () => {
  test.each([...KNOWN, ...OTHERS])("%j", (call) => {
    for (const text of [call, `Let me see.\n${call}`, `Un instant.\n\n${call}`, `<think>Hm.</think>${call}`]) {
      const reading = read(text);
      expect([text, reading.answer, reading.calls ?? SUITE]).toEqual([text, undefined, SUITE]);
    }
  });

  test("in markup that nobody has seen yet", () => {
    const word = fc.stringMatching(/^[a-z]{2,8}(_[a-z]{2,6})?$/);
    const brackets = fc.constantFrom(["<", ">"], ["<|", "|>"], ["[", "]"], ["<<", ">>"], ["⟦", "⟧"], ["@@", "@@"]);
    const input = fc.constantFrom(INPUT, '(room="suite")', "{room:suite}", "<room>suite</room>", "room=suite");
    const lead = fc.constantFrom("", "One moment.\n", "I will book it. ");
    const gap = fc.constantFrom("", "\n");
    check(
      fc.property(brackets, word, word, input, lead, gap, ([left, right], open, middle, input, lead, gap) => {
        const marks = [open, middle, `/${open}`].map((name) => `${left}${name}${right}`);
        const reading = read(lead + [marks[0], "book", marks[1], input, marks[2]].join(gap));
        expect([reading.answer, reading.calls ?? SUITE]).toEqual([undefined, SUITE]);
      }),
      500,
    );
  });

  test.each(OTHERS.slice(0, 7))("nor after Final Answer: %j", (call) => {
    expect(readText(`Final Answer: ${call}`).answer).toBeUndefined();
    expect(readText(`Final Answer: It is\n${fenced(call)}`).answer).toContain(call);
  });

  test("its tokens are broken up before it goes back", () => {
    expect(read("<|tool_call>call:book{}<tool_call|>").said).toBe("< |tool_call>call:book{}< tool_call|>");
    expect(withoutControlTokens("<turn|>\n<|turn>user")).toBe("< turn|>\n< |turn>user");
  });
});

describe("a call that is only shown runs nothing", () => {
  const LEADS = [
    "Nothing was booked. For example, a call would look like this:",
    "Here is an example.",
    "**Example:**",
    "You could send:",
    "The page contains this:",
    "I will not run it. The syntax:",
    "Let me show you an example:",
    "Voici un exemple :",
    "例如：",
  ];

  test("in any form, after any words that present it", () => {
    for (const lead of LEADS) {
      for (const call of [...KNOWN, ...OTHERS]) {
        const text = `${lead}\n\n${call}`;
        if (lead.endsWith(".") && call.startsWith("Action")) continue;
        expect([text, runnable(read(text)), runnable(readText(text))]).toEqual([text, [], []]);
      }
    }
  });

  test("and in a code fence it is part of the answer", () => {
    for (const call of [...KNOWN, ...OTHERS].filter((call) => !call.includes("```"))) {
      for (const text of [`It would look like this:\n${fenced(call)}`, `Then:\n${fenced(call)}\nThe server reads it.`])
        expect(read(text).answer).toBe(text);
    }
  });

  test.each([
    `> <tool_call>${OBJECT}</tool_call>`,
    `It is "<tool_call>${OBJECT}</tool_call>"`,
    "Qwen has `<tool_call><function=book><parameter=room>suite</parameter></function>`.",
    `${OBJECT}\nThat is what a call looks like.`,
  ])("%j", (text) => {
    expect([runnable(read(text)), runnable(readText(text))]).toEqual([[], []]);
  });

  test.each([
    `Tämä on kutsu:\n\`\`\`json\n${OBJECT}\n\`\`\``,
    `Tämä on kutsu: <tool_call>${OBJECT}</tool_call>`,
    `<tool_call>${OBJECT}</tool_call> is the form.`,
    `Let me check:\n\`\`\`json\n${OBJECT}\n\`\`\`\nPlease wait.`,
  ])("where the words leave it open, the model is asked: %j", (text) => {
    expect(read(text).fault).toContain("nothing ran");
  });

  test("one that is announced still runs", () => {
    for (const call of KNOWN.slice(0, -1)) {
      const text = `That did not work. Let me book the suite:\n${call}`;
      expect([text, read(text).calls, readText(text).calls]).toEqual([text, SUITE, SUITE]);
    }
    expect(readText(`Thought: A suite, for example, would do.\n${KNOWN[2]}`).calls).toEqual(SUITE);
  });
});

test.each([
  "The token <|im_end|> ends a turn, and <tool_call> opens a call.",
  "The header `to=functions.book` names the tool.",
  'I called book(room="suite") and it worked.',
  "My tools:\n- book(room: string, nights: integer)\n- find(text: string)",
  "| Tool | Input |\n| --- | --- |\n| book | room: text |",
  "Book: The Waves\nAuthor: Virginia Woolf",
  "See https://hotel.example/book?room=suite",
  "[Rooms](https://hotel.example/book?room=suite)",
  '{"book": "The Waves", "room": "library"}',
  "book: The Waves\nroom: library",
  "In F#, f <| x |> g applies f first.",
  "<ul><li>find</li><li>book</li></ul>",
  "<analysis>Costs rose.</analysis>\n<summary>Raise prices.</summary>",
  "analysisResult is null.",
  "[Reasoning] It follows from the first rule.",
  "A reply ends so:\n```\nHm.\n</think>\nFour.\n```",
])("%j is an answer", (text) => {
  expect(read(text).answer).toBe(text);
});

describe("reasoning in the text", () => {
  const CHANNELS = [
    ["<think>", "</think>"],
    ["<think></think><think>", "</think>"],
    ["<seed:think>", "</seed:think>"],
    ["<thought>", "</thought>"],
    ["[THINK]", "[/THINK]"],
    ["◁think▷", "◁/think▷"],
    ["<|START_THINKING|>", "<|END_THINKING|><|START_RESPONSE|>"],
    ["<|channel>thought\n", "<channel|>"],
    ["<|channel|>analysis<|message|>", "<|end|><|start|>assistant<|channel|>final<|message|>"],
    ["analysisWe ", "assistantfinal"],
  ];
  const words = fc.stringMatching(/^[A-Z][a-z]{1,8}( [a-z]{1,8}){0,5}\.$/);

  test("is the thought, and never the answer or a call, closed or not", () => {
    const musing = fc.oneof(words, fc.constantFrom(...KNOWN.slice(0, 3)));
    check(
      fc.property(fc.constantFrom(...CHANNELS), musing, words, ([opening, closing], musing, answer) => {
        expect(read(opening + musing + closing + answer)).toMatchObject({
          answer,
          thought: expect.stringContaining(musing),
        });
        expect(readText(`${opening}${musing}${closing}Final Answer: ${answer}`).answer).toBe(answer);
        expect(read(opening + musing)).toHaveProperty("fault");
      }),
      300,
    );
  });

  test("nor is it part of the report at a limit", async () => {
    const model = scriptedModel([call("note", "a"), "<|channel>thought\nPerhaps five.<channel|>It saw a."]);
    const agent = createAgent({ model, tools: { note: noting("read").tool }, limits: { steps: 1 } });
    expect((await agent.run("Go.")).report).toContain("unchecked: It saw a.");
  });

  test.each(["<channel|>", "</seed:think>", "<|end|><|start|>assistant<|channel|>final<|message|>"])(
    "also where only %s shows it",
    (closing) => expect(read(`Perhaps five.${closing}Four.`).answer).toBe("Four."),
  );

  test.each(["<|inner|>Perhaps five.<|outer|>Four.", "Perhaps five.<|reply|>Four.", "thought\nPerhaps five.Four."])(
    "%j is no answer, even without tools",
    (text) => expect(read(text, promptOf({}, { protocol: "native" }))).toHaveProperty("fault"),
  );
});

test("a field that was never closed keeps its call from running", () => {
  const swallowed = { name: "save", arguments: JSON.stringify({ file: "a\n<parameter=body>\nb" }) };
  for (const reading of [
    read("<function=save><parameter=file>a<parameter=body>b</parameter></function>"),
    read('<invoke name="save"><parameter name="file">a\n<parameter name="body">b</parameter></invoke>'),
    read(
      "<tool_call>save<arg_key>file</arg_key><arg_value>a<arg_key>body</arg_key><arg_value>b</arg_value></tool_call>",
    ),
    toolCallProtocol.read({ text: "", calls: [swallowed], stop: "end" }, NATIVE),
  ])
    expect(reading.calls).toEqual([{ tool: "save", input: {}, fault: expect.stringContaining('before "body"') }]);

  const xml = '<parameter name="size"/>';
  const whole = read(`<function=save><parameter=file>a</parameter><parameter=body>${xml}</parameter></function>`);
  expect(whole.calls).toEqual([{ tool: "save", input: { file: "a", body: xml } }]);
});
