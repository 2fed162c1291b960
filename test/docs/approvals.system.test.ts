import { execFile } from "node:child_process";
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { expect, it } from "vitest";
import { calls, says, serve } from "../models/server.ts";
import { blocksOf, page, scratch, shellLines } from "./pages.ts";

const text = page("docs/guides/approvals.md");
const [ask, approve] = shellLines(text);

async function office(change = (code) => code) {
  const server = await serve([calls("refund", { order: 1042, amount: 40 }), says("I refunded 40.")]);
  const cwd = scratch();
  const code = blocksOf(text, "ts")[0].replace("local:HuggingFaceTB/SmolLM3-3B", "openai-compatible:scripted");
  writeFileSync(join(cwd, "office.mjs"), change(code));
  const env = { THOUGHTLOOP_BASE_URL: server.baseUrl, NODE: process.execPath };
  const ledger = join(cwd, "ledger.txt");
  return {
    type: async (line) =>
      (await promisify(execFile)("/bin/sh", ["-c", line.replace("node", 'exec "$NODE"')], { cwd, env })).stdout,
    ledger: () => (existsSync(ledger) ? readFileSync(ledger, "utf8") : ""),
  };
}

it("the approvals guide's refund waits for another process and is sent once, on a scripted model", async () => {
  const { type, ledger } = await office();
  expect([await type(ask), ledger()]).toEqual(["approval ticket-7-1-1 refund { order: 1042, amount: 40 }\n", ""]);
  expect(await type(approve)).toBe("I refunded 40.\n");
  await expect(type(approve)).rejects.toThrow(/not-pending/);
  expect(ledger()).toBe("ticket-7-1-1: 40 for order 1042\n");
});

it("after a crash inside its tool, the run asks what happened", async () => {
  const { type, ledger } = await office((code) =>
    code
      .replace('return "Refund sent.";', 'process.kill(process.pid, "SIGKILL");')
      .replace("const { result }", 'if (command === "resume") await agent.resume(id);\nconst { result }'),
  );
  await type(ask);
  await expect(type(approve)).rejects.toMatchObject({ signal: "SIGKILL" });
  expect(await type("node office.mjs resume ticket-7")).toMatch(/^outcome-unknown ticket-7-1-1 refund/);
  expect(ledger()).toBe("ticket-7-1-1: 40 for order 1042\n");
});
