// Runs the HumanEvalFix JavaScript tasks through `thoughtloop fix`, and checks each outcome against the original tests.
//   node bench/fix/repair.mjs                       a scripted model: it claims the bug is fine, then makes the known fix
//   node bench/fix/repair.mjs --model SPEC --count 10 --max-steps 6
// Task 162 needs js-md5: install it in some folder, and set TMPDIR to that.
import { execFile } from "node:child_process";
import * as fs from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { parseArgs } from "node:util";
import { scriptedServer } from "../../test/workspace/scripted-server.mjs";
import { importSource } from "../source.mjs";

const { openSandbox } = await importSource("workspace/sandbox/index.ts");

const path = (relative) => fileURLToPath(new URL(relative, import.meta.url));
const text = (fallback) => ({ type: "string", default: fallback });
const { values } = parseArgs({
  options: {
    data: text(path("../../../shared/data/repair/humanevalfix-js.jsonl")),
    model: text(),
    count: text("164"),
    only: text(),
    "max-steps": text("6"),
  },
});
const tasks = fs
  .readFileSync(values.data, "utf8")
  .trim()
  .split("\n")
  .map((line) => JSON.parse(line))
  .filter(({ task_id }) => !values.only || values.only.split(",").includes(task_id.split("/")[1]))
  .slice(0, Number(values.count));
const scratch = fs.realpathSync(fs.mkdtempSync(join(tmpdir(), "thoughtloop-repair-")));
const env = { ...process.env, THOUGHTLOOP_HOME: join(scratch, "home"), THOUGHTLOOP_JOURNAL: "" };

const solutionOf = (task, body) => `${task.prompt}${body}\nmodule.exports = { ${exportsOf(task)} };\n`;
/** All that the prompt defines: some tests use a helper, and one task misspells its `entry_point`. */
const exportsOf = ({ prompt }) =>
  [...prompt.matchAll(/^(?:const|function) (\w+)/gm)].map(([, name]) => name).join(", ");

function cli(cwd, ...args) {
  return new Promise((resolve) => {
    const command = [path("../../dist/cli/main.js"), ...args, "--json"];
    execFile(process.execPath, command, { cwd, env, maxBuffer: 1 << 26 }, (_, stdout) =>
      resolve(JSON.parse(stdout)),
    ).stdin.end();
  });
}

/** Apart from the runtime's own check: the program with the original tests appended, where a failed assertion throws. */
async function originalTestsPass(task, folder) {
  const home = fs.mkdtempSync(join(scratch, "check-"));
  const site = { project: folder, folder: join(home, "files"), home, borrowed: [] };
  const strict = 'let checks = 0; console.assert = (holds) => { if (!holds) throw new Error("failed"); checks++; };';
  const program = [
    strict,
    fs.readFileSync(join(folder, "solution.js"), "utf8"),
    task.test,
    'console.log("checks:", checks);',
  ];
  fs.mkdirSync(site.folder);
  fs.writeFileSync(join(site.folder, "all.js"), program.join("\n;"));
  const { code, output } = await (await openSandbox(folder, "bubblewrap")).run("node all.js", site, {
    timeoutMs: 10_000,
  });
  return code === 0 && /^checks: [1-9]/m.test(output);
}

async function repair(task) {
  const folder = fs.mkdtempSync(join(scratch, "task-"));
  fs.writeFileSync(join(folder, "solution.js"), solutionOf(task, task.buggy_solution));
  fs.writeFileSync(join(folder, "test.js"), `const { ${exportsOf(task)} } = require("./solution.js");\n${task.test}`);
  const fix = ["write_file", { path: "solution.js", content: solutionOf(task, task.canonical_solution) }];
  const server = values.model ? undefined : await scriptedServer([["finish", { answer: "It is fine." }], fix]);
  const flags = [
    ...(server?.flags ?? ["--model", values.model]),
    "--max-steps",
    values["max-steps"],
    "--command-timeout",
    "10s",
  ];
  const result = await cli(
    folder,
    "fix",
    `Fix the bug in ${task.entry_point} in solution.js.`,
    "--test",
    "node test.js",
    ...flags,
  );
  server?.close();
  if (!result.id) throw new Error(`${task.task_id}: ${result.error.message}`);
  await cli(folder, "keep", result.id);
  return {
    id: task.task_id,
    ending: [result.status, result.reason ?? result.error?.code].filter(Boolean).join(":"),
    tools: result.steps
      .map((step) => step.actions[0]?.tool ?? (step.answer === undefined ? "(fault)" : "finish"))
      .join(" "),
    bugRefused: Boolean(result.steps[0]?.problem),
    claimed: result.status === "done" && result.verified,
    passes: await originalTestsPass(task, folder),
  };
}

try {
  const rows = [];
  for (const task of tasks) {
    const row = await repair(task);
    rows.push(row);
    console.error(`${row.id} ${row.ending}, original tests ${row.passes ? "pass" : "fail"}: ${row.tools}`);
  }
  const report = (label, test) => {
    const ids = rows.filter(test).map(({ id }) => id);
    console.log(
      `${label}: ${ids.length} of ${rows.length}${ids.length > 0 && ids.length <= 10 ? ` (${ids.join(", ")})` : ""}`,
    );
    return ids.length;
  };
  console.log(
    values.model ?? "A scripted model, given the known fix. This tests the runtime, and is no model's score.",
  );
  if (!values.model) report("the bug was refused", (row) => row.bugRefused);
  report("verified, and the original tests agree", (row) => row.claimed && row.passes);
  report("not verified", (row) => !row.claimed);
  report("not verified, though the original tests pass", (row) => !row.claimed && row.passes);
  if (report("verified, but the original tests deny it", (row) => row.claimed && !row.passes) > 0) process.exitCode = 1;
} finally {
  fs.rmSync(scratch, { recursive: true, force: true });
}
