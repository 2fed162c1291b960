// Arithmetic is on exact fractions, so 0.1 + 0.2 is 0.3 and long products keep every digit.
// Roots, logarithms and fractions beyond 100 digits fall back to floating point.

interface Fraction {
  top: bigint;
  /** Above zero, and sharing no factor with `top`. */
  bottom: bigint;
}
export type Value = Fraction | number;

const EXACT_DIGITS = 100;
const EXACT_BELOW = 10n ** BigInt(EXACT_DIGITS);
const SHOWN_DIGITS = 15;
const SHOWN_PLACES = 30;

const magnitude = (n: bigint): bigint => (n < 0n ? -n : n);
const whole = (top: bigint): Fraction => ({ top, bottom: 1n });

function fraction(top: bigint, bottom: bigint): Value {
  let divisor = magnitude(bottom);
  for (let rest = magnitude(top) % divisor; rest > 0n; ) {
    const next = divisor % rest;
    divisor = rest;
    rest = next;
  }
  if (bottom < 0n) divisor = -divisor;
  const reduced = { top: top / divisor, bottom: bottom / divisor };
  return magnitude(reduced.top) < EXACT_BELOW && reduced.bottom < EXACT_BELOW ? reduced : toNumber(reduced);
}

export function toNumber(value: Value): number {
  return typeof value === "number" ? value : Number(value.top) / Number(value.bottom);
}

/** `canBeZero` tells a true zero from a number too small to hold. */
export function approximate(value: number, canBeZero = true): number {
  if (Number.isNaN(value)) throw new Error("The result is not a real number.");
  if (!Number.isFinite(value)) throw new Error("The result is infinite or too large: the limit is about 1e308.");
  if (value === 0 && !canBeZero) throw new Error("The result is too close to zero: the limit is about 1e-308.");
  return value;
}

export function fromDecimal(literal: string): Value {
  const [digits = "", exponent = "0"] = literal.toLowerCase().split("e");
  const [integer = "", decimals = ""] = digits.split(".");
  const shift = Number(exponent) - decimals.length;
  if (digits.length > EXACT_DIGITS || Math.abs(shift) > EXACT_DIGITS) {
    return approximate(Number(literal), !/[1-9]/.test(digits));
  }
  const scale = 10n ** BigInt(Math.abs(shift));
  return shift < 0 ? fraction(BigInt(integer + decimals), scale) : fraction(BigInt(integer + decimals) * scale, 1n);
}

export const negate = (a: Value): Value => (typeof a === "number" ? -a : { top: -a.top, bottom: a.bottom });
export const subtract = (a: Value, b: Value): Value => add(a, negate(b));
export const sign = (a: Value): number => Math.sign(toNumber(a));

export function add(a: Value, b: Value): Value {
  if (typeof a !== "number" && typeof b !== "number") {
    return fraction(a.top * b.bottom + b.top * a.bottom, a.bottom * b.bottom);
  }
  return approximate(toNumber(a) + toNumber(b));
}

export function multiply(a: Value, b: Value): Value {
  if (typeof a !== "number" && typeof b !== "number") return fraction(a.top * b.top, a.bottom * b.bottom);
  return approximate(toNumber(a) * toNumber(b), sign(a) * sign(b) === 0);
}

export function divide(a: Value, b: Value): Value {
  if (sign(b) === 0) throw new Error("Division by zero.");
  if (typeof a !== "number" && typeof b !== "number") return fraction(a.top * b.bottom, a.bottom * b.top);
  return approximate(toNumber(a) / toNumber(b), sign(a) === 0);
}

export function floor(a: Value): Value {
  if (typeof a === "number") return Math.abs(a) < 2 ** 53 ? whole(BigInt(Math.floor(a))) : a;
  return whole(a.top / a.bottom - (a.top % a.bottom < 0n ? 1n : 0n));
}

/** Takes the sign of `b`, as in mathematics. */
export function modulo(a: Value, b: Value): Value {
  const quotient = floor(divide(a, b));
  if (typeof quotient === "number") throw new Error("That number is too large for an exact remainder.");
  return subtract(a, multiply(b, quotient));
}

export function power(base: Value, exponent: Value): Value {
  const times = toNumber(exponent);
  if (times < 0 && sign(base) === 0) throw new Error("Division by zero.");
  if (typeof base !== "number" && typeof exponent !== "number" && exponent.bottom === 1n) {
    const { top, bottom } = base;
    const count = magnitude(exponent.top);
    if (Math.log10(Math.max(Number(magnitude(top)), Number(bottom))) * Math.abs(times) < EXACT_DIGITS) {
      return times < 0 ? fraction(bottom ** count, top ** count) : { top: top ** count, bottom: bottom ** count };
    }
  }
  return approximate(toNumber(base) ** times, sign(base) === 0);
}

/** Halves go away from zero, as at school. */
export function round(a: Value, places: Value = whole(0n)): Value {
  if (!Number.isInteger(toNumber(places))) throw new Error("round takes a whole number of places.");
  if (sign(a) < 0) return negate(round(negate(a), places));
  const scale = power(whole(10n), places);
  return divide(floor(add(multiply(a, scale), { top: 1n, bottom: 2n })), scale);
}

export function factorial(a: Value): Value {
  const n = toNumber(a);
  if (!Number.isInteger(n) || n < 0 || n > 170) throw new Error("A factorial takes a whole number from 0 to 170.");
  let product = 1n;
  for (let factor = BigInt(n); factor > 1n; factor--) product *= factor;
  return fraction(product, 1n);
}

/** Every digit where the decimals end within 30 places, and otherwise 15 significant digits. */
export function format(value: Value): string {
  if (typeof value === "number") return formatRounded(value);
  const scaled = magnitude(value.top) * 10n ** BigInt(SHOWN_PLACES);
  if (scaled % value.bottom !== 0n) return formatRounded(toNumber(value));
  const digits = String(scaled / value.bottom).padStart(SHOWN_PLACES + 1, "0");
  const decimals = digits.slice(-SHOWN_PLACES).replace(/0+$/, "");
  return `${value.top < 0n ? "-" : ""}${digits.slice(0, -SHOWN_PLACES)}${decimals && `.${decimals}`}`;
}

/** A long whole part gets an exponent, since padding it with zeros would pass them off as its digits. */
function formatRounded(value: number): string {
  if (Math.abs(value) < 10 ** SHOWN_DIGITS) return String(Number(value.toPrecision(SHOWN_DIGITS)));
  return value.toExponential(SHOWN_DIGITS - 1).replace(/\.?0*e/, "e");
}
