import { execFile } from "node:child_process";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { expect, it } from "vitest";
import { calls, says, serve } from "../models/server.ts";
import { CLI } from "../support/needs.ts";
import { blocksOf, page, scratch } from "./pages.ts";

it("the guide to documents works as written, with a scripted model", async () => {
  const search = calls("search", { query: "last ferry" });
  const finish = (answer) => calls("finish", { answer });
  const server = await serve([search, says("At 23:40."), search, finish("At 22:15."), finish("At 23:40.")]);
  const text = page("docs/guides/documents.md").replaceAll("local:HuggingFaceTB/SmolLM3-3B", "openai-compatible:m");
  const cwd = scratch();
  const env = {
    PATH: process.env.PATH,
    THOUGHTLOOP_HOME: cwd,
    THOUGHTLOOP_CACHE: cwd,
    THOUGHTLOOP_BASE_URL: server.baseUrl,
    NODE: process.execPath,
    CLI,
  };
  const run = (program, ...args) => promisify(execFile)(program, args, { cwd, env });

  const commands = await run("sh", "-ec", blocksOf(text, "sh")[0].replace("npx thoughtloop", '"$NODE" "$CLI"'));
  expect(server.requests[1].raw).toContain("The last ferry leaves at 23:40.");
  expect(commands.stdout).toContain("At 23:40.");
  expect(commands.stderr).toContain("handbook/ferries.md");

  // The first answer has a time that no document has, so `grounded` rejects it.
  writeFileSync(join(cwd, "ask.mjs"), blocksOf(text, "ts")[0]);
  const program = await run(process.execPath, "ask.mjs");
  expect(program.stdout).toBe(`At 23:40.\n${join(cwd, "handbook/ferries.md")}\n`);
  expect(server.body(2).tools.map((tool) => tool.function.name)).toEqual(
    expect.arrayContaining(["search", "lookup", "list_documents", "read_document"]),
  );
});
