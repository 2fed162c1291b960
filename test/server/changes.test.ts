import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { memoryJournal } from "../../src/journals/memory.ts";
import { tempFolder } from "../support/needs.ts";
import { fixRun } from "../viewer/scene.ts";
import { clientOf } from "./client.ts";

test("changes are kept only as they were seen, never over the user's own, and once", async () => {
  vi.stubEnv("THOUGHTLOOP_HOME", tempFolder());
  onTestFinished(() => vi.unstubAllEnvs());
  const [journal, folder] = [memoryJournal(), tempFolder()];
  await fixRun(journal, folder, "r");
  const { get, post, errors } = clientOf({ journal });
  const file = join(folder, "total.js");
  const [before, seen] = [readFileSync(file, "utf8"), (await journal.read("r")).length];
  const refusal = (path, body) => post(path, body).then(({ status, body }) => `${status} ${body.error?.code}`);
  expect((await get("/runs/r/copy")).body).toMatchObject({ state: "open", writable: true });

  expect(await refusal("/runs/r/keep", { seen: seen - 1 })).toBe("409 run-changed");
  writeFileSync(file, "// Mine.\n");
  expect(await refusal("/runs/r/keep", { seen })).toBe("409 keep-conflict");
  expect(readFileSync(file, "utf8")).toBe("// Mine.\n");

  writeFileSync(file, before);
  expect((await post("/runs/r/keep", { seen })).status).toBe(202);
  expect(readFileSync(file, "utf8")).toContain("price * count");
  expect((await get("/runs/r/copy")).body).toEqual({ state: "kept" });
  expect(await refusal("/runs/r/discard")).toBe("409 copy-closed");
  expect(errors).toEqual([]);
});
