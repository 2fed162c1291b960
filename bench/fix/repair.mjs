// Runs the HumanEvalFix JavaScript tasks through `thoughtloop fix`, and checks each outcome against the original tests.
//   node bench/fix/repair.mjs                       a scripted model: it claims the bug is fine, then makes the known fix
//   node bench/fix/repair.mjs --model SPEC --stride 8 --offset 3 --count 20     every eighth task from the fourth
// --baseline asks once for the whole function instead, --trace prints each conversation, and --only 5,17 names tasks.
// Task 162 needs js-md5: install it in some folder, and set TMPDIR to that.
import { execFile } from "node:child_process";
import * as fs from "node:fs";
import { tmpdir } from "node:os";
import { basename, join } from "node:path";
import { fileURLToPath } from "node:url";
import { parseArgs } from "node:util";
import { createAgent, createModel } from "thoughtloop";
import { sqliteJournal } from "thoughtloop/sqlite";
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
    stride: text("1"),
    offset: text("0"),
    "base-url": text(),
    baseline: { type: "boolean" },
    trace: { type: "boolean" },
    "max-steps": text("6"),
  },
});
const tasks = fs
  .readFileSync(values.data, "utf8")
  .trim()
  .split("\n")
  .map((line) => JSON.parse(line))
  .filter((_, index) => index >= values.offset && (index - values.offset) % values.stride === 0)
  .filter(({ task_id }) => !values.only || values.only.split(",").includes(task_id.split("/")[1]))
  .slice(0, Number(values.count));
const baseUrl = values["base-url"];
if (values.baseline && !values.model) throw new Error("The baseline needs a --model.");
// A reply that is longer than this is going round in circles. Its last whole code block still counts.
const baselineModel = values.baseline && createModel(values.model, { baseUrl, maxOutputTokens: 1024 });
const scratch = fs.realpathSync(fs.mkdtempSync(join(tmpdir(), "thoughtloop-repair-")));
const env = { ...process.env, THOUGHTLOOP_HOME: join(scratch, "home") };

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

function projectOf(task) {
  const folder = fs.mkdtempSync(join(scratch, "task-"));
  fs.writeFileSync(join(folder, "solution.js"), solutionOf(task, task.buggy_solution));
  fs.writeFileSync(join(folder, "test.js"), `const { ${exportsOf(task)} } = require("./solution.js");\n${task.test}`);
  return folder;
}

const requestOf = (task) => `Fix the bug in ${task.entry_point} in solution.js.`;

/** Runs `fix`, and gives its result with the note that its conversation began with. */
async function runFix(task, folder, script) {
  const server = script && (await scriptedServer(script));
  const model = server?.flags ?? ["--model", values.model, ...(baseUrl ? ["--base-url", baseUrl] : [])];
  const journal = join(scratch, `${basename(folder)}.db`);
  const limits = ["--max-steps", values["max-steps"], "--command-timeout", "10s", "--journal", journal];
  const result = await cli(folder, "fix", requestOf(task), "--test", "node test.js", ...model, ...limits);
  server?.close();
  if (!result.id) throw new Error(`${task.task_id}: ${result.error.message}`);
  await cli(folder, "keep", result.id, "--journal", journal);
  const record = sqliteJournal(journal);
  const events = await record.read(result.id);
  await record.close();
  return { result, opening: events.find(({ verdict }) => verdict?.kind === "note")?.verdict.text };
}

async function repair(task, folder) {
  const fix = ["write_file", { path: "solution.js", content: solutionOf(task, task.canonical_solution) }];
  const script = values.model ? undefined : [["finish", { answer: "It is fine." }], fix];
  const { result, opening } = await runFix(task, folder, script);
  const steps = result.steps.flatMap(({ n, thought, actions, answer, problem }) => [
    `${n}. ${thought}`,
    ...actions.map(({ tool, input, observation }) => `> ${tool} ${JSON.stringify(input)}\n< ${observation?.text}`),
    ...(answer === undefined ? [] : [`> ${answer}`]),
    ...(problem ? [`< ${problem}`] : []),
  ]);
  return {
    ending: [result.status, result.reason ?? result.error?.code].filter(Boolean).join(":"),
    tools: result.steps
      .map((step) => step.actions[0]?.tool ?? (step.answer === undefined ? "(fault)" : "finish"))
      .join(" "),
    bugRefused: Boolean(result.steps[0]?.problem),
    claimed: result.status === "done" && result.verified,
    usage: result.usage,
    trace: [opening, ...steps],
  };
}

/** One request without tools. It shows what `fix` begins with: the failing output and the file. */
async function askOnce(task, folder) {
  const { opening } = await runFix(task, folder, []);
  const request = `${requestOf(task)}\n\n${opening}\n\nReply with the whole corrected function, in one code block.`;
  // The run asks again after a reply that is cut off, and the baseline is one request.
  let reply;
  const generate = async (...asked) => {
    reply ??= await baselineModel.generate(...asked);
    return reply;
  };
  const options = {
    model: { ...baselineModel, generate },
    prompts: { role: "", native: "" },
    protocol: "native",
    aids: false,
  };
  const result = await createAgent({ ...options, limits: { steps: 1 } }).run(request);
  const code = [...reply.text.matchAll(/```\w*\n(.*?)```/gs)].at(-1)?.[1] ?? reply.text;
  // What the reply defines takes the place of the old, and helpers that it leaves out stay.
  const old = `${task.prompt}${task.buggy_solution}`.replace(/^const /gm, "var ");
  const names = exportsOf(task);
  const redefined = `({ ${names} } = (() => {\n${code}\n;return { ${names} };\n})());`;
  fs.writeFileSync(join(folder, "solution.js"), `${old}\n;${redefined}\n`);
  return { ending: result.status, tools: "one request", usage: reply.usage, trace: [request, reply.text] };
}

try {
  const rows = [];
  for (const task of tasks) {
    const [folder, started] = [projectOf(task), Date.now()];
    const outcome = await (values.baseline ? askOnce : repair)(task, folder);
    const row = { id: task.task_id, ...outcome, passes: await originalTestsPass(task, folder) };
    rows.push(row);
    if (values.trace) console.error(`\n${row.trace.join("\n")}`);
    const cost = `${row.usage.inputTokens} in, ${row.usage.outputTokens} out, ${Math.round((Date.now() - started) / 1000)} s`;
    console.error(`${row.id} ${row.ending}, original tests ${row.passes ? "pass" : "fail"}: ${row.tools} (${cost})`);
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
  report("the original tests pass", (row) => row.passes);
  if (!values.baseline) {
    report("verified, and the original tests agree", (row) => row.claimed && row.passes);
    report("not verified", (row) => !row.claimed);
    report("not verified, though the original tests pass", (row) => !row.claimed && row.passes);
    if (report("verified, but the original tests deny it", (row) => row.claimed && !row.passes) > 0)
      process.exitCode = 1;
  }
} finally {
  fs.rmSync(scratch, { recursive: true, force: true });
}
