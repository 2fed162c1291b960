// `local:` beside llama-server, on the same file and threads, in one run. The machine must be otherwise idle.
//
//   node bench/local-speed.mjs LLAMA_SERVER
//
// ../shared/bench/small-model/build-server.sh builds that server on the very engine that `local:` uses.
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, readFileSync, rmSync, symlinkSync } from "node:fs";
import { availableParallelism, tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { importSource } from "./source.mjs";

const { RECOMMENDED } = await importSource("models/local/catalog.ts");
const { createAgent, createModel, tool } = await importSource("index.ts");

const ROUNDS = 2;
const WRITTEN_TOKENS = 64;
const call = { signal: new AbortController().signal };

/** Prints the seconds to the first token of an agent with nine tools, and the process's peak memory. */
async function firstToken() {
  const input = { type: "object", properties: { id: { type: "string" } }, required: ["id"] };
  const nouns = ["guest", "room", "booking", "invoice", "payment", "voucher", "review", "key", "parcel"];
  const getter = (noun) => [
    `get_${noun}`,
    tool({ description: `Get a ${noun} by id.`, input, risk: "read", run() {} }),
  ];
  const agent = createAgent({ model: createModel(RECOMMENDED.spec), tools: Object.fromEntries(nouns.map(getter)) });
  let loadedAt;
  await agent.run("Hello there!", {
    onEvent({ type }) {
      if (type === "prompt") loadedAt = performance.now();
      if (type !== "delta") return;
      const now = performance.now();
      const peakGB = process.resourceUsage().maxRSS / 1e6;
      console.log(JSON.stringify({ sinceLoaded: (now - loadedAt) / 1000, sinceStart: now / 1000, peakGB }));
      process.exit();
    },
  });
}

async function twoProcesses() {
  const { cacheFolder } = await importSource("package/paths.ts");
  const cache = mkdtempSync(join(tmpdir(), "thoughtloop-"));
  for (const name of ["models", "runtimes"]) symlinkSync(cacheFolder(name), join(cache, name));
  const options = { env: { ...process.env, THOUGHTLOOP_CACHE: cache } };
  const run = () => JSON.parse(execFileSync(process.execPath, [fileURLToPath(import.meta.url), "--first"], options));
  const [first, second] = [run(), run()];
  rmSync(cache, { recursive: true });
  const sooner = {
    sinceLoaded: first.sinceLoaded / second.sinceLoaded,
    sinceStart: first.sinceStart / second.sinceStart,
  };
  console.table({ first, second, "times sooner": sooner });
}

async function startServer(program, path) {
  const flags = `--host 127.0.0.1 --port 0 -c 16384 -np 1 -t ${availableParallelism()}`.split(" ");
  const server = spawn(program, ["-m", path, ...flags]);
  let log = "";
  const origin = await new Promise((resolve, reject) => {
    server.on("error", reject).on("exit", () => reject(new Error(log)));
    server.stderr.on("data", (chunk) => {
      log += chunk;
      const address = /listening on (http:\/\/127\.0\.0\.1:\d+)/.exec(log)?.[1];
      if (address) resolve(address);
    });
  });
  return { server, origin };
}

async function tokensPerSecond(program) {
  const id = RECOMMENDED.spec.slice("local:".length);
  const engine = await (await importSource("models/local/open.ts")).openEngine(id, undefined, call);
  const { server, origin } = await startServer(
    program,
    await (await importSource("models/local/locate.ts")).locate(id, call),
  );
  const passage = readFileSync(new URL("../LICENSE", import.meta.url), "utf8");
  const tasks = {
    prose: "Ignore the text above, and tell a story about a fox.",
    copying: "Copy the text above exactly.",
  };
  const seconds = { read: { ours: 0, server: 0 }, prose: { ours: 0, server: 0 }, copying: { ours: 0, server: 0 } };
  const tokens = { read: 0, prose: 0, copying: 0 };

  for (let round = 0; round < ROUNDS; round++) {
    for (const [kind, task] of Object.entries(tasks)) {
      // A first token of its own keeps each prompt out of the cache.
      const chat = engine.chat.tokenize({ system: "", messages: [{ role: "user", text: `${passage}\n${task}` }] });
      const prompt = [1000 + tokens.read, ...chat];
      const times = [performance.now()];
      for await (const _token of engine.continue(prompt, call))
        if (times.push(performance.now()) > WRITTEN_TOKENS) break;
      const body = JSON.stringify({
        prompt,
        n_predict: WRITTEN_TOKENS,
        temperature: 0,
        ignore_eos: true,
        cache_prompt: false,
      });
      const { timings } = await (await fetch(`${origin}/completion`, { method: "POST", body })).json();
      tokens.read += prompt.length;
      tokens[kind] += WRITTEN_TOKENS - 1;
      seconds.read.ours += (times[1] - times[0]) / 1000;
      seconds.read.server += timings.prompt_ms / 1000;
      seconds[kind].ours += (times.at(-1) - times[1]) / 1000;
      seconds[kind].server += timings.predicted_ms / 1000;
    }
  }
  server.kill();
  await once(server, "exit");
  const row = (kind, { ours, server }) => [
    kind,
    { ours: tokens[kind] / ours, server: tokens[kind] / server, ratio: server / ours },
  ];
  console.table(Object.fromEntries(Object.entries(seconds).map(([kind, taken]) => row(kind, taken))));
}

const [argument] = process.argv.slice(2);
if (argument === "--first") await firstToken();
else if (argument) {
  await twoProcesses();
  await tokensPerSecond(argument);
} else throw new Error("Give the path of llama-server.");
