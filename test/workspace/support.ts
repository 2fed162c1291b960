import { execFileSync, spawn } from "node:child_process";
import * as fs from "node:fs";
import { dirname, join } from "node:path";
import { afterEach, beforeEach, onTestFinished, vi } from "vitest";
import { scriptedModel } from "../../src/testing/index.ts";
import { softwareEngineer, workingCopyDiff, workspace } from "../../src/workspace/index.ts";
import { CLI, ROOT, tempFolder } from "../support/needs.ts";
import { scriptedServer } from "./scripted-server.mjs";

beforeEach(() => void vi.stubEnv("THOUGHTLOOP_HOME", tempFolder()));
afterEach(() => void vi.unstubAllEnvs());

export const BUG = "    return sum(numbers) / len(numbers)";
export const RIGHT_FIX = ["edit_file", { path: "src/stats.py", old: BUG, new: `${BUG} if numbers else 0` }];
export const FINISH = ["finish", { answer: "Done." }];
export const shell = (command) => ["run_command", { command }];
export const write = (path, content) => ["write_file", { path, content }];

export function project(files = {}, folder = fs.realpathSync(tempFolder())) {
  for (const [path, content] of Object.entries(files)) {
    fs.mkdirSync(dirname(join(folder, path)), { recursive: true });
    fs.writeFileSync(join(folder, path), content);
  }
  return folder;
}

export function example(files = {}) {
  const folder = project();
  fs.cpSync(join(ROOT, "examples/divide-by-zero"), folder, { recursive: true });
  return project(files, folder);
}

/** Every file, link and folder, with its mode. */
export function tree(folder, prefix = "") {
  return fs
    .readdirSync(join(folder, prefix))
    .sort()
    .flatMap((name) => {
      const [path, full] = [prefix + name, join(folder, prefix, name)];
      const stat = fs.lstatSync(full);
      if (stat.isDirectory()) return [`${path}/`, ...tree(folder, `${path}/`)];
      return `${path} ${stat.mode.toString(8)} ${stat.isSymbolicLink() ? fs.readlinkSync(full) : fs.readFileSync(full, "latin1")}`;
    });
}

export const read = (folder, path) => fs.readFileSync(join(folder, path), "utf8");

export function git(cwd, ...args) {
  return execFileSync("git", args, { cwd, encoding: "utf8", stdio: "pipe" }).trim();
}

export function commitAll(folder) {
  git(folder, "init", "-q", "-b", "main");
  git(folder, "config", "user.name", "Test");
  git(folder, "config", "user.email", "test@example.com");
  git(folder, "add", "-A");
  git(folder, "commit", "-qm", "Start");
  return folder;
}

/** An engineer whose scripted model makes `calls`, and then finishes for as long as it is asked. */
export async function engineer(folder, calls, options = {}, agentOptions = {}) {
  const model = scriptedModel(({ messages }) => {
    const [name, input] = calls[messages.filter(({ role }) => role === "assistant").length] ?? FINISH;
    return { calls: [{ name, input }] };
  });
  const place = await workspace({ folder, ...options });
  return { model, place, agent: softwareEngineer({ workspace: place, model, ...agentOptions }) };
}

export async function attempt(folder, calls, options = {}, agentOptions = {}, task = "Fix it.") {
  const { agent, model, place } = await engineer(folder, calls, options, agentOptions);
  const result = await agent.run(task);
  const seen = result.steps.map((step) => step.problem ?? step.actions[0]?.observation?.text);
  const { journal } = agent;
  return { agent, model, place, journal, result, id: result.id, seen, diff: await workingCopyDiff(journal, result.id) };
}

export async function served(script) {
  const server = await scriptedServer(script);
  onTestFinished(server.close);
  return server.flags;
}

export function cli(cwd, args, { env = {}, node = [] } = {}) {
  const child = spawn(process.execPath, [...node, CLI, ...args], {
    cwd,
    env: { ...process.env, ...env },
    stdio: ["ignore", "pipe", "pipe"],
  });
  const [out, err] = [[], []];
  child.stdout.on("data", (chunk) => out.push(chunk));
  child.stderr.on("data", (chunk) => err.push(chunk));
  const ended = new Promise((resolve) =>
    child.on("close", (code, signal) => {
      const bytes = Buffer.concat(out);
      const json = args.includes("--json") && bytes.length > 0 ? JSON.parse(bytes) : undefined;
      resolve({ code, signal, bytes, json, stdout: String(bytes), stderr: String(Buffer.concat(err)) });
    }),
  );
  return Object.assign(ended, { child });
}
