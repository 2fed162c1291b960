// Skills are folders with a SKILL.md. The prompt holds only their descriptions, and the model loads the rest.
import * as fs from "node:fs";
import { basename, dirname, join, resolve, sep } from "node:path";
import type { Plugin } from "../core/contracts/plugin.ts";
import { tool } from "../core/contracts/tool.ts";
import { messageOf, ThoughtloopError, warn } from "../core/errors.ts";
import { clip } from "../core/json.ts";
import { ownRequire } from "../package/require.ts";
import { decodeText } from "../text/decode.ts";

interface Skill {
  name: string;
  description: string;
  /** The real path of its SKILL.md. */
  main: string;
  /** Real paths. Where SKILL.md is a link to another skill's, that one's folder follows its own. */
  folders: string[];
}

const MAIN = "SKILL.md";
const FRONT_MATTER = /^\s*---[ \t]*\n(.*?)\n---[ \t]*(\n|$)/s;
const MAX_FILE_BYTES = 1024 * 1024;
const MAX_LISTED = 50;

/** Offers skills to the model. Each folder is a skill or contains skills. An invalid or duplicate one is skipped with a warning. */
export function skills(folders: string | readonly string[]): Plugin {
  const found = new Map<string, Skill>();
  for (const skill of [folders].flat().flatMap(skillsIn)) {
    const first = found.get(skill.name);
    if (!first) found.set(skill.name, skill);
    else if (textOf(first.main) !== textOf(skill.main))
      warn(`the skill ${first.main} hides ${skill.main}. Rename one.`);
  }
  if (found.size === 0) return { name: "skills" };
  const load_skill = tool<{ name: string; file?: string }>({
    description: "Read a skill's instructions, or another file of that skill.",
    input: { type: "object", properties: { name: { type: "string" }, file: { type: "string" } }, required: ["name"] },
    risk: "read",
    maxChars: 40_000,
    run({ name, file }) {
      const skill = found.get(name);
      if (!skill) throw new Error(`There is no skill "${name}". The skills are: ${[...found.keys()].join(", ")}.`);
      return file ? textOf(pathIn(skill, file)) : instructionsOf(skill);
    },
  });
  const list = [...found.values()].map(({ name, description }) => `- ${name}: ${description}`).join("\n");
  return {
    name: "skills",
    tools: { load_skill },
    instructions: () => `When a skill fits the task, read it first with load_skill:\n${list}`,
  };
}

function skillsIn(folder: string): Skill[] {
  if (!fs.statSync(folder, { throwIfNoEntry: false })?.isDirectory()) {
    throw new ThoughtloopError(
      "folder-not-found",
      `There is no folder ${resolve(folder)}. Name one that holds skills.`,
    );
  }
  const isSkill = (path: string) => fs.existsSync(join(path, MAIN));
  const candidates = isSkill(folder)
    ? [folder]
    : fs
        .readdirSync(folder)
        .sort()
        .map((name) => join(folder, name));
  return candidates.filter(isSkill).flatMap((path) => {
    try {
      return readSkill(fs.realpathSync(path)) ?? [];
    } catch (error) {
      warn(`the skill in ${JSON.stringify(path)} is left out. ${messageOf(error)}`);
      return [];
    }
  });
}

/** Returns nothing for a skill that only a person may invoke. */
function readSkill(folder: string): Skill | undefined {
  const main = fs.realpathSync(join(folder, MAIN));
  const frontMatter = FRONT_MATTER.exec(textOf(main))?.[1] ?? "";
  if (/^(?:true|yes|on)$/i.test(fieldOf(frontMatter, "disable-model-invocation"))) return undefined;
  const description = clip(fieldOf(frontMatter, "description"), 1024);
  if (!description) throw new Error(`Start its ${MAIN} with a "description:" between two "---" lines.`);
  const folders = [...new Set([folder, basename(main) === MAIN ? dirname(main) : folder])];
  return { name: clip(fieldOf(frontMatter, "name") || basename(folder), 64), description, main, folders };
}

/** On one line. Each field is read alone, since front matter is often not valid YAML, as in "description: Use when: …". */
function fieldOf(frontMatter: string, key: string): string {
  const [field, written = ""] =
    new RegExp(`^["']?${key}["']?[ \\t]*:(.*(?:\\n(?![\\w"'-]+[ \\t]*:|#).*)*)`, "m").exec(frontMatter) ?? [];
  const { parseDocument } = ownRequire()("yaml") as typeof import("yaml");
  const parsed = parseDocument(field ?? frontMatter, { schema: "failsafe" });
  const value = parsed.errors.length === 0 ? parsed.get(key) : undefined;
  return (typeof value === "string" ? value : written).replace(/\s+/g, " ").trim();
}

function instructionsOf({ main, folders }: Skill): string {
  const lists = folders.flatMap((folder) => {
    const others = filesIn(folder, "").filter((path) => path !== MAIN);
    return others.length > 0 ? `Its other files, in ${folder}: ${others.slice(0, MAX_LISTED).join(", ")}` : [];
  });
  return [textOf(main).replace(FRONT_MATTER, "").trim(), ...lists].join("\n\n");
}

function filesIn(folder: string, prefix: string): string[] {
  return fs
    .readdirSync(join(folder, prefix), { withFileTypes: true })
    .filter(({ name }) => !name.startsWith(".") && name !== "node_modules")
    .flatMap((entry) => (entry.isDirectory() ? filesIn(folder, `${prefix}${entry.name}/`) : prefix + entry.name));
}

/** The real path of a file that is not hidden, and lies in the skill even after its links are followed. */
function pathIn({ main, folders }: Skill, file: string): string {
  const isOffered = (path: string) =>
    path === main ||
    folders.some((folder) => path.startsWith(folder + sep) && !path.includes(`${sep}.`, folder.length));
  const given = folders.map((folder) => resolve(folder, file)).find((path) => fs.existsSync(path));
  const path = given && fs.realpathSync(given);
  if (!path || !isOffered(path)) throw new Error(`The skill has no file ${file} inside its folder.`);
  return path;
}

function textOf(path: string): string {
  const stat = fs.statSync(path);
  if (!stat.isFile()) throw new Error(`${basename(path)} is not a file.`);
  if (stat.size > MAX_FILE_BYTES) throw new Error(`${basename(path)} is too large to load (over 1 MB).`);
  return decodeText(fs.readFileSync(path)).replace(/\r\n?/g, "\n");
}
