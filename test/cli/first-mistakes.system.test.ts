import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { setUp } from "./harness.ts";

// The harness's hub has no models, so an attempt to download would end with another error.
const LOCAL = "local:someone/large-model";

test.each([
  [["What is 6*7?"], 'put "run" before it'],
  [["run", "Hi", "--model", "openai:gpt-4o"], "OPENAI_API_KEY in the environment (a .env file is not read)"],
  [["resume", "nope"], "add --journal FILE"],
  [["run", "Hi", "--pattern", "plann"], 'no pattern "plann"'],
  [["eval", "tasks.csv", "--pattern", "plann"], 'no pattern "plann"'],
  [["eval", "tasks.csv", "--model", LOCAL, "--pattern", "none,plann"], 'no pattern "plann"'],
  [["eval", "tasks.csv", "--model", `${LOCAL},gpt-4o`], "no known provider"],
  [["eval", "tasks.csv", "--model", LOCAL, "--agent", "a.mjs", "--agent", "b.mjs"], "no agent file"],
  [["eval", "tasks.yaml", "--model", LOCAL], "Use JSON, JSONL, or CSV"],
  [["eval", "tasks.json", "--model", LOCAL], "one whole object on each line"],
])("%j gets one line with the remedy, before any download", async (args, remedy) => {
  const { cli, home, origin } = await setUp();
  writeFileSync(join(home, "tasks.csv"), "question,answer\n6*7,42\n");
  writeFileSync(join(home, "tasks.yaml"), "- question: 6*7\n  answer: 42\n");
  writeFileSync(join(home, "tasks.json"), '{\n"question": "6*7"\n}\n{\n"question": "7*8"\n}\n');
  writeFileSync(join(home, "a.mjs"), "export default { tools: {} };");
  const { code, stderr } = await cli(args, { env: { THOUGHTLOOP_DOWNLOAD: "1", OPENAI_BASE_URL: `${origin}/v1` } });
  expect(stderr).toMatch(/^error: .+\n$/);
  expect(stderr).toContain(remedy);
  expect(code).toBe(2);
});
