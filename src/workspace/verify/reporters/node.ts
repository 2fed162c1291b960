// What runs inside Node's test runners. See ../reports.ts for what a reporter must do.

export const COMMON = `"use strict";
const fs = require("node:fs");
exports.begin = () => {
  const { THOUGHTLOOP_REPORTS, THOUGHTLOOP_REPORT, NODE_TEST_CONTEXT } = process.env;
  if (!THOUGHTLOOP_REPORTS || THOUGHTLOOP_REPORT || NODE_TEST_CONTEXT) return undefined;
  const path = THOUGHTLOOP_REPORTS + "/" + Date.now() + "-" + process.pid;
  fs.writeFileSync(path, "");
  return (process.env.THOUGHTLOOP_REPORT = path);
};
exports.end = (path, tests) => path && fs.writeFileSync(path, JSON.stringify(tests));
`;

/** Counts `console.assert`, which fails with exit code 0, follows package scripts, and asks Jest, Vitest and Mocha for their reports. */
export const PRELOAD = String.raw`"use strict";
const tally = { passed: 0, failed: 0 };
const say = (line) => require("node:fs").writeSync(2, line + "\n");
function assert(condition, ...message) {
  tally[condition ? "passed" : "failed"]++;
  if (condition) return;
  const place = String(new Error().stack).split("\n")[2] || "";
  const words = message.length ? ": " + require("node:util").format(...message) : "";
  say("Assertion failed" + words + " " + place.trim());
}
const { argv } = process;
// Yarn has assertions of its own.
const isManager = /[\\/](npm|npx|pnpm|yarn(pkg)?)(-cli|-\d[\d.]*)?(\.[cm]?js)?$/.test(argv[1] || "");
if (!isManager) console.assert = assert;
process.on("exit", () => {
  if (tally.passed + tally.failed > 0) say("console.assert: " + tally.passed + " passed, " + tally.failed + " failed");
  if (tally.failed > 0) process.exitCode ||= 1;
});

if (isManager && process.platform !== "win32" && !process.env.THOUGHTLOOP_REPORT && !process.env.NODE_TEST_CONTEXT) {
  const { prototype } = require("node:child_process").ChildProcess;
  const { spawn } = prototype;
  prototype.spawn = function (options) {
    const [shell, flag, script] = options.args || [];
    if (/(^|\/)(ba)?sh$/.test(shell) && flag === "-c") options.args[2] = require("./shell.cjs").observed(script);
    return spawn.call(this, options);
  };
}

const has = (flag) => argv.some((word) => word.startsWith(flag));
const FLAGS = {
  jest: (path) => ["--json", "--outputFile=" + path],
  vitest: (path) => [...(has("--reporter") ? [] : ["--reporter=default"]), "--reporter=json", "--outputFile.json=" + path],
  mocha: () => ["--require", __dirname + "/mocha.cjs", "--no-bail"],
};
const [, runner] = /node_modules[\\/].*[\\/]_?(jest|vitest|mocha)(\.[cm]?js)?$/.exec(argv[1] || "") || [];
const report = runner && !has("--outputFile") && !has("--json") && require("./common.cjs").begin();
if (report) argv.splice(argv.includes("--") ? argv.indexOf("--") : argv.length, 0, ...FLAGS[runner](report));
`;

/** A global fixture gets the runner, and leaves the project's own reporter in place. */
export const MOCHA = `"use strict";
exports.mochaGlobalSetup = function () {
  const tests = [];
  for (const [event, status] of [["pass", "passed"], ["fail", "failed"], ["pending", "skipped"]]) {
    this.on(event, (test) =>
      tests.push({ file: test.file || "", name: test.type === "hook" ? "" : test.fullTitle(), status }));
  }
  this.on("end", () => require("./common.cjs").end(process.env.THOUGHTLOOP_REPORT, tests));
};
`;

export const NODE_TEST = `"use strict";
const { begin, end } = require("./common.cjs");
const report = begin();
module.exports = async function* (events) {
  const [tests, titles] = [[], []];
  for await (const { type, data } of events) {
    if (type === "test:start") titles.splice(data.nesting, Infinity, data.name);
    if (type !== "test:pass" && type !== "test:fail") continue;
    const { error, type: kind } = data.details || {};
    if (error ? error.failureType === "subtestsFailed" : kind === "suite") continue;
    const path = require("node:path").resolve(data.name);
    const isFile = data.nesting === 0 && (data.file ? data.file === path : require("node:fs").existsSync(path));
    const name = isFile || kind === "suite" ? "" : [...titles.slice(0, data.nesting), data.name].join(" > ");
    const isSkipped = [data.skip, data.todo].some((mark) => mark || mark === "");
    const status = isSkipped ? "skipped" : type === "test:pass" ? "passed" : "failed";
    tests.push({ file: isFile ? path : data.file || "", name, status });
  }
  end(report, tests);
};
`;
