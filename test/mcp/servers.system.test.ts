import { spawn } from "node:child_process";
import { once } from "node:events";
import * as fs from "node:fs";
import { createServer } from "node:net";
import { join } from "node:path";
import { expect, it, onTestFinished, vi } from "vitest";
import { createAgent } from "../../src/index.ts";
import { scriptedModel } from "../../src/testing/index.ts";
import { mcpTools } from "../../src/tools/mcp/index.ts";
import { ROOT } from "../support/needs.ts";
import { cli, project, read, served } from "../workspace/support.ts";

const reference = (name) => join(ROOT, "node_modules/@modelcontextprotocol", `server-${name}`, "dist/index.js");
const stdio = (name, ...args) => ({ command: process.execPath, args: [reference(name), ...args] });
const isAlive = (pid) => fs.existsSync(`/proc/${pid}`) && !/^State:\s+Z/m.test(read("/proc", `${pid}/status`));

async function open(mcpServers) {
  const opened = await mcpTools({ mcpServers });
  onTestFinished(opened.close);
  return opened;
}

async function call(tools, name, input) {
  const model = scriptedModel([{ calls: [{ name, input }] }, "Done."]);
  const result = await createAgent({ model, tools }).run("Go.");
  return result.status === "paused" ? "paused" : result.steps[0].actions[0].observation;
}

/** The reference server behind a shell, as npx leaves it. It notes its process id, and outlives its input. */
function stubborn() {
  const folder = project({
    "stay.cjs": 'require("fs").writeFileSync("pid", String(process.pid)); setInterval(() => {}, 1000);',
  });
  const args = ["-c", '"$@"; true', "sh", process.execPath, "--require", "./stay.cjs", reference("everything")];
  return { config: { command: "/bin/sh", args, cwd: folder, risk: "read" }, pid: () => Number(read(folder, "pid")) };
}

it("takes the filesystem server's tools as irreversible, until it is trusted or their risk is set", async () => {
  const folder = project({ "a.txt": "hello" });
  const server = stdio("filesystem", folder);
  const { tools } = await open({
    plain: server,
    trusted: { ...server, trust: true },
    set: { ...server, risk: { write_file: "reversible" } },
  });
  const path = join(folder, "a.txt");
  expect(await call(tools, "plain_read_text_file", { path })).toBe("paused");
  expect(await call(tools, "set_read_text_file", { path })).toBe("paused");
  expect(await call(tools, "trusted_write_file", { path, content: "new" })).toBe("paused");
  expect((await call(tools, "trusted_read_text_file", { path })).text).toBe("hello");
  expect(await call(tools, "trusted_read_text_file", { path: `${path}x` })).toMatchObject({ error: "failed" });
  await call(tools, "set_write_file", { path, content: "new" });
  expect(read(folder, "a.txt")).toBe("new");
});

it("passes on the everything server's images, keeps to a deadline, and shows no secret", async () => {
  vi.stubEnv("NOT_FOR_SERVERS", "1");
  const { tools } = await open({
    all: { ...stdio("everything"), risk: "read", timeoutMs: 3000, env: { API_TOKEN: "a-planted-value" } },
  });
  expect((await call(tools, "all_get-sum", { a: 2, b: 3 })).text).toContain("5");
  expect((await call(tools, "all_get-tiny-image")).images).toMatchObject([{ mediaType: "image/png" }]);
  expect((await call(tools, "all_trigger-long-running-operation", { duration: 30 })).error).toBe("timeout");
  const { text } = await call(tools, "all_get-env");
  expect(text).toContain('"API_TOKEN": "[redacted]"');
  expect(text).not.toContain("NOT_FOR_SERVERS");
});

it.each([
  ["streamableHttp", "mcp"],
  ["sse", "sse"],
])("speaks to the everything server over %s, and observes its death", async (mode, path) => {
  const probe = createServer();
  await once(probe.listen(0, "127.0.0.1"), "listening");
  const { port } = probe.address();
  await once(probe.close(), "close");
  // By itself it would listen on every interface.
  const onLoopback = `const { prototype } = require("net").Server, { listen } = prototype;
    prototype.listen = function (port) { return listen.call(this, port, "127.0.0.1", () => process.send("up")); };`;
  const args = [
    "--require",
    join(project({ "loopback.cjs": onLoopback }), "loopback.cjs"),
    reference("everything"),
    mode,
  ];
  const server = spawn(process.execPath, args, { env: { PORT: port }, stdio: ["ignore", "ignore", "ignore", "ipc"] });
  onTestFinished(() => void server.kill("SIGKILL"));
  await once(server, "message");
  const { tools } = await open({ web: { url: `http://127.0.0.1:${port}/${path}`, trust: true } });
  expect((await call(tools, "web_echo", { message: "hello" })).text).toBe("Echo: hello");
  server.kill("SIGKILL");
  await once(server, "exit");
  expect((await call(tools, "web_echo", { message: "hello" })).text).toMatch(/^Error: the MCP server "web"/);
});

it("gives an observation for a server that dies in a call, and for each call after", async () => {
  const { config, pid } = stubborn();
  const { tools } = await open({ all: config });
  setTimeout(() => process.kill(pid(), "SIGKILL"), 1000);
  expect((await call(tools, "all_trigger-long-running-operation", { duration: 30 })).text).toMatch(
    /ended during the call/,
  );
  expect((await call(tools, "all_echo", { message: "hello" })).text).toMatch(/has ended, so the call did not run/);
});

it("says why a server did not start, and ends the others", async () => {
  const { config, pid } = stubborn();
  const crashing = { command: process.execPath, args: ["-e", "console.error('no licence'); process.exit(1)"] };
  await expect(open({ all: config, bad: crashing })).rejects.toThrow(/"bad" did not start.*no licence/);
  await expect.poll(() => isAlive(pid()), { timeout: 10_000 }).toBe(false);
  await expect(open({ bad: { command: "no-such-program" } })).rejects.toThrow(/there is no program no-such-program/);
});

it("ends its servers when the command line is killed", async () => {
  const { config, pid } = stubborn();
  const folder = project({ "mcp.json": JSON.stringify({ mcpServers: { all: config } }) });
  let observed;
  const model = await served((step, messages) => {
    if (step === 0) return ["all_echo", { message: "hello" }];
    observed = [messages.at(-1).content, isAlive(pid())];
    running.child.kill("SIGKILL");
  });
  const running = cli(folder, ["fix", "Go.", "--no-test", "--mcp", "mcp.json", ...model]);
  await running;
  expect(observed).toEqual(["Echo: hello", true]);
  await expect.poll(() => isAlive(pid()), { timeout: 10_000 }).toBe(false);
});
