import ignore from "ignore";

const MAX_ALTERNATIVES = 256;

/** Whether a relative path fits, by the rules of .gitignore and with {a,b} too. A pattern without a slash fits at any depth. */
export function globMatcher(patterns: readonly string[]): (path: string) => boolean {
  const rules = ignore({ ignorecase: false, allowRelativePaths: true }).add(patterns.flatMap(alternativesOf));
  return (path) => rules.ignores(path);
}

function alternativesOf(pattern: string): string[] {
  const all = [pattern.replace(/^\.\//, "/")];
  for (let at = 0; at < all.length; ) {
    const [, before, choices, after] = /^(.*)\{([^{}]*)\}(.*)$/.exec(all[at] ?? "") ?? [];
    if (choices === undefined) at++;
    else all.splice(at, 1, ...choices.split(",").map((choice) => before + choice + after));
    if (all.length > MAX_ALTERNATIVES)
      throw new Error(`The glob has over ${MAX_ALTERNATIVES} alternatives. Use fewer.`);
  }
  return all;
}
