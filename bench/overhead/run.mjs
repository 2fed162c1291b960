// What a step costs the client, beside other runtimes. The model is scripted, so this measures no model.
//
//   npm run bench
//   npm run bench -- --suites n10,crowd --subjects thoughtloop,pi-earendil --repeat 5 --out samples.json
//   npm run bench -- --subjects thoughtloop --suites n100 --repeat 1 --profile profiles
//
// The peers need Node 22 or later. They are installed on first use, at the versions in peers/package.json.
//
// Method:
// - The model is a server on loopback that speaks Chat Completions. A reply is 12 words and one tool call in four
//   fragments, and the tool returns 1,024 bytes. The server finds its place from the results in the request, so a
//   subject that drops history never finishes.
// - Every subject streams, consumes each delta, and is given the tool's input as JSON Schema. thoughtloop runs with its
//   default guards and a SQLite journal. No peer stores anything, and their telemetry is off.
// - Each sample is a fresh process. CPU is the client's user plus system time, compiler and collector threads included,
//   after a warm-up run of 20 steps. A step is one request. A sample stops early once it has used `capMs` of CPU.
// - `cold` is from the start of the process to the end of a one-step run, with a new journal. It includes Node's own
//   start. Node's compile cache is off for all: it affects the whole process, so a library should not turn it on.
// - `paced` is ten 4-step runs at once, with 200 words a reply, each written 2 ms after the last.
// - Not measured: TLS, replies that are not streamed, and tuned settings of the peers.
//
// Two choices cost thoughtloop CPU, and are deliberate. Requests go through `node:http`, so that tracing and mocks see
// them. The journal commits twice a step, so that a reply is stored before its tool runs.
import { execFile, execSync, spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { availableParallelism, cpus, loadavg, tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { parseArgs, promisify } from "node:util";
import { OURS, table } from "./report.mjs";

const SUITES = {
  cold: { steps: 1, warmUp: 0 },
  n10: { steps: 10, rounds: 10 },
  n100: { steps: 100 },
  n1000: { steps: 1000, capMs: 30_000 },
  paced: { steps: 4, atOnce: 10, words: 200, gapMs: 2 },
  crowd: { steps: 10, atOnce: 200 },
};
const SUBJECTS = [OURS, "pi-mariozechner", "pi-earendil", "ai-sdk", "openai-agents", "langchain"];
const NO_TELEMETRY = { DO_NOT_TRACK: "1", OPENAI_AGENTS_DISABLE_TRACING: "1", LANGSMITH_TRACING: "false" };
const USAGE = `npm run bench -- [--suites ${Object.keys(SUITES)}] [--subjects ${SUBJECTS}] [--repeat 3] [--out FILE.json] [--profile FOLDER]`;
const HERE = import.meta.dirname;

function quit(problem) {
  console.error(problem);
  process.exit(2);
}

function readFlags() {
  const options = Object.fromEntries(
    ["suites", "subjects", "repeat", "out", "profile"].map((name) => [name, { type: "string" }]),
  );
  const among = (list, known) => {
    const wrong = list?.split(",").find((name) => !known.includes(name));
    if (wrong !== undefined) throw new Error(`There is no "${wrong}".`);
    return list?.split(",") ?? known;
  };
  try {
    const { suites, subjects, repeat = "3", ...rest } = parseArgs({ options }).values;
    if (!/^[1-9]\d*$/.test(repeat)) throw new Error("--repeat takes a whole number above 0.");
    return {
      ...rest,
      suites: among(suites, Object.keys(SUITES)),
      subjects: among(subjects, SUBJECTS),
      repeat: Number(repeat),
    };
  } catch (error) {
    quit(`${error.message}\nUsage: ${USAGE}`);
  }
}

function installPeers() {
  if (Number.parseInt(process.versions.node, 10) < 22)
    quit(`The peers need Node 22 or later. To measure only us: --subjects ${OURS}`);
  const cwd = join(HERE, "peers");
  const manifest = (folder) =>
    existsSync(join(folder, "package.json")) && JSON.parse(readFileSync(join(folder, "package.json"), "utf8"));
  const wanted = Object.entries(manifest(cwd).dependencies);
  if (wanted.every(([name, version]) => manifest(join(cwd, "node_modules", name)).version === version)) return;
  execSync("npm install --ignore-scripts --no-package-lock --no-audit --no-fund", { cwd, stdio: ["ignore", 2, 2] });
}

async function measure(subject, suite, baseUrl, profile) {
  const home = mkdtempSync(join(tmpdir(), "thoughtloop-bench-"));
  const file = subject === OURS ? `./${OURS}.mjs` : `./peers/${subject}.mjs`;
  const profiling = profile
    ? [
        "--cpu-prof",
        "--cpu-prof-interval=200",
        `--cpu-prof-dir=${resolve(profile)}`,
        `--cpu-prof-name=${subject}-${suite}.cpuprofile`,
      ]
    : [];
  const args = [...profiling, join(HERE, "sample.mjs"), file, baseUrl, JSON.stringify(SUITES[suite])];
  try {
    const { stdout } = await promisify(execFile)(process.execPath, args, {
      env: { ...NO_TELEMETRY, HOME: home },
      timeout: 300_000,
    });
    return { subject, suite, ...JSON.parse(stdout.trim().split("\n").at(-1)) };
  } finally {
    rmSync(home, { recursive: true, force: true });
  }
}

const { suites, subjects, repeat, out, profile } = readFlags();
if (subjects.some((subject) => subject !== OURS)) installPeers();
const server = spawn(process.execPath, [join(HERE, "server.mjs")], { stdio: ["pipe", "pipe", "inherit"] });
const baseUrl = String(await once(server.stdout, "data")).trim();
const load = loadavg()[0];

// Subjects take turns within each repetition, so that a busy minute falls on all of them.
const samples = [];
for (const suite of suites) {
  // A cold start is short, and so noisy.
  for (let round = 0; round < (suite === "cold" ? 3 * repeat : repeat); round++) {
    for (const subject of subjects) {
      const sample = await measure(subject, suite, baseUrl, profile);
      samples.push(sample);
      console.error(`${suite} ${subject}: ${sample.cpuPerStep.toFixed(2)} ms a step, over ${sample.steps} steps`);
    }
  }
}
server.stdin.end();

const machine = `Node ${process.versions.node}, ${availableParallelism()} cores of ${cpus()[0]?.model}, load ${load.toFixed(1)} at the start`;
if (out) writeFileSync(out, `${JSON.stringify({ machine, samples }, null, 2)}\n`);
console.log(`${table(samples, subjects)}\n\nMedians of ${repeat} (cold start: ${3 * repeat}). ${machine}.`);
