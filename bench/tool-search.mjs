// How often tool search has the right tool among its first five, when all of BFCL's functions are in one pool and each
// question is the query as it stands. Of functions that share a name, the first is kept. A question that needs several
// counts only if all are found. Only the even lines of each file, counting from 1, may be used to tune the ranking.
//
//   node bench/tool-search.mjs [FOLDER] [--half even|odd] [--misses]
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { parseArgs } from "node:util";
import { importSource } from "./source.mjs";

const { ranker } = await importSource("guards/tool-search/rank.ts");

const options = { half: { type: "string" }, misses: { type: "boolean" } };
const { values, positionals } = parseArgs({ options, allowPositionals: true });
const folder = positionals[0] ?? "../shared/data/bfcl";

const cases = readdirSync(folder)
  .filter((name) => name.endsWith(".jsonl"))
  .sort()
  .flatMap((name) =>
    readFileSync(join(folder, name), "utf8")
      .trim()
      .split("\n")
      .map((line, index) => ({ ...JSON.parse(line), half: index % 2 ? "even" : "odd" })),
  );
const pool = new Map();
for (const { name, description, parameters } of cases.flatMap((each) => each.function)) {
  if (!pool.has(name)) pool.set(name, { name, description, input: parameters });
}
const rank = ranker([...pool.values()]);

console.log(`${pool.size} tools`);
for (const half of values.half ? [values.half] : ["even", "odd", "all"]) {
  const places = cases
    .filter((each) => half === "all" || each.half === half)
    .map(({ id, question, ground_truth }) => {
      const query = question.flat().findLast(({ role }) => role === "user").content;
      const found = rank(query).map(({ name }) => name);
      const wanted = ground_truth.flatMap(Object.keys);
      const place = Math.max(...wanted.map((name) => found.indexOf(name) + 1 || Infinity));
      if (values.misses && place > 5) console.log(`${id}: ${wanted[0]} is at ${place} for ${JSON.stringify(query)}`);
      return place;
    });
  const within = (most) => `${places.filter((place) => place <= most).length} of ${places.length}`;
  console.log(`${half}: in the first five ${within(5)}, first ${within(1)}`);
}
