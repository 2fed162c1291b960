// Installs and builds whatever is missing or stale, for `npm start` and `npm test`. It uses nothing but Node.
import { spawnSync } from "node:child_process";
import { createHash } from "node:crypto";
import { existsSync, mkdirSync, readdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";

const ROOT = fileURLToPath(new URL("..", import.meta.url));
const STAMP = join(ROOT, ".thoughtloop", "built");
const INPUTS = ["src", "viewer", "package.json", "package-lock.json", "tsconfig.json", "scripts/bundle.mjs"];

const readJson = (...path) => JSON.parse(readFileSync(join(ROOT, ...path), "utf8"));

function fail(message) {
  console.error(`error: ${message}`);
  process.exit(1);
}

/** Its output goes to standard error, so that `npm start -- … --json` still gives only JSON. */
function npm(doing, command) {
  console.error(`${doing}…`);
  const { status } = spawnSync(`npm ${command}`, { cwd: ROOT, shell: true, stdio: ["ignore", 2, 2] });
  if (status !== 0) fail(`\`npm ${command}\` failed. Mend what it says above, and try again.`);
}

function isInstalled() {
  const { dependencies, devDependencies } = readJson("package.json");
  const { packages } = readJson("package-lock.json");
  return Object.keys({ ...dependencies, ...devDependencies }).every(
    (name) =>
      existsSync(join(ROOT, "node_modules", name, "package.json")) &&
      readJson("node_modules", name, "package.json").version === packages[`node_modules/${name}`]?.version,
  );
}

function fingerprint(paths) {
  const hash = createHash("sha256");
  const add = (path) => {
    const stats = statSync(path, { throwIfNoEntry: false });
    if (stats?.isDirectory()) for (const name of readdirSync(path).sort()) add(join(path, name));
    else hash.update(`${path} ${stats?.size} ${stats?.mtimeMs}\n`);
  };
  for (const path of paths) add(join(ROOT, path));
  return hash.digest("hex");
}

const [major, minor] = process.versions.node.split(".").map(Number);
if (major < 20 || (major === 20 && minor < 19))
  fail(`thoughtloop needs Node 20.19 or later, and this is ${process.version}.`);

const install = existsSync(join(ROOT, "node_modules")) ? "install --no-save" : "ci";
if (!isInstalled())
  npm("Installing dependencies", `${install} --include=dev --ignore-scripts --no-audit --no-fund --loglevel=error`);

// The sources are measured before the build, so that an edit made during it counts as a change.
const sources = fingerprint(INPUTS);
const stamp = () => `${sources} ${fingerprint(["dist"])}`;
if (!existsSync(STAMP) || readFileSync(STAMP, "utf8") !== stamp()) {
  npm("Building", "run build --silent");
  mkdirSync(dirname(STAMP), { recursive: true });
  writeFileSync(STAMP, stamp());
}
