// The library inside apps that are bundled, and so have none of its files beside them. The models are mocks.
import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { cpSync, mkdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { createServer } from "node:net";
import { dirname, join } from "node:path";
import { promisify } from "node:util";
import { build } from "esbuild";
import { describe, expect, it, onTestFinished, vi } from "vitest";
import workerd from "workerd";
import { ANTHROPIC_ANSWER, ANTHROPIC_CALL, CHAT_CALL, RESPONSES_ANSWER, RESPONSES_CALL } from "../models/samples.ts";
import { refusal, says, serve, stream } from "../models/server.ts";
import { lacks, ROOT, tempFolder } from "../support/needs.ts";
import { databases, hasPostgres } from "../support/postgres.ts";
import { pdfOf } from "../tools/support.ts";

const run = promisify(execFile);
const newDatabase = databases();
const JOURNALS = ["memory", ...(lacks("PostgreSQL", hasPostgres) ? [] : ["postgres"])];
const PEERS = { memory: [], postgres: ["pg", "pg-boss"] };
/** pg is CommonJS, and esbuild gives ESM no `require` for Node's own modules. */
const REQUIRE = { js: 'const require = process.getBuiltinModule("node:module").createRequire("/");' };
const PDF = Buffer.from(pdfOf("Tide tables.")).toString("base64");
const REPLIES = {
  "ai-sdk": [stream(...CHAT_CALL), says("Noon.")],
  "openai-compatible:m": [stream(...CHAT_CALL), says("Noon.")],
  "anthropic:m": [stream(...ANTHROPIC_CALL), stream(...ANTHROPIC_ANSWER)],
  "openai:m": [stream(...RESPONSES_CALL), stream(...RESPONSES_ANSWER)],
};

/** Has the app hold one conversation with each kind of model. */
async function expectAnswers(journal: string, answer: (order: object) => Promise<unknown>) {
  const database = journal === "postgres" ? await newDatabase() : undefined;
  for (const [spec, replies] of Object.entries(REPLIES)) {
    const { baseUrl, requests } = await serve(replies);
    expect(await answer({ spec, baseUrl, database, pdf: PDF }), spec).toEqual({
      input: '{"port":"Hull"}',
      saw: "High water at Hull is at noon.",
      answer: "Noon.",
    });
    expect(requests[1].raw).toContain(/^(anthropic|openai):/.test(spec) ? PDF : "Tide tables.");
  }
}

/** The app's files, and the package. */
function copyInto(app: string) {
  cpSync(join(ROOT, "test/package/fixtures/app"), app, { recursive: true });
  for (const name of ["dist", "package.json"])
    cpSync(join(ROOT, name), join(app, "node_modules/thoughtloop", name), { recursive: true });
}

/** Of the optional peers the app has only `peers`, as a user would. */
function install(app: string, peers: string[]) {
  copyInto(app);
  const { dependencies } = JSON.parse(readFileSync(join(ROOT, "package.json"), "utf8"));
  for (const name of [...Object.keys(dependencies), "@ai-sdk/openai-compatible", ...peers]) {
    mkdirSync(dirname(join(app, "node_modules", name)), { recursive: true });
    symlinkSync(join(ROOT, "node_modules", name), join(app, "node_modules", name));
  }
}

/** Gives the folder that holds the bundle and nothing else. */
async function bundled(journal: string, main: string, name: string, options: object) {
  const [app, out] = [tempFolder(), tempFolder()];
  install(app, PEERS[journal]);
  const contents = `import { answer } from "./${journal}.mjs";\n${main}`;
  await build({
    stdin: { contents, resolveDir: app },
    bundle: true,
    outfile: join(out, name),
    logLevel: "error",
    ...options,
  });
  return out;
}

async function freePort(): Promise<number> {
  const server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  const { port } = server.address();
  await once(server.close(), "close");
  return port;
}

/** Starts a server, and gives the way to post to it. */
async function started(port: number, command: string, args: string[], options: object) {
  const child = spawn(command, args, { stdio: ["ignore", "ignore", "inherit"], ...options });
  onTestFinished(() => void child.kill("SIGKILL"));
  const address = `http://127.0.0.1:${port}`;
  await vi.waitFor(() => fetch(`${address}/up`), { timeout: 30_000, interval: 100 });
  return async (path: string, order: object) => {
    const response = await fetch(address + path, { method: "POST", body: JSON.stringify(order) });
    return response.ok ? response.json() : response.text();
  };
}

describe.each(JOURNALS)("with the %s journal", (journal) => {
  it.each(["esm", "cjs"])("an app runs when esbuild has bundled it to %s", async (format) => {
    const main = "answer(JSON.parse(process.argv[2])).then((it) => console.log(JSON.stringify(it)));";
    const name = format === "esm" ? "app.mjs" : "app.cjs";
    const cwd = await bundled(journal, main, name, {
      platform: "node",
      format,
      ...(format === "esm" && journal === "postgres" && { banner: REQUIRE }),
    });
    await expectAnswers(journal, async (order) => {
      const { stdout } = await run(process.execPath, [name, JSON.stringify(order)], { cwd, env: {} });
      return JSON.parse(stdout);
    });
  });

  it("an app runs in workerd", async () => {
    const main = `export default {
      fetch: async (request) => Response.json(request.method === "POST" && (await answer(await request.json()))),
    };`;
    const cwd = await bundled(journal, main, "worker.js", {
      platform: "node",
      format: "esm",
      conditions: ["workerd", "worker"],
      ...(journal === "postgres" && { banner: REQUIRE }),
    });
    const port = await freePort();
    writeFileSync(
      join(cwd, "config.capnp"),
      `using Workerd = import "/workerd/workerd.capnp";
      const config :Workerd.Config = (
        services = [
          (name = "app", worker = (
            modules = [(name = "worker.js", esModule = embed "worker.js")],
            compatibilityDate = "2026-12-01",
          )),
          (name = "internet", network = (allow = ["local"])),
        ],
        sockets = [(name = "http", address = "127.0.0.1:${port}", http = (), service = "app")],
      );`,
    );
    const post = await started(port, workerd, ["serve", "config.capnp"], { cwd, env: {} });
    await expectAnswers(journal, (order) => post("/", order));
    if (journal === "postgres") return;
    const silent = (response) => response.writeHead(200).write("data: {}\n\n");
    const faults = { timeout: silent, "rate-limit": refusal(429, "Wait."), unreachable: undefined };
    for (const [code, fault] of Object.entries(faults)) {
      const { baseUrl, close } = await serve([fault]);
      if (!fault) close();
      expect((await post("/", { spec: "openai-compatible:m", baseUrl, idleMs: 200 })).error).toMatchObject({ code });
    }
  });
});

it("an app runs in the route handlers of Next.js, with nothing in its configuration", async () => {
  const app = tempFolder();
  const env = { ...process.env, NODE_ENV: "production", NEXT_TELEMETRY_DISABLED: "1" };
  // It is too large to be a development dependency. And it follows no link out of its folder, so all is installed.
  const { dependencies, devDependencies } = JSON.parse(readFileSync(join(ROOT, "package.json"), "utf8"));
  const others = ["react", "react-dom", "pg", "pg-boss", "@ai-sdk/openai-compatible"].map((name) => [
    name,
    devDependencies[name],
  ]);
  const manifest = { dependencies: { next: "^16.5.0", ...dependencies, ...Object.fromEntries(others) } };
  writeFileSync(join(app, "package.json"), JSON.stringify(manifest));
  await run("npm", ["install", "--prefer-offline", "--ignore-scripts", "--no-audit"], { cwd: app });
  copyInto(app);
  for (const journal of JOURNALS) {
    mkdirSync(join(app, "app", journal), { recursive: true });
    writeFileSync(
      join(app, "app", journal, "route.js"),
      `import { answer } from "../../${journal}.mjs";
      export const POST = async (request) => Response.json(await answer(await request.json()));`,
    );
  }
  const next = join(app, "node_modules/next/dist/bin/next");
  const { stdout, stderr } = await run(process.execPath, [next, "build"], { cwd: app, env });
  expect(stdout + stderr).not.toMatch(/warning/i);
  const port = await freePort();
  const post = await started(port, process.execPath, [next, "start", "-H", "127.0.0.1", "-p", `${port}`], {
    cwd: app,
    env,
  });
  for (const journal of JOURNALS) await expectAnswers(journal, (order) => post(`/${journal}`, order));
});
