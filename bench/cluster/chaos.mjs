// Three workers are killed and frozen at random, and the database crashes once. Then the journal is audited.
//
//   npm run build && node bench/cluster/chaos.mjs [RUNS]
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { readRun } from "../../dist/runs/index.js";
import { startPostgres } from "../../scripts/postgres.mjs";
import { openFleet, until } from "./fleet.mjs";

const TOOLS = ["look", "pay", "look", "pay", "pay"];
/** Long enough for the frozen worker's runs to be taken over. */
const FREEZE_MS = 16_000;

/** Strikes every two to four seconds while runs are queued, and at least four times. */
export async function chaos({ runs, concurrency, seed = 1 }) {
  const random = (below) => {
    seed = (seed * 48271) % 2147483647;
    return seed % below;
  };
  const postgres = await startPostgres();
  const fleet = await openFleet(postgres.url, { latencyMs: 200 });
  try {
    const ids = Array.from({ length: runs }, (_, index) => `run-${index}`);
    for (const id of ids) await fleet.start(id, TOOLS.join(" "));
    const addWorker = () => fleet.addWorker("--concurrency", concurrency);
    const workers = await Promise.all([addWorker(), addWorker(), addWorker()]);
    const strikes = { kills: 0, freezes: 0, restarts: 0 };
    let thawed = Promise.resolve();
    const isQueued = async () => (await fleet.journal.list({ status: "queued", limit: 1 })).length > 0;
    for (let strike = 0; strike < 4 || (await isQueued()); strike++) {
      await sleep(strike === 0 ? 1000 : 2000 + random(2000));
      const [victim] = workers.splice(random(workers.length), 1);
      if (strike === 2) await postgres.restart().then(() => strikes.restarts++);
      if (workers.length === 2 && (strike === 0 || random(2) === 0)) {
        victim.kill("SIGSTOP");
        thawed = sleep(FREEZE_MS).then(() => victim.kill("SIGCONT") && workers.push(victim));
        strikes.freezes++;
      } else {
        victim.kill("SIGKILL");
        workers.push(await addWorker());
        strikes.kills++;
      }
    }
    await thawed;
    await until("every run to end", fleet.isIdle, 300);
    for (const worker of workers) worker.kill("SIGTERM");
    await Promise.all(workers.map((worker) => worker.exited));
    const count = (event) => fleet.log.filter((entry) => entry.event === event).length;
    return { ...strikes, takeovers: count("run-taken-over"), fenced: count("run-lost"), ...(await audit(fleet, ids)) };
  } finally {
    await fleet.close();
    postgres.stop();
  }
}

async function audit({ journal, model, effects }, ids) {
  const ledger = effects();
  const report = { done: 0, unknown: 0, effects: ledger.length, faults: [] };
  const intents = new Set();
  for (const id of ids) {
    const { result, events } = await readRun(journal, id);
    const fault = (what) => report.faults.push(`${id}: ${what}`);
    const actions = result.steps.flatMap((step) => step.actions);
    if (result.status === "done" && actions.length === TOOLS.length) report.done++;
    else if (result.pending?.every(({ why }) => why === "outcome-unknown")) report.unknown++;
    else fault(`ended as ${result.status}: ${result.report}`);

    const observed = new Set(actions.map(({ observation }) => observation?.text));
    if ([...model.shown.get(id)].some((text) => !observed.has(text))) fault("the model saw a step that was then lost");
    for (const { callId, tool, observation } of actions) {
      if (tool === "pay" && observation && !ledger.includes(callId)) fault(`${callId} has a receipt and no effect`);
    }
    for (const event of events) if (event.type === "action") intents.add(event.callId);
  }
  for (const callId of ledger) {
    if (!intents.delete(callId)) report.faults.push(`${callId}: the effect was repeated, or was never put on record`);
  }
  return report;
}

if (process.argv[1] === fileURLToPath(import.meta.url)) {
  const report = await chaos({ runs: Number(process.argv[2] ?? 1000), concurrency: 10 });
  console.log(report);
  process.exitCode = report.faults.length === 0 ? 0 : 1;
}
