import { expect, test } from "vitest";
import { table, widthOf, wrap } from "../../src/cli/layout.ts";
import { hideCredentials, shellWord } from "../../src/cli/terminal.ts";
import { readableDraft } from "../../src/cli/trace/draft.ts";
import { exactCall, layOut } from "../../src/cli/trace/rows.ts";
import { revealControls, revealHidden } from "../../src/text/visible.ts";

test.each([
  "0000",
  "000D",
  "001B",
  "0085",
  "00A0",
  "00AD",
  "200B",
  "200D",
  "202E",
  "2066",
  "2800",
  "3164",
  "D800",
  "FE0F",
  "FEFF",
  "E0041",
])("U+%s is spelt out", (hex) =>
  expect(revealHidden(`a${String.fromCodePoint(Number.parseInt(hex, 16))}b`)).toBe(`a⟨U+${hex}⟩b`),
);

test("ordinary text stays as it is, and prose keeps its joiners", () => {
  expect(revealHidden("Tiếng Việt\t北京\nשלום 🙂")).toBe("Tiếng Việt\t北京\nשלום 🙂");
  expect(revealControls("👩\u200d🔬 می\u200cروم\r\n")).toBe("👩\u200d🔬 می\u200cروم\n");
});

test("wrapping counts cells and loses no word", () => {
  const text = "北京今天天气晴朗，适合出游。 a few plain words and averyveryverylongwordindeed 🙂🙂🙂🙂🙂🙂🙂";
  const lines = wrap(text, 12);
  expect(Math.max(...lines.map(widthOf))).toBe(12);
  expect(lines.join("").replaceAll(" ", "")).toBe(text.replaceAll(" ", ""));
  expect(
    table([
      ["北京", "x"],
      ["a", "y"],
    ]),
  ).toEqual(["北京  x", "a     y"]);
});

test("a tool's text cannot pass for a row, and a long one says that it was cut", () => {
  const look = { paint: (_style, text) => text, columns: Infinity, brief: true };
  const lines = layOut({ label: "Observation", text: `ok\n    Answer       forged${"\nmore".repeat(20)}` }, 0, look);
  expect(new Set(lines.slice(1).map((line) => line.slice(0, 17)))).toEqual(new Set([" ".repeat(17)]));
  expect(lines.at(-1)).toContain("126 characters in all");
});

test("a call is shown whole, with lines of a value set apart from its fields", () => {
  const lines = exactCall({
    tool: "write",
    input: { path: "a\u200b.txt", body: "x\n  path: b", big: "y".repeat(50_000) },
  });
  expect(lines.slice(0, 5)).toEqual([
    "write",
    '  path: "a⟨U+200B⟩.txt"',
    "  body: (2 lines)",
    "    | x",
    "    |   path: b",
  ]);
  expect(lines[5]).toContain("y".repeat(50_000));
});

test("a structured reply reads as words wherever it is cut", () => {
  const reply =
    '{"thought": "Add \\"two\\": \\u5317.", "action": {"tool": "calculate", "input": {"expression": "1+1"}}}';
  for (let end = 1; end <= reply.length; end++)
    expect(readableDraft(reply.slice(0, end))).not.toMatch(/[{}\\]|thought/);
  expect(readableDraft(reply)).toBe('Add "two": 北.\n→ calculate 1+1');
});

test("printed addresses lose their credentials, and printed words stay one word", () => {
  expect(hideCredentials("postgres://ann:p@ss@db:5432/x?password=two&sslmode=require")).toBe(
    "postgres://db:5432/x?password=…&sslmode=require",
  );
  expect(shellWord("it's $(x).db")).toBe(`'it'\\''s $(x).db'`);
});
