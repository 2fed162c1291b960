// A package of an npm, Yarn or pnpm workspace needs what is around it: its siblings, and the root's configuration.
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

function lists(root: string, path: string): boolean {
  const read = (name: string) => decodeText(fs.readFileSync(join(root, name)));
  try {
    const listed = fs.existsSync(join(root, "pnpm-workspace.yaml"))
      ? (ownRequire()("yaml") as typeof import("yaml")).parse(read("pnpm-workspace.yaml"))
      : JSON.parse(read("package.json")).workspaces;
    const patterns: string[] = listed.packages ?? listed;
    return globMatcher(patterns.map((pattern) => pattern.replace(/^(!?)(?:\.\/)?/, "$1/")))(`${path}/`);
  } catch {
    return false;
  }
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
