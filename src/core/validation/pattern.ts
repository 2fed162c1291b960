// The validator reads a `pattern` with JavaScript's u flag, which refuses much that other languages' patterns contain.

const ESCAPE = /\\(?:[pPu]\{[^}]*\}|.)/gsu;
const CLASS = /\[(?:\\.|[^\]\\])*\]/;
const TOKEN = new RegExp(String.raw`${ESCAPE.source}|${CLASS.source}|\{\d*,\d+\}|\{\d+,?\}|\(\?P<|[{}\]]`, "gsu");
const RESPELLED: Record<string, string> = { "\\A": "^", "\\Z": "$", "\\z": "$", "(?P<": "(?<" };

/** The same pattern as the u flag takes it, or nothing if it needs what JavaScript lacks. */
export function unicodePattern(pattern: string): string | undefined {
  if (compiles(pattern)) return pattern;
  const respelled = pattern.replace(TOKEN, respell);
  return compiles(respelled) ? respelled : undefined;
}

function respell(token: string): string {
  if (token in RESPELLED) return RESPELLED[token] as string;
  if (token.length === 1) return `\\${token}`;
  if (token.startsWith("{")) return token.replace("{,", "{0,");
  // Beside \w and its like, a hyphen stands for itself.
  const hyphens = token.replace(/(\\[dws])-|-(\\[dws])|\\./gis, (all, before, after) =>
    before ? `${before}\\-` : after ? `\\-${after}` : all,
  );
  return hyphens.replace(ESCAPE, (escaped) =>
    /^\\[a-z\d]/i.test(escaped) ? escaped : `\\u{${escaped.codePointAt(1)?.toString(16)}}`,
  );
}

function compiles(pattern: string): boolean {
  try {
    return Boolean(new RegExp(pattern, "u"));
  } catch {
    return false;
  }
}
