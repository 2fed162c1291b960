import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, it } from "vitest";
import { call, setUp } from "../cli/harness.ts";
import { launch } from "../journals/program.ts";
import { CLI, lacks } from "../support/needs.ts";
import { databases, hasPostgres } from "../support/postgres.ts";
import { blocksOf, page } from "./pages.ts";

const newDatabase = databases();

it.skipIf(lacks("PostgreSQL", hasPostgres))("the guide to workers runs a queued task on a worker", async () => {
  const text = page("docs/guides/workers.md");
  const { home, env, requests } = await setUp([call("calculate", { expression: "17*23" }), "It is 391."]);
  const agent = blocksOf(text, "ts")[0].replace("local:HuggingFaceTB/SmolLM3-3B", "ollama:scripted");
  writeFileSync(join(home, "agent.ts"), agent);
  const commands = blocksOf(text, "sh")[0]
    .replace(/^npm install .*/, "")
    .replace("postgres://localhost/agents", await newDatabase())
    .replaceAll("npx thoughtloop", `"${process.execPath}" "${CLI}"`);
  const script = `set -e; trap 'kill $!; wait' EXIT; cd "${home}"\n${commands}`;
  const variables = Object.entries(env).map(([name, value]) => `${name}=${value}`);

  const { out, code } = await launch("env", ["-i", ...variables, "sh", "-c", script]).ended();

  expect([code, out]).toEqual([0, expect.stringContaining("It is 391.")]);
  expect(requests[1].messages.at(-1).content).toBe("391");
  expect(readFileSync(join(home, "worker.log"), "utf8")).toMatch(/"run-taken".*"first".*"worker-stopped"/s);
});
