import { spawnSync } from "node:child_process";
import * as fs from "node:fs";
import { homedir } from "node:os";
import { basename, join, resolve } from "node:path";
import { remove, sha256, statOf } from "../copy/disk.ts";
import { privatePaths } from "../monorepo.ts";
import { type Backend, cacheOf, clearPlaces, type Site, supportOf } from "./backend.ts";
import { SYSTEM_FOLDERS, type Toolchains } from "./toolchains.ts";

type Mount = [at: string, args: string[]];

const ISOLATION = ["--unshare-all", "--die-with-parent", "--new-session", "--cap-drop", "ALL"];
const PUBLIC_IN_ETC =
  /^(alternatives|ld\.so\..*|passwd|group|hosts|nsswitch\.conf|localtime|os-release|mime\.types|protocols|services|fonts|java.*|python3.*|perl|php|R)$/;
// Not `config`, which may hold credentials, and not `hooks`.
const GIT_SHARED = ["objects", "refs", "packed-refs", "shallow"];
const GIT_OWN = ["HEAD", "index"];
const INSIDE = { home: "/run/thoughtloop" };
const TOOL_CACHES = /^\.(cache|tmp|vite.*)$/;
const INSTALLED = ".installed/node_modules";

const readOnly = (source: string, at = source): Mount => [at, ["--ro-bind-try", source, at]];
const empty = (at: string): Mount => [at, ["--tmpfs", at]];

/** Gives the backend, or says why it does not work here. */
export function bubblewrap(toolchains: Toolchains): Backend | string {
  const system = systemMounts();
  const probe = (...extra: string[]) =>
    spawnSync("bwrap", [...ISOLATION, ...system.flatMap(([, args]) => args), ...extra, "/bin/sh", "-c", ":"], {
      encoding: "utf8",
      timeout: 20_000,
    });
  const overlays = probe("--overlay-src", "/usr/share", "--tmp-overlay", "/tmp/probe").status === 0;
  const plain = overlays ? undefined : probe();
  if (plain?.error) return "bubblewrap is not installed (apt install bubblewrap)";
  if (plain && plain.status !== 0) return `bubblewrap cannot run here (${plain.stderr.trim()})`;

  return (command, site, envAt) => {
    const packages = (folder: string) => (overlays ? overlay(folder) : withoutOverlay(folder, site));
    const mounts: Mount[] = [
      ...system,
      ...(homedir() === "/" ? [] : [empty(homedir())]),
      ...(toolchains.monorepo ? monorepoMounts(toolchains.monorepo, site) : []),
      ...toolchains.programs.map((path) => readOnly(path)),
      ...toolchains.hidden.map((path) => readOnly("/dev/null", path)),
      ...toolchains.packages.flatMap(packages),
      readOnly(supportOf(site), supportOf(INSIDE)),
      [cacheOf(INSIDE), ["--bind", cacheOf(site), cacheOf(INSIDE)]],
      // At the project's own path, so that a venv's editable install finds the copy and not the original.
      [site.project, ["--bind", site.folder, site.project]],
      ...clearPlaces(site, site.borrowed).flatMap(({ source }) =>
        fs.statSync(source).isDirectory() ? packages(source) : [readOnly(source)],
      ),
      ...gitMounts(site),
    ];
    const outerFirst = mounts.sort(([one], [other]) => one.split("/").length - other.split("/").length);
    const args = [
      ...ISOLATION,
      ...outerFirst.flatMap(([, args]) => args),
      "--remount-ro",
      "/",
      "--chdir",
      site.project,
    ];
    return { file: "bwrap", args: [...args, "/bin/sh", "-c", command], cwd: "/", env: envAt(INSIDE.home) };
  };
}

/** A list of folders, never the whole root: that would leave Unix sockets within reach. */
function systemMounts(): Mount[] {
  const linkOrFolder = (path: string): Mount =>
    statOf(path)?.isSymbolicLink() ? [path, ["--symlink", fs.readlinkSync(path), path]] : readOnly(path);
  const etc = [...fs.readdirSync("/etc").filter((name) => PUBLIC_IN_ETC.test(name)), "ssl/certs", "ssl/openssl.cnf"];
  return [
    ...SYSTEM_FOLDERS.map(linkOrFolder),
    ...etc.map((name) => readOnly(`/etc/${name}`)),
    ["/proc", ["--proc", "/proc"]],
    ["/dev", ["--dev", "/dev"]],
    empty("/tmp"),
    empty("/var/tmp"),
  ];
}

function monorepoMounts(root: string, site: Site): Mount[] {
  const { files, folders } = privatePaths(root, site.project);
  // Bound in a file's place, /dev/null cannot be opened, and Yarn then fails on .npmrc.
  const blank = join(supportOf(site), "blank");
  fs.writeFileSync(blank, "");
  return [readOnly(root), ...files.map((path) => readOnly(blank, path)), ...folders.map(empty)];
}

/** Writes succeed, and are gone when the command ends. */
function overlay(folder: string): Mount[] {
  return [[folder, ["--overlay-src", folder, "--tmp-overlay", folder]]];
}

/**
 * For bubblewrap before 0.11, and kernels without overlays for users. Vite and others fail unless they can make a cache
 * in node_modules, so that becomes a folder of links to the real one, which is shown read-only inside it.
 */
function withoutOverlay(folder: string, site: Site): Mount[] {
  if (basename(folder) !== "node_modules") return [readOnly(folder)];
  const links = join(site.home, "links", sha256(folder));
  remove(links);
  linkEntries(folder, links, join(folder, INSTALLED));
  return [[folder, ["--bind", links, folder]], readOnly(folder, join(folder, INSTALLED))];
}

function linkEntries(from: string, into: string, shownAt: string): void {
  fs.mkdirSync(into, { recursive: true });
  for (const entry of fs.readdirSync(from, { withFileTypes: true })) {
    const [source, link, shown] = [from, into, shownAt].map((folder) => join(folder, entry.name)) as [
      string,
      string,
      string,
    ];
    // A workspace's packages are relative links, which must go on leading into the copy.
    if (entry.isSymbolicLink()) fs.symlinkSync(fs.readlinkSync(source), link);
    else if (entry.isDirectory() && /^(@|\.bin$)/.test(entry.name)) linkEntries(source, link, shown);
    else if (!TOOL_CACHES.test(entry.name)) fs.symlinkSync(shown, link);
  }
}

/** Enough of the repository for `git diff`, `log` and `status`. Whatever a command adds is gone when it ends. */
function gitMounts(site: Site): Mount[] {
  const [place] = clearPlaces(site, [".git"]);
  if (!place) return [];
  const at = place.source;
  const pointer = (file: string, from: string) =>
    statOf(file)?.isFile() ? resolve(from, fs.readFileSync(file, "utf8").replace("gitdir:", "").trim()) : undefined;
  const own = pointer(at, site.project) ?? at;
  const shared = pointer(join(own, "commondir"), own) ?? own;
  return [
    empty(at),
    ...GIT_SHARED.map((name) => readOnly(join(shared, name), join(at, name))),
    ...GIT_OWN.map((name) => readOnly(join(own, name), join(at, name))),
  ];
}
