import { execFileSync } from "node:child_process";
import { cpSync } from "node:fs";
import { join } from "node:path";
import { expect, it } from "vitest";
import { ROOT, tempFolder } from "../support/needs.ts";

it("starts an agent without loading another package or node:crypto, which slow a cold start", () => {
  const folder = tempFolder();
  for (const part of ["package.json", "dist"]) cpSync(join(ROOT, part), join(folder, part), { recursive: true });
  const program = `import { createAgent } from "thoughtloop";
    import "thoughtloop/sqlite";
    const model = { spec: "scripted:hello", generate: async () => ({ text: "Hello.", stop: "end" }) };
    const { answer } = await createAgent({ model, protocol: "native" }).run("Say hello.");
    console.log(JSON.stringify({ answer, loaded: process.moduleLoadList }));`;
  const output = execFileSync(process.execPath, ["--input-type=module", "--eval", program], { cwd: folder });
  const { answer, loaded } = JSON.parse(String(output));
  expect(answer).toBe("Hello.");
  expect(loaded).toContain("NativeModule fs");
  expect(loaded).not.toContain("NativeModule crypto");
});
