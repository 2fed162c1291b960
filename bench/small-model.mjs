// What each aid gives: a tuning half of ../shared/bench/small-model, run with some aids left out.
//
//   node bench/small-model.mjs calls|questions [AID,AID… to leave out]… [--every N]
//
// Each list is one run. With none, all aids are on. Build first.
import { parseArgs } from "node:util";
import { connect } from "../../shared/bench/small-model/subjects/thoughtloop.mjs";
import { suites } from "../../shared/bench/small-model/suites.mjs";
import { importSource } from "./source.mjs";

const { TINY } = await importSource("models/local/catalog.ts");
const { AIDS } = await importSource("protocols/structured/aids/names.ts");

const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: { every: { type: "string", default: "1" } },
});
const [suite, ...runs] = positionals;
const defaults = { ...AIDS };
const solve = await connect({ model: TINY.spec });
const tasks = suites[suite]("tune").filter((_, i) => i % Number(values.every) === 0);

async function score({ tools, firstCallOnly, ...task }) {
  const calls = [];
  const stop = new AbortController();
  const watched = tools.map((tool) => ({
    ...tool,
    run(input) {
      calls.push({ tool: tool.name, input });
      if (firstCallOnly) stop.abort();
      return tool.run(input);
    },
  }));
  const answer = await solve({ ...task, tools: watched, steps: firstCallOnly ? 2 : 5, signal: stop.signal });
  return task.score({ calls, answer });
}

for (const run of runs.length > 0 ? runs : [""]) {
  Object.assign(AIDS, defaults);
  for (const aid of run.split(",").filter(Boolean)) {
    if (!(aid in defaults)) throw new Error(`There is no aid ${aid}. There are: ${Object.keys(defaults).join(", ")}.`);
    AIDS[aid] = 0;
  }
  let sum = 0;
  for (const task of tasks) sum += await score(task);
  console.log(
    `${suite} without ${run || "nothing"}: ${((100 * sum) / tasks.length).toFixed(1)} on ${tasks.length} tasks`,
  );
}
