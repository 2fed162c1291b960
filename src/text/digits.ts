// JavaScript rounds a number of more than 15 digits in silence, and a rounded id is another record's.

const DECIMAL = /^[-+]?(?=\.?\d)(\d*)(?:\.(\d*))?(?:[eE]([-+]?\d+))?$/;
const MAY_ROUND = /[\d.]{16}|\d[eE][-+]?\d{3,}\s*(?:[,}\]]|$)/;
const STRING_OR_NUMBER = /"[^"\\]*(?:\\.[^"\\]*)*"|-?\d[\d.eE+-]*/g;

/** Whether `text` is a number that a JavaScript number cannot hold as it is written. */
export function losesDigits(text: string): boolean {
  const [, whole, fraction, exponent] = (MAY_ROUND.test(text) && DECIMAL.exec(text)) || [];
  if (whole === undefined) return false;
  const value = Number(text);
  if (!Number.isFinite(value)) return true;
  if (!fraction && !exponent) {
    // A tool may print a whole number or convert it to a BigInt, and each must give what was written.
    const written = BigInt(whole);
    return String(Math.abs(value)) !== String(written) || BigInt(Math.abs(value)) !== written;
  }
  // Many languages print 17 digits, as in 0.10000000000000001, where fewer would do.
  const held = [value.toExponential(), value.toExponential(16)].map((printed) => printed.replace(/e.*|\D/g, ""));
  return !held.map(significant).includes(significant(whole + (fraction ?? "")));
}

const significant = (digits: string): string => /[1-9](?:\d*[1-9])?/.exec(digits)?.[0] ?? "";

/** `JSON.parse`, but a number that would lose digits comes as a string of them all. */
export function parseExactJson(json: string): unknown {
  const value: unknown = JSON.parse(json);
  if (!MAY_ROUND.test(json)) return value;
  const exact = json.replace(STRING_OR_NUMBER, (token) => (losesDigits(token) ? `"${token}"` : token));
  return exact.length === json.length ? value : JSON.parse(exact);
}
