// How long `fix` takes to start on a 20,000-file git project, and how long a snapshot of it takes.
//   node bench/fix/large-project.mjs [--files 20000] [--rounds 5]
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import * as fs from "node:fs";
import { loadavg, tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { parseArgs } from "node:util";
import { scriptedServer } from "../../test/workspace/scripted-server.mjs";
import { importSource } from "../source.mjs";

const { createCopy } = await importSource("workspace/copy/locate.ts");

const CLI = fileURLToPath(new URL("../../dist/cli/main.js", import.meta.url));
const { values } = parseArgs({
  options: { files: { type: "string", default: "20000" }, rounds: { type: "string", default: "5" } },
});
const scratch = fs.realpathSync(fs.mkdtempSync(join(tmpdir(), "thoughtloop-bench-")));
const project = join(scratch, "project");
process.env.THOUGHTLOOP_HOME = join(scratch, "home");

function makeProject() {
  for (let n = 0; n < Number(values.files); n++) {
    const folder = join(project, `part${Math.floor(n / 1000)}`, `unit${Math.floor(n / 20)}`);
    if (n % 20 === 0) fs.mkdirSync(folder, { recursive: true });
    fs.writeFileSync(join(folder, `file${n}.py`), `value = ${n}\n`.repeat(20 + (n % 300)));
  }
  fs.writeFileSync(join(project, ".gitignore"), "*.log\nbuild/\n");
  execFileSync("sh", ["-c", "git init -q && git add -A"], { cwd: project });
}

/** With the children that it has waited for. Linux only, where a tick is 10 ms. */
function cpuMsOf(pid) {
  const fields = fs.readFileSync(`/proc/${pid}/stat`, "utf8").split(") ")[1].split(" ");
  return fields.slice(11, 15).reduce((sum, ticks) => sum + 10 * Number(ticks), 0);
}

/** From spawning the command line to its first request to the (scripted) model. */
async function timeStart() {
  let asked;
  const server = await scriptedServer(() => {
    asked ??= { wall: performance.now() - started, cpu: cpuMsOf(child.pid) };
  });
  const started = performance.now();
  const child = spawn(process.execPath, [CLI, "fix", "Look.", "--test", "true", ...server.flags], {
    cwd: project,
    stdio: "ignore",
  });
  const [code] = await once(child, "exit");
  server.close();
  if (code !== 0) throw new Error(`fix ended with ${code}`);
  return asked;
}

function timed(work) {
  const [started, before] = [performance.now(), process.cpuUsage()];
  work();
  const { user, system } = process.cpuUsage(before);
  return { wall: performance.now() - started, cpu: (user + system) / 1000 };
}

function summary(samples) {
  const sorted = samples.map(Math.round).sort((a, b) => a - b);
  return `median ${sorted[sorted.length >> 1]} ms (${sorted[0]} to ${sorted.at(-1)})`;
}

try {
  makeProject();
  const starts = [];
  for (let round = 0; round < Number(values.rounds); round++) starts.push(await timeStart());
  const { copy } = createCopy(project, "bench", "bench");
  const snapshots = Array.from({ length: 15 }, (_, n) => {
    fs.appendFileSync(join(copy.folder, `part0/unit0/file${n}.py`), "changed = True\n");
    return timed(() => copy.store.save(copy.changes()));
  });
  if (copy.changes().size !== snapshots.length) throw new Error("The snapshots missed a change.");
  console.log(`${values.files} files, load ${loadavg()[0].toFixed(1)}`);
  for (const [name, samples] of Object.entries({ start: starts, snapshot: snapshots })) {
    console.log(
      `${name}: wall ${summary(samples.map(({ wall }) => wall))}, CPU ${summary(samples.map(({ cpu }) => cpu))}`,
    );
  }
} finally {
  fs.rmSync(scratch, { recursive: true, force: true });
}
