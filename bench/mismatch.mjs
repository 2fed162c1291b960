// The mismatch guard on recorded episodes. Every flag on a recorded step counts as a false alarm.
// To show that it still catches something, each step's tool is then swapped for another of the episode's set.
//
//   npm run build && node bench/mismatch.mjs [FOLDER] [--show]
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { parseArgs } from "node:util";
import { importSource } from "./source.mjs";

const { announcedInstead } = await importSource("guards/mismatch.ts");

const { values, positionals } = parseArgs({ options: { show: { type: "boolean" } }, allowPositionals: true });
const folder = positionals[0] ?? "../shared/data/episodes";

/** WebShop and ALFWorld think in steps of their own, so there the thought is the step before. */
function thoughtsAndTools(steps) {
  return steps.flatMap((step, index) => {
    if (!step.tool || step.tool === "think" || step.tool === "finish") return [];
    const written = /^Thought[^:]*:([\s\S]*?)\nAction/.exec(step.reply)?.[1];
    const before = steps[index - 1]?.tool === "think" ? steps[index - 1].input : "";
    return [{ thought: (written ?? before).trim(), tool: step.tool.replaceAll(" ", "_") }];
  });
}

const rows = {};
const total = { actions: 0, withThought: 0, flagged: 0, swappedCaught: 0 };
for (const file of readdirSync(folder).filter((name) => name.endsWith(".jsonl"))) {
  const records = readFileSync(join(folder, file), "utf8").trim().split("\n").map(JSON.parse);
  const actions = records.flatMap((record) => record.trials ?? record).flatMap(({ steps }) => thoughtsAndTools(steps));
  const names = [...new Set(actions.map(({ tool }) => tool))];
  const tools = names.map((name) => ({ name }));
  const flagged = actions.filter(({ thought, tool }) => announcedInstead(thought, [tool], tools));
  const swapped = (tool) => names.find((name) => name !== tool);
  rows[file] = {
    actions: actions.length,
    withThought: actions.filter(({ thought }) => thought).length,
    flagged: flagged.length,
    swappedCaught: actions.filter(({ thought, tool }) => announcedInstead(thought, [swapped(tool)], tools)).length,
  };
  for (const key of Object.keys(total)) total[key] += rows[file][key];
  if (values.show) for (const { thought, tool } of flagged) console.log(`${tool} after: ${thought}`);
}
console.table({ ...rows, total });
const percent = (part, whole) => `${((100 * part) / whole).toFixed(2)}%`;
console.log(
  `False alarms: ${percent(total.flagged, total.actions)} of actions, ${percent(total.flagged, total.withThought)} of those with a thought.`,
);
process.exitCode = total.flagged / total.actions < 0.01 ? 0 : 1;
