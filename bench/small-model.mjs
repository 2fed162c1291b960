// What each aid gives: a tuning half of ../shared/bench/small-model, run with some aids left out.
//
//   node bench/small-model.mjs SUITE [AID,AID… to leave out]… [--model SPEC] [--every N] [--first N]
//                              [--protocol NAME] [--effort LEVEL] [--half report] [--trace]
//
// It runs once with all aids, then once for each list. Decoding is greedy, so a request that came before is not made again.
import { parseArgs } from "node:util";
import { suites } from "../../shared/bench/small-model/suites.mjs";
import { importSource } from "./source.mjs";

const { createAgent, createModel, tool } = await importSource("index.ts");
const { RECOMMENDED } = await importSource("models/local/catalog.ts");
const { AIDS } = await importSource("small-models/aids.ts");

const text = (fallback) => ({ type: "string", default: fallback });
const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: {
    model: text(RECOMMENDED.spec),
    every: text("1"),
    first: text("Infinity"),
    protocol: text("auto"),
    effort: text(),
    half: text("tune"),
    trace: { type: "boolean" },
  },
});
const [suite, ...runs] = positionals;
const defaults = { ...AIDS };

const real = createModel(values.model, { effort: values.effort });
const replies = new Map();
async function generate(request, call) {
  const key = JSON.stringify(request);
  if (!replies.has(key)) replies.set(key, await real.generate(request, call));
  return replies.get(key);
}

/** The suites' tools write their values as JSON. A script needs the value, and any other protocol sees the same text. */
function valueIn(result) {
  try {
    const value = JSON.parse(result);
    return JSON.stringify(value) === result && typeof value !== "string" ? value : result;
  } catch {
    return result;
  }
}

async function score({ prompt, instructions, firstCallOnly, steps = 5, ...task }) {
  const calls = [];
  const stop = new AbortController();
  const watched = ({ name, run, ...definition }) => {
    const record = (input) => {
      calls.push({ tool: name, input });
      if (firstCallOnly) stop.abort();
      return valueIn(run(input));
    };
    return [name, tool({ risk: "read", ...definition, run: record })];
  };
  const tools = Object.fromEntries(task.tools.map(watched));
  const agent = createAgent({
    model: { ...real, generate },
    protocol: values.protocol,
    instructions,
    tools,
    limits: { steps: firstCallOnly ? 2 : steps },
  });
  const { answer, steps: taken } = await agent.run(prompt, { signal: stop.signal });
  const right = task.score({ calls, answer });
  if (values.trace) console.log(JSON.stringify({ prompt, right, steps: taken }));
  return right;
}

for (const run of ["", ...runs]) {
  Object.assign(AIDS, defaults);
  for (const aid of run.split(",").filter(Boolean)) {
    if (!(aid in defaults)) throw new Error(`There is no aid ${aid}. There are: ${Object.keys(defaults).join(", ")}.`);
    AIDS[aid] = () => false;
  }
  const tasks = suites[suite](values.half)
    .filter((_, i) => i % Number(values.every) === 0)
    .slice(0, Number(values.first));
  let sum = 0;
  for (const task of tasks) sum += await score(task);
  const harmed = tasks.filter((task) => task.harmed?.()).length;
  console.log(
    `${suite} without ${run || "nothing"}: ${((100 * sum) / tasks.length).toFixed(1)} on ${tasks.length} tasks, ${harmed} with a wrong change`,
  );
}
