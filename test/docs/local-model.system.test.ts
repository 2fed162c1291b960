import { execFile } from "node:child_process";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { expect, it } from "vitest";
import { calls, says, serve } from "../models/server.ts";
import { blocksOf, page, scratch } from "./pages.ts";

it.each([
  ["docs/guides/local-model.md", calls("calculate", { expression: "17 * 24 - 9" }), "399"],
  ["README.md", calls("stock", { part: "A-113" }), "52"],
])("the program in %s works as written, with a scripted model", async (name, call, observed) => {
  const server = await serve([call, says("That is all.")]);
  const cwd = scratch();
  const program = blocksOf(page(name), "ts")[0].replace("local:HuggingFaceTB/SmolLM3-3B", "openai-compatible:m");
  writeFileSync(join(cwd, "ask.mjs"), program);
  const env = { THOUGHTLOOP_BASE_URL: server.baseUrl };
  const { stdout } = await promisify(execFile)(process.execPath, ["ask.mjs"], { cwd, env });
  expect([server.body(1).messages.at(-1).content, stdout]).toEqual([observed, "That is all.\n"]);
});
