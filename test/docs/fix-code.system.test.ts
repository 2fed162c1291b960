import { execFile } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { expect, it, onTestFinished } from "vitest";
import { CLI, lacks, program, tempFolder } from "../support/needs.ts";
import { scriptedServer } from "../workspace/scripted-server.mjs";
import { blocksOf, page, shellLines } from "./pages.ts";

it.skipIf(lacks("bubblewrap", program("bwrap")))("the guide to fixing code works as written", async () => {
  const text = page("docs/guides/fix-code.md");
  const cwd = tempFolder();
  const names = [...text.matchAll(/^Save this as `(.+)`:/gm)].map(([, name]) => name);
  const sources = blocksOf(text, "js");
  for (const [index, name] of names.entries()) writeFileSync(join(cwd, name), sources[index]);

  const edit = { path: "average.mjs", old: "  return", new: "  if (numbers.length === 0) return 0;\n  return" };
  const model = await scriptedServer([["edit_file", edit]]);
  onTestFinished(model.close);
  const env = { PATH: process.env.PATH, THOUGHTLOOP_HOME: tempFolder(), NODE: process.execPath, CLI };
  const type = (line) => {
    const command = line
      .replace("npx thoughtloop", '"$NODE" "$CLI"')
      .replace("--model local:HuggingFaceTB/SmolLM3-3B", model.flags.join(" "));
    return promisify(execFile)("sh", ["-c", command], { cwd, env });
  };
  const [fix, diff, keep] = shellLines(text);

  await expect(type("node --test")).rejects.toMatchObject({ code: 1 });
  expect((await type(fix)).stderr).toContain("Done, verified");
  expect((await type(diff)).stdout).toContain("+  if (numbers.length === 0) return 0;");
  expect(readFileSync(join(cwd, "average.mjs"), "utf8")).toBe(sources[0]);
  await type(keep);
  await type("node --test");
});
