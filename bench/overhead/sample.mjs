// One measurement in a process of its own: node sample.mjs SUBJECT_FILE BASE_URL SUITE_JSON. It prints one line of JSON.
import { answerFor, progress, taskFor } from "./workload.mjs";

const [subject, baseUrl, suiteJson] = process.argv.slice(2);
const { warmUp = 20, rounds = 1, atOnce = 1, capMs = 60_000, ...shape } = JSON.parse(suiteJson);
const { readFileSync, writeSync } = process.getBuiltinModule("node:fs");
const { Socket } = process.getBuiltinModule("node:net");

// Telemetry is switched off, and this makes sure of it.
const { connect } = Socket.prototype;
Socket.prototype.connect = function (...args) {
  const [{ host, port }] = args.flat();
  if (baseUrl.startsWith(`http://${host}:${port}/`)) return connect.apply(this, args);
  writeSync(2, `The subject tried to connect to ${host}:${port}.\n`);
  process.exit(1);
};

const run = (await import(subject)).default(baseUrl);

async function runChecked(task) {
  const answer = String(await run(taskFor(task)));
  if (!answer.endsWith(answerFor(task.steps))) throw new Error(`The run ended with: ${answer.slice(-300)}`);
  progress.calls++; // The request that gave the answer is a step too.
}

/** On Linux, `maxRSS` starts from the size of the parent process. */
function peakMb() {
  if (process.platform !== "linux") return process.resourceUsage().maxRSS / 1024;
  return Number(/VmHWM:\s*(\d+)/.exec(readFileSync("/proc/self/status", "utf8"))[1]) / 1024;
}

const cpuMs = (since) => Object.values(process.cpuUsage(since)).reduce((user, system) => user + system) / 1000;

if (warmUp > 0) await runChecked({ steps: warmUp });
const started = { cpu: process.cpuUsage(), calls: progress.calls };

function report(capped) {
  const steps = progress.calls - started.calls;
  // `performance.now()` would load a part of Node that a subject may not need.
  const processWall = process.uptime() * 1000;
  const figures = { cpuPerStep: cpuMs(started.cpu) / steps, processCpu: cpuMs(), processWall };
  writeSync(1, `${JSON.stringify({ ...figures, peakMb: peakMb(), steps, capped })}\n`);
  process.exit();
}

// Reading the CPU time at every step would add 3% to the lightest subject.
progress.onCall = () => progress.calls % 50 === 0 && cpuMs(started.cpu) > capMs && report(true);
for (let round = 0; round < rounds; round++) await Promise.all(Array.from({ length: atOnce }, () => runChecked(shape)));
report(false);
