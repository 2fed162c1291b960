import { readFileSync } from "node:fs";
import { basename, join } from "node:path";
import { clip } from "../core/json.ts";
import { statOf } from "./copy/disk.ts";
import type { WorkingCopy } from "./copy/working-copy.ts";
import { monorepoOf } from "./monorepo.ts";
import { sourceOf } from "./source.ts";
import { readText } from "./tools/text-file.ts";
import type { TestSetup } from "./verify/judge.ts";

const GUIDE = /(?:^|\/)(?:agents|(?:\.claude\/)?claude)\.md$/i;
const MAX_GUIDE_CHARS = 32_000;
const MAX_NESTED_GUIDES = 20;

export function workspaceInstructions(
  copy: WorkingCopy,
  { readOnly, tests }: { readOnly: boolean; tests?: TestSetup },
): string {
  const checked = tests && !readOnly;
  const rules = [
    readOnly ? "You can read the project, but not change it." : "You work on a copy of the project.",
    "Paths are relative to its folder.",
    checked && "Finish when the tests pass: that is checked.",
    checked && !tests.allowTestEdits && "You may add tests. The existing ones must pass as they are.",
  ];
  return [rules.filter(Boolean).join(" "), ...monorepoGuide(copy), ...guides(copy)].join("\n\n");
}

/** A package's rules are mostly at the root, which the copy does not hold. */
function monorepoGuide({ store }: WorkingCopy): string[] {
  const root = monorepoOf(store.manifest.project);
  if (!root) return [];
  // A link could lead to a secret.
  const path = ["AGENTS.md", "CLAUDE.md"].map((name) => join(root, name)).find((file) => statOf(file)?.isFile());
  const text = path && sourceOf(readFileSync(path))?.text.replaceAll("\r\n", "\n").trim();
  const place = `It is a package of the monorepo ${root}, whose other files only commands can read, and none can change.`;
  return [text ? `${place} The root's ${basename(path)} says:\n${clip(text, MAX_GUIDE_CHARS)}` : place];
}

function guides(copy: WorkingCopy): string[] {
  const paths = guidesAmong([...copy.store.files.keys()]);
  const nested = paths.filter((path) => folderOf(path) !== "").slice(0, MAX_NESTED_GUIDES);
  return [
    ...paths.filter((path) => folderOf(path) === "").flatMap((path) => guide(copy, path)),
    ...(nested.length > 0 ? [`Before you work in the folder of one of these, read it: ${nested.join(", ")}`] : []),
  ];
}

const folderOf = (guide: string): string => guide.replace(GUIDE, "");

/** Each folder's AGENTS.md, or where it has none, its CLAUDE.md. */
function guidesAmong(files: string[]): string[] {
  const paths = files.filter((path) => GUIDE.test(path));
  const isAgents = (path: string) => /agents\.md$/i.test(path);
  const covered = new Set(paths.filter(isAgents).map(folderOf));
  return paths.filter((path) => isAgents(path) || !covered.has(folderOf(path)));
}

function guide(copy: WorkingCopy, path: string): string[] {
  try {
    const text = readText(copy, copy.resolve(path)).text.replaceAll("\r\n", "\n").trim();
    const rest = text.length > MAX_GUIDE_CHARS ? `\n[The rest is in ${path}.]` : "";
    return text ? [`The project's ${path} says:\n${clip(text, MAX_GUIDE_CHARS)}${rest}`] : [];
  } catch {
    return [`The project's ${path} could not be read.`];
  }
}
