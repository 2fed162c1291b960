// Skills are folders with a SKILL.md. The prompt holds only their descriptions, and the model loads the rest.
import * as fs from "node:fs";
import { createRequire } from "node:module";
import { basename, join, resolve, sep } from "node:path";
import type { Plugin } from "../core/contracts/plugin.ts";
import { tool } from "../core/contracts/tool.ts";
import { messageOf, ThoughtloopError } from "../core/errors.ts";
import { clip, isObject } from "../core/json.ts";
import { decodeText } from "../text/decode.ts";

interface Skill {
  name: string;
  description: string;
  folder: string;
}

const MAIN = "SKILL.md";
const FRONT_MATTER = /^\s*---[ \t]*\n(.*?)\n---[ \t]*(\n|$)/s;
const MAX_FILE_BYTES = 1024 * 1024;
const MAX_LISTED = 50;

/** Each folder is a skill, or holds skills. Of two with one name, the first wins. One that is unusable is left out, with a warning. */
export function skills(folders: string | readonly string[]): Plugin {
  const found = new Map<string, Skill>();
  for (const skill of [folders].flat().flatMap(skillsIn)) if (!found.has(skill.name)) found.set(skill.name, skill);
  if (found.size === 0) return { name: "skills" };
  const load_skill = tool<{ name: string; file?: string }>({
    description: "Read a skill's instructions, or another file of that skill.",
    input: { type: "object", properties: { name: { type: "string" }, file: { type: "string" } }, required: ["name"] },
    risk: "read",
    maxChars: 40_000,
    run({ name, file }) {
      const skill = found.get(name);
      if (!skill) throw new Error(`There is no skill "${name}". The skills are: ${[...found.keys()].join(", ")}.`);
      return file ? readIn(skill.folder, file) : instructionsOf(skill);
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
      return [readSkill(fs.realpathSync(path))];
    } catch (error) {
      console.warn(`thoughtloop: the skill in ${JSON.stringify(path)} is left out. ${messageOf(error)}`);
      return [];
    }
  });
}

function readSkill(folder: string): Skill {
  const { name, description } = fieldsOf(FRONT_MATTER.exec(readIn(folder, MAIN))?.[1] ?? "");
  if (typeof description !== "string" || !description.trim()) {
    throw new Error(`Start its ${MAIN} with a "description:" between two "---" lines.`);
  }
  const oneLine = (text: string, max: number) => clip(text.replace(/\s+/g, " ").trim(), max);
  return { name: oneLine(String(name || basename(folder)), 64), description: oneLine(description, 1024), folder };
}

function fieldsOf(frontMatter: string): Record<string, unknown> {
  const yaml = createRequire(import.meta.url)("yaml") as typeof import("yaml");
  try {
    const fields: unknown = yaml.parse(frontMatter, { logLevel: "error" });
    return isObject(fields) ? fields : {};
  } catch {
    // "description: Use when: …" is no valid YAML, and is common all the same.
    return Object.fromEntries([...frontMatter.matchAll(/^(\w+):[ \t]*(.*)$/gm)].map(([, key, value]) => [key, value]));
  }
}

function instructionsOf({ folder }: Skill): string {
  const body = readIn(folder, MAIN).replace(FRONT_MATTER, "").trim();
  const others = filesIn(folder, "")
    .filter((path) => path !== MAIN)
    .slice(0, MAX_LISTED);
  return others.length > 0 ? `${body}\n\nIts other files: ${others.join(", ")}` : body;
}

function filesIn(folder: string, prefix: string): string[] {
  return fs
    .readdirSync(join(folder, prefix), { withFileTypes: true })
    .filter(({ name }) => !name.startsWith(".") && name !== "node_modules")
    .flatMap((entry) => (entry.isDirectory() ? filesIn(folder, `${prefix}${entry.name}/`) : prefix + entry.name));
}

function readIn(folder: string, file: string): string {
  const given = resolve(folder, file);
  const path = fs.existsSync(given) ? fs.realpathSync(given) : "";
  const isOffered = path.startsWith(folder + sep) && !path.includes(`${sep}.`, folder.length);
  const stat = isOffered ? fs.statSync(path) : undefined;
  if (!stat?.isFile()) throw new Error(`The skill has no file ${file} inside its folder.`);
  if (stat.size > MAX_FILE_BYTES) throw new Error(`${file} is too large to load (over 1 MB).`);
  return decodeText(fs.readFileSync(path)).replace(/\r\n?/g, "\n");
}
