import { execFile } from "node:child_process";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { expect, it } from "vitest";
import { calls, says, serve } from "../models/server.ts";
import { blocksOf, page, scratch } from "./pages.ts";

const text = page("docs/guides/migrating.md");
const [opening, aiSdk] = blocksOf(text, "ts");

const definitionIn = (code) => /^const stock = .*?^\}\);/ms.exec(code)[0];
const withAiSdkTool = opening
  .replace("import { createAgent, tool }", 'import { tool } from "ai";\nimport { createAgent }')
  .replace(definitionIn(opening), definitionIn(aiSdk))
  .replace("tools: { stock }", /`(tools: \{ stock: .*?)`/.exec(text)[1]);

it.each([
  ["as written", opening],
  ["with the AI SDK's tool", withAiSdkTool],
])("the migration guide's agent runs %s, on a scripted model", async (_name, code) => {
  const server = await serve([calls("stock", { part: "A-113" }), says("Yes, 52 are in stock.")]);
  const cwd = scratch();
  writeFileSync(join(cwd, "stock.mjs"), code.replace("local:HuggingFaceTB/SmolLM3-3B", "openai-compatible:scripted"));
  const env = { THOUGHTLOOP_BASE_URL: server.baseUrl };
  const { stdout } = await promisify(execFile)(process.execPath, ["stock.mjs"], { cwd, env });
  expect(stdout).toBe("Yes, 52 are in stock.\n");
  expect(server.body(1).messages.at(-1)).toMatchObject({ role: "tool", content: "52" });
});
