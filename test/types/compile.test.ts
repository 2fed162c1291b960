import { spawnSync } from "node:child_process";
import { join } from "node:path";
import { expect, it } from "vitest";
import { ROOT } from "../support/needs.ts";

it("the type tests compile against the built package", () => {
  const tsc = join(ROOT, "node_modules/.bin/tsc");
  const { status, stdout } = spawnSync(tsc, ["-p", import.meta.dirname], { encoding: "utf8" });
  expect([status, stdout]).toEqual([0, ""]);
});
