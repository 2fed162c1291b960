import { unlinkSync } from "node:fs";
import { join } from "node:path";
import { type Tool, tool } from "../../core/contracts/tool.ts";
import { blockingParent, FILE_MODE, statOf } from "../copy/disk.ts";
import type { WorkingCopy } from "../copy/working-copy.ts";
import { encodeLike } from "../source.ts";
import { withDefinitions } from "./definitions.ts";
import { type CopyOf, fields, text } from "./input.ts";
import { describeMiss } from "./nearest.ts";
import { LINE_END, MAX_TEXT_BYTES, readText, withLineEndsOf } from "./text-file.ts";

// Recovery restores the last snapshot first, so running any of these again is safe.
const IN_THE_COPY = { idempotent: true, isolated: true };

export const REPLACE_DEFINITIONS = "replace_definitions";
export const EDITING = ["edit_file", "write_file", REPLACE_DEFINITIONS];

export function writingTools(copyOf: CopyOf): Record<string, Tool> {
  return {
    edit_file: tool<{ path: string; old: string; new: string }>({
      ...IN_THE_COPY,
      risk: "reversible",
      description: "Replace one passage of a file. The old text must occur exactly once.",
      input: fields({ path: text(), old: { type: "string", minLength: 1 }, new: text() }),
      run: (input, { run }) => editFile(copyOf(run), input.path, input.old, input.new),
    }),
    write_file: tool<{ path: string; content: string }>({
      ...IN_THE_COPY,
      risk: "reversible",
      description: "Create a file, or rewrite a small one whole.",
      input: fields({ path: text(), content: text() }),
      run: ({ path, content }, { run }) => writeFile(copyOf(run), path, content),
    }),
    delete_file: tool<{ path: string }>({
      ...IN_THE_COPY,
      risk: "irreversible",
      description: "Delete one file. The user must approve.",
      input: fields({ path: text() }),
      run: ({ path }, { run }) => deleteFile(copyOf(run), path),
    }),
  };
}

/** For small models, which quote a passage badly and leave things out of a whole file. */
export const definitionsTool = (copyOf: CopyOf): Tool =>
  tool<{ path: string; code: string }>({
    ...IN_THE_COPY,
    risk: "reversible",
    description: "Replace whole functions, classes or constants of a file. The rest of it stays.",
    input: fields({ path: text(), code: text() }),
    run: ({ path, code }, { run }) => replaceDefinitions(copyOf(run), path, code),
  });

function editFile(copy: WorkingCopy, given: string, old: string, replacement: string): string {
  const path = changeable(copy, copy.resolve(given));
  const file = readText(copy, path);
  const { start, end } = findOnce(file.text, old, path);
  const passage = file.text.slice(start, end);
  const edited = file.text.slice(0, start) + withLineEndsOf(replacement, passage, file.text) + file.text.slice(end);
  if (edited === file.text) throw new Error("The old and the new text are the same, so nothing changed.");
  save(copy, path, file.mode, encodeLike(file, edited));
  return `Edited ${path} at line ${lineAt(file.text, start)}.`;
}

/** Whatever the line endings on either side. */
function findOnce(content: string, old: string, path: string): { start: number; end: number } {
  const [plain, wanted] = [content.replace(LINE_END, "\n"), old.replace(LINE_END, "\n")];
  const at = plain.indexOf(wanted);
  if (at < 0) throw new Error(`The old text is not in ${path}, so nothing changed. ${describeMiss(plain, wanted)}`);
  const again = plain.indexOf(wanted, at + 1);
  if (again >= 0) {
    const lines = `lines ${lineAt(plain, at)} and ${lineAt(plain, again)}`;
    throw new Error(
      `The old text occurs more than once in ${path}, as at ${lines}. Include more of the lines around it.`,
    );
  }
  const inContent = (offset: number) => {
    let index = 0;
    for (let passed = 0; passed < offset; passed++) index += content.startsWith("\r\n", index) ? 2 : 1;
    return index;
  };
  return { start: inContent(at), end: inContent(at + wanted.length) };
}

function writeFile(copy: WorkingCopy, given: string, content: string): string {
  const path = changeable(copy, copy.resolve(given));
  const parent = blockingParent(copy.folder, path);
  if (parent) throw new Error(`${parent} is a file, so it cannot hold ${path}.`);
  if (!statOf(join(copy.folder, path))) {
    save(copy, path, FILE_MODE, Buffer.from(content));
    return `Created ${path}.`;
  }
  const file = readText(copy, path);
  save(copy, path, file.mode, encodeLike(file, withLineEndsOf(content.replace(/^\ufeff/, ""), file.text)));
  return `Replaced ${path}.`;
}

function replaceDefinitions(copy: WorkingCopy, given: string, code: string): string {
  const path = changeable(copy, copy.resolve(given));
  const file = readText(copy, path);
  const { text, replaced } = withDefinitions(path, file.text, code);
  save(copy, path, file.mode, encodeLike(file, text));
  return `Replaced ${replaced.join(", ")} in ${path}.`;
}

function deleteFile(copy: WorkingCopy, given: string): string {
  const path = changeable(copy, copy.resolve(given, { followLast: false }));
  const stat = statOf(join(copy.folder, path));
  if (!stat || stat.isDirectory())
    throw new Error(`There is no file ${path || "."}. Use list_files to see what there is.`);
  unlinkSync(join(copy.folder, path));
  return `Deleted ${path}.`;
}

function changeable(copy: WorkingCopy, path: string): string {
  if (path === "" || copy.records(path)) return path;
  if (copy.isLeftOut(path))
    throw new Error(`${path} was left out of the copy, as secret or unreadable. Tell the user what to change in it.`);
  throw new Error(
    `${path} is generated, ignored by git or git's own, so it cannot be part of the change. Change a source file.`,
  );
}

function save(copy: WorkingCopy, path: string, mode: number, bytes: Buffer): void {
  if (bytes.length > MAX_TEXT_BYTES) throw new Error(`${path} would be too large for the file tools (over 4 MB).`);
  copy.write(path, { mode, bytes });
}

const lineAt = (content: string, offset: number): number => content.slice(0, offset).split(LINE_END).length;
