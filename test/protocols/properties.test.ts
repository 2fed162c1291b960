import fc from "fast-check";
import { expect, test } from "vitest";
import { textProtocol } from "../../src/protocols/text/index.ts";
import { toolCallProtocol } from "../../src/protocols/tool-calls/index.ts";
import { parseExactJson } from "../../src/text/digits.ts";
import PIECES from "./pieces.json" with { type: "json" };
import { fields, promptOf, readText, runnable } from "./prompts.ts";

const check = (property, numRuns) => fc.assert(property, { seed: 20260101, numRuns });
const text = fc
  .array(fc.oneof(fc.constantFrom(...PIECES), fc.string({ unit: "binary", maxLength: 3 })), { maxLength: 8 })
  .map((parts) => parts.join(""));
const value = fc
  .oneof(text, fc.jsonValue({ maxDepth: 2 }), fc.array(text, { maxLength: 3 }))
  .map((json) => parseExactJson(JSON.stringify(json)));
const name = fc.oneof(
  fc.constantFrom("none", "_a_", "a b", "a.b/c:d", "查询", "f(x)", "Action", "finish_up", "[a]", "*", "İ"),
  fc.stringMatching(/^[\w.-]{1,12}$/),
);
const call = fc.record({
  tool: name,
  input: fc.dictionary(fc.oneof(text, fc.stringMatching(/^[a-z]{1,5}$/)), value, { maxKeys: 4, noNullPrototype: true }),
});

/** Every field is optional, so that a call which lost one would still be valid. */
const promptFor = ({ tool, input }, protocol = "text") =>
  promptOf(
    {
      [tool]: fields(
        Object.fromEntries(Object.entries(input).map(([key, item]) => [key, typeof item === "string" ? "string" : {}])),
        [],
      ),
    },
    { protocol },
  );
const turnOf = (call, thought = "") => ({
  step: { n: 1, thought },
  results: [{ ...call, text: "ok", isError: false }],
  task: "",
  usedIds: new Set<string>(),
});

test("a call that text renders reads back as itself", () => {
  check(
    fc.property(call, text, (call, thought) => {
      const prompt = promptFor(call);
      const [{ text }] = textProtocol.render(turnOf(call, thought), prompt);
      expect(readText(text, prompt).calls).toEqual([call]);
    }),
    600,
  );
});

test("a call that the tool-call protocols render reads back as itself", () => {
  check(
    fc.property(call, (call) => {
      const prompt = promptFor(call, "native");
      const [{ calls }] = toolCallProtocol.render(turnOf(call), prompt);
      expect(calls[0].name).toMatch(/^[a-zA-Z_][\w-]{0,63}$/);
      expect(toolCallProtocol.read({ text: "", calls, stop: "end" }, prompt).calls).toEqual([call]);
    }),
    300,
  );
});

test("an answer that text renders reads back as itself", () => {
  check(
    fc.property(
      text.filter((answer) => answer.trim() !== ""),
      (answer) => {
        const [{ text }] = textProtocol.render(
          { step: { n: 1, thought: "", answer }, results: [], task: "", usedIds: new Set() },
          promptOf(),
        );
        expect(readText(text).answer).toBe(answer);
      },
    ),
    300,
  );
});

const cutsOf = (whole: string) =>
  Array.from({ length: Buffer.byteLength(whole) }, (_, end) => Buffer.from(whole).subarray(0, end).toString());
const DIALECTS = [
  (call) => textProtocol.render(turnOf(call), promptFor(call))[0].text,
  ({ tool, input }) => `Action: ${tool}(${JSON.stringify(input)})`,
  ({ tool, input }) => `Action: ${tool}\nAction Input: ${JSON.stringify(input, null, 1)}`,
  ({ tool, input }) => `Action: ${tool}\nAction Input:\n\`\`\`json\n${JSON.stringify(input)}\n\`\`\``,
  ({ tool, input }) => JSON.stringify({ action: tool, action_input: input }),
  ({ tool, input }) => `<tool_call>${JSON.stringify({ name: tool, arguments: input })}</tool_call>`,
  ({ tool, input }) => `[TOOL_CALLS]${tool}[ARGS]${JSON.stringify(input)}`,
  ({ tool, input }) =>
    `<function=${tool}><parameter=a>${encodeURI(input.a)}</parameter><parameter=b>1</parameter></function>`,
];
const plainCall = fc.record({
  tool: fc.constant("save"),
  input: fc.record({ a: text, b: value }, { noNullPrototype: true }),
});

// The reply claims to have ended properly, as some servers say of a cut one.
test("a call cut at any byte never runs, in any dialect: only its closing tag or fence may be missing", () => {
  check(
    fc.property(plainCall, fc.constantFrom(...DIALECTS), (call, write) => {
      const prompt = promptFor(call);
      const whole = write(call);
      const meant = runnable(readText(whole, prompt));
      expect(meant).toHaveLength(1);
      for (const cut of cutsOf(whole)) {
        for (const protocol of [textProtocol, toolCallProtocol]) {
          const ran = runnable(protocol.read({ text: cut, stop: "end" }, prompt)).filter(
            ({ tool }) => tool === call.tool,
          );
          if (ran.length > 0) expect([cut, ran]).toEqual([cut, meant]);
        }
      }
    }),
    50,
  );
});

test("arguments of a tool call cut after any byte never run", () => {
  check(
    fc.property(plainCall, fc.boolean(), (call, twice) => {
      const prompt = promptFor(call, "native");
      const json = twice ? JSON.stringify(JSON.stringify(call.input)) : JSON.stringify(call.input);
      const read = (cut) =>
        toolCallProtocol.read({ text: "", calls: [{ name: "save", arguments: cut }], stop: "end" }, prompt);
      expect(
        cutsOf(json)
          .slice(1)
          .flatMap((cut) => runnable(read(cut))),
      ).toEqual([]);
    }),
    40,
  );
});

test("no reply makes a protocol throw, and each gives exactly one outcome", () => {
  const prompt = promptOf();
  check(
    fc.property(fc.array(fc.constantFrom(...PIECES), { maxLength: 25, size: "max" }), (pieces) => {
      const text = pieces.join("");
      const readings = [
        textProtocol.read({ text, stop: "end" }, prompt),
        toolCallProtocol.read({ text, stop: "end" }, prompt),
        toolCallProtocol.read({ text: "", calls: [{ name: pieces[0] ?? "", arguments: text }], stop: "end" }, prompt),
      ];
      for (const reading of readings)
        expect(["calls", "answer", "fault"].filter((key) => key in reading)).toHaveLength(1);
    }),
    1500,
  );
});
