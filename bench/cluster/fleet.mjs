// Real worker processes on a PostgreSQL journal, with a scripted model on loopback. The tests use it too.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { json } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { createAgent } from "../../dist/index.js";
import { postgresJournal } from "../../dist/journals/postgres/index.js";

const pathOf = (relative) => fileURLToPath(new URL(relative, import.meta.url));

export async function until(what, condition, seconds = 120) {
  for (const deadline = Date.now() + seconds * 1000; Date.now() < deadline; await sleep(100)) {
    const value = await condition();
    if (value) return value;
  }
  throw new Error(`Gave up waiting for ${what}.`);
}

/** A task is a run's id and the tools to call in turn, as in "run-1 look pay". `shown` keeps what each run showed it. */
async function scriptedServer(latencyMs) {
  const model = { shown: new Map(), waiting: 0, mostWaiting: 0, requests: 0 };
  const server = createServer(async (request, response) => {
    const { messages } = await json(request).catch(() => ({}));
    if (!messages) return response.writeHead(404).end();
    const [id, ...tools] = messages.find(({ role }) => role === "user").content.split(" ");
    const results = messages.filter(({ role }) => role === "tool").map(({ content }) => content);
    model.shown.set(id, new Set([...(model.shown.get(id) ?? []), ...results]));
    model.requests++;
    model.mostWaiting = Math.max(model.mostWaiting, ++model.waiting);
    await sleep(latencyMs);
    model.waiting--;
    const [n, name] = [results.length, tools[results.length]];
    const call = { index: 0, id: `call_${n}`, type: "function", function: { name, arguments: `{"n":${n}}` } };
    const delta = name ? { content: `I will ${name}.`, tool_calls: [call] } : { content: "Settled." };
    const chunk = { choices: [{ index: 0, delta, finish_reason: name ? "tool_calls" : "stop" }] };
    response.writeHead(200, { "content-type": "text/event-stream" });
    response.end(`data: ${JSON.stringify(chunk)}\n\ndata: [DONE]\n\n`);
  });
  await once(server.listen({ port: 0, host: "127.0.0.1", backlog: 4096 }), "listening");
  return { model, server };
}

export async function openFleet(url, { latencyMs }) {
  const folder = mkdtempSync(join(tmpdir(), "thoughtloop-fleet-"));
  const { model, server } = await scriptedServer(latencyMs);
  const env = {
    PATH: process.env.PATH,
    THOUGHTLOOP_HOME: folder,
    THOUGHTLOOP_CACHE: folder,
    THOUGHTLOOP_JOURNAL: url,
    MODEL_URL: `http://127.0.0.1:${server.address().port}/v1`,
    LEDGER: join(folder, "ledger"),
  };
  writeFileSync(env.LEDGER, "");
  const journal = postgresJournal(url);
  // Starting a run needs only the agent's name: the worker that takes it writes the prompt.
  const clerk = createAgent({ name: "clerk", model: { spec: "scripted:unused", generate() {} }, journal });
  const children = [];
  const log = [];
  const killAll = () => children.map((child) => child.kill("SIGKILL"));
  process.on("exit", killAll);

  async function addWorker(...flags) {
    const args = [pathOf("../../dist/cli/main.js"), "worker", "--agent", pathOf("clerk.mjs"), ...flags.map(String)];
    const child = spawn(process.execPath, args, { env, stdio: ["ignore", "pipe", "inherit"] });
    children.push(child);
    child.exited = once(child, "close");
    await new Promise((resolve) => {
      child.on("close", resolve);
      createInterface(child.stdout).on("line", (line) => {
        log.push(JSON.parse(line));
        if (log.at(-1).event === "worker-started") resolve();
      });
    });
    return child;
  }
  async function isIdle() {
    const open = await Promise.all(["queued", "running"].map((status) => journal.list({ status, limit: 1 })));
    return open.flat().length === 0 && (await journal.list({ limit: Infinity })).every(hasEnded);
  }
  return {
    journal,
    model,
    log,
    addWorker,
    isIdle,
    start: (id, tools) => clerk.start(`${id} ${tools}`, { id }),
    effects: () => readFileSync(env.LEDGER, "utf8").split("\n").filter(Boolean),
    async close() {
      process.off("exit", killAll);
      killAll();
      server.close().closeAllConnections();
      await Promise.all([journal.close(), ...children.map((child) => child.exited)]);
      rmSync(folder, { recursive: true, force: true });
    },
  };
}

const hasEnded = ({ status }) => status !== "queued" && status !== "running";
