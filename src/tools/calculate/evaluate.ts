import { CONSTANTS, FUNCTIONS } from "./functions.ts";
import {
  add,
  divide,
  factorial,
  format,
  fromDecimal,
  modulo,
  multiply,
  negate,
  power,
  subtract,
  type Value,
} from "./numbers.ts";

const MAX_CHARS = 2000;
const MAX_DEPTH = 100;
const HUNDRED = fromDecimal("100");
const TOKEN = /(?:\d+\.?\d*|\.\d+)(?:e[+-]?\d+)?|x(?![a-z])|[a-z][a-z0-9]*|\*\*|\S/gu;
const SPELLINGS = new Map(
  Object.entries({ "**": "^", "×": "*", "·": "*", "⋅": "*", x: "*", of: "*", "÷": "/", "−": "-", "–": "-", π: "pi" }),
);
const SUPERSCRIPTS = "⁰¹²³⁴⁵⁶⁷⁸⁹";
const PRODUCTS = new Map([
  ["*", multiply],
  ["/", divide],
  ["mod", modulo],
]);
const COMMA = "Write numbers without commas or spaces, as in 1234.5, and one expression at a time.";

/** Evaluates an expression, or throws a message that tells the model what to fix. */
export function evaluate(expression: string): string {
  if (expression.length > MAX_CHARS) {
    throw new Error(`The expression has ${expression.length} characters; the limit is ${MAX_CHARS}. Work in parts.`);
  }
  return format(new Parser(tokenize(expression)).whole());
}

function tokenize(expression: string): string[] {
  const text = expression
    .replace(/[！-～]/g, (wide) => wide.normalize("NFKC"))
    .replace(/[⁰¹²³⁴-⁹]+/g, (raised) => `^${[...raised].map((digit) => SUPERSCRIPTS.indexOf(digit)).join("")}`)
    .toLowerCase()
    .replace(/\bmath\./g, "")
    .replace(/=\s*\??\s*$/, "")
    // Before an operand, % is the remainder: 7 % 2, 7 % -2. Elsewhere it is per cent: 7% of 50, 7% - 2%.
    .replace(/%(?=\s*(?:[\d.(]|(?!of\b|x(?![a-z]))[a-z]))|(?<=\s)%(?=\s*-\S)/g, " mod ");
  return (text.match(TOKEN) ?? []).map((token) => SPELLINGS.get(token) ?? token);
}

/** Recursive descent, from the loosest operator to the tightest. */
class Parser {
  readonly #tokens: string[];
  #at = 0;
  #depth = 0;

  constructor(tokens: string[]) {
    this.#tokens = tokens;
  }

  whole(): Value {
    const value = this.#sum();
    if (this.#next !== undefined) throw this.#unexpected("an operator such as + or *");
    return value;
  }

  get #next(): string | undefined {
    return this.#tokens[this.#at];
  }

  #take(token: string): boolean {
    if (this.#next !== token) return false;
    this.#at++;
    return true;
  }

  #sum(): Value {
    const startsWithPercent = this.#atBarePercent();
    let value = this.#product();
    while (this.#next === "+" || this.#next === "-") {
      const operate = this.#tokens[this.#at++] === "+" ? add : subtract;
      if (this.#atBarePercent() && !startsWithPercent && this.#tokens[this.#at - 2] !== "1") {
        throw new Error("Say what the percentage is of, as in 200 + 10% * 200.");
      }
      value = operate(value, this.#product());
    }
    return value;
  }

  /** A desk calculator reads 200 + 10% as 220, and a spreadsheet as 200.1. They agree on 1 + 10%. */
  #atBarePercent(): boolean {
    return this.#tokens[this.#at + 1] === "%" && !PRODUCTS.has(this.#tokens[this.#at + 2] ?? "");
  }

  #product(): Value {
    let value = this.#signed();
    for (let operate = PRODUCTS.get(this.#next ?? ""); operate; operate = PRODUCTS.get(this.#next ?? "")) {
      this.#at++;
      value = operate(value, this.#signed());
    }
    return value;
  }

  /** Every recursion passes through here. A sign binds looser than a power: -2^2 is -4. */
  #signed(): Value {
    if (++this.#depth > MAX_DEPTH) throw new Error(`The expression nests over ${MAX_DEPTH} deep. Work in parts.`);
    let value: Value;
    if (this.#take("-")) value = negate(this.#signed());
    else if (this.#take("+")) value = this.#signed();
    else value = this.#power();
    this.#depth--;
    return value;
  }

  #power(): Value {
    let value = this.#operand();
    if (this.#take("!")) value = factorial(value);
    if (this.#take("%")) value = divide(value, HUNDRED);
    return this.#take("^") ? power(value, this.#signed()) : value;
  }

  #operand(): Value {
    if (this.#take("(")) return this.#closed(this.#sum());
    const token = this.#next ?? "";
    if (!/^(\.?\d|[a-z])/.test(token)) throw this.#unexpected("a number");
    this.#at++;
    return /^[a-z]/.test(token) ? (CONSTANTS.get(token) ?? this.#call(token)) : fromDecimal(token);
  }

  #call(name: string): Value {
    const known = FUNCTIONS.get(name);
    if (!known) {
      const names = [...CONSTANTS.keys(), ...FUNCTIONS.keys()].join(", ");
      throw new Error(`"${name.slice(0, 40)}" is unknown. Use numbers, + - * / ^ % ( ), and: ${names}.`);
    }
    if (!this.#take("(")) throw this.#unexpected(`"(" after ${name}`);
    const values: [Value, ...Value[]] = [this.#sum()];
    while (this.#take(",")) {
      if (/^0\d/.test(this.#next ?? "")) throw new Error(COMMA);
      values.push(this.#sum());
    }
    const [least, most] = known.takes;
    if (values.length < least || values.length > most) {
      throw new Error(`${name} takes ${least === most ? least : `${least} or ${most}`}, not ${values.length} values.`);
    }
    return known.apply(...this.#closed(values));
  }

  #closed<Inner>(inner: Inner): Inner {
    if (!this.#take(")")) throw this.#unexpected('an operator or ")"');
    return inner;
  }

  #unexpected(wanted: string): Error {
    if (this.#next === ",") return new Error(COMMA);
    const found = this.#next === undefined ? "the end" : `"${this.#next.slice(0, 40)}"`;
    return new Error(`Expected ${wanted}, but found ${found}. Give only arithmetic, without units or words.`);
  }
}
