import {
  add,
  approximate,
  divide,
  factorial,
  floor,
  negate,
  power,
  round,
  sign,
  subtract,
  toNumber,
  type Value,
} from "./numbers.ts";

interface MathFunction {
  /** The least and the most arguments. */
  takes: [number, number];
  apply(first: Value, ...rest: Value[]): Value;
}

const unary = (apply: (a: Value) => Value): MathFunction => ({ takes: [1, 1], apply });
const real = (apply: (x: number) => number): MathFunction => unary((a) => approximate(apply(toNumber(a))));
const folding = (pick: (a: Value, b: Value) => Value): MathFunction => ({
  takes: [1, Infinity],
  apply: (...values) => values.reduce(pick),
});

/** Pi is rounded, so sin(pi) misses zero by that much. */
function snapped(apply: (x: number) => number): (x: number) => number {
  return (x) => (Math.abs(apply(x)) < Math.min(1e-12, Math.abs(x) * Number.EPSILON) ? 0 : apply(x));
}
const sin = snapped(Math.sin);
const cos = snapped(Math.cos);

function log(a: Value, base?: Value): Value {
  if (base === undefined) throw new Error("log needs its base: write ln(x), log10(x) or log(x, base).");
  return divide(approximate(Math.log(toNumber(a))), approximate(Math.log(toNumber(base))));
}

export const CONSTANTS = new Map<string, Value>([
  ["pi", Math.PI],
  ["e", Math.E],
]);

export const FUNCTIONS = new Map<string, MathFunction>(
  Object.entries({
    sqrt: real(Math.sqrt),
    cbrt: real(Math.cbrt),
    pow: { takes: [2, 2], apply: power },
    exp: real(Math.exp),
    ln: real(Math.log),
    log: { takes: [1, 2], apply: log },
    log2: real(Math.log2),
    log10: real(Math.log10),
    sin: real(sin),
    cos: real(cos),
    tan: real((x) => sin(x) / cos(x)),
    asin: real(Math.asin),
    acos: real(Math.acos),
    atan: real(Math.atan),
    abs: unary((a) => (sign(a) < 0 ? negate(a) : a)),
    round: { takes: [1, 2], apply: round },
    floor: unary(floor),
    ceil: unary((a) => negate(floor(negate(a)))),
    factorial: unary(factorial),
    min: folding((a, b) => (sign(subtract(a, b)) > 0 ? b : a)),
    max: folding((a, b) => (sign(subtract(a, b)) < 0 ? b : a)),
    sum: folding(add),
  } satisfies Record<string, MathFunction>),
);
