import * as fs from "node:fs";
import { dirname, join } from "node:path";
import { describe, expect, it } from "vitest";
import { lacks, program } from "../support/needs.ts";
import { attempt, project, shell, tree, write } from "./support.ts";

const noBubblewrap = lacks("bubblewrap", program("bwrap"));
const noRuntime = noBubblewrap || lacks("socat and ripgrep", program("socat") && program("rg"));
const HOISTED = ["node_modules/digits", "../packages/digits"];
const LAYOUTS = {
  npm: [{ "package.json": '{ "workspaces": ["packages/*"] }' }, HOISTED],
  yarn: [{ "package.json": '\ufeff{ "workspaces": { "packages": ["./packages/**"] } }' }, HOISTED],
  pnpm: [
    { "pnpm-workspace.yaml": "packages:\n  - 'packages/*'\n" },
    ["packages/clock/node_modules/digits", "../../digits"],
  ],
};
const FIX = write("time.js", 'module.exports = require("digits").pad;\n');

function monorepo([files, [link, target]]) {
  const root = project({
    ...files,
    ".env": "planted",
    ".git/config": "planted",
    "base.json": "shared settings",
    "node_modules/.bin/check": "#!/bin/sh\nexec node check.js\n",
    "packages/digits/.env.local": "planted",
    "packages/digits/index.js": 'exports.pad = (n) => String(n).padStart(2, "0");\n',
    "packages/clock/time.js": "module.exports = String;\n",
    "packages/clock/check.js": 'console.assert(require("./time.js")(5) === "05");\n',
  });
  fs.chmodSync(join(root, "node_modules/.bin/check"), 0o755);
  fs.mkdirSync(dirname(join(root, link)), { recursive: true });
  fs.symlinkSync(target, join(root, link));
  return root;
}

describe.for([
  ["bubblewrap", noBubblewrap],
  ["sandbox-runtime", noRuntime],
])("a package of a monorepo under %s", ([sandbox, missing]) => {
  const test = it.skipIf(missing);

  test.each(Object.keys(LAYOUTS))(
    "is tested with its sibling and the root's programs, in %s's layout",
    async (name) => {
      const folder = join(monorepo(LAYOUTS[name]), "packages/clock");
      const { result } = await attempt(folder, [FIX], { test: "check", sandbox });
      expect(result).toMatchObject({ status: "done", verified: true });
    },
  );

  test("reads what is around it, but for secrets, and changes none of it", async () => {
    const root = monorepo(LAYOUTS.npm);
    const before = tree(root);
    const command = `cd ${root}; cat base.json .env .git/config packages/digits/.env.local; echo 1 > packages/digits/index.js`;
    const { seen } = await attempt(join(root, "packages/clock"), [shell(command)], { test: false, sandbox });
    expect(seen[0]).toContain("shared settings");
    expect(seen[0]).not.toContain("planted");
    if (sandbox === "bubblewrap") expect(seen[0]).not.toContain("Permission denied");
    expect(tree(root)).toEqual(before);
  });

  test("sees nothing of a root that does not list it", async () => {
    const root = monorepo([{ "package.json": '{ "workspaces": ["packages/*", "!packages/clock"] }' }, HOISTED]);
    const { seen } = await attempt(join(root, "packages/clock"), [shell(`cat ${root}/base.json`)], {
      test: false,
      sandbox,
    });
    expect(seen[0]).not.toContain("shared settings");
  });
});
