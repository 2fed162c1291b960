// Finds what the programs on PATH need, so that a sandbox can show them without the rest of the home folder.
import * as fs from "node:fs";
import { homedir } from "node:os";
import { basename, delimiter, dirname, isAbsolute, join, resolve } from "node:path";
import { dataFolder } from "../../package/paths.ts";
import { isInside } from "../copy/disk.ts";
import { parentsOf } from "../copy/exclusions.ts";
import { monorepoOf } from "../monorepo.ts";

export interface Toolchains {
  /** Programs and their libraries. */
  programs: string[];
  /** Installed packages, among which tools like to write their locks and caches. */
  packages: string[];
  /** Files among the above that may hold credentials. */
  hidden: string[];
  /** The root of the workspace that the project is a package of. */
  monorepo: string | undefined;
  env: NodeJS.ProcessEnv;
}

export const SYSTEM_FOLDERS = [
  "/usr",
  "/bin",
  "/sbin",
  "/lib",
  "/lib32",
  "/lib64",
  "/libx32",
  "/nix/store",
  "/gnu/store",
];

/** What, in the folder above `bin`, shows it to be one program's installation. */
const INSTALLATION_MARKS = [
  "pyvenv.cfg",
  "conda-meta",
  "include/node",
  "pkg/tool",
  "lib/modules",
  "lib/rustlib",
  "lib/ruby",
  "Cellar",
  "tools/image",
  "bin/m2.conf",
];
const CREDENTIALS = [".condarc", "condarc", "etc/npmrc", "pip.conf", ".npmrc"];
const PASSED_VARIABLES =
  /^(LANG|LANGUAGE|LC_\w+|TZ|PYENV_(ROOT|VERSION)|RBENV_(ROOT|VERSION)|VIRTUAL_ENV|CONDA_PREFIX|PYTHONPATH|NODE_PATH|GO(ROOT|PATH|MODCACHE|FLAGS)|CARGO_HOME|RUSTUP_(HOME|TOOLCHAIN)|JAVA_HOME|VOLTA_HOME|(ASDF|MISE)_DATA_DIR|GEM_(HOME|PATH)|SYSTEMROOT|PATHEXT|COMSPEC)$/;

export function findToolchains(project: string): Toolchains {
  const home = homedir();
  const { PATH = "", CARGO_HOME, RUSTUP_HOME, GOPATH, GOMODCACHE } = process.env;
  const monorepo = monorepoOf(project);
  const venv = [project, monorepo ?? project]
    .flatMap((folder) => [".venv", "venv", "env"].map((name) => join(folder, name)))
    .find((path) => fs.existsSync(join(path, "pyvenv.cfg")));
  const ownBins = [
    ...(venv ? [join(venv, "bin")] : []),
    ...[project, monorepo ?? project].map((folder) => join(folder, "node_modules/.bin")),
  ];
  const bins = existing([...ownBins, ...PATH.split(delimiter).filter(isAbsolute), dirname(process.execPath)]);
  const cargo = CARGO_HOME || join(home, ".cargo");
  const mayShow = (path: string) =>
    !isSystem(path) &&
    !isInside(monorepo ?? project, path) &&
    ![home, dataFolder()].some((secret) => isInside(path, secret));
  const programs = outermost(
    existing([
      ...bins.flatMap((bin) => [...installationOf(bin), ...linkedInstallations(bin)]),
      RUSTUP_HOME || join(home, ".rustup"),
      GOMODCACHE || join(GOPATH?.split(delimiter)[0] || join(home, "go"), "pkg/mod"),
      ...[".local/lib", ".tool-versions", ".cache/node/corepack"].map((path) => join(home, path)),
    ]).filter(mayShow),
  );
  const hoisted = parentsOf(project).map((folder) => `${folder}/node_modules`);
  const packages = existing([...hoisted, join(cargo, "registry"), join(cargo, "git"), join(home, ".m2/repository")]);
  const hidden = existing(programs.flatMap((folder) => CREDENTIALS.map((name) => join(folder, name))));
  const inherited = Object.entries(process.env).filter(([name]) => PASSED_VARIABLES.test(name));
  const env = { ...Object.fromEntries(inherited), ...QUIET_AND_OFFLINE, HOME: home, PATH: bins.join(delimiter) };
  return { programs, packages, hidden, monorepo, env: venv ? { ...env, VIRTUAL_ENV: venv } : env };
}

const QUIET_AND_OFFLINE = {
  CI: "true",
  TERM: "dumb",
  NO_COLOR: "1",
  // Python takes a cached module for fresh if the source has the same size and was changed in the same second.
  PYTHONDONTWRITEBYTECODE: "1",
  CARGO_NET_OFFLINE: "true",
  GOPROXY: "off",
  UV_NO_SYNC: "1",
  npm_config_offline: "true",
  npm_config_update_notifier: "false",
};

const isSystem = (path: string): boolean => SYSTEM_FOLDERS.some((folder) => isInside(folder, path));
const existing = (paths: string[]): string[] =>
  [...new Set(paths.map((path) => resolve(path)))].filter((path) => fs.existsSync(path));
const outermost = (paths: string[]): string[] =>
  paths.filter((path) => !paths.some((other) => other !== path && isInside(other, path)));

/** A version manager's or a program's whole folder, where `bin` is plainly part of one. Otherwise `otherwise` alone. */
function installationOf(bin: string, otherwise = bin): string[] {
  const root = dirname(bin);
  const has = (path: string) => fs.existsSync(join(root, path));
  // ~/.local is a prefix too, but of everything that the user has.
  if (root === homedir() || root === join(homedir(), ".local")) return [otherwise];
  const isPython = has("bin/python3") && has("lib");
  return [basename(bin) === "shims" || isPython || INSTALLATION_MARKS.some(has) ? root : otherwise];
}

/** Where the links in a folder lead: a venv's Python, pipx's tools, a program under /opt. */
function linkedInstallations(bin: string): string[] {
  if (/^(\/usr)?\/s?bin$/.test(bin) || bin.endsWith("node_modules/.bin")) return [];
  try {
    return fs
      .readdirSync(bin, { withFileTypes: true })
      .flatMap((entry) => (entry.isSymbolicLink() ? followLink(join(bin, entry.name)) : []));
  } catch {
    return [];
  }
}

function followLink(link: string, hops = 0): string[] {
  if (hops > 8 || !fs.lstatSync(link, { throwIfNoEntry: false })?.isSymbolicLink() || !isProgram(link)) return [];
  const target = resolve(fs.realpathSync(dirname(link)), fs.readlinkSync(link));
  const modules = /^.*?\/node_modules(?=\/)/.exec(target)?.[0];
  if (modules) return [modules];
  // A tool in a venv of its own also needs the Python that the venv was made from.
  const inVenv = dirname(target) !== dirname(link) && fs.existsSync(join(target, "../../pyvenv.cfg"));
  const onward = inVenv ? join(target, "../python") : target;
  return [...installationOf(dirname(target), target), ...followLink(onward, hops + 1)];
}

function isProgram(path: string): boolean {
  if (!fs.existsSync(path)) return false;
  const stat = fs.statSync(path);
  return stat.isFile() && (stat.mode & 0o111) !== 0;
}
