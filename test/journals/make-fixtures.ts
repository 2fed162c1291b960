// Made the stored journals in fixtures/, with scripted models. Without a folder, it adds those of a new format:
//
//   npx jiti test/journals/make-fixtures.ts [FOLDER]
import { existsSync, mkdirSync, rmSync, writeFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { FORMAT } from "../../src/core/record/events.ts";
import { createAgent, ModelError } from "../../src/index.ts";
import { sqliteJournal } from "../../src/journals/sqlite/index.ts";
import { asTool, vote } from "../../src/patterns/index.ts";
import { decide, exportRun, steer } from "../../src/runs/index.ts";
import { scriptedModel } from "../../src/testing/scripted-model.ts";
import { BILL, clerk, teller } from "./clerk.ts";
import { memory } from "./samples.ts";

const folder = process.argv[2] ?? fileURLToPath(new URL(`fixtures/format-${FORMAT}`, import.meta.url));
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

const history = [
  { role: "user", text: "Hello." },
  { role: "assistant", text: "Good day." },
] as const;
const scan = { data: Buffer.from("89504e470d0a1a0a", "hex"), mediaType: "image/png" };
await teller(journal).run("Pay this.", { id: "talk", history, attachments: [BILL, scan] });
await teller(journal)
  .with({ instructions: "Be brief." })
  .resume("talk", { decisions: [{ callId: "talk-1-1", type: "answer", text: "Savings." }] });
await decide(journal, "talk", [{ callId: "talk-2-1", type: "approve", input: { amount: 15 } }]);

await journal.memories.put(
  memory("tea", "Prefers green tea, 绿茶.", { user: "user", kind: "preference", runId: "fork" }),
);
for (const id of ["paused", "fork", "team", "talk"])
  writeFileSync(`${folder}/${id}.jsonl`, await exportRun(journal, id));
await journal.close();
for (const end of ["-wal", "-shm"]) rmSync(`${folder}/journal.db${end}`, { force: true });
