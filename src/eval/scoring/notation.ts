// Answers as mathematics writes them: in LaTeX, as fractions and powers, and at the end of a worked solution.

const VALUE = String.raw`\d+(?:\.\d+)?(?:e[+-]\d+)?`;
const START = String.raw`(?<![\d.,/])`;
const ARGUMENT = String.raw`\s*(?:\{\s*(-?${VALUE})\s*\}|(\d))`;
const EXPONENT = String.raw`\s*\^\s*(?:[{(]\s*([+-]?\d+)\s*[})]|([+-]?\d+))`;
const SUPERSCRIPT = /[⁻⁺]?[⁰¹²³⁴-⁹]+/g;
/** The operand of a power or a function that no rule has worked out is not the answer. */
const UNEVALUATED = new RegExp(
  String.raw`(?:(?<=[\d)}])\^|\\(?:log|ln|exp|sin|cos|tan)(?:_\{?\d+\}?)?) ?(?:\{[^{}]*\}|\([^()]*\)|-?${VALUE})`,
  "g",
);
/** Stands for a formula that is not a number. It is too large to equal any that is expected. */
const NO_NUMBER = "9e999";

type Rule = [pattern: string, value: (...parts: number[]) => number];

/** Inner forms come first. Each gets the numbers that its groups matched, less those that are absent. */
const RULES: Rule[] = [
  [String.raw`${START}(${VALUE})\s*(?:\\times|\\cdot|[×x*·])\s*10${EXPONENT}`, (a, b) => Number(`${a}e${b}`)],
  [`${START}(${VALUE})${EXPONENT}`, (a, b) => a ** b],
  [String.raw`\((-?${VALUE})\)${EXPONENT}`, (a, b) => a ** b],
  [
    String.raw`${START}(?:(${VALUE}) ?)?(?:\\sqrt${ARGUMENT}|√(\d+))`,
    (a, b) => (b === undefined ? Math.sqrt(a) : a * Math.sqrt(b)),
  ],
  [String.raw`${START}(?:(${VALUE}) ?)?(?:\\pi\b|π)`, (a = 1) => a * Math.PI],
  [String.raw`${START}(?:(\d+) ?)?\\frac${ARGUMENT}${ARGUMENT}`, fraction],
  [String.raw`${START}(?:(\d+) )?(${VALUE})[/⁄](${VALUE})(?![\d/]|[.,]\d)`, fraction],
];
const COMPILED = RULES.map(([pattern, value]) => [new RegExp(pattern, "g"), value] as const);

function fraction(a: number, b: number, c?: number): number {
  return c === undefined ? a / b : a + b / c;
}

/** What the last \boxed{…} holds, or what follows the #### that ends a worked solution. Any other text is itself. */
export function finalPart(text: string): string {
  const marked = /#### *([-−\p{Sc}]*\.?\d.*)$/u.exec(text.trim())?.[1];
  if (marked) return marked.replace(/(?<=\d),(?=\d{3}(?!\d))/g, "");
  const box = [...text.matchAll(/\\(?:boxed|fbox) ?\{/g)].at(-1);
  if (!box) return text;
  const start = box.index + box[0].length;
  for (let [at, depth] = [start, 1]; at < text.length; at++) {
    depth += Number(text[at] === "{") - Number(text[at] === "}");
    if (depth === 0) return withoutStyle(text.slice(start, at)).trim();
  }
  return text;
}

function withoutStyle(text: string): string {
  return text.replace(/\\(?:text\w{0,2}|math\w{2}|mbox)\s*\{([^{}]*)\}/g, "$1").replace(/\\[cdt]frac/g, "\\frac");
}

/** The text with each such number written in plain digits, and without the digits of units and indices. */
export function inPlainDigits(text: string): string {
  const bare = withoutStyle(text)
    .replace(SUPERSCRIPT, "^{$&}")
    .replace(/(?<=\d)[¼-¾⅐-⅞]/g, " $&")
    .normalize("NFKC")
    .replace(/−|(?:(?<![^\s(=$*]|\d\S? )–|\bnegative )(?=\d)/gi, "-")
    .replace(/\{([.,])\}/g, "$1")
    .replace(/\\[,;: ]|(?<=\d)~(?=\d)/g, " ")
    .replace(/\\!|\\left|\\right|\\[()[\]]|\^\{?\\circ\}?|\\(?=[$%])/g, "")
    .replace(/^\$+([^$]+)\$+$/, "$1");
  const evaluated = COMPILED.reduce(
    (rest, [pattern, value]) =>
      rest.replace(pattern, (_, ...found: unknown[]) => {
        const number = value(...found.slice(0, -2).filter(Boolean).map(Number));
        return Number.isFinite(number) ? number.toExponential() : NO_NUMBER;
      }),
    bare,
  );
  return evaluated
    .replace(/\\(?:frac|sqrt)(?:\[\d+\])?(?:\{(?:[^{}]|\{[^{}]*\})*\}){1,2}/g, NO_NUMBER)
    .replace(/(?<=\p{L})[_^](?:\{-?\d+\}|-?\d+)/gu, "")
    .replace(UNEVALUATED, ` ${NO_NUMBER}`);
}
