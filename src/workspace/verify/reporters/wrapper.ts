// Stands first on PATH as `go` and `cargo`, which take no plugins. See ../reports.ts for what a reporter must do.

export const WRAPPER = String.raw`"use strict";
const { begin, end } = require("./common.cjs");
const [program, ...args] = process.argv.slice(2);
process.env.PATH = process.env.PATH.split(":").filter((folder) => folder !== __dirname + "/bin").join(":");
const verb = args.findIndex((word) => !word.startsWith("+"));
const report = args[verb] === "test" && begin();
const tests = [];
const print = (text) => process.stdout.write(text);

// Reads the events of -json, and prints what go would have printed without it.
function go() {
  const [wantsJson, wantsAll] = ["-json", "-v"].map((flag) => args.includes(flag));
  args.splice(verb + 1, 0, "-json");
  const held = new Map();
  const failedIn = new Set();
  const read = (line) => {
    if (wantsJson || !line.startsWith('{"')) print(line + "\n");
    if (!line.startsWith('{"')) return;
    const { Action, Package: file, Test: name = "", Output } = JSON.parse(line);
    const key = file + " " + name;
    if (Output && !wantsJson) {
      if (wantsAll || (!name && Output !== "PASS\n")) print(Output);
      else if (name && !Output.startsWith("=== ")) held.set(key, (held.get(key) || "") + Output);
    }
    if (!name && /no test files|no tests to run/.test(Output)) tests.push({ file, name, status: "passed" });
    const status = { pass: "passed", fail: "failed", skip: "skipped" }[Action];
    if (!status) return;
    // A package that crashed leaves tests that never ended.
    for (const other of name ? [key] : [...held.keys()].filter((one) => one.startsWith(key))) {
      if (status === "failed") print(held.get(other) || "");
      held.delete(other);
    }
    if (name || (status === "failed" && !failedIn.has(file))) tests.push({ file, name, status });
    if (status === "failed") failedIn.add(file);
  };
  return { read, close: () => end(report, tests) };
}

// Stable Rust has no other report than its line for each test.
function cargo() {
  if (!args.includes("--no-fail-fast")) args.splice(verb + 1, 0, "--no-fail-fast");
  let [file, announced, unfinished] = ["", 0, 0];
  const read = (line) => {
    print(line + "\n");
    const target = /^ +(?:Running (?:unittests )?(\S+) \(.*[\/](.*)-\w+\)|Doc-tests (\S+))$/.exec(line);
    if (target) file = target[3] || target[2] + ":" + target[1];
    const count = /^running (\d+) tests?$/.exec(line);
    if (count) [announced, unfinished] = [announced + Number(count[1]), unfinished + 1];
    if (line.startsWith("test result: ")) unfinished--;
    const [, name, word] = /^test (.+) \.\.\. (ok|FAILED|ignored)\b/.exec(line) || [];
    const status = { ok: "passed", FAILED: "failed", ignored: "skipped" }[word];
    if (status) tests.push({ file, name: name.replace(/ \(line \d+\)/, ""), status });
  };
  // With --quiet or --nocapture, not every test has a line.
  return { read, close: () => unfinished > 0 || end(report, tests.length === announced ? tests : []) };
}

const reader = report && { go, cargo }[program]();
const script = 'exec "$0" "$@"' + (reader && program === "cargo" ? " 2>&1" : "");
const stdio = ["inherit", reader ? "pipe" : "inherit", "inherit"];
const child = require("node:child_process").spawn("/bin/sh", ["-c", script, program, ...args], { stdio });
if (reader) require("node:readline").createInterface({ input: child.stdout }).on("line", reader.read);
child.on("close", (code) => {
  if (reader) reader.close();
  process.exitCode = code === null ? 1 : code;
});
`;
