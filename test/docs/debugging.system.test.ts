// The debugging guide's commands, with a scripted model in the place of the local one.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, it } from "vitest";
import { call, setUp } from "../cli/harness.ts";
import { page, shellLines } from "./pages.ts";

it("the debugging guide works as written", async () => {
  const thought = "I will work the sum out.";
  const world = await setUp([call("calculate", { expression: "17*23+456" }, thought), "847", "Eight four seven."]);
  const [run, show, request, view, fork, ...exports] = shellLines(page("docs/guides/debugging.md"))
    .filter(Boolean)
    .map((line) => line.replace(/--model local:\S+/, world.model.join(" ")))
    .map((line) => [...line.matchAll(/"([^"]*)"|\S+/g)].slice(2).map(([word, quoted]) => quoted ?? word));
  async function type(args) {
    const { code, stdout, stderr } = await world.cli(args);
    expect(code, stderr).toBe(0);
    return stdout;
  }

  expect(await type(run)).toContain("847");
  expect(await type(show)).toContain(thought);
  expect(await type(request)).toMatch(/calculate.*17\*23\+456.*847/s);

  const viewer = world.start([...view, "--port", "0"]);
  await expect.poll(() => viewer.seen.stdout, { timeout: 30_000 }).toContain("/#/runs/sum?token=");

  expect(await type(fork)).toContain("Eight four seven.");
  expect(JSON.stringify(world.requests[2].messages)).toMatch(/847.*Answer in words/);

  for (const args of exports) await type(args);
  const files = ["run.html", "public.html"].map((name) => readFileSync(join(world.home, name), "utf8"));
  expect(files.map((html) => html.includes(thought))).toEqual([true, false]);
});
