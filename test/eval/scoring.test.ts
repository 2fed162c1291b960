import { parse } from "csv-parse/sync";
import fc from "fast-check";
import { expect, test } from "vitest";
import { attemptsCsv } from "../../src/eval/index.ts";
import { scorerFor } from "../../src/eval/scoring/scorer.ts";
import { mcnemar, pairedDifference, proportion } from "../../src/eval/statistics.ts";
import { checkTasks } from "../../src/eval/tasks.ts";

/** Against the first of the expected answers. */
function score(name, given, ...expected) {
  const tasks = checkTasks(expected.map((answer) => ({ task: "?", answer })));
  return scorerFor(name, tasks).score(given, { task: tasks[0] });
}

test.each([
  ["exact", "The  Eiffel Tower.", "eiffel tower", 1],
  ["exact", "It is the Eiffel Tower", "Eiffel Tower", 0],
  ["exact", "the", "A", 0],
  ["exact", "Bombay", ["Mumbai", "Bombay"], 1],
  ["exact", { b: 2, a: 1 }, { a: 1, b: 2 }, 1],
  ["exact", { a: -1 }, { a: 1 }, 0],
  ["exact", "F#", "F", 0],
  ["exact", "**c++**.", "C++", 1],
  ["exact", "AB-", "AB", 0],
  ["exact", "a-.", "A-", 1],
  ["exact", "x <= 3", "x >= 3", 0],
  ["exact", "-5 °C", "5 °C", 0],
  ["exact", "Python 3.11", "Python 31.1", 0],
  ["exact", "[0, 1)", "[0, 1]", 0],
  ["exact", "Hepatitis", "Hepatitis A", 0],
  ["exact", "1,500 U.S. soldiers", "1500 US soldiers", 1],
  ["exact", "- Jean-Paul", "Jean-Paul", 1],
  ["exact", "So it is \\boxed{\\text{Oslo}}.", "Oslo", 1],
  ["f1", "C#", "C++", 0],
  ["number", "$1\\,250\\,000$", 1250000, 1],
  ["number", "7,\\!200", 200, 0],
  ["number", "$\\boxed{\\$4{,}100}$, over 12 months", 4100, 1],
  ["number", "x = -\\dfrac{3}{8}", -0.375, 1],
  ["number", "2\\tfrac12 cups", "2½", 1],
  ["number", "It is 1 3/4.", "\\frac{7}{4}", 1],
  ["number", "It is 3/4.", 4, 0],
  ["number", "on 3/4/2020", 2020, 1],
  ["number", "\\frac{x}{4}", 4, 0],
  ["number", "\\frac{\\sqrt{16}}{8}", 0.5, 1],
  ["number", "3\\sqrt{2}", 2, 0],
  ["number", "4\\pi", 4, 0],
  ["number", "1.1 \\times 10^{5} J", 110000, 1],
  ["number", "2¹⁰", "1024", 1],
  ["number", "(-2)^3", -8, 1],
  ["number", "(x+1)^2", 2, 0],
  ["number", "2^{1/2}", 0.5, 0],
  ["number", "\\log_{10} 2", 2, 0],
  ["number", "It falls to –5", -5, 1],
  ["number", "3%–5%", 5, 1],
  ["number", "Negative 5", 5, 0],
  ["number", "\\fbox{7}, in 3 steps", 7, 1],
  ["number", "\\boxed {7}, in 3 steps", 7, 1],
  ["number", "36 \\text{ cm}^2, or 36 cm²", 36, 1],
  ["number", "$45^\\circ$", "45\\%", 1],
  ["number", "9007199254740992", "9007199254740993", 0],
  [undefined, "She earns $1080.", "9*120=<<9*120=1080>>1080 a week.\n#### 1,080", 1],
  [undefined, "0.5", "Halve 1 to get $\\boxed{\\frac{1}{2}}$, as in step 3.", 1],
  ["f1", "Richard Milhous Nixon", "Richard Nixon", 0.8],
  ["f1", "no no no", "no more", 0.4],
  ["f1", "yes, it is", "yes", 0],
  ["label", "**refutes**. The page says otherwise.", "REFUTES", 1],
  ["label", "Verdict: not_enough_info", "NOT ENOUGH INFO", 1],
  ["label", "Nothing supports it", "SUPPORTS", 0],
  ["label", "SUPPORTS, REFUTES", "SUPPORTS", 0],
  ["number", "17*23 + 456 = 847.", 847, 1],
  ["number", "about $1,234.50", "1.234,5", 1],
  ["number", "3,14", "3.14", 1],
  ["number", "5-9 is −4", "(4)", 1],
  ["number", "4", "-4", 0],
  ["number", "9-4", "-4", 0],
  ["number", "0.30000000000000004", 0.3, 1],
  ["number", "10000000001", 10000000000, 0],
  ["number", "no idea", 0, 0],
])("%s: %j against %j", (name, given, expected, wanted) => {
  expect(score(name, given, expected)).toBeCloseTo(wanted);
});

test("the default never takes one number for another", () => {
  expect([score(undefined, "15", "-1.5"), score(undefined, "15", "-1.5", "Paris")]).toEqual([0, 0]);
  expect([score(undefined, "It is 4.", "4"), score(undefined, "4.0", "4", "Paris")]).toEqual([1, 1]);
});

test("1,234 is read as the file's other numbers are, or refused", () => {
  expect([score("number", "1.234", "1,234", "0,5"), score("number", "1234", "1,234", "0.5")]).toEqual([1, 1]);
  expect(() => score("number", "", "1,234")).toThrow("Task 1: Its answer, 1,234, may be thousands or a fraction");
  expect(() => score("number", "", 1, "many")).toThrow('Task 2: Its answer, "many", is not a number');
  expect(() => score("number", "", 2 ** 60)).toThrow("Task 1: Its answer has more digits than a JSON number keeps");
  expect(() => score("exact", "", "a", undefined)).toThrow('Task 2: It has no "answer"');
});

test("intervals and tests give the values of their formulas", () => {
  const near = (value) => expect.closeTo(value, 4);
  expect(proportion(81, 263)).toMatchObject({ low: near(0.2553), high: near(0.3662) });
  expect(proportion(0, 20)).toEqual({ value: 0, low: 0, high: near(0.1611) });
  expect(pairedDifference(12, 2, 50)).toEqual({ value: 0.2, low: near(0.056), high: near(0.3286) });
  expect([mcnemar(12, 2), mcnemar(0, 0), mcnemar(5000, 5000)]).toEqual([near((2 * 106) / 2 ** 14), 1, 1]);
});

test("no text becomes a formula, however a spreadsheet splits the line", () => {
  const unit = fc.constantFrom("=", "+", "-", "@", "\t", "\r", "\n", ";", ",", '"', " ", "a");
  const property = fc.property(fc.string({ unit }), (text) => {
    const attempts = [{ taskId: text, answer: text, why: text, outcome: "wrong" }];
    const csv = attemptsCsv({ tasks: [{ task: text, expected: text }], variants: [{ name: text, attempts }] });
    const [, row] = parse(csv);
    expect(row[3].replaceAll("'", "")).toBe(text);
    for (const cell of [...row, ...csv.split(/[;\t\r\n]/)]) expect(cell).not.toMatch(/^[ "]*[=+\-@]/);
  });
  fc.assert(property, { seed: 1, numRuns: 100 });
});
