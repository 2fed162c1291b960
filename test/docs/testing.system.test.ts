import { spawnSync } from "node:child_process";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { call, setUp } from "../cli/harness.ts";
import { blocksOf, page, scratch, shellLines } from "./pages.ts";

/** The words after "npx thoughtloop". */
const argsOf = (line) =>
  line
    .match(/"[^"]*"|\S+/g)
    .slice(2)
    .map((word) => word.replaceAll('"', ""));

test("the guide's tests pass, and its replay notices a changed prompt", async () => {
  const text = page("docs/guides/testing.md");
  const [agent, scripted, chosen, replayed] = blocksOf(text, "js");
  const [record, save, replay] = shellLines(text).filter(Boolean).map(argsOf);
  const { cli, model, env } = await setUp([call("calculate", { expression: "6*7" }), "It is 42."]);
  const cwd = scratch();
  const runTests = () => spawnSync(process.execPath, ["--test"], { cwd, env, encoding: "utf8" });

  writeFileSync(join(cwd, "agent.mjs"), agent);
  writeFileSync(join(cwd, "agent.test.mjs"), scripted.replace(/const model = .*?\]\);/s, chosen));
  expect(runTests()).toMatchObject({ status: 0, stdout: expect.stringContaining("pass 1") });
  writeFileSync(join(cwd, "agent.test.mjs"), scripted);
  expect(runTests()).toMatchObject({ status: 0, stdout: expect.stringContaining("pass 1") });

  for (const args of [[...record, ...model], save, replay]) expect(await cli(args, { cwd })).toMatchObject({ code: 0 });
  writeFileSync(join(cwd, "replay.test.mjs"), replayed);
  expect(runTests()).toMatchObject({ status: 0, stdout: expect.stringContaining("pass 2") });

  writeFileSync(join(cwd, "agent.mjs"), agent.replace("all arithmetic", "hard arithmetic"));
  const [diff] = blocksOf(text, "text");
  expect(await cli(replay, { cwd })).toMatchObject({ code: 1, stdout: expect.stringContaining(diff) });
  expect(runTests()).toMatchObject({ status: 1, stdout: expect.stringContaining("fail 1") });
});
