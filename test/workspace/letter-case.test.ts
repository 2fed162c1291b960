import * as fs from "node:fs";
import { join } from "node:path";
import { expect, it, vi } from "vitest";
import { applyChanges } from "../../src/workspace/copy/apply.ts";
import { tempFolder } from "../support/needs.ts";

// Stands in for the file systems of macOS and Windows, which find a file under any case of its name.
vi.mock("node:fs", async (original) => {
  const real = await original();
  const { basename, dirname, join } = await import("node:path");
  const found = (path) => {
    const names = typeof path === "string" && real.existsSync(dirname(path)) ? real.readdirSync(dirname(path)) : [];
    const name = names.find((name) => name.toLowerCase() === basename(path).toLowerCase());
    return name ? join(dirname(path), name) : path;
  };
  return {
    ...real,
    lstatSync: (path, options) => real.lstatSync(found(path), options),
    readFileSync: (path, options) => real.readFileSync(found(path), options),
    renameSync: (from, to) => real.renameSync(found(from), found(to)),
  };
});

it.each(["old", "new"])("keeps a file whose name changed only in case, with its %s text", (text) => {
  const folder = tempFolder();
  fs.writeFileSync(join(folder, "Button.js"), "old");
  const file = (text) => ({ mode: fs.statSync(join(folder, "Button.js")).mode, bytes: Buffer.from(text) });
  applyChanges(folder, [
    { path: "Button.js", before: file("old") },
    { path: "button.js", after: file(text) },
  ]);
  expect(fs.readdirSync(folder)).toEqual(["button.js"]);
  expect(fs.readFileSync(join(folder, "button.js"), "utf8")).toBe(text);
});
