import { expect, it } from "vitest";
import { reportsFailure, tallyOf } from "../../src/workspace/verify/tally.ts";

it.each([
  ["1 failed, 2 passed, 1 skipped, 3 warnings in 0.04s", 2, 1],
  ["========= 3 passed in 61.20s (0:01:01) =========", 3, 0],
  ["3 skipped in 0.01s", 0, 0],
  ["Ran 5 tests in 0.001s\n\nFAILED (failures=1, errors=1, skipped=1)", 2, 2],
  ["Ran 2 tests in 0.001s\n\nOK (expected failures=1)", 2, 0],
  ["Test Suites: 1 passed, 1 total\nTests:       1 failed, 4 passed, 5 total", 4, 1],
  [" Test Files  1 passed (1)\n      Tests  2 passed | 1 skipped (3)", 2, 0],
  ["# tests 3\n# pass 2\n# fail 1\n", 2, 1],
  ["  3 passing (4ms)\n  1 pending\n  2 failing\n", 3, 2],
  ["test result: ok. 2 passed; 0 failed; 1 ignored\ntest result: FAILED. 1 passed; 1 failed; 0 ignored", 3, 1],
  ["ok  \tm/a\t0.002s\nFAIL\tm/b\t0.003s\nok  \tm/c\t(cached)\nok  \tm/d\t0.1s [no tests to run]", 2, 1],
])("counts %j", (output, passed, failed) => {
  expect(tallyOf(`some output\n${output}\n`)).toEqual({ passed, failed });
});

it.each(["all good", "added 3 packages in 2s", "12 files checked in 0.3s"])("finds no count in %j", (output) => {
  expect(tallyOf(output)).toBeUndefined();
});

it.each([
  ["3 passed, 1 warning, 1 error in 0.04s", true],
  ["Test Suites: 1 failed, 1 passed, 2 total\nTests:       4 passed, 4 total", true],
  [" Test Files  1 failed | 1 passed (2)\n      Tests  2 passed (2)", true],
  ["ok  \tm/a\t0.002s\nFAIL\tm/b [build failed]", true],
  ["error: could not compile `double` (lib test) due to 1 previous error", true],
  ["# pass 2\n# fail 1\n3 passed in 0.1s", true],
  ["3 passed, 1 warning in 0.04s", false],
  ["Found 0 errors in 2 files", false],
])("tells whether %j is a failure", (output, failed) => {
  expect(reportsFailure(`some output\n${output}\n`)).toBe(failed);
});
