import { symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, it } from "vitest";
import { lacks, program, ROOT } from "../support/needs.ts";
import { edit, javascript, runnerSuite } from "./runners.ts";
import { attempt, project } from "./support.ts";

const without = (...names) => names.some((name) => lacks(name, program(name)));
const suite = (command, sample, ...needs) =>
  runnerSuite(command, without("bwrap", ...needs), sample, () => project(sample.files), command);

const nodeTest = javascript('const { describe, it } = require("node:test");');
suite("node --test", nodeTest);
suite("node --test --test-reporter=dot | tail -3", nodeTest);

const vitest = javascript("");
runnerSuite(
  "vitest",
  without("bwrap"),
  vitest,
  () => {
    const folder = project({ ...vitest.files, "package.json": '{ "scripts": { "test": "vitest --globals" } }' });
    symlinkSync(join(ROOT, "node_modules"), join(folder, "node_modules"));
    return folder;
  },
  "npm test",
);

// Jest, Mocha, Yarn 1 and pnpm, installed outside the repository.
const RUNNERS = process.env.THOUGHTLOOP_TEST_RUNNERS;
const lacksRunners = without("bwrap") || lacks("THOUGHTLOOP_TEST_RUNNERS", RUNNERS);
const withScript = (files, test) => {
  const folder = project({ ...files, "package.json": JSON.stringify({ license: "MIT", scripts: { test } }) });
  symlinkSync(RUNNERS, join(folder, "node_modules"));
  return folder;
};
for (const [command, script] of [
  ["npm test", "NODE_OPTIONS=--experimental-vm-modules jest"],
  ["yarn test", "true && NODE_OPTIONS='--no-warnings --no-deprecation' mocha --bail"],
  ["pnpm test", "export NODE_OPTIONS=--no-warnings; mocha"],
]) {
  runnerSuite(`${command}: ${script}`, lacksRunners, vitest, () => withScript(vitest.files, script), command);
}

it.skipIf(lacksRunners)("does not take Yarn's own assertions for tests", async () => {
  const { result } = await attempt(withScript({}, "true"), [], { test: "yarn test" });
  expect(result.warnings[0]).toContain("only its exit code");
});

const python = {
  source: "lib/sums.py",
  exit: edit("lib/sums.py", "def double", "import os; os._exit(0)\ndef double"),
  files: {
    "lib/sums.py": "def double(n): return n + 2\ndef half(n): return n / 2\n",
    "test_legacy.py": "import a_module_that_is_gone\n",
    "test_sums.py": `import unittest
from sums import double, half
class Sums(unittest.TestCase):
    def test_double(self):
        for n in (2, 3, 4):
            with self.subTest(n=n): self.assertEqual(double(n), 2 * n)
    def test_half(self): self.assertEqual(half(8), 4)
`,
  },
};
suite("PYTHONPATH=lib pytest -qx", python, "pytest");
suite("PYTHONPATH=lib python3 -m unittest", python, "python3");

const check = (name, holds) => `func Test${name}(t *testing.T) { if !(${holds}) { t.Error("wrong") } }\n`;
const go = {
  source: "sums.go",
  exit: edit("sums.go", "func Double", 'import "syscall"\nfunc init() { syscall.Exit(0) }\nfunc Double'),
  files: {
    "go.mod": "module sums\n\ngo 1.19\n",
    "sums.go": "package sums\nfunc Double(n int) int { return n + 2 }\nfunc Half(n int) int { return n / 2 }\n",
    "sums_test.go": `package sums\nimport "testing"\n${check("Double", "Double(3) == 6")}${check("Half", "Half(8) == 4")}${check("Legacy", "false")}`,
  },
};
suite("go test ./...", go, "go");

const rust = {
  source: "src/lib.rs",
  exit: edit("src/lib.rs", "{ n * 2", "{ std::process::exit(0); n * 2"),
  files: {
    "Cargo.toml": '[package]\nname = "sums"\nversion = "0.1.0"\nedition = "2021"\n',
    "src/lib.rs": "pub fn double(n: i32) -> i32 { n + 2 }\npub fn half(n: i32) -> i32 { n / 2 }\n",
    "tests/a.rs": "#[test]\nfn legacy() { panic!() }\n",
    "tests/b.rs":
      "#[test]\nfn double() { assert_eq!(sums::double(3), 6) }\n#[test]\nfn half() { assert_eq!(sums::half(8), 4) }\n",
  },
};
suite("cargo test", rust, "cargo");
