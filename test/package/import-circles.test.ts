// `npm run lint` is what refuses a circle of imports. Here it is shown some, in a copy of the source.
import { spawnSync } from "node:child_process";
import { appendFileSync, cpSync, mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { ROOT } from "../support/needs.ts";

test.each([
  [
    "of types in the core",
    "src/core/step/setup.ts",
    'import type { Run } from "./run.ts";\nexport type Planted = Run;',
  ],
  [
    "through import() among the recipes",
    "src/cli/recipe.ts",
    'export const planted = () => import("./fix-recipe.ts");',
  ],
])("the linter refuses a circle %s", (_kind, file, planted) => {
  const cwd = mkdtempSync(join(tmpdir(), "thoughtloop-circles-"));
  onTestFinished(() => rmSync(cwd, { recursive: true }));
  for (const name of ["biome.json", ".gitignore", "src/core", "src/cli"])
    cpSync(join(ROOT, name), join(cwd, name), { recursive: true });
  const biome = join(ROOT, "node_modules/@biomejs/biome/bin/biome");
  const lint = () => spawnSync(process.execPath, [biome, "lint", file], { cwd, encoding: "utf8" });

  expect(lint().status).toBe(0);
  appendFileSync(join(cwd, file), `${planted}\n`);
  expect(lint()).toMatchObject({ status: 1, stderr: expect.stringContaining("noImportCycles") });
});
