// What one worker holds, what a second adds, and how soon a dead one is replaced. Linux only: it reads /proc.
//
//   npm run build && node bench/cluster/capacity.mjs [hold|scale|takeover]
import { readFileSync } from "node:fs";
import { startPostgres } from "../../scripts/postgres.mjs";
import { openFleet, until } from "./fleet.mjs";

async function withFleet(measure) {
  const postgres = await startPostgres();
  const fleet = await openFleet(postgres.url, { latencyMs: 1000 });
  try {
    return await measure(fleet);
  } finally {
    await fleet.close();
    postgres.stop();
  }
}

const startRuns = (fleet, count, steps) =>
  Promise.all(
    Array.from({ length: count }, (_, n) =>
      fleet.start(
        `run-${n}`,
        Array(steps - 1)
          .fill("look")
          .join(" "),
      ),
    ),
  );
const logged = (fleet, event) => fleet.log.filter((entry) => entry.event === event);
const timesOf = (fleet, event) => logged(fleet, event).map((entry) => Date.parse(entry.time));

/** The seconds from the first run taken to the last one done. */
async function finish(fleet, runs) {
  await until("the runs to end", () => logged(fleet, "run-left").length >= runs, 300);
  const done = await fleet.journal.list({ status: "done", limit: Infinity });
  if (done.length !== runs) throw new Error(`Only ${done.length} of ${runs} runs are done.`);
  return (Math.max(...timesOf(fleet, "run-left")) - Math.min(...timesOf(fleet, "run-taken"))) / 1000;
}

const cpuMs = (pid) => {
  const fields = readFileSync(`/proc/${pid}/stat`, "utf8").split(") ")[1].split(" ");
  return 10 * (Number(fields[11]) + Number(fields[12]));
};

const hold = () =>
  withFleet(async (fleet) => {
    await startRuns(fleet, 500, 10);
    const { pid } = await fleet.addWorker("--concurrency", 500);
    const cpuBefore = cpuMs(pid);
    const seconds = await finish(fleet, 500);
    const firstEnd = Math.min(...timesOf(fleet, "run-left"));
    const peakKb = /VmHWM:\s*(\d+)/.exec(readFileSync(`/proc/${pid}/status`, "utf8"))[1];
    return {
      heldAtOnce: timesOf(fleet, "run-taken").filter((at) => at < firstEnd).length,
      peakMb: Math.round(peakKb * 1.024e-3),
      seconds,
      workerCpuMsPerStep: (cpuMs(pid) - cpuBefore) / fleet.model.requests,
    };
  });

/** A run takes 5 s of the model's time. If `runSeconds` is well above that, the machine was the limit, not the slots. */
async function scale() {
  const throughput = (workers) =>
    withFleet(async (fleet) => {
      await Promise.all(Array.from({ length: workers }, () => fleet.addWorker("--concurrency", 10)));
      await startRuns(fleet, 120, 5);
      const runsPerSecond = 120 / (await finish(fleet, 120));
      return { runsPerSecond, runSeconds: logged(fleet, "run-left").reduce((sum, { ms }) => sum + ms, 0) / 120_000 };
    });
  const [one, two] = [await throughput(1), await throughput(2)];
  return { one, two, ratio: two.runsPerSecond / one.runsPerSecond };
}

/** Workers renew their jobs every two seconds, so the trials strike at different points of that beat. */
async function takeover() {
  const trial = (signal, afterRequests) =>
    withFleet(async (fleet) => {
      const first = await fleet.addWorker();
      await startRuns(fleet, 1, 15);
      await until("the run to be under way", () => fleet.model.requests > 0);
      await fleet.addWorker();
      await until("the moment", () => fleet.model.requests >= afterRequests);
      first.kill(signal);
      const struckAt = Date.now();
      return ((await until("a takeover", () => timesOf(fleet, "run-taken-over")[0])) - struckAt) / 1000;
    });
  const seconds = { SIGKILL: [], SIGSTOP: [] };
  for (const signal in seconds) for (const after of [4, 5, 6]) seconds[signal].push(await trial(signal, after));
  return seconds;
}

for (const [name, measure] of Object.entries({ hold, scale, takeover })) {
  if ((process.argv[2] ?? name) === name) console.log(name, await measure());
}
