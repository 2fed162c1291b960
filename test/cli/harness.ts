// The built command line in a home of its own, against a scripted Chat Completions server on loopback.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, readFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { text as readText } from "node:stream/consumers";
import { stripVTControlCharacters } from "node:util";
import { expect, onTestFinished } from "vitest";
import { shellWord } from "../../src/cli/terminal.ts";
import { CLI, ROOT, tempFolder } from "../support/needs.ts";

export const MAILER = join(ROOT, "test/cli/fixtures/mailer.mjs");
export const KEY = "sk-test-0123456789abcdef";

export const call = (name, input, text = `I will use ${name}.`) => ({ text, name, input });

/** A reply is text, a `call`, `{ status }` for an error, or `{ text, hang }` for one that never ends. */
async function serveModel(script, ollamaModels) {
  const requests = [];
  const server = createServer(async (request, response) => {
    if (request.url === "/api/tags") return response.end(JSON.stringify({ models: ollamaModels }));
    if (!request.url.endsWith("/chat/completions")) return response.writeHead(404).end();
    const body = { ...JSON.parse(await readText(request)), authorization: request.headers.authorization };
    const index = requests.push(body) - 1;
    const given = (typeof script === "function" ? await script(body, index) : script[index]) ?? { status: 400 };
    const { text = "", name, input, status, hang } = typeof given === "string" ? { text: given } : given;
    if (status) return response.writeHead(status).end(JSON.stringify({ error: { message: text || "Refused." } }));
    const send = (delta, more = {}) =>
      response.write(`data: ${JSON.stringify({ choices: [{ index: 0, delta, ...more }] })}\n\n`);
    response.writeHead(200, { "content-type": "text/event-stream" });
    send({ content: text });
    if (name)
      send({ tool_calls: [{ index: 0, id: `c${index}`, function: { name, arguments: JSON.stringify(input) } }] });
    if (hang) return void hang.then?.(() => response.destroy());
    send({}, { finish_reason: name ? "tool_calls" : "stop" });
    response.end('data: {"choices":[],"usage":{"prompt_tokens":100,"completion_tokens":10}}\n\ndata: [DONE]\n\n');
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => server.close().closeAllConnections());
  return { requests, origin: `http://127.0.0.1:${server.address().port}` };
}

export async function setUp(script = [], ollamaModels = []) {
  const home = tempFolder();
  const { requests, origin } = await serveModel(script, ollamaModels);
  const baseEnv = {
    PATH: process.env.PATH,
    HOME: home,
    THOUGHTLOOP_HOME: join(home, "data"),
    THOUGHTLOOP_CACHE: join(home, "cache"),
    THOUGHTLOOP_API_KEY: KEY,
    OLLAMA_HOST: origin,
    HF_ENDPOINT: origin,
    npm_config_registry: origin,
  };

  function launch(program, args, { env = {}, cwd = home } = {}) {
    const child = spawn(program, args, { cwd, env: { ...baseEnv, ...env } });
    onTestFinished(() => void child.kill("SIGKILL"));
    const seen = { stdout: "", stderr: "" };
    for (const name of ["stdout", "stderr"])
      child[name].setEncoding("utf8").on("data", (chunk) => (seen[name] += chunk));
    const ended = once(child, "close").then(([code]) => ({
      code,
      ...seen,
      json: () => JSON.parse(seen.stdout),
    }));
    return { child, seen, ended };
  }
  const start = (args, options) => launch(process.execPath, [options?.script ?? CLI, ...args], options);

  return {
    home,
    origin,
    env: baseEnv,
    requests,
    start,
    model: ["--model", "openai-compatible:scripted", "--base-url", `${origin}/v1`],
    sent: () => (existsSync(join(home, "sent.txt")) ? readFileSync(join(home, "sent.txt"), "utf8") : ""),
    cli(args, options = {}) {
      const { child, ended } = start(args, options);
      child.stdin.end(options.input);
      return ended;
    },
    /** In a pseudo-terminal, which util-linux's `script` gives. */
    terminal(args, env = {}) {
      const command = `stty cols 100 rows 40; exec ${[process.execPath, CLI, ...args].map(shellWord).join(" ")}`;
      const { child, seen, ended } = launch("script", ["-qec", command, "/dev/null"], {
        env: { TERM: "xterm", ...env },
      });
      let read = 0;
      const shown = () => stripVTControlCharacters(seen.stdout);
      const waitFor = async (text) => {
        await expect.poll(() => shown().slice(read), { timeout: 30_000 }).toContain(text);
        read = shown().indexOf(text, read) + text.length;
      };
      const type = (keys) => child.stdin.write(keys);
      return { ended, shown, waitFor, type, answer: (question, keys) => waitFor(question).then(() => type(keys)) };
    },
  };
}
