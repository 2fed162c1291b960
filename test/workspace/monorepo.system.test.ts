import { execFileSync } from "node:child_process";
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

describe.skipIf(noBubblewrap)("a package is tested with its sibling in", () => {
  async function mend(root, test, path, old, now) {
    const fix = ["edit_file", { path, old, new: now }];
    const { result } = await attempt(join(root, "packages/clock"), [shell(":"), fix], { test, sandbox: "bubblewrap" });
    expect([result.verified, result.warnings]).toEqual([true, undefined]);
  }

  it.skipIf(lacks("cargo", program("cargo")))("a Cargo workspace", async () => {
    const crate = (name) => `[package]\nname = "${name}"\nversion.workspace = true\nedition = "2021"\n`;
    const root = project({
      "Cargo.toml": '[workspace]\nmembers = [\n  "packages/*", # all\n]\n[workspace.package]\nversion = "0.1.0"\n',
      "packages/digits/Cargo.toml": crate("digits"),
      "packages/digits/src/lib.rs": "pub const BASE: i32 = 10;\n",
      "packages/clock/Cargo.toml": `${crate("clock")}[dependencies]\ndigits = { path = "../digits" }\n`,
      "packages/clock/src/lib.rs": "pub const HOUR: i32 = 5 * digits::BASE;\n",
      "packages/clock/tests/hour.rs": "#[test]\nfn hour() { assert_eq!(clock::HOUR, 60) }\n",
    });
    execFileSync("cargo", ["generate-lockfile", "--offline", "--quiet"], { cwd: root });
    await mend(root, "cargo test", "src/lib.rs", "5", "6");
  });

  it.skipIf(lacks("go", program("go")))("a Go workspace", async () => {
    const root = project({
      "go.work": "go 1.19\n\nuse (\n\t./packages/clock\n\t./packages/digits\n)\n",
      "packages/digits/go.mod": "module digits\ngo 1.19\n",
      "packages/digits/digits.go": "package digits\nconst Base = 10\n",
      "packages/clock/go.mod": "module clock\ngo 1.19\n",
      "packages/clock/clock.go": 'package clock\nimport "digits"\nconst Hour = 5 * digits.Base\n',
    });
    // Not go test, which would first compile the standard library.
    const { result } = await attempt(join(root, "packages/clock"), [], { test: "go build", sandbox: "bubblewrap" });
    expect(result.verified).toBe(true);
  });

  it.skipIf(lacks("python3", program("python3")))("a uv workspace, whose environment is at the root", async () => {
    const root = project({
      "pyproject.toml": '[tool.uv.workspace]\nmembers = ["packages/*"]\n',
      "packages/digits/digits.py": "BASE = 10\n",
      "packages/clock/clock.py": "import digits\nHOUR = 5 * digits.BASE\n",
      "packages/clock/test_clock.py":
        "import clock, unittest\nclass T(unittest.TestCase):\n    def test_hour(self): assert clock.HOUR == 60\n",
    });
    execFileSync("python3", ["-m", "venv", "--without-pip", ".venv"], { cwd: root });
    const [python] = fs.readdirSync(join(root, ".venv/lib"));
    project({ [`.venv/lib/${python}/site-packages/digits.pth`]: join(root, "packages/digits") }, root);
    await mend(root, "python -m unittest", "clock.py", "5", "6");
  });
});
