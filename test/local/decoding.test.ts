import { describe, expect, test } from "vitest";
import { tokenizeChat } from "../../src/models/local/chat.ts";
import { fillForm } from "../../src/models/local/form.ts";
import { StreamedText } from "../../src/models/local/streamed-text.ts";
import { record } from "../../src/protocols/structured/schema.ts";
import { OPENING, PLACES } from "../../src/schemas/json-schema.ts";

/** A token for each byte, and one control token. */
const CONTROL = 256;
const vocabulary = {
  tokens: { bos: null, bosString: null, eosString: null, shouldPrependBosToken: false },
  tokenize: (text, control) =>
    (control ? text.split("<turn>") : [text]).flatMap((part, i) => [...(i ? [CONTROL] : []), ...Buffer.from(part)]),
  detokenize: (tokens) => (tokens[0] === CONTROL ? "<turn>" : Buffer.from(tokens).toString()),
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

  test("only the template makes control tokens, and roles alternate", () => {
    expect(spelt(tokenizeChat(conversation, template(), vocabulary))).toBe(
      "#system:Be brief.#user:a<turn>b\n\n\ue0000\ue000",
    );
  });

  test("a template that cannot be rendered is named as the cause", () => {
    expect(() => tokenizeChat(conversation, { render: () => JSON.parse("") }, vocabulary)).toThrow("chat template");
  });

  test.each([
    ["drops", ({ role }) => role !== "system"],
    ["refuses", ({ role }) => role !== "system" || JSON.parse("")],
  ])("a template that %s the system turn loses nothing", (_name, keeps) => {
    expect(spelt(tokenizeChat(conversation, template(keeps), vocabulary))).toMatch(/^#user:Be brief\.\n\na</);
  });
});

test("streamed text holds back half characters, and never shows a stop sequence", () => {
  const deltas = [];
  const text = new StreamedText(vocabulary, ["\nObs:"], (delta) => deltas.push(delta));
  expect([...Buffer.from("中\nOk\nObs: x")].findIndex((byte) => text.add(byte))).toBe(10);
  expect([text.end(), deltas]).toEqual(["中\nOk", ["中", "\nOk"]]);
});

describe("filling a form", () => {
  async function fill(schema, ...replies) {
    let streamed = "";
    const write = async () => ({ text: replies[0] ?? "", isCut: replies.shift() === undefined });
    const written = await fillForm(schema, write, (delta) => (streamed += delta));
    expect([streamed, replies]).toEqual([written.text, []]);
    return written;
  }
  const number = {
    enum: [1, 10],
    [PLACES]: [
      [0, 1],
      [5, 7],
    ],
  };

  test("no place in the task is used twice, and an optional field takes only what is left", async () => {
    const schema = { ...record({ a: number, b: number, c: number, d: { enum: ["x"] } }), required: ["a"] };
    expect(await fill(schema, " 1,")).toEqual({ text: '{"a": 1, "b": 10}', isCut: false });
  });

  test("a union is chosen by its first field, and a free value ends at its comma", async () => {
    const action = {
      anyOf: ["add", "ask"].map((name) => record({ tool: { enum: [name] }, [name]: { type: "object" } })),
    };
    const { text } = await fill(record({ thought: { type: "string" }, action }), ' "a, b}",', ' "as', ' {"x":{}}}}');
    expect(JSON.parse(text)).toEqual({ thought: "a, b}", action: { tool: "ask", ask: { x: {} } } });
  });

  test("a string goes on from its opening", async () => {
    const schema = record({ a: { type: "string", [OPENING]: "I need" } });
    expect((await fill(schema, ' tea."}')).text).toBe('{"a": "I need tea."}');
  });

  test("a reply that runs out of tokens is cut off, not completed", async () => {
    expect(await fill(record({ a: { type: "string" } }))).toEqual({ text: '{"a":', isCut: true });
  });
});
