// A source file's top-level statements, found by brackets and indentation so that most languages will do.
import { LINE_END } from "./text-file.ts";

/** Lines `start` up to `end`. Its comment begins at `lead`, and what follows its decorators at `head`. */
export interface Statement {
  lead: number;
  start: number;
  head: number;
  end: number;
  /** From `head` on. */
  text: string;
  /** What it defines. */
  name?: string;
  kind: "import" | "function" | "other";
  /** Whether it is surely one whole statement, so that nothing else is lost with it. */
  isCertain: boolean;
}

type Span = Pick<Statement, "lead" | "start" | "head" | "end"> & { outline: string };

const QUOTED = /"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'/;
export const DOCSTRING = /"""[\s\S]*?"""|'''[\s\S]*?'''/;
const REGEX = /\/(?<=(?:[=(,:!&|?;{]|return) {0,8}\/)(?:\\.|\[(?:\\.|[^\]\\\n])*\]|[^/\\\n[])+\//;
const HASH_SYNTAX = new RegExp(`(#.*)|${DOCSTRING.source}|${QUOTED.source}`, "g");
const C_SYNTAX = new RegExp(
  `(/\\*[\\s\\S]*?\\*/|//.*|^#!.*)|\`(?:\\\\[\\s\\S]|[^\`\\\\])*\`|${QUOTED.source}|${REGEX.source}`,
  "g",
);
/** In Rust, a single quotation mark may begin a lifetime. */
const RUST_SYNTAX = /(\/\*[\s\S]*?\*\/|\/\/.*)|"(?:\\[\s\S]|[^"\\])*"|'(?:\\[^']*|\\'|[^'\\])'/g;
const HAS_HASH_COMMENTS = /\.(?:pyi?|rb|sh|bash|pl|exs?)$/i;

const CONTINUES = /^(?:[{>.?:|&"]|(?:else|elif|except|catch|finally|where)\b|end\s*$)/;
const DECORATOR = /^(?:@|#\[)/;
const MODIFIERS = /^(?:(?:export|default|async|abstract|pub(?:\(\w+\))?) +)*/;
const KEYWORD = /(?:function[ *]|(?:const|let|var|class|def|fn|func|interface|type|struct|enum) ) *(?:\([^)]*\) *)?/;
export const DECLARATION = new RegExp(`${MODIFIERS.source}${KEYWORD.source}([\\p{ID_Continue}$]+)`, "u");
const ASSIGNMENT = /^([\p{ID_Continue}$.]+) *(?::[^=]+)?=(?!=)/u;
export const VARIABLE = new RegExp(`${MODIFIERS.source}(?:const|let|var) `);
const IMPORT = /^(?:import|from|use) |^(?:const|let|var) [^=]+= *require\(/;
const SECOND_STATEMENT = /;\s*\S|\}\s*(?:function|class|const|let|var|module|exports?)\b/;

export function statementsOf(path: string, source: string): Statement[] {
  const isIndented = HAS_HASH_COMMENTS.test(path);
  const lines = source.split(LINE_END);
  const syntax = isIndented ? HASH_SYNTAX : path.endsWith(".rs") ? RUST_SYNTAX : C_SYNTAX;
  const code = lines.join("\n").replace(syntax, masked).split("\n");
  const { spans, isBalanced } = spansOf(lines, code, isIndented);
  return spans.map(({ outline, ...span }) => {
    const own = lines.slice(span.head, span.end);
    const [first = "", ...rest] = own;
    const declared = DECLARATION.exec(first)?.[1];
    const isVariable = !declared || VARIABLE.test(first);
    const isFunction = !isVariable || /^[^\n]*(?:=>|\bfunction\b|\blambda\b)/.test(outline);
    const kind = IMPORT.test(first) ? "import" : isFunction ? "function" : "other";
    const name = kind === "import" ? undefined : (declared ?? ASSIGNMENT.exec(first)?.[1]);
    const hasMore =
      SECOND_STATEMENT.test(isIndented ? (outline.split("\n")[0] ?? "") : outline) ||
      (VARIABLE.test(first) && /=.*,/s.test(outline.replace(/<[^=]*>/g, ""))) ||
      // What was taken for a comment or a string may have been code.
      rest.some((line) => DECLARATION.test(line) || (!isIndented && /^module\.exports\b/.test(line)));
    return { ...span, text: own.join("\n"), name, kind, isCertain: isBalanced && !hasMore };
  });
}

/** Each line of a comment becomes a space, and each line of a string a quotation mark. */
const masked = (text: string, comment: string | undefined): string => text.replace(/^.*/gm, comment ? " " : '"');

/** `code` is `lines` without comments and strings. A span's `outline` is its code without what stands in brackets. */
function spansOf(lines: string[], code: string[], isIndented: boolean): { spans: Span[]; isBalanced: boolean } {
  const spans: Span[] = [];
  let [depth, isBalanced, isDecorated] = [0, true, false];
  for (const [at, line] of code.entries()) {
    if (!line.trim()) continue;
    let span = spans.at(-1);
    const followsEnd = !isIndented && /[};]\s*$/.test(span?.outline.slice(-80) ?? "");
    const begins = depth === 0 && (followsEnd || /^\S/.test(lines[at] ?? "")) && !CONTINUES.test(line.trim());
    if (!span || (begins && !isDecorated)) {
      let lead = at;
      while (lead > (span?.end ?? 0) && code[lead - 1] && !lines[lead - 1]?.startsWith("#!")) lead--;
      span = { lead, start: at, head: at, end: at, outline: "" };
      spans.push(span);
    }
    if (begins) {
      isDecorated = DECORATOR.test(line);
      Object.assign(span, { head: at, outline: "" });
    }
    span.end = at + 1;
    for (const piece of `${line}\n`.split(/([()[\]{}])/)) {
      if (/^[)\]}]/.test(piece)) depth--;
      if (depth === 0) span.outline += piece;
      if (/^[([{]/.test(piece)) depth++;
      if (depth < 0) [depth, isBalanced] = [0, false];
    }
  }
  return { spans, isBalanced: isBalanced && depth === 0 };
}
