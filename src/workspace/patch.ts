import { structuredPatch } from "diff";
import { type Content, LINK_MODE } from "./copy/disk.ts";
import type { Change } from "./copy/store.ts";
import { textOf } from "./source.ts";

/** Gives nothing for binary data. */
type Decode = (bytes: Buffer) => string | undefined;

const DIFF_TIMEOUT_MS = 2000;

/** A unified diff to read, whatever the files' encodings. */
export function readablePatch(changes: readonly Change[]): string {
  return changes
    .flatMap(splitTypeChange)
    .map((change) => filePatch(change, textOf))
    .join("");
}

/** A unified diff with the files' own bytes, for `git apply`. */
export function exactPatch(changes: readonly Change[]): Buffer {
  const decode: Decode = (bytes) => (textOf(bytes) === undefined ? undefined : bytes.toString("latin1"));
  const patches = changes
    .flatMap(splitTypeChange)
    .map((change) => filePatch({ ...change, path: Buffer.from(change.path).toString("latin1") }, decode));
  return Buffer.from(patches.join(""), "latin1");
}

export function gitMode({ mode }: Content): string {
  if (mode === LINK_MODE) return "120000";
  return mode & 0o100 ? "100755" : "100644";
}

function splitTypeChange({ path, before, after }: Change): Change[] {
  if (!before || !after || (before.mode === LINK_MODE) === (after.mode === LINK_MODE)) return [{ path, before, after }];
  return [
    { path, before, after: undefined },
    { path, before: undefined, after },
  ];
}

function filePatch({ path, before, after }: Change, decode: Decode): string {
  const [a, b] = [quoted(`a/${path}`), quoted(`b/${path}`)];
  const lines = [`diff --git ${a} ${b}`, ...modeLines(before, after)];
  const [from, to] = [before ? a : "/dev/null", after ? b : "/dev/null"];
  const [oldBytes, newBytes] = [before?.bytes ?? Buffer.alloc(0), after?.bytes ?? Buffer.alloc(0)];
  if (!oldBytes.equals(newBytes)) {
    const [oldText, newText] = [decode(oldBytes), decode(newBytes)];
    if (oldText === undefined || newText === undefined) lines.push(`Binary files ${from} and ${to} differ`);
    else lines.push(`--- ${from}`, `+++ ${to}`, hunks(oldText, newText));
  }
  return `${lines.join("\n")}\n`;
}

function modeLines(before: Content | undefined, after: Content | undefined): string[] {
  const [old, now] = [before && gitMode(before), after && gitMode(after)];
  if (!old) return [`new file mode ${now}`];
  if (!now) return [`deleted file mode ${old}`];
  return old === now ? [] : [`old mode ${old}`, `new mode ${now}`];
}

function hunks(before: string, after: string): string {
  const patch = structuredPatch("", "", before, after, "", "", { context: 3, timeout: DIFF_TIMEOUT_MS });
  const range = (start: number, count: number) => `${count === 0 ? start - 1 : start},${count}`;
  return (patch?.hunks ?? [wholeFileHunk(before, after)])
    .flatMap((hunk) => [
      `@@ -${range(hunk.oldStart, hunk.oldLines)} +${range(hunk.newStart, hunk.newLines)} @@`,
      ...hunk.lines,
    ])
    .join("\n");
}

/** For files that differ too much to be compared in time. */
function wholeFileHunk(before: string, after: string) {
  const linesOf = (text: string) => (text ? text.replace(/\n$/, "").split("\n") : []);
  const marked = (sign: string, text: string) => [
    ...linesOf(text).map((line) => sign + line),
    ...(text && !text.endsWith("\n") ? ["\\ No newline at end of file"] : []),
  ];
  const lines = [...marked("-", before), ...marked("+", after)];
  return { oldStart: 1, oldLines: linesOf(before).length, newStart: 1, newLines: linesOf(after).length, lines };
}

/** As git quotes names, so that no file name can be mistaken for a line of the diff. */
function quoted(name: string): string {
  const escaped = name.replace(
    /["\\]|[^ -~\u0080-\uffff]/g,
    (char) => `\\${char.charCodeAt(0).toString(8).padStart(3, "0")}`,
  );
  return escaped === name ? name : `"${escaped}"`;
}
