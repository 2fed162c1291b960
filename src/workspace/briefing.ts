// What a model is shown before its first step: how the tests fail, and the small files that this leads to.
import { posix } from "node:path";
import { clip } from "../core/json.ts";
import { fenced } from "../text/fence.ts";
import type { WorkingCopy } from "./copy/working-copy.ts";
import { LINE_END, linesOf } from "./tools/text-file.ts";

/** In characters. */
export interface Room {
  output: number;
  files: number;
}

export const ROOM: Room = { output: 4000, files: 12_000 };
/** A small model reads slowly, and loses its way in a long text. */
export const SMALL_ROOM: Room = { output: 900, files: 3500 };

const MAX_LINE_CHARS = 300;
const MAX_QUOTED = 4;
const MAX_STATEMENT_LINES = 8;
const MAX_SCANNED_CHARS = 100_000;

const PLACE = /(?<![\w./@-])([\w./@-]+\.[a-z]\w*)(?:(?::|", line |\()(\d+))?/gi;
const TEST_FILE = /(?:^|\/)(?:tests?|__tests__|spec)\/|(?:^|[/._-])(?:tests?|spec)[._-][^/]*$/i;
const IMPORT = /["'](\.\.?\/[^"'\n]+)["']|^[ \t]*(?:from|import) +([\w.]+)/gm;
const NOISE = [
  /^[\s\p{P}\p{S}]*(?:\[ *\d+%\])?$/u,
  /^\s*(?:at |❯ |File ").*(?:node:|node_modules|site-packages|<anonymous>\)?$)/,
  /\bnode:[\w/]+:\d+:\d+\)?$/,
  /^(?:npm (?:error|ERR!) |info Visit |> \S+@\S+ )/,
  /^\s*(?:✓|✔|√|ok \d|# Subtest|duration_ms:|Exit code \d+\.$|Node\.js v\d|TAP version)/,
  /^[#ℹ] (?:suites|cancelled|skipped|todo|duration_ms) /,
  /^\s+(?:generatedMessage: |code: 'ERR_ASSERTION'|operator: |diff: 'simple')/,
  /^[.FEsx]+ +\[ *\d+%\]$/,
];

/**
 * `tests` is what the judge said of the project as it is, where the tests could be run. `shown` are the files that the
 * model could write back whole.
 */
export function briefing(
  copy: WorkingCopy,
  task: string,
  tests: { passed: boolean; text: string } | undefined,
  room: Room,
  redact: (text: string) => string,
): { text: string; shown: string[]; suspect?: string } {
  const failure = tests && !tests.passed ? tests.text : "";
  const pathsIn = (text: string): string[] => placesIn(copy, text).map(({ path }) => path);
  const inTask = new Set(pathsIn(task));
  const named = [...inTask, ...pathsIn(failure)];
  const failing = named.filter((path) => TEST_FILE.test(path));
  const sources = [...named, ...failing.flatMap((path) => importsOf(copy, path))].filter((one) => !TEST_FILE.test(one));
  const parts = failure ? [essence(copy, failure, room)] : tests ? ["The tests pass so far."] : [];
  const shown: string[] = [];
  let left = room.files;
  for (const path of new Set(sources)) {
    const text = linesOf(copy, path).join("\n").trimEnd();
    if (!text || text.length > left) continue;
    left -= text.length;
    // A fence would end the code block, and the model never sees a secret.
    if (!text.includes("```") && redact(text) === text) shown.push(path);
    parts.push(`${path}:\n${fenced(text)}`);
  }
  const asked = sources.filter((path) => inTask.has(path));
  const [suspect = "", ...others] = new Set(asked.length > 0 ? asked : sources);
  return { text: parts.join("\n\n"), shown, ...(others.length === 0 && shown.includes(suspect) && { suspect }) };
}

/** A test run's output without its decoration, passes and foreign stack frames, and with the checks that it points at. */
export function essence(copy: WorkingCopy, output: string, room: Room): string {
  const lines = relativeTo(copy, output)
    .split(LINE_END)
    .map((line) => clip(line.replace(/^[=_⎯-]{4,} | [=_⎯-]{4,}$/g, "").trimEnd(), MAX_LINE_CHARS))
    .filter((line) => !NOISE.some((noise) => noise.test(line)));
  const quoted = new Set<string>();
  const annotated = lines.map((line) => {
    const place = quoted.size < MAX_QUOTED && placesIn(copy, line).find(({ path, at }) => at && TEST_FILE.test(path));
    const statement = place ? statementAt(linesOf(copy, place.path), place.at) : [];
    const quote = clip(statement.join(" "), MAX_LINE_CHARS);
    if (quoted.has(quote) || statement.every((part) => output.includes(part))) return line;
    quoted.add(quote);
    return `${line}\n  ${quote}`;
  });
  return fitted(annotated, room.output);
}

/** The first failure stands at the start and the count at the end, so the middle gives way. */
function fitted(lines: string[], chars: number): string {
  const whole = lines.join("\n");
  if (whole.length <= chars) return whole;
  const head = whole.slice(0, whole.lastIndexOf("\n", 0.8 * chars));
  const tail = whole.slice(-0.2 * chars).replace(/^.*\n?/, "");
  return `${head}\n[…]\n${tail}`.trimEnd();
}

function relativeTo({ folder, store }: WorkingCopy, text: string): string {
  return [folder, store.manifest.project].reduce(
    (rest, root) => rest.replaceAll(`file://${root}/`, "").replaceAll(`${root}/`, ""),
    text,
  );
}

/** The project's files that `text` names, each with its line, or 0. A bare name counts if only one file has it. */
function placesIn(copy: WorkingCopy, text: string): { path: string; at: number }[] {
  const { files } = copy.store;
  const found = new Map<string, string | undefined>();
  const find = (name: string): string | undefined => {
    if (files.has(name)) return name;
    const alike = [...files.keys()].filter((path) => path.endsWith(`/${name}`));
    return alike.length === 1 ? alike[0] : undefined;
  };
  return [...relativeTo(copy, text.slice(0, MAX_SCANNED_CHARS)).matchAll(PLACE)].flatMap(([, name = "", at = 0]) => {
    if (!found.has(name)) found.set(name, find(posix.normalize(name)));
    const path = found.get(name);
    return path && copy.records(path) ? { path, at: Number(at) } : [];
  });
}

/** The files that a test imports, by JavaScript's and Python's rules, and the one that its own name points to. */
function importsOf(copy: WorkingCopy, test: string): string[] {
  const [folder, ending] = [posix.dirname(test), posix.extname(test)];
  const imported = [...linesOf(copy, test).join("\n").matchAll(IMPORT)].flatMap(([, relative, module = ""]) =>
    relative
      ? [posix.join(folder, relative), posix.join(folder, relative).replace(/\.[cm]?js$/, "")]
      : [".", "src", folder].map((root) => posix.join(root, module.replaceAll(".", "/"))),
  );
  const endings = ["", ending, ".js", ".ts", `/index${ending}`, "/__init__.py"];
  return [...imported, test.replace(/[._](?:test|spec)\.\w+$/, "")].flatMap(
    (stem) => endings.map((end) => stem + end).find((path) => copy.store.files.has(path) && copy.records(path)) ?? [],
  );
}

/** From a line until its brackets are closed. */
function statementAt(file: string[], at: number): string[] {
  const lines: string[] = [];
  let depth = 0;
  for (const line of file.slice(at - 1, at - 1 + MAX_STATEMENT_LINES)) {
    lines.push(line.trim());
    depth += line.split(/[([{]/).length - line.split(/[)\]}]/).length;
    if (depth <= 0) break;
  }
  return lines;
}
