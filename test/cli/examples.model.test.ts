// The examples and `npm start`, with the real tiny model.
import { execFile } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { TINY } from "../../src/models/local/catalog.ts";
import { CLI, ROOT, tempFolder } from "../support/needs.ts";

function run(program, args, cwd = ROOT, home = tempFolder()) {
  const env = { ...process.env, THOUGHTLOOP_MODEL: TINY.spec, THOUGHTLOOP_HOME: home, THOUGHTLOOP_JOURNAL: "" };
  return new Promise((resolve) => {
    execFile(program, args, { cwd, env }, (error, stdout, stderr) =>
      resolve({ code: error?.code ?? 0, stdout, stderr }),
    );
  });
}

test("npm start thinks, acts, observes and is right", async () => {
  const { code, stdout, stderr } = await run("npm", ["start", "--silent"]);
  expect(stderr).toMatch(/demonstration model.*Thought.*Action +calculate.*Observation +847/s);
  expect(stdout).toContain("847");
  expect(code).toBe(0);
});

test("npm start takes flags and a task", async () => {
  const { stdout } = await run("npm", ["start", "--silent", "--", "--json", "What is 48*12?"]);
  expect(JSON.parse(stdout)).toMatchObject({ status: "done", answer: expect.stringContaining("576") });
});

test.each([
  ["arithmetic", /Observation +847.*Answer .*847/s],
  // The tiny model is not asked to be right in these, only to use the real tools and come to an ending.
  ["two-hop", /Action +search.*Observation .*(Saltreach|Gullwater).*(Answer|No answer)/s],
  ["weather", /Action +get_weather.*示例数据.*Action +get_attraction.*Observation +颐和园.*(Answer|No answer)/s],
  ["plan-and-reflect", /^Plan .*^Action +calculate.*^Critique .*^Answer /ms],
])("examples/%s.mjs runs", async (name, trace) => {
  const { code, stdout } = await run(process.execPath, [`examples/${name}.mjs`]);
  expect(stdout).toMatch(trace);
  expect(code).toBe(0);
});

test("examples/notes-agent.ts waits for approval, then writes", async () => {
  const home = tempFolder();
  const cli = (...args) => run(process.execPath, [CLI, ...args, "--json"], home, home);
  const paused = await cli("run", "Save a note: buy oat milk", "--agent", join(ROOT, "examples/notes-agent.ts"));
  expect(paused.code).toBe(4);
  const { id, pending } = JSON.parse(paused.stdout);
  await cli("approve", id);
  expect(readFileSync(join(home, "notes.txt"), "utf8")).toBe(`${pending[0].input.text}\n`);
});
