// False alarms of the origins guard. Recorded episodes and BFCL's right answers are played by a scripted model, and every
// call that would be held counts as one. To show that it still catches something, the ids in them are then altered.
//
//   node bench/origins.mjs [DATA_FOLDER] [--show]
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { parseArgs } from "node:util";
import { importSource } from "./source.mjs";

const { createAgent, tool } = await importSource("index.ts");
const { scriptedModel } = await importSource("testing/scripted-model.ts");
const { inventedAmong } = await importSource("guards/origins/index.ts");
const { isId } = await importSource("guards/origins/trace.ts");

const { values, positionals } = parseArgs({ options: { show: { type: "boolean" } }, allowPositionals: true });
const data = positionals[0] ?? "../shared/data";
const recordsIn = (folder, file) =>
  readFileSync(join(data, folder, file), "utf8")
    .trim()
    .split("\n")
    .map(JSON.parse);

/** Each step is `{ input, observation }`. Gives the origins of each. */
async function play({ task, schema = {}, steps }) {
  const results = steps.map(({ observation }) => observation ?? "");
  // The schema's values count, but its type names may be Python's.
  const input = { type: "object", $defs: { recorded: { examples: [schema] } } };
  const act = tool({ description: "Acts.", input, risk: "read", repeatable: true, run: () => results.shift() });
  const model = scriptedModel([...steps.map((step) => ({ calls: [{ name: "act", input: step.input }] })), "Done."]);
  const plugins = [{ name: "context" }, { name: "flood" }];
  const result = await createAgent({ model, tools: { act }, plugins, limits: { steps: steps.length + 1 } }).run(task);
  return result.steps.flatMap(({ actions }) => actions.map(({ origins }) => origins));
}

const episodesOf = (record) =>
  (record.trials ?? [record]).map(({ steps }) => ({
    task: `${record.task}\n${record.initial_observation ?? ""}`,
    steps: steps
      .filter((step) => step.tool && !["think", "finish"].includes(step.tool))
      .map(({ input, observation }) => ({ input: { text: input }, observation })),
  }));

/** A right answer lists each field's accepted values, of which "" means that it may be left out. */
function firstAccepted(value) {
  if (Array.isArray(value)) return value.map(firstAccepted);
  if (typeof value !== "object" || value === null) return value;
  const needed = Object.entries(value).filter(([, accepted]) => !accepted.includes?.(""));
  return Object.fromEntries(needed.map(([name, accepted]) => [name, firstAccepted([accepted].flat()[0])]));
}

const casesOf = ({ question, function: functions, ground_truth }) =>
  ground_truth.flatMap(Object.entries).map(([name, truth]) => ({
    task: question[0].map(({ content }) => content).join("\n"),
    schema: functions.find((one) => one.name === name).parameters,
    steps: [{ input: firstAccepted(truth) }],
  }));

const isHeld = (origins, risk) => inventedAmong(origins, risk).length > 0;

async function measure(runs) {
  const row = { calls: 0, heldAsRead: 0, heldAsChange: 0, withId: 0, alteredIdHeld: 0 };
  for (const run of runs) {
    for (const [i, origins] of (await play(run)).entries()) {
      row.calls++;
      row.heldAsRead += Number(isHeld(origins, "read"));
      row.heldAsChange += Number(isHeld(origins, "reversible"));
      if (values.show && isHeld(origins, "reversible"))
        console.log(run.task.slice(0, 160), inventedAmong(origins, "reversible"));
      const id = origins.find((origin) => isId(origin) && /\d/.test(origin.value) && origin.from !== "nowhere");
      if (!id) continue;
      const altered = id.value.replace(/\d/g, (digit) => (Number(digit) + 3) % 10);
      const steps = [...run.steps.slice(0, i), { input: { [id.path]: altered } }];
      row.withId++;
      row.alteredIdHeld += Number(isHeld((await play({ ...run, steps })).at(-1), "read"));
    }
  }
  return row;
}

const rows = {};
for (const [folder, runsOf] of [
  ["episodes", episodesOf],
  ["bfcl", casesOf],
]) {
  const files = readdirSync(join(data, folder)).filter((name) => name.endsWith(".jsonl"));
  rows[folder] = await measure(files.flatMap((file) => recordsIn(folder, file).flatMap(runsOf)));
}
console.table(rows);
process.exitCode = Object.values(rows).every(({ calls, heldAsChange }) => heldAsChange / calls < 0.03) ? 0 : 1;
