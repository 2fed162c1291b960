// Replacing a source file's top-level functions, classes and constants by name.
import { clip } from "../../core/json.ts";
import { DECLARATION, DOCSTRING, type Statement, statementsOf, VARIABLE } from "./statements.ts";
import { LINE_END, withLineEndsOf } from "./text-file.ts";

type Definition = Statement & { name: string };

const SIGNATURE = new RegExp(`^([^\\n(]*(?:\\([^)]*\\).*)?[{:])(?=\\n)(\\s+(?:${DOCSTRING.source}))?`);
const EXPORT = /^(?:export +(?:default +)?|pub(?:\(\w+\))? +)/;
const ALL_EXPORTS = "module.exports";
const IMPORT_WORDS = ["import", "from", "use", "as", "type", "const", "let", "var", "require"];
const MAX_LISTED_CHARS = 300;

export const namesIn = (text: string): Set<string> => new Set(text.match(/[\p{ID_Continue}$]+/gu));

/** Those that can be replaced. */
export function definitionsOf(path: string, file: string): Definition[] {
  const all = replaceable(statementsOf(path, file));
  return all.length > 1 ? all.filter(({ name }) => name !== ALL_EXPORTS) : all;
}

/** How a new version of a definition may begin, up to its name, as in "def average". */
export function openingsOf({ text, name }: Definition): string[] {
  const opening = DECLARATION.exec(text)?.[0] ?? name;
  const toggled = opening.replace(/(async )?(?=\b(?:function|def)\b)/, (_, isAsync) => (isAsync ? "" : "async "));
  return [...new Set([opening, toggled])];
}

/** `file` with "..." for the body of a function. Nothing, unless a comment or a docstring says what the function does. */
export function withoutBody(file: string, { lead, start, head, end, text, kind }: Definition): string | undefined {
  const [, signature = "", docstring = ""] = SIGNATURE.exec(text) ?? [];
  const isFunction = kind === "function" && signature.includes("(") && !/\bclass\b/.test(signature);
  if (!isFunction || (lead === start && !docstring)) return undefined;
  const hollow = `${signature}${docstring}\n    ...${signature.endsWith("{") ? "\n}" : ""}`;
  return file
    .split(LINE_END)
    .toSpliced(head, end - head, hollow)
    .join("\n");
}

/** `file` with the definitions of `code` in place of its own, and with the new helpers and imports that those use. */
export function withDefinitions(path: string, file: string, code: string): { text: string; replaced: string[] } {
  const old = statementsOf(path, file);
  const written = withoutExamples(statementsOf(path, code));
  const targets = replaceable(old);
  const replacements = new Map<Statement, Statement>();
  for (const target of targets) {
    // Of a name that is written twice, the later one is the correction.
    const now = written.findLast(({ name }) => name === target.name);
    // A model that writes one function exports only that.
    const losesExports = now && target.name === ALL_EXPORTS && targets.length > 1 && !extendsNames(now, target);
    if (now && !losesExports) replacements.set(target, now);
  }
  const replaced = [...replacements.keys()].map(({ name = "" }) => name);
  if (replaced.length === 0) {
    const names = clip(targets.map(({ name }) => name).join(", "), MAX_LISTED_CHARS) || "nothing";
    throw new Error(`Nothing changed. In ${path}, this tool can replace ${names}. For other code, use edit_file.`);
  }

  const first = old.find((one) => (replacements.get(one)?.text ?? one.text) !== one.text);
  const imports = old.filter(({ kind, end }) => kind === "import" && end <= (first?.lead ?? 0));
  const additions = newlyUsed([...replacements.values()], written, old).filter((addition) => {
    const narrower = addition.kind === "import" && imports.find((one) => extendsNames(addition, one));
    if (narrower) replacements.set(narrower, addition);
    return !narrower;
  });
  const belowImports = additions.filter(({ kind }) => kind === "import" && imports.length > 0);

  const lines = file.split(/(?<=\n|\r(?!\n))/);
  const codeLines = code.split(LINE_END);
  const whole = ({ start, end }: Statement): string => codeLines.slice(start, end).join("\n");
  const put = (at: number, count: number, texts: string[]) =>
    lines.splice(at, count, ...texts.map((text) => withLineEndsOf(`${text}\n`, file)));
  for (const statement of old.toReversed()) {
    const now = replacements.get(statement);
    if (statement === imports.at(-1)) put(statement.end, 0, belowImports.map(whole));
    if (now) {
      // The old decorators stay, unless the new code has its own.
      const decorators = codeLines.slice(now.start, now.head);
      const from = decorators.length > 0 ? statement.start : statement.head;
      put(from, statement.end - from, [...decorators, withDocstring(statement, withExport(statement, now.text))]);
    }
    const above = statement === first ? additions.filter((one) => !belowImports.includes(one)) : [];
    put(
      statement.lead,
      0,
      above.map((one) => `${whole(one)}\n`),
    );
  }
  return { text: lines.join(""), replaced };
}

function replaceable(statements: readonly Statement[]): Definition[] {
  const counts = new Map<string | undefined, number>();
  for (const { name } of statements) counts.set(name, (counts.get(name) ?? 0) + 1);
  return statements.filter(
    (one): one is Definition => Boolean(one.name) && one.isCertain && counts.get(one.name) === 1,
  );
}

/** Whether `wider` has all the names of `narrower`, and more. */
function extendsNames(wider: Statement, narrower: Statement): boolean {
  const [all, some] = [namesIn(wider.text), namesIn(narrower.text)];
  return all.size > some.size && [...some].every((name) => all.has(name));
}

/** A model often goes on to try its function. Those calls are left out, and so are the variables that they use. */
function withoutExamples(written: readonly Statement[]): Statement[] {
  const others = written.filter(({ kind, name }) => kind === "other" && name !== ALL_EXPORTS);
  const functions = written.filter(({ kind }) => kind === "function");
  const calls = others.filter(({ name, text }) => !name || functions.some((one) => text.includes(`${one.name}(`)));
  const examples = withUsed(calls, (names) => others.filter(({ name = "" }) => names.has(name)));
  return written.filter((one) => !examples.has(one));
}

/** The statements of `written` that `users` need, directly or not, for a name that the file lacks. */
function newlyUsed(users: Statement[], written: readonly Statement[], old: readonly Statement[]): Statement[] {
  const bound = ({ kind, name, text }: Statement): string[] =>
    kind === "import" ? [...namesIn(text)].filter((word) => !IMPORT_WORDS.includes(word)) : name ? [name] : [];
  const known = new Set(old.flatMap(bound));
  const needed = withUsed(users, (names) =>
    written.filter((one) => bound(one).some((name) => names.has(name) && !known.has(name))),
  );
  return written.filter((one) => needed.has(one) && !users.includes(one));
}

function withUsed(users: readonly Statement[], usedBy: (names: Set<string>) => Statement[]): Set<Statement> {
  const all = new Set(users);
  for (const { text } of all) for (const used of usedBy(namesIn(text))) all.add(used);
  return all;
}

function withExport({ text: old, name }: Statement, text: string): string {
  const prefix = EXPORT.exec(old)?.[0];
  if (!prefix) return text;
  const bare = text.replace(EXPORT, "");
  return prefix.includes("default") && VARIABLE.test(bare) ? `${bare}\nexport default ${name};` : prefix + bare;
}

function withDocstring({ text: old }: Statement, text: string): string {
  const docstring = SIGNATURE.exec(old)?.[2]?.trimStart();
  const [, signature, own] = SIGNATURE.exec(text) ?? [];
  if (!docstring || !signature || own) return text;
  const body = text.slice(signature.length);
  return `${signature}\n${/^[ \t]+(?=\S)/m.exec(body)?.[0] ?? ""}${docstring}${body}`;
}
