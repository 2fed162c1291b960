// `thoughtloop eval` on ever more tasks, against a scripted model on loopback: its peak memory, and its CPU for each task.
//
//   npm run bench:eval [-- 1000 10000]
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { json, text } from "node:stream/consumers";
import { fileURLToPath } from "node:url";

const CLI = fileURLToPath(new URL("../../dist/cli/main.js", import.meta.url));
const MAX_MB = 400;
const MAX_GROWTH = 1.25;
const SAVE_USAGE = `import { writeFileSync } from "node:fs";
process.on("exit", () => writeFileSync("usage.json", JSON.stringify(process.resourceUsage())));`;
const sizes = process.argv.length > 2 ? process.argv.slice(2).map(Number) : [1000, 2500, 5000, 10_000];

/** Two steps a task: a call to the calculator, then its result as the answer. */
const server = createServer(async (request, response) => {
  if (request.method !== "POST") return response.writeHead(404).end();
  const { role, content } = (await json(request)).messages.at(-1);
  const call = { name: "calculate", arguments: JSON.stringify({ expression: content }) };
  const delta =
    role === "tool"
      ? { content }
      : { content: "I will calculate it.", tool_calls: [{ index: 0, id: "c1", function: call }] };
  const choices = [{ index: 0, delta, finish_reason: role === "tool" ? "stop" : "tool_calls" }];
  response.writeHead(200, { "content-type": "text/event-stream" });
  response.end(
    `data: ${JSON.stringify({ choices, usage: { prompt_tokens: 100, completion_tokens: 10 } })}\n\ndata: [DONE]\n\n`,
  );
});
await once(server.listen(0, "127.0.0.1"), "listening");

async function measure(count, home) {
  const rows = Array.from({ length: count }, (_, n) => `${n}*7+1,${n * 7 + 1}`);
  writeFileSync(join(home, "tasks.csv"), ["question,answer", ...rows].join("\n"));
  const model = ["--model", "openai-compatible:scripted", "--base-url", `http://127.0.0.1:${server.address().port}/v1`];
  const flags = ["--tools", "calculate", "--concurrency", "16", "--journal", "runs.db", "--json"];
  const preload = ["--import", `data:text/javascript,${encodeURIComponent(SAVE_USAGE)}`];
  const child = spawn(process.execPath, [...preload, CLI, "eval", "tasks.csv", ...model, ...flags], {
    cwd: home,
    env: { PATH: process.env.PATH, THOUGHTLOOP_HOME: home },
  });
  const [output, errors] = await Promise.all([text(child.stdout), text(child.stderr), once(child, "close")]);
  if (JSON.parse(output).variants?.[0].counts.right !== count) throw new Error(`Not every task was right. ${errors}`);
  const { maxRSS, userCPUTime, systemCPUTime } = JSON.parse(readFileSync(join(home, "usage.json"), "utf8"));
  return { mb: maxRSS / 1024, cpuMs: (userCPUTime + systemCPUTime) / 1000 };
}

console.log(`Node ${process.versions.node}\n\n| Tasks | Peak memory | CPU | CPU a task |\n|--:|--:|--:|--:|`);
let firstRate;
for (const count of sizes) {
  const home = mkdtempSync(join(tmpdir(), "thoughtloop-scale-"));
  const { mb, cpuMs } = await measure(count, home).finally(() => rmSync(home, { recursive: true, force: true }));
  const rate = cpuMs / count;
  firstRate ??= rate;
  console.log(`| ${count} | ${mb.toFixed(0)} MB | ${(cpuMs / 1000).toFixed(1)} s | ${rate.toFixed(2)} ms |`);
  if (mb > MAX_MB || rate > MAX_GROWTH * firstRate) process.exitCode = 1;
}
server.close();
if (process.exitCode)
  console.error(`Missed: under ${MAX_MB} MB, and at most ${MAX_GROWTH} times the first size's CPU a task.`);
