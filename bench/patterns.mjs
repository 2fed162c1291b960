// Whether a plan's independent tasks run side by side: the wall time of four against that of one.
// The model is scripted, with a fixed latency. Each task is one call and an answer. The journal is a SQLite file.
//
//   npm run build && node bench/patterns.mjs
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createAgent, tool } from "../dist/index.js";
import { sqliteJournal } from "../dist/journals/sqlite/index.js";
import { planAndExecute } from "../dist/patterns/index.js";
import { scriptedModel } from "../dist/testing/index.js";

const LATENCY_MS = 200;
const ROUNDS = 5;
const TARGET = 1.3;

const look = tool({ description: "Look.", input: { type: "object" }, risk: "read", run: () => "Seen." });

/** With `chained`, each task needs the one before it. */
async function timePlan(journal, count, chained = false) {
  const tasks = Array.from({ length: count }, (_, n) => ({ task: `Part ${n + 1}.`, needs: chained && n ? [n] : [] }));
  const reply = ({ system, messages }) => {
    if (system.includes("Split the job")) return { calls: [{ name: "finish", input: { answer: { tasks } } }] };
    return messages.length === 1 && messages[0].text.startsWith("Part") ? { calls: [{ name: "look" }] } : "Done.";
  };
  const model = scriptedModel(reply, { latencyMs: LATENCY_MS });
  const agent = planAndExecute(createAgent({ model, tools: { look }, journal }));
  const startedAt = performance.now();
  const { status } = await agent.run("Do the job.");
  const ms = performance.now() - startedAt;
  if (status !== "done" || model.requests.length !== 2 + 2 * count) throw new Error("The plan did not run as written.");
  return ms;
}

const median = (values) => values.toSorted((a, b) => a - b)[Math.floor(values.length / 2)];

const folder = mkdtempSync(join(tmpdir(), "thoughtloop-bench-"));
const journal = sqliteJournal(join(folder, "runs.db"));
try {
  await timePlan(journal, 1);
  const rounds = [];
  for (let round = 0; round < ROUNDS; round++) {
    rounds.push([await timePlan(journal, 1), await timePlan(journal, 4), await timePlan(journal, 4, true)]);
  }
  const [one, four, chained] = [0, 1, 2].map((column) => median(rounds.map((row) => row[column])));
  const line = (label, ms) =>
    console.log(`${label.padEnd(24)}${ms.toFixed(0).padStart(5)} ms  ${(ms / one).toFixed(2)}`);
  console.log(`Scripted model, ${LATENCY_MS} ms a reply. Medians of ${ROUNDS}, and their ratios to one task:`);
  line("one task", one);
  line("four, independent", four);
  line("four, each after another", chained);
  if (four / one > TARGET) {
    console.error(`Four independent tasks took more than ${TARGET} times as long as one.`);
    process.exitCode = 1;
  }
} finally {
  await journal.close();
  rmSync(folder, { recursive: true });
}
