// A source file's top-level functions, classes and constants, found by indentation so that any language will do.

/** Lines `start` up to `end`. `lead` is where the comment above them begins. */
export interface Statement {
  lead: number;
  start: number;
  end: number;
  name: string | undefined;
  text: string;
}

const COMMENT = /\/\*[\s\S]*?\*\/|\/\/.*|(?<!\S)#(?!\[).*/;
const STRING = /"""[\s\S]*?"""|'''[\s\S]*?'''|`(?:\\[\s\S]|[^`\\])*`|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'/;
const NOT_CODE = new RegExp(`(${COMMENT.source})|${STRING.source}`, "g");

const CONTINUES = /^(?:[\s{})\].?:|&]|(?:end|else|elif|except|finally|where)\b)/;
const DECORATOR = /^(?:@|#\[)/;
const MODIFIERS = /^(?:(?:export|default|async|abstract|pub(?:\(\w+\))?) +)*/;
const KEYWORD = /(?:function[ *]|(?:const|let|var|class|def|fn|func|interface|type|struct|enum) ) *(?:\([^)]*\) *)?/;
const DECLARATION = new RegExp(`${MODIFIERS.source}${KEYWORD.source}([\\p{ID_Continue}$]+)`, "u");
const ASSIGNMENT = /^([\p{ID_Continue}$.]+) *(?::[^=]+)?=(?!=)/u;
const HEAD = /^((?:@.*\n)*[^\n(]*\([^)]*\).*[{:])(?=\n)(\s+(?:"""[\s\S]*?"""|'''[\s\S]*?'''))?/;
const IMPORT = /^(?:import|from|use) |^(?:const|let|var) [^=]+= *require\(/;
const EXPORT = /^(?:export +(?:default +)?|pub(?:\(\w+\))? +)/;
const ALL_EXPORTS = "module.exports";

export const namesIn = (text: string): Set<string> => new Set(text.match(/[\p{ID_Continue}$]+/gu));

/** Those that can be replaced. */
export function definitionsOf(file: string): Statement[] {
  const named = statementsOf(file).filter(({ name, text }) => name && !IMPORT.test(text));
  return withoutExports(named.filter(({ name }) => named.filter((other) => other.name === name).length === 1));
}

/** How a definition begins, up to its name, as in "def average". */
export const openingOf = ({ text }: Statement): string =>
  (DECLARATION.exec(text) ?? /^\W?[\w$.]*/.exec(text))?.[0] ?? "";

/** `file` with "..." for the body of a function. Nothing, unless a comment or a docstring says what the function does. */
export function withoutBody(file: string, { lead, start, end, text }: Statement): string | undefined {
  const [, signature = "", docstring = ""] = HEAD.exec(text) ?? [];
  if (!signature || /\bclass\b/.test(signature) || (lead === start && !docstring)) return undefined;
  const hollow = `${signature}${docstring}\n    ...${signature.endsWith("{") ? "\n}" : ""}`;
  return file
    .split("\n")
    .toSpliced(start, end - start, hollow)
    .join("\n");
}

/** A model that writes one function exports only that. So the exports count only where nothing else is defined. */
const withoutExports = (all: Statement[]): Statement[] =>
  all.length > 1 ? all.filter(({ name }) => name !== ALL_EXPORTS) : all;

/**
 * `file` with the definitions of `code` in place of its own, and with the new helpers and imports that those use. Its
 * comments and all else stay. Both texts have "\n" as their line end.
 */
export function withDefinitions(file: string, code: string): { text: string; replaced: string[] } {
  const old = statementsOf(file);
  const written = statementsOf(code);
  // Of a name that is written twice, the later one is the correction.
  const named = [...new Map(written.flatMap((one) => (one.name ? [[one.name, one] as const] : []))).values()];
  const replacing = withoutExports(named.filter(({ name }) => old.some((one) => one.name === name)));
  const replaced = replacing.map(({ name = "" }) => name);
  if (replaced.length === 0) {
    const names = old.flatMap(({ name }) => name ?? []).join(", ") || "nothing";
    throw new Error(`Nothing changed, because the code defines nothing that the file does. The file defines ${names}.`);
  }
  const twice = replaced.find((name) => old.filter((one) => one.name === name).length > 1);
  if (twice) throw new Error(`Nothing changed, because the file defines ${twice} more than once. Use edit_file.`);

  const additions = usedBy(
    replacing,
    written.filter((one) => !old.some(({ name, text }) => (name ? name === one.name : text === one.text))),
  );
  const imports = additions.filter(({ text }) => IMPORT.test(text)).map(({ text }) => text);
  const helpers = additions.filter(({ text }) => !IMPORT.test(text)).map(({ text }) => `${text}\n`);
  const first = old.find(({ name, text }) => replacing.some((one) => one.name === name && one.text !== text));
  const lastImport = old.findLast((one) => IMPORT.test(one.text) && one.end <= (first?.lead ?? 0));
  const lines = file.split("\n");
  for (const statement of old.toReversed()) {
    const { lead, start, end, name, text } = statement;
    const now = replacing.find((one) => one.name === name)?.text;
    if (now) lines.splice(start, end - start, (EXPORT.test(now) ? "" : (EXPORT.exec(text)?.[0] ?? "")) + now);
    if (statement === first) lines.splice(lead, 0, ...(lastImport ? [] : imports.map((one) => `${one}\n`)), ...helpers);
    if (statement === lastImport) lines.splice(end, 0, ...imports);
  }
  return { text: lines.join("\n"), replaced };
}

/** Those of `others` that `users` need, directly or not. That leaves out a model's example calls. */
function usedBy(users: readonly Statement[], others: readonly Statement[]): Statement[] {
  const needed = new Set(users);
  for (const user of needed) {
    const words = namesIn(user.text);
    for (const other of others) if (other.name ? words.has(other.name) : IMPORT.test(other.text)) needed.add(other);
  }
  return others.filter((other) => needed.has(other));
}

function statementsOf(source: string): Statement[] {
  const lines = source.split("\n");
  const code = source.replace(NOT_CODE, masked).split("\n");
  const statements: Omit<Statement, "text">[] = [];
  let isDecorated = false;
  for (const [at, line] of code.entries()) {
    if (!line.trim()) continue;
    let current = statements.at(-1);
    if (!current || !(isDecorated || CONTINUES.test(line))) {
      let lead = at;
      while (lead > (current?.end ?? 0) && code[lead - 1] && !lines[lead - 1]?.startsWith("#!")) lead--;
      current = { lead, start: at, end: at, name: undefined };
      statements.push(current);
    }
    current.end = at + 1;
    if (CONTINUES.test(line)) continue;
    isDecorated = DECORATOR.test(line);
    current.name = (DECLARATION.exec(line) ?? ASSIGNMENT.exec(line))?.[1];
  }
  return statements.map((one) => ({ ...one, text: lines.slice(one.start, one.end).join("\n") }));
}

/** Each line of a comment becomes a space. Each further line of a string becomes a closing bracket, which continues. */
function masked(text: string, comment: string | undefined): string {
  return comment ? text.replace(/^.*/gm, " ") : `"${"\n)".repeat(text.split("\n").length - 1)}`;
}
