// A package of a workspace needs what is around it: its siblings, and the root's configuration.
import * as fs from "node:fs";
import { homedir } from "node:os";
import { dirname, join, relative, sep } from "node:path";
import { dataFolder } from "../package/paths.ts";
import { ownRequire } from "../package/require.ts";
import { isOpenDatabase } from "../sqlite/open-databases.ts";
import { decodeText } from "../text/decode.ts";
import { isInside } from "./copy/disk.ts";
import { isBuildFolder, isDependencyFolder, isNeverCopied, isSecretsFile } from "./copy/exclusions.ts";
import { globMatcher } from "./glob.ts";

/** The outermost workspace that has `project` among its packages, or within one. */
export function monorepoOf(project: string): string | undefined {
  let found: string | undefined;
  for (let root = dirname(project); root !== dirname(root) && !isInside(root, homedir()); root = dirname(root)) {
    if (lists(root, relative(root, project).replaceAll(sep, "/"))) found = root;
  }
  return found;
}

/** The patterns for a workspace's packages, by the file that has them. */
const MEMBERS: Record<string, (text: string) => string[] | { packages: string[] }> = {
  "package.json": (text) => JSON.parse(text).workspaces,
  "lerna.json": (text) => JSON.parse(text),
  "pnpm-workspace.yaml": (text) => (ownRequire()("yaml") as typeof import("yaml")).parse(text),
  "Cargo.toml": (text) => tomlMembers(text, "[workspace]"),
  "pyproject.toml": (text) => tomlMembers(text, "[tool.uv.workspace]"),
  "go.work": (text) => text.match(/(?<=^\s*(?:use\s+)?"?)[\w.][\w./-]*(?="?\s*(?:\/\/.*)?$)/gm) ?? [],
};

function tomlMembers(text: string, table: string): string[] {
  const section = text.split(/^(?=\[)/m).find((one) => one.startsWith(table)) ?? "";
  const [, list = ""] = /^\s*members\s*=\s*\[([^\]]*)/m.exec(section.replace(/#.*/g, "")) ?? [];
  return (list.match(/"[^"]*"|'[^']*'/g) ?? []).map((quoted) => quoted.slice(1, -1));
}

function lists(root: string, path: string): boolean {
  return Object.entries(MEMBERS).some(([name, membersIn]) => {
    try {
      const listed = membersIn(decodeText(fs.readFileSync(join(root, name))));
      const patterns = Array.isArray(listed) ? listed : listed.packages;
      return globMatcher(patterns.map((pattern) => pattern.replace(/^(!?)(?:\.\/)?/, "$1/")))(`${path}/`);
    } catch {
      return false;
    }
  });
}

/** What a copy of the root would leave out, and so commands must not see around the project either. */
export function privatePaths(root: string, project: string): { files: string[]; folders: string[] } {
  const found = { files: [] as string[], folders: [] as string[] };
  const own = fs.existsSync(dataFolder()) && fs.realpathSync(dataFolder());
  const walk = (folder: string): void => {
    for (const entry of entriesOf(folder)) {
      const [{ name }, path] = [entry, join(folder, entry.name)];
      if (entry.isSymbolicLink() || path === project) continue;
      if (!entry.isDirectory()) {
        if (!entry.isFile() || isSecretsFile(name) || isOpenDatabase(path)) found.files.push(path);
      } else if (isNeverCopied(name) || path === own) found.folders.push(path);
      else if (!isDependencyFolder(path, name, () => false) && !isBuildFolder(path, name)) walk(path);
    }
  };
  walk(root);
  return found;
}

/** A folder that we cannot read is closed to commands too. */
function entriesOf(folder: string): fs.Dirent[] {
  try {
    return fs.readdirSync(folder, { withFileTypes: true });
  } catch {
    return [];
  }
}
