// The input cost of a 100-step run with 4 kB observations, with the context guard and without it.
// The model is scripted. It bills like a provider with a prompt cache, at four characters a token: the longest
// earlier request that this one begins with is read from the cache, and the rest is written to it.
//
//   npm run build && node bench/compaction.mjs
import { contextGuard } from "../dist/guards/index.js";
import { createAgent, tool } from "../dist/index.js";
import { scriptedModel } from "../dist/testing/index.js";

const STEPS = 100;
const PAGE_CHARS = 4096;
/** In multiples of the price of uncached input. */
const PRICES = {
  "read 0.1, write 1.25": { input: 1, cachedInput: 0.1, cacheWrite: 1.25, output: 5 },
  "read 0.1, write 1": { input: 1, cachedInput: 0.1, output: 5 },
  "read 0.5, write 1": { input: 1, cachedInput: 0.5, output: 5 },
};
const SETTINGS = [
  ["window unknown", undefined, {}],
  ["window 64,000", 64_000, {}],
  ["window 200,000", 200_000, {}],
  ["window 200,000, batchTokens 8,000", 200_000, { batchTokens: 8000 }],
];

const readPage = tool({
  description: "Read one page of the report.",
  input: { type: "object", properties: { page: { type: "integer" } }, required: ["page"] },
  risk: "read",
  run: ({ page }) => `Page ${page}. `.padEnd(PAGE_CHARS, "Some words of the report. "),
});

function cachingModel(price, contextTokens) {
  const earlier = [];
  let page = 0;
  const reply = ({ system, tools, messages }) => {
    const texts = messages.map(({ text, calls = [] }) => text + calls.map((call) => call.name + call.arguments));
    const request = [system, JSON.stringify(tools), ...texts].join("\n");
    const cached = Math.max(0, ...earlier.filter((text) => request.startsWith(text)).map((text) => text.length));
    earlier.push(request);
    const [inputTokens, cachedTokens] = [request.length, cached].map((chars) => Math.ceil(chars / 4));
    const usage = { inputTokens, cachedTokens, cacheWriteTokens: inputTokens - cachedTokens, outputTokens: 25 };
    if (!tools) return { text: "A summary of the pages so far. ".repeat(60), usage };
    if (++page > STEPS) return { text: "Done.", usage };
    return { text: "I expect the figure on the next page.", calls: [{ name: "read_page", input: { page } }], usage };
  };
  return scriptedModel(reply, { price, contextTokens });
}

async function inputCost(price, contextTokens, plugins) {
  const model = cachingModel(price, contextTokens);
  const agent = createAgent({ model, tools: { read_page: readPage }, plugins, limits: { steps: STEPS + 1 } });
  const { status, usage } = await agent.run("Find the total in the report.");
  if (status !== "done") throw new Error(`The run ended as ${status}.`);
  return usage.cost.input + usage.cost.cached;
}

const rows = {};
for (const [label, window, options] of SETTINGS) {
  const row = {};
  for (const [name, price] of Object.entries(PRICES)) {
    const ratio =
      (await inputCost(price, window, [contextGuard(options)])) /
      (await inputCost(price, window, [{ name: "context" }]));
    row[name] = Number(ratio.toFixed(3));
  }
  rows[label] = row;
}
console.log("Input cost with compaction, as a share of the cost without:");
console.table(rows);
process.exitCode = Object.values(Object.values(rows).at(-1)).every((ratio) => ratio <= 0.5) ? 0 : 1;
