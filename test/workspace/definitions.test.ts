import { describe, expect, it } from "vitest";
import { definitionsOf, openingsOf, withDefinitions, withoutBody } from "../../src/workspace/tools/definitions.ts";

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
half = 1 }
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

const pathOf = (file) =>
  /\bdef |^\w+ = /.test(file) && !file.includes("const") ? "a.py" : file.includes("pub ") ? "a.rs" : "a.js";
const replace = (file, code) => withDefinitions(pathOf(file), file, code);
const definitions = (file) => definitionsOf(pathOf(file), file);

describe("replacing a file's definitions", () => {
  it("changes only the function, and not a comment or a string that looks like it", () => {
    const now = "function half(n) {\n  return n / 2;\n}";
    expect(replace(JS, `// Fixed.\n${now}\n`)).toEqual({ text: JS.replace(HALF, now), replaced: ["half"] });
  });

  it("leaves out example calls, and keeps the exports of the functions that were not written", () => {
    const now = "const half = (n) => n / 2;";
    const code = `${now}\nconst result = half(4);\nconsole.log(result);\nmodule.exports = { half };\n`;
    expect(replace(JS, code).text).toBe(JS.replace(HALF, now));
  });

  it("takes the later of two versions", () => {
    const { text } = replace(JS, "const half = (n) => n / 4;\nconst half = (n) => n / 2;\n");
    expect(text).toBe(JS.replace(HALF, "const half = (n) => n / 2;"));
  });

  it("puts the helpers that are used above the function's comment, and new imports below the old", () => {
    const [now, helper, inner] = ["const half = (n) => by(n);", "const by = (n) => n / TWO(os);", "let TWO = () => 2;"];
    const imports = 'const path = require("node:path");\nconst os = require("node:os");';
    expect(replace(JS, [now, helper, inner, imports].join("\n")).text).toBe(
      JS.replace(HALF, now)
        .replace("/* Halves", `${helper}\n\n${inner}\n\n/* Halves`)
        .replace('const path = require("node:path");', imports),
    );
  });

  it("knows Python's decorators, blank lines and constants, and does not take a method for the function", () => {
    const now = "@cache\ndef average(numbers):\n    return statistics.mean(numbers)";
    const { text, replaced } = replace(PYTHON, `import os\nimport statistics\n${now}\n\nLIMIT = 4\n`);
    expect(replaced).toEqual(["LIMIT", "average"]);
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
    expect(replace(file, code).text).toBe(text);
  });

  const A = "function a() {\n  1;\n}\n";
  const NEW = "function a() { 2; }\n";
  const REST = "function b() {\n  /* why */ `text`;\n}\n";

  it.each([
    ["a regex with /*", `function a(s) {\n  s.replace(/\\/*$/, "");\n}\n`, REST],
    ["a regex with a backtick", "function a(s) {\n  s.split(/`/);\n}\n", REST],
    ["a return type over several lines", "function a(): Promise<\n  number\n> {\n  1;\n}\n", REST],
    ["a line that is not indented", "function a() {\n  1;\nlog(1);\n}\n", REST],
    ["a brace on its own line", "function a()\n{\n  1;\n}\n", REST],
    ["a comment that opens the next line", A, "/** @type {number} */ const LIMIT = 3;\n"],
    ["a statement that is indented by accident", A, "  module.exports = { a };\n"],
    ["line ends of two kinds", A, "// b\r\n"],
  ])("finds a function's end despite %s", (_name, old, rest) => {
    expect(replace(old + rest, NEW).text).toBe(NEW + rest);
  });

  it.each([
    ["a name that it lacks", "function b() {}\n"],
    ["a name that it defines twice", A + A],
    ["a second variable", "var a = 1,\n  b = 2;\n"],
    ["a second statement", "function a() {}; module.exports = { a };\n"],
    ["markup that looks like a comment", `function a() {\n  <p>src/* here</p>;\n}\n${REST}`],
  ])("changes nothing in a file with %s", (_name, file) => {
    expect(() => replace(file, NEW)).toThrow(/Nothing changed.*edit_file/);
  });

  it.each([
    [
      "decorators and docstring",
      '@route("/")\n@login\ndef a():\n  """Gives."""\n  1\n',
      "def a():\n    2",
      '@route("/")\n@login\ndef a():\n    """Gives."""\n    2\n',
    ],
    [
      "attributes",
      "#[derive(Debug)]\npub struct P {}\n",
      "struct P { a: u8 }",
      "#[derive(Debug)]\npub struct P { a: u8 }\n",
    ],
    [
      "default export",
      "export default function F() {}\n",
      "const F = () => 1;",
      "const F = () => 1;\nexport default F;\n",
    ],
    ["one export", "export class A {}\n", "@Inject()\nexport class A { b; }", "@Inject()\nexport class A { b; }\n"],
    ["variable named end", "start = 0\nend = 10\n", "start = 1", "start = 1\nend = 10\n"],
    [
      "floor division",
      "def f(n):\n  return 1\n",
      "def f(n):\n  return (n\n    // 2)",
      "def f(n):\n  return (n\n    // 2)\n",
    ],
    [
      "own data",
      "xs = load()\ndef f(ys):\n  1\n",
      "def f(ys):\n  r = ys\nxs = [1]\nys = [2]\nr = f(xs + ys)",
      "xs = load()\ndef f(ys):\n  r = ys\n",
    ],
    [
      "own imports",
      "import os\ndef f():\n  1\n",
      "def f():\n  f(os)\nimport os, pytest\nfrom calc import f",
      "import os\ndef f():\n  f(os)\n",
    ],
  ])("keeps the file's %s", (_name, file, code, text) => {
    expect(replace(file, code).text).toBe(text);
  });

  it("widens an import, and does not repeat one that is only written differently", () => {
    const now = "function a() { fs(x, y); }\n";
    const code = `${now}import fs from 'fs'\nimport { x, y } from "./z";`;
    expect(replace(`import fs from "fs";\nimport { x } from "./z";\n${A}`, code).text).toBe(
      `import fs from "fs";\nimport { x, y } from "./z";\n${now}`,
    );
  });

  it("adds a function that the new exports name", () => {
    const more = "function b() {}\nmodule.exports = { a, b };\n";
    expect(replace(`${A}module.exports = { a };\n`, A + more).text).toBe(A + more.replace("\n", "\n\n"));
  });
});

describe("a file's definitions", () => {
  it("begin with their keyword and name", () => {
    const openings = (file) => definitions(file).flatMap(openingsOf);
    expect(openings(JS)).toEqual(["const half", "function banner", "async function banner"]);
    expect(openings(PYTHON)).toEqual(["LIMIT", "def average", "async def average", "class Tally"]);
    expect(openings("a = 1\na = 2\nprint(a)\n")).toEqual([]);
  });

  it("lose their body only if they are functions with a description", () => {
    const hollow = (file) => definitions(file).map((one) => withoutBody(file, one));
    expect(hollow(JS)).toEqual([JS.replace("  return n / 3;", "    ..."), undefined]);
    const python = PYTHON.replace(/total = .*len\(numbers\)/s, "...");
    expect(hollow(PYTHON)).toEqual([undefined, python, undefined]);
    expect(hollow('def f(a) -> int:\n    """Adds."""\n    return a\n')).toEqual([
      'def f(a) -> int:\n    """Adds."""\n    ...\n',
    ]);
    expect(hollow("// Rates.\nconst rates = {\n  of(a) {\n  },\n};\n")).toEqual([undefined]);
  });
});
