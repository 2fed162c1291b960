// Made the stored journals in fixtures/, with scripted models. Run it only to add those of a new format:
//
//   npx jiti test/journals/make-fixtures.ts
import { existsSync, mkdirSync, rmSync, writeFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { FORMAT } from "../../src/core/record/events.ts";
import { createAgent, ModelError } from "../../src/index.ts";
import { sqliteJournal } from "../../src/journals/sqlite/index.ts";
import { asTool, vote } from "../../src/patterns/index.ts";
import { exportRun, steer } from "../../src/runs/index.ts";
import { scriptedModel } from "../../src/testing/scripted-model.ts";
import { clerk } from "./clerk.ts";
import { memory } from "./samples.ts";

const folder = fileURLToPath(new URL(`fixtures/format-${FORMAT}`, import.meta.url));
if (existsSync(folder)) throw new Error(`${folder} stands for the files that users already have. Leave it as it is.`);
mkdirSync(folder, { recursive: true });
const journal = sqliteJournal(`${folder}/journal.db`);

await clerk(journal).run("Settle.", { id: "paused", group: "invoices" });
await steer(journal, "paused", "Be brief.", { by: "user" });
await clerk(journal).fork("paused", { id: "fork", afterStep: 1, message: "Pay it now." });
await clerk(journal).resume("fork", { decisions: [{ callId: "fork-2-1", type: "approve", by: "user" }] });

const busy = new ModelError("overloaded", "The server is busy.", { retryable: true, retryAfterMs: 1 });
await createAgent({
  name: "chief",
  journal,
  model: scriptedModel([busy, { calls: [{ name: "panel", input: { task: "Is it due?" } }] }, "It seems due."]),
  tools: { panel: asTool(vote(createAgent({ model: scriptedModel(() => "Yes.") }), { samples: 2 }), "Votes.") },
}).run("Ask the panel.", { id: "team", limits: { steps: 1 } });

await journal.memories.put(
  memory("tea", "Prefers green tea, 绿茶.", { user: "user", kind: "preference", runId: "fork" }),
);
for (const id of ["paused", "fork", "team"]) writeFileSync(`${folder}/${id}.jsonl`, await exportRun(journal, id));
await journal.close();
for (const end of ["-wal", "-shm"]) rmSync(`${folder}/journal.db${end}`, { force: true });
