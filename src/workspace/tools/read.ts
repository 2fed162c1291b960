import * as fs from "node:fs";
import { join, posix } from "node:path";
import { type Tool, tool } from "../../core/contracts/tool.ts";
import { clip } from "../../core/json.ts";
import { statOf } from "../copy/disk.ts";
import type { WorkingCopy } from "../copy/working-copy.ts";
import { type CopyOf, fields, text } from "./input.ts";
import { type Search, searchFiles } from "./search.ts";
import { LINE_END, readText } from "./text-file.ts";

const MAX_CHARS = 16_000;
const MAX_LINE_CHARS = 2000;
const MAX_LISTED = 200;

export function readingTools(copyOf: CopyOf): Record<string, Tool> {
  const folder = text("A folder. Default: the whole project.");
  const line = (description: string) => ({ type: "integer", minimum: 1, description });
  const settings = { risk: "read", maxChars: MAX_CHARS + 4000 } as const;
  return {
    list_files: tool<{ path?: string }>({
      ...settings,
      description: "List the project's files.",
      input: fields({}, { path: folder }),
      run: ({ path = "" }, { run }) => listFiles(copyOf(run), path),
    }),
    search_files: tool<Search & { path?: string }>({
      ...settings,
      description: "Find the lines and file names that contain a text, ignoring case.",
      input: fields(
        { text: { type: "string", minLength: 1 } },
        {
          path: folder,
          regex: { type: "boolean" },
          glob: text("Such as *.py"),
          context: { type: "integer", minimum: 0, maximum: 20, description: "Lines around each" },
        },
      ),
      run({ path = "", ...search }, { run, signal }) {
        const copy = copyOf(run);
        return searchFiles(copy, filesUnder(copy, copy.resolve(path)), search, signal);
      },
    }),
    read_file: tool<{ path: string; from?: number; to?: number }>({
      ...settings,
      description: "Read a text file, or a range of its lines.",
      input: fields({ path: text() }, { from: line("The first line."), to: line("The last line.") }),
      run: ({ path, from, to }, { run }) => readFile(copyOf(run), path, from, to),
    }),
  };
}

function listFiles(copy: WorkingCopy, given: string): string {
  const root = copy.resolve(given);
  const files = filesUnder(copy, root);
  if (files.length <= MAX_LISTED) return files.join("\n") || "There are no files here.";
  const counts = new Map<string, number>();
  for (const file of files) {
    const end = file.indexOf("/", root.length + 1);
    const entry = end < 0 ? file : file.slice(0, end + 1);
    counts.set(entry, (counts.get(entry) ?? 0) + 1);
  }
  const lines = [...counts].map(([entry, count]) => (entry.endsWith("/") ? `${entry} (${count} files)` : entry));
  const more = lines.length > MAX_LISTED ? ` ${lines.length - MAX_LISTED} entries are not shown.` : "";
  return `${lines.slice(0, MAX_LISTED).join("\n")}\n[${files.length} files in all.${more} List a folder, or use search_files.]`;
}

/** Without line numbers, which models copy into their edits. */
function readFile(copy: WorkingCopy, given: string, from = 1, to = Number.POSITIVE_INFINITY): string {
  const path = copy.resolve(given);
  const { text, encoding } = readText(copy, path);
  const lines = text.split(LINE_END);
  if (lines.at(-1) === "") lines.pop();
  if (lines.length === 0) return `[${path} is empty.]`;
  if (from > lines.length || to < from)
    throw new Error(`${path} has lines 1 to ${lines.length}. Ask for a range among those.`);
  const shown: string[] = [];
  let chars = 0;
  for (const line of lines.slice(from - 1, to)) {
    chars += Math.min(line.length, MAX_LINE_CHARS) + 1;
    if (chars > MAX_CHARS) break;
    shown.push(
      line.length > MAX_LINE_CHARS ? `${clip(line, MAX_LINE_CHARS)} [a line of ${line.length} characters]` : line,
    );
  }
  if (shown.length < lines.length) shown.push(`[Lines ${from} to ${from + shown.length - 1} of ${lines.length}.]`);
  if (encoding === "latin1") shown.push("[This file is not UTF-8. Each byte is shown as its Latin-1 character.]");
  return shown.join("\n");
}

/** Links are listed, and never followed. What git ignores is left out, unless it is asked for by name. */
function filesUnder(copy: WorkingCopy, root: string): string[] {
  const stat = statOf(join(copy.folder, root));
  if (!stat) throw new Error(`There is no folder ${root}. Leave the path out to see the whole project.`);
  if (!stat.isDirectory()) return [root];
  const showsAll = root !== "" && !copy.records(`${root}/`);
  const walk = (folder: string): string[] =>
    fs.readdirSync(join(copy.folder, folder), { withFileTypes: true }).flatMap((entry) => {
      const path = posix.join(folder, entry.name);
      if (!showsAll && !copy.records(entry.isDirectory() ? `${path}/` : path)) return [];
      return entry.isDirectory() ? walk(path) : [path];
    });
  return walk(root).sort();
}
