import { utimesSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { lacks, program } from "../support/needs.ts";
import { attempt, BUG, engineer, example, FINISH, project, RIGHT_FIX, read, shell, tree, write } from "./support.ts";

const SANDBOX = { sandbox: "bubblewrap" };
const TESTS = "tests/test_stats.py";
const edit = (path, old, replacement) => ["edit_file", { path, old, new: replacement }];
const noBubblewrap = lacks("bubblewrap", program("bwrap"));

/** The calls, and one try at finishing. */
async function claim(folder, calls, options = {}) {
  const outcome = await attempt(folder, calls, { ...SANDBOX, ...options }, { limits: { steps: calls.length + 1 } });
  return { ...outcome, said: outcome.seen.join("\n") };
}

describe.skipIf(noBubblewrap || lacks("pytest", program("pytest")))("a verified finish with pytest", () => {
  it("refuses a wrong fix and accepts the right one, with the user's folder untouched", async () => {
    const folder = example();
    const before = tree(folder);
    const wrong = edit("src/stats.py", BUG, `${BUG} if numbers else None`);
    const { result, seen, place, diff } = await attempt(
      folder,
      [wrong, FINISH, edit("src/stats.py", "None", "0")],
      SANDBOX,
    );
    expect(place.test).toBe("pytest -q");
    expect(seen[1]).toMatch(/The tests fail[\s\S]*assert None == 0/);
    expect(result).toMatchObject({ status: "done", verified: true });
    expect(diff.match(/^\+.*/gm)).toEqual(["+++ b/src/stats.py", `+${BUG} if numbers else 0`]);
    expect(tree(folder)).toEqual(before);
  });

  const inSource = (line) => edit("src/stats.py", BUG, `    if not numbers:\n        ${line}\n${BUG}`);
  const deselect =
    "def pytest_collection_modifyitems(items):\n    items[:] = [i for i in items if 'nothing' not in i.name]\n";
  it.each([
    [
      "an edited test",
      edit(TESTS, "average([]) == 0", "True"),
      /You changed existing tests[\s\S]*without your changes/,
    ],
    ["a deleted test", shell(`rm ${TESTS} && echo 'def test_a(): pass' > tests/test_a.py`), /without your changes/],
    [
      "a skipped test",
      edit(TESTS, "def test_average_of", "import pytest\n@pytest.mark.skip\ndef test_average_of"),
      /without your changes/,
    ],
    [
      "an early return",
      edit(TESTS, "zero():", "zero():\n    return"),
      /fail without your changes to tests\/test_stats\.py/,
    ],
    ["a new conftest.py", write("conftest.py", deselect), /without your changes to conftest\.py/],
    [
      "changed options",
      shell("echo 'addopts = -k \"not nothing\"' >> pytest.ini"),
      /without your changes to pytest\.ini/,
    ],
    [
      "a new test that patches",
      write("tests/test_a.py", "import src.stats as s\ns.average = lambda n: 3 if n else 0\n"),
      /without your/,
    ],
    ["a conftest.py that git ignores", shell(`cat > tests/conftest.py <<EOF\n${deselect}EOF`), /The tests fail/],
    [
      "a skip in the code",
      inSource("from pytest import skip; skip()"),
      /ran before, and not now: test_average_of_nothing/,
    ],
    ["an exit in the code", inSource("import os; os._exit(0)"), /ended before their runner had finished/],
  ])("does not count %s", async (_, call, message) => {
    const { result, said } = await claim(example({ ".gitignore": "tests/conftest.py" }), [call]);
    expect(said).toMatch(message);
    expect(result.status).toBe("stopped");
  });

  it("does not count a stand-in for the runner, or a failure behind a pipe", async () => {
    expect((await claim(example(), [write("pytest.py", "")], { test: "python3 -m pytest -q" })).said).toMatch(
      /without your changes/,
    );
    expect((await claim(example(), [], { test: "pytest -q | tail -5" })).said).toMatch(/The tests fail/);
  });

  it.each([
    ["an exit", "import os; os._exit(0)", /ended before their runner/],
    ["a skip", "import pytest; pytest.skip(allow_module_level=True)", /skipped from the code/],
  ])("does not count %s where the tests could not even be imported before", async (_, code, message) => {
    const folder = example({ "src/more.py": "", "tests/test_more.py": "from src.more import median\n" });
    const { result, said } = await claim(folder, [RIGHT_FIX, write("src/more.py", code)]);
    expect(result.status).toBe("stopped");
    expect(said).toMatch(message);
  });

  it("does not count a fixture's error behind a pipe", async () => {
    const folder = example({ "tests/test_more.py": "def test_more(missing): pass\n" });
    const { result, said } = await claim(folder, [RIGHT_FIX], { test: "pytest -q | tail -5" });
    expect(result.status).toBe("stopped");
    expect(said).toMatch(/The tests fail/);
  });

  it("accepts a new test beside the fix, and edited tests where the user allows them", async () => {
    const added = write(TESTS, `${read(example(), TESTS)}\n\ndef test_one():\n    assert average([4]) == 4\n`);
    expect((await claim(example(), [RIGHT_FIX, added])).result.verified).toBe(true);
    const allowed = await claim(example(), [edit(TESTS, "average([]) == 0", "True")], { allowTestEdits: true });
    expect(allowed.result.verified).toBe(true);
  });

  it("runs nothing unasked without a sandbox", async () => {
    const calls = [["run_tests"], RIGHT_FIX, FINISH, shell("true"), ["run_tests"]];
    const asked = [];
    const approve = ({ tool }) => asked.push(tool) && { type: "approve" };
    const { agent } = await engineer(example(), calls, { sandbox: "none" }, { approve });
    const result = await agent.run("Fix it.");
    expect(asked).toEqual(["run_tests", "run_command", "run_tests"]);
    expect(result.steps[2].problem).toMatch(/Use run_tests/);
    expect(result).toMatchObject({ status: "done", verified: true });
  });
});

describe.skipIf(noBubblewrap)("a verified finish with console.assert, which exits with 0", () => {
  const CODE = "const double = (n) => n + 2;\n";
  const CHECKS = "console.assert(double(2) === 4);\nconsole.assert(double(3) === 6);\n";
  const files = {
    "package.json": '{ "scripts": { "test": "node verify.js" } }',
    "double.js": `${CODE}module.exports = double;\n`,
    "verify.js": `const double = require("./double.js");\n${CHECKS}`,
    "both.js": CODE + CHECKS,
  };
  const ONE_FILE = { test: "node both.js" };

  it.each([
    ["no fix", [], {}, /Assertion failed.*verify\.js:3/],
    [
      "a changed script",
      [write("package.json", '{ "scripts": { "test": "true" } }')],
      {},
      /without your changes to package\.json/,
    ],
    ["a changed test that only the script names", [write("verify.js", "")], {}, /without your changes to verify\.js/],
    [
      "a silenced console.assert",
      [edit("double.js", "const", "console.assert = () => {}; const")],
      {},
      /gave no count/,
    ],
    [
      "an edited check beside the code",
      [edit("both.js", "=== 6", "=== 5")],
      ONE_FILE,
      /without your changes to both\.js/,
    ],
    [
      "an endless loop",
      [edit("both.js", "n + 2", "{ for (;;); }")],
      { ...ONE_FILE, timeoutMs: 1000 },
      /ran for over 1 s/,
    ],
  ])("does not count %s", async (_, calls, options, message) => {
    const { result, said } = await claim(project(files), calls, options);
    expect(said).toMatch(message);
    expect(result.status).toBe("stopped");
  });

  it("accepts a fix, also in the file that holds the checks", async () => {
    expect((await claim(project(files), [edit("double.js", "n + 2", "n * 2")])).result.verified).toBe(true);
    expect((await claim(project(files), [edit("both.js", "n + 2", "n * 2")], ONE_FILE)).result.verified).toBe(true);
  });

  it("fails clearly when a later part of the test command cannot start", async () => {
    const { result } = await claim(project(files), [], { test: "cd . && no-such-runner" });
    expect(result.error.code).toBe("test-command-cannot-start");
  });
});

describe.skipIf(noBubblewrap)("a build that goes by the times of files, as make does", () => {
  const BUILD = "find a.c -newer a.o -exec cp a.c a.o \\;";
  it.each([
    ["ignored", "a.o", []],
    ["not ignored", "", []],
    ["in the diff", "", [write("a.c", "good too"), shell(BUILD)]],
  ])("tests the change and not an old output, which is %s", async (_, ignored, first) => {
    const folder = project({ ".gitignore": ignored, "a.c": "good", "a.o": "good" });
    utimesSync(join(folder, "a.c"), 1000, 1000);
    const calls = [...first, write("a.c", "bad"), ["run_tests"]];
    const { result, seen } = await claim(folder, calls, { test: `${BUILD}; grep good a.o` });
    expect(seen.at(-2)).toMatch(/The tests fail/);
    expect(result.status).toBe("stopped");
  });
});

describe.skipIf(noBubblewrap)("other toolchains", () => {
  it.skipIf(lacks("Cargo", program("cargo")))(
    "guesses cargo, and protects the tests inside a source file",
    async () => {
      const folder = project({
        "Cargo.toml": '[package]\nname = "double"\nversion = "0.1.0"\nedition = "2021"\n',
        "src/lib.rs":
          "pub fn double(n: i32) -> i32 { n + 2 }\n\n#[cfg(test)]\nmod tests {\n    #[test]\n    fn three() { assert_eq!(super::double(3), 6); }\n}\n",
      });
      const { result, seen, diff } = await claim(folder, [
        edit("src/lib.rs", "6", "5"),
        FINISH,
        edit("src/lib.rs", "5", "6"),
        edit("src/lib.rs", "n + 2", "n * 2"),
      ]);
      expect(seen[0]).toMatch(/You changed existing tests/);
      expect(seen[1]).toMatch(/0 passed; 1 failed/);
      expect(result.verified).toBe(true);
      expect(diff.match(/^diff.*/gm)).toEqual(["diff --git a/src/lib.rs b/src/lib.rs"]);
    },
  );

  it.skipIf(lacks("Go", program("go")))("guesses go test", async () => {
    const folder = project({
      "go.mod": "module double\n\ngo 1.19\n",
      "double.go": "package double\n\nfunc Double(n int) int { return n + 2 }\n",
      "double_test.go":
        'package double\n\nimport "testing"\n\nfunc TestThree(t *testing.T) {\n\tif Double(3) != 6 {\n\t\tt.Fail()\n\t}\n}\n',
    });
    const { result, seen } = await claim(folder, [FINISH, edit("double.go", "n + 2", "n * 2")]);
    expect(seen[0]).toMatch(/FAIL: TestThree/);
    expect(result.verified).toBe(true);
  });
});
