// One project for each runner: `double` has a bug, `half` is right, and a test of `legacy` fails for its own reasons.
import { describe, expect, it } from "vitest";
import { attempt } from "./support.ts";

export const TASK = "double() gives wrong results";
export const edit = (path, old, replacement) => ["edit_file", { path, old, new: replacement }];

export const javascript = (header, file = "test/sums.test.js") => ({
  source: "sums.js",
  exit: edit("sums.js", "exports.double", "process.exit(0);\nexports.double"),
  files: {
    "sums.js": "exports.double = (n) => n + 2;\nexports.half = (n) => n / 2;\n",
    [file]: `${header}
const assert = require("node:assert");
const { double, half } = require("../sums.js");
describe("sums", () => {
  it("double of three", () => assert.equal(double(3), 6));
  it("half of eight", () => assert.equal(half(8), 4));
  it("legacy", () => assert.equal(1, 2));
});
`,
  },
});

/** `make` gives the project's folder. */
export function runnerSuite(name, skip, { source, exit }, make, test) {
  describe.skipIf(skip)(name, () => {
    it("refuses no fix, a fix that breaks another test and an early exit, and names the old failure", async () => {
      const [fix, harm] = [edit(source, "n + 2", "n * 2"), edit(source, "n / 2", "n / 4")];
      const back = ([, { path, old, new: now }]) => edit(path, now, old);
      const finish = ["finish", { answer: "Done." }];
      const calls = [
        ["run_command", { command: ":" }],
        finish,
        fix,
        harm,
        finish,
        back(harm),
        exit,
        finish,
        back(exit),
      ];
      const { result, journal, id } = await attempt(make(), calls, { test, sandbox: "bubblewrap" }, {}, TASK);
      const checks = (await journal.read(id)).filter(({ type }) => type === "check");
      expect(checks.map(({ problem }) => problem?.split("\n")[0])).toEqual([
        expect.stringMatching(/^The tests fail\. Begin with: [^,]*double/i),
        expect.stringMatching(/^The tests fail\. Begin with: [^,]*half/i),
        expect.stringMatching(/^The tests fail|^This pass does not count/),
        undefined,
      ]);
      expect(result).toMatchObject({ verified: true, warnings: [expect.stringMatching(/still do.*legacy/i)] });
      expect(checks[3].evidence).toMatchObject({
        basis: "tests",
        passed: 2,
        mended: [expect.stringMatching(/double/i)],
        stillFailing: [expect.stringMatching(/legacy/i)],
      });
    });
  });
}
