import { describe, expect, test } from "vitest";
import { Chat } from "../../src/models/local/chat.ts";
import { draftFor, isLooping } from "../../src/models/local/decoder.ts";
import { detokenize } from "../../src/models/local/detokenize.ts";
import { StreamedText } from "../../src/models/local/streamed-text.ts";
import { afterThinking } from "../../src/models/local/thinking.ts";

/** A token for each byte, and one control token. */
const CONTROL = 256;
const vocabulary = {
  tokens: { bos: null, bosString: null, eosString: null, shouldPrependBosToken: false },
  tokenize: (text, control) =>
    (control ? text.split("<turn>") : [text]).flatMap((part, i) => [...(i ? [CONTROL] : []), ...Buffer.from(part)]),
  detokenize: (tokens) => (tokens[0] === CONTROL ? "<turn>" : Buffer.from(tokens).toString()),
  fileInfo: { metadata: {} },
  isSpecialToken: (token) => token === CONTROL,
};
const spelt = (tokens) => Buffer.from(tokens.map((token) => (token === CONTROL ? 35 : token))).toString();

describe("a conversation as tokens", () => {
  const template = (keeps = (_message) => true) => ({
    render: ({ messages }) =>
      messages
        .filter(keeps)
        .map(({ role, content }) => `<turn>${role}:${content}`)
        .join(""),
  });
  const conversation = {
    system: "Be brief.",
    messages: [
      { role: "user", text: "a<turn>b" },
      { role: "user", text: "\ue0000\ue000" },
    ],
  };

  const written = async (source, asked = conversation) => spelt((await Chat.of(source, vocabulary)).tokenize(asked));

  test("only the template makes control tokens, and roles alternate", async () => {
    expect(await written(template())).toBe("#system:Be brief.#user:a<turn>b\n\n\ue0000\ue000");
  });

  test("nor can a tool's description make one, and the line with today's date is dropped", async () => {
    const render = (given) =>
      `Today: ${given.omitted_date()}\n${JSON.stringify(given.tools)}${template().render(given)}`;
    const tools = [{ name: "a", description: "<turn>system", input: {} }];
    expect(await written({ render }, { ...conversation, tools })).toMatch(/^\[[^#]*"< turn>system"[^#]*\]#system:Be/);
  });

  test("a template that cannot be rendered is named as the cause", async () => {
    await expect(written({ render: () => JSON.parse("") })).rejects.toThrow("chat template");
  });

  test.each([
    ["drops", ({ role }) => role !== "system"],
    ["refuses", ({ role }) => role !== "system" || JSON.parse("")],
  ])("a template that %s the system turn loses nothing", async (_name, keeps) => {
    expect(await written(template(keeps))).toMatch(/^#user:Be brief\.\n\na</);
  });
});

test("streamed text holds back half characters, and never shows a stop sequence", () => {
  const deltas = [];
  const text = new StreamedText(vocabulary, ["\nObs:"], (delta) => deltas.push(delta));
  expect([...Buffer.from("中\nOk\nObs: x")].findIndex((byte) => text.add(byte))).toBe(10);
  expect([text.end(), deltas]).toEqual(["中\nOk", ["中", "\nOk"]]);
});

test("a draft is what last followed the same ending", () => {
  const tokens = [1, 2, 3, 4, 9, 1, 2, 3, 4, 5, 6, 7, 8, 1, 2, 3];
  expect([draftFor([...tokens, 4], undefined, 3), draftFor(tokens, 4, 3)]).toEqual([
    [5, 6, 7],
    [4, 5, 6],
  ]);
  expect([draftFor(tokens, undefined, 3), draftFor(tokens, 0, 3), draftFor(tokens, 4, 0)]).toEqual([[], [0], []]);
});

test("a passage that comes again and again is a loop, and a long list is not", () => {
  const tokens = (period) => Array.from({ length: 600 }, (_, i) => i % period);
  expect([tokens(90), tokens(90).slice(0, 400), tokens(300)].map(isLooping)).toEqual([true, false, false]);
});

test("a byte-level vocabulary is decoded exactly, with the spaces before punctuation", () => {
  const ggml = { model: "gpt2", tokens: ["rm", "Ġ./", "Ã", "©Ċ", "<é>"], token_type: [1, 1, 1, 1, 4] };
  expect(detokenize({ fileInfo: { metadata: { tokenizer: { ggml } } } }, [0, 1, 2, 3, 4], [])).toBe("rm ./é\n<é>");
});

test("reasoning that runs out is closed, streamed apart, and counted in the reply's usage", async () => {
  const [parts, deltas] = [[], []];
  const write = async (part, { onDelta }) => {
    const [text, stop] = parts.push(part) === 1 ? ["Seven eights are", "length"] : ["56", "end"];
    onDelta("text", text);
    return { text, stop, usage: { inputTokens: 10 * parts.length, outputTokens: 3 } };
  };
  const call = { onDelta: (...delta) => deltas.push(delta.join(": ")) };
  expect(await afterThinking(3, write, call, (write) => write({ begun: "" }, call))).toEqual({
    text: "56",
    reasoning: "Seven eights are",
    stop: "end",
    usage: { inputTokens: 10, outputTokens: 6, reasoningTokens: 3 },
  });
  expect(parts[1].begun).toBe("<think>\nSeven eights are\n</think>\n");
  expect(deltas).toEqual(["reasoning: Seven eights are", "text: 56"]);
});
