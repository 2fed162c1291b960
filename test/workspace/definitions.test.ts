import { describe, expect, it } from "vitest";
import { definitionsOf, openingOf, withDefinitions, withoutBody } from "../../src/workspace/tools/definitions.ts";

const JS = `#!/usr/bin/env node
const path = require("node:path");

/* Halves a number.

half = (n) => is described here
*/
const half = (n) => {
  return n / 3;
}

function banner() {
  return \`
function half() {}
\`;
}

module.exports = { half, banner };
`;
const HALF = "const half = (n) => {\n  return n / 3;\n}";

const PYTHON = `"""Sums.

def average(): is described here
"""
import os

LIMIT = 3


# The mean.
@cache
def average(
    numbers,
):
    total = sum(numbers)

    return total / len(numbers)


class Tally:
    def average(self):
        return 0
`;
const AVERAGE = PYTHON.slice(PYTHON.indexOf("@cache"), PYTHON.indexOf("\n\n\nclass"));

describe("replacing a file's definitions", () => {
  it("changes only the function, and not a comment or a string that looks like it", () => {
    const now = "function half(n) {\n  return n / 2;\n}";
    expect(withDefinitions(JS, `// Fixed.\n${now}\n`)).toEqual({ text: JS.replace(HALF, now), replaced: ["half"] });
  });

  it("leaves out example calls, and keeps the exports of the functions that were not written", () => {
    const now = "const half = (n) => n / 2;";
    const code = `${now}\nconst result = half(4);\nconsole.log(result);\nmodule.exports = { half };\n`;
    expect(withDefinitions(JS, code).text).toBe(JS.replace(HALF, now));
  });

  it("takes the later of two versions", () => {
    const { text } = withDefinitions(JS, "const half = (n) => n / 4;\nconst half = (n) => n / 2;\n");
    expect(text).toBe(JS.replace(HALF, "const half = (n) => n / 2;"));
  });

  it("puts the helpers that are used above the function's comment, and new imports below the old", () => {
    const [now, helper, inner] = ["const half = (n) => by(n);", "const by = (n) => n / TWO(os);", "let TWO = () => 2;"];
    const imports = 'const path = require("node:path");\nconst os = require("node:os");';
    expect(withDefinitions(JS, [now, helper, inner, imports].join("\n")).text).toBe(
      JS.replace(HALF, now)
        .replace("/* Halves", `${helper}\n\n${inner}\n\n/* Halves`)
        .replace('const path = require("node:path");', imports),
    );
  });

  it("knows Python's decorators, blank lines and constants, and does not take a method for the function", () => {
    const now = "@cache\ndef average(numbers):\n    return statistics.mean(numbers)";
    const { text, replaced } = withDefinitions(PYTHON, `import os\nimport statistics\n${now}\n\nLIMIT = 4\n`);
    expect(replaced).toEqual(["average", "LIMIT"]);
    expect(text).toBe(PYTHON.replace(AVERAGE, now).replace("= 3", "= 4").replace("os\n", "os\nimport statistics\n"));
  });

  it.each([
    ["export function f() {\n}\n", "function f() { g(); }", "export function f() { g(); }\n"],
    ["export default class F {}\n", "export default class F { a; }", "export default class F { a; }\n"],
    ["pub fn f<'a>(a: &'a str) {\n}\n", "fn f() {}", "pub fn f() {}\n"],
    ["package a\n\nfunc (s *S) F() {\n}\n", "func (s *S) F() { g() }", "package a\n\nfunc (s *S) F() { g() }\n"],
    ["def f\n  1\nend\nputs f\n", "def f\n  2\nend", "def f\n  2\nend\nputs f\n"],
    ["module.exports = () => 1;\n", "module.exports = () => 2;", "module.exports = () => 2;\n"],
    ["def größe():\n  1\ndef gr():\n  1\n", "def größe():\n  2", "def größe():\n  2\ndef gr():\n  1\n"],
    ["def f():\n  1\n", "import re\ndef f():\n  re", "import re\n\ndef f():\n  re\n"],
  ])("works on %j", (file, code, text) => {
    expect(withDefinitions(file, code).text).toBe(text);
  });

  it("refuses code that defines nothing of the file, and a name that the file defines twice", () => {
    expect(() => withDefinitions(JS, "const halve = 1;")).toThrow(/Nothing changed.*defines path, half, banner/);
    expect(() => withDefinitions("a = 1\na = 2\n", "a = 3")).toThrow(/defines a more than once/);
  });
});

describe("a file's definitions", () => {
  it("begin with their keyword and name", () => {
    const openings = (file) => definitionsOf(file).map(openingOf);
    expect(openings(JS)).toEqual(["const half", "function banner"]);
    expect(openings(PYTHON)).toEqual(["LIMIT", "@cache", "class Tally"]);
    expect(openings("a = 1\na = 2\nprint(a)\n")).toEqual([]);
  });

  it("lose their body only if they are functions with a description", () => {
    const hollow = (file) => definitionsOf(file).map((one) => withoutBody(file, one));
    expect(hollow(JS)).toEqual([JS.replace("  return n / 3;", "    ..."), undefined]);
    const python = PYTHON.replace(/total = .*len\(numbers\)/s, "...");
    expect(hollow(PYTHON)).toEqual([undefined, python, undefined]);
    expect(hollow('def f(a) -> int:\n    """Adds."""\n    return a\n')).toEqual([
      'def f(a) -> int:\n    """Adds."""\n    ...\n',
    ]);
    expect(hollow("// Rates.\nconst rates = {\n  of(a) {\n  },\n};\n")).toEqual([undefined]);
  });
});
