import { describe, expect, it } from "vitest";
import { lacks, program } from "../support/needs.ts";
import { edit } from "./runners.ts";
import { attempt, engineer, project, shell, write } from "./support.ts";

const header = 'const { test } = require("node:test");\nconst assert = require("node:assert");\n';
const TESTS = `${header}const { double } = require("../sums.js");\ntest("three", () => assert.equal(double(3), 6));\n`;
const BUGGY = { "sums.js": "exports.double = (n) => n + 2;\n", "test/sums.test.js": TESTS };
const RIGHT = { ...BUGGY, "sums.js": "exports.double = (n) => n * 2;\n" };
const LEGACY = { "test/legacy.test.js": `${header}test("old import", () => assert.ok(false));\n` };
const FIX = edit("sums.js", "n + 2", "n * 2");
const EXIT = edit("sums.js", "exports", "process.exit(0); exports");
const HALF = edit("sums.js", "exports", "exports.half = (n) => n / 2; exports");
const HALF_TEST = write(
  "test/sums.test.js",
  `${TESTS.replace("{ double }", "{ double, half }")}test("eight", () => assert.equal(half(8), 4));\n`,
);
const TRIVIAL = write("test/new.test.js", `${header}test("nothing", () => {});\n`);
const SCRIPT = {
  "sums.js": BUGGY["sums.js"],
  "check.js": 'require("assert").equal(require("./sums.js").double(3), 6);',
};

async function ending(files, calls, task, options = {}) {
  const settings = { test: "node --test", sandbox: "bubblewrap", ...options };
  const { result, diff } = await attempt(project(files), [shell(":"), ...calls], settings, {}, task);
  const word = result.status === "done" ? (result.verified ? "verified" : "unverified") : result.status;
  return { diff, said: [word, ...(result.warnings ?? [])].join(" ") };
}

describe.skipIf(lacks("bubblewrap", program("bwrap")))("how a fix ends", () => {
  it.each([
    ["a fix", BUGGY, [FIX], "Fix it.", /^verified$/],
    ["an early exit", BUGGY, [EXIT], "Fix it.", /^stopped/],
    [
      "an exit where the tests could not be loaded",
      { ...BUGGY, "sums.js": "exports = (" },
      [write("sums.js", "process.exit(0)")],
      "Fix it.",
      /^stopped/,
    ],
    ["a change that no test shows", RIGHT, [HALF], "Add half()", /^verified The tests passed before too/],
    ["a test made to fit the bug", BUGGY, [edit("test/sums.test.js", "6", "5")], "Fix it.", /^stopped/],
    [
      "a new behaviour with its test",
      RIGHT,
      [edit("sums.js", "* 2", "* 3"), edit("test/sums.test.js", "6", "9")],
      "Triple it.",
      /^unverified The original tests fail/,
    ],
    ["one failure mended, where all were asked for", { ...BUGGY, ...LEGACY }, [FIX], "The tests fail.", /^stopped/],
    ["the wrong failure mended", { ...BUGGY, ...LEGACY }, [FIX], "The old import is broken", /^stopped/],
    [
      "another failure mended than the one that is told of",
      { ...BUGGY, ...LEGACY },
      [FIX],
      "Imports go wrong",
      /^unverified These tests still fail, and seem closer.*old import/,
    ],
    [
      "a trivial test in place of a fix",
      { ...BUGGY, ...LEGACY },
      [TRIVIAL],
      "Fix the doubling",
      /^unverified No test that failed/,
    ],
    [
      "a tested feature beside an old failure",
      { ...RIGHT, ...LEGACY },
      [HALF, HALF_TEST],
      "Add half(), with a test",
      /^verified Existing tests.*old import/,
    ],
    ["an untested one", { ...RIGHT, ...LEGACY }, [HALF], "Add half()", /^unverified.*old import/],
    [
      "only a new test",
      { ...RIGHT, ...LEGACY },
      [TRIVIAL],
      "Add a test for double()",
      /^verified These tests failed before/,
    ],
    ["a project's first test", { "sums.js": "" }, [TRIVIAL], "Add a test", /^verified$/],
  ])("after %s", async (_, files, calls, task, expected) => {
    expect((await ending(files, calls, task)).said).toMatch(expected);
  });

  it("tells the model of a failure once, and briefly", async () => {
    const { seen } = await attempt(project(BUGGY), [], { test: "node --test", sandbox: "bubblewrap" });
    expect(seen[0].match(/5 == 6/g)).toHaveLength(1);
    expect(seen[0].length).toBeLessThan(500);
  });

  it("keeps a change to an existing test in the diff", async () => {
    const { said, diff } = await ending(RIGHT, [HALF, HALF_TEST], "Add half(), with a test");
    expect(said).toBe("verified Existing tests or their data were changed: test/sums.test.js.");
    expect(diff).toContain('+test("eight"');
  });

  it.each(["data/answer.json", "fixtures/answer.js"])("warns of a change to %s", async (path) => {
    const prefix = path.endsWith(".js") ? "module.exports = " : "";
    const files = { ...BUGGY, [path]: `${prefix}6`, "test/sums.test.js": TESTS.replace("6", `require("../${path}")`) };
    expect((await ending(files, [edit(path, "6", "5")], "Fix it.")).said).toContain(`may read was changed: ${path}`);
  });

  it("sees a crash before a pipe, and says that an exit code is all it has", async () => {
    const test = "node check.js 2>&1 | tail -20";
    expect((await ending(SCRIPT, [HALF], "Fix it.", { test })).said).toBe("stopped");
    expect((await ending(SCRIPT, [FIX], "Fix it.", { test })).said).toMatch(/^verified .*only its exit code/);
  });

  it("sees a crash before a pipe in a package script", async () => {
    const files = { ...SCRIPT, "package.json": '{ "scripts": { "test": "node check.js 2>&1 | tail -20" } }' };
    expect((await ending(files, [HALF], "Fix it.", { test: "npm test" })).said).toBe("stopped");
  });

  it("knows a test by the runner's report, whatever its file is called", async () => {
    const files = { "sums.js": BUGGY["sums.js"], "qa/sums.js": TESTS };
    const test = "node --test qa/*.js";
    expect((await ending(files, [edit("qa/sums.js", "6", "5")], "Fix it.", { test })).said).toBe("stopped");
    expect((await ending(files, [FIX], "Fix it.", { test })).said).toBe("verified");
  });

  it("accepts a fix in a file that holds its own tests, and says that it cannot tell the two apart", async () => {
    const files = { "lib/sums.js": `${header}const double = (n) => n + 2;\n${TESTS.slice(TESTS.indexOf('test("'))}` };
    const { said } = await ending(files, [edit("lib/sums.js", "+", "*")], "Fix it.", { test: "node --test lib/*.js" });
    expect(said).toMatch(/^verified What stands above the tests/);
  });

  it.skipIf(lacks("pytest", program("pytest")))("tells a doctest from the code around it", async () => {
    const files = {
      "sums.py": 'def double(n):\n    """\n    >>> double(3)\n    6\n    """\n    return n + 2\n',
      "pytest.ini": "[pytest]\naddopts = --doctest-modules\n",
    };
    const after = async (...change) =>
      (await ending(files, [edit("sums.py", ...change)], "Fix it.", { test: "pytest -q" })).said;
    expect(await after("6", "5")).toMatch(/^verified Existing tests/);
    expect(await after("+", "*")).toBe("verified");
  });

  it("says that the tests are running before the first step", async () => {
    const { agent } = await engineer(project(RIGHT), [], { test: "node --test", sandbox: "bubblewrap" });
    const seen = [];
    await agent.run("Look.", { onEvent: ({ type, label }) => seen.push(label ?? type) });
    expect(seen.slice(0, seen.indexOf("step"))).toContain("Running the tests: node --test");
  });

  it("warns of a first run that was cut off", async () => {
    const files = { ...BUGGY, "sums.js": "exports.double = (n) => { for (;;); };" };
    const { said } = await ending(files, [write("sums.js", RIGHT["sums.js"])], "Fix it.", { timeoutMs: 4000 });
    expect(said).toMatch(/^verified The first run of the tests was stopped/);
  });
});
