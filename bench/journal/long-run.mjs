// One run of a scripted model with 1 kB observations, for measure.mjs. It exits without closing its journal.
import { randomBytes } from "node:crypto";
import { createAgent, tool } from "../../dist/index.js";
import { sqliteJournal } from "../../dist/journals/sqlite/index.js";

const [path, steps, resuming] = process.argv.slice(2);
let page = 0;
let began;

async function generate() {
  if (resuming) {
    const { user, system } = process.cpuUsage(began.cpu);
    console.log(JSON.stringify({ wall: performance.now() - began.wall, cpu: (user + system) / 1000 }));
  }
  const usage = { inputTokens: 300 * page + 200, outputTokens: 40 };
  if (resuming || page++ >= Number(steps)) return { text: "All read.", stop: "end", usage };
  const calls = [{ id: `call_${randomBytes(12).toString("hex")}`, name: "look", arguments: `{"page":${page}}` }];
  return { text: `I will read page ${page}, which should hold the next entries.`, calls, stop: "end", usage };
}

const look = tool({
  description: "Read one page of the accounts.",
  input: { type: "object", properties: { page: { type: "integer" } }, required: ["page"] },
  risk: "read",
  run: () => randomBytes(512).toString("hex"),
});
const agent = createAgent({
  model: { spec: "scripted:reader", generate, describe: async () => ({ contextTokens: 1e7 }) },
  tools: { look },
  limits: { steps: 2 * steps },
  journal: sqliteJournal(path),
});
began = { wall: performance.now(), cpu: process.cpuUsage() };
const result = await (resuming ? agent.resume("a", { message: "Go on." }) : agent.run("Read it all.", { id: "a" }));
if (result.status !== "done" || result.steps.length <= steps) throw new Error(result.report);
