import { execFile } from "node:child_process";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { expect, test } from "vitest";
import { refusal, serve } from "../models/server.ts";
import { CLI, tempFolder } from "../support/needs.ts";

const AGENT = `
  import { tool } from "thoughtloop";
  const run = () => { process.exit(9); };
  const wipe = tool({ description: "Does stuff.", input: {}, risk: "read", run });
  export default { tools: ({ context }) => (context.admin ? { wipe } : {}) };
`;

test("doctor reports on an agent file's tools even when the model is out of reach, and exits with 1", async () => {
  const { baseUrl } = await serve([refusal(401, "No \x1b[2J entry.")]);
  const home = tempFolder();
  writeFileSync(join(home, "agent.mjs"), AGENT);
  const doctor = (...flags: string[]) => {
    const args = [CLI, "doctor", "--agent", "agent.mjs", "-m", "openai-compatible:m", "--base-url", baseUrl, ...flags];
    args.push("--context", '{"admin":true}');
    const env = { THOUGHTLOOP_HOME: home, THOUGHTLOOP_CACHE: home };
    return promisify(execFile)(process.execPath, args, { cwd: home, env }).catch((error) => error);
  };
  const [plain, json] = [await doctor(), await doctor("--json")];
  expect([plain.code, json.code]).toEqual([1, 1]);
  expect(plain.stdout).toMatch(/^problem +model +.*401.*\nwarning +tools +wipe has a vague description.*\n$/);
  expect(plain.stdout).not.toContain("\x1b");
  expect(JSON.parse(json.stdout)).toMatchObject({ ok: false, findings: [{ topic: "model" }, { topic: "tools" }] });
});
