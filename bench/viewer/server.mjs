// The server under test, in a process of its own, so that its time and memory are not the clients'.
// Its model is scripted: a task is "STEPS CHARS", for that many steps with observations of that size.

import { serve } from "../../dist/doors/http/index.js";
import { createAgent, tool } from "../../dist/index.js";
import { sqliteJournal } from "../../dist/journals/sqlite/index.js";

let open = () => {};
const model = {
  spec: "scripted:bench",
  async generate({ messages }) {
    const [steps, chars] = messages[0].text.split(" ").map(Number);
    const n = (messages.length + 1) / 2;
    if (n === 1) await new Promise((resolve) => (open = resolve));
    await new Promise(setImmediate); // As a real request would, it lets sockets be written.
    const usage = { inputTokens: 400 + 60 * n, outputTokens: 40 };
    if (n >= steps) return { text: "Everything is counted.", stop: "end", usage };
    const calls = [{ name: "count", arguments: JSON.stringify({ shelf: n, chars }) }];
    return { text: `Shelf ${n} is next on the list, so I will count what it holds.`, calls, stop: "end", usage };
  },
};

const count = tool({
  description: "Count what a shelf holds.",
  input: { type: "object" },
  risk: "read",
  maxChars: 100_000,
  run: ({ shelf, chars }) => `Shelf ${shelf} holds `.padEnd(chars, "twelve boxes of bolts, "),
});

const journal = sqliteJournal(process.argv[2]);
const { url, token } = await serve({
  agent: createAgent({ model, tools: { count }, journal, limits: { steps: 1000 } }),
});

// Each message lets the waiting run go, and is answered with what the process has used.
process.on("message", () => {
  open();
  const { user, system } = process.cpuUsage();
  process.send({ cpuMs: (user + system) / 1000, rssMb: process.memoryUsage.rss() / 2 ** 20 });
});
process.on("disconnect", () => process.exit());
process.send({ url, token });
