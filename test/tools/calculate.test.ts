import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { evaluate } from "../../src/tools/calculate/evaluate.ts";

describe("calculate", () => {
  it.each([
    ["17*23+456", "847"],
    ["2*3.14159*7", "43.98226"],
    ["0.1+0.2", "0.3"],
    ["1.1-1", "0.1"],
    ["1/3*3-1", "0"],
    ["123456789*987654321", "121932631112635269"],
    ["2^100", "1267650600228229401496703205376"],
    ["2/3", "0.666666666666667"],
    ["10^20/3", "3.33333333333333e+19"],
    ["-2**2", "-4"],
    ["2^3^2", "512"],
    ["2^-2", "0.25"],
    ["10-4-3", "3"],
    ["24/4/2", "3"],
    ["-0", "0"],
    ["-7 % 3", "2"],
    ["7 % -2", "-1"],
    ["7 mod 4", "3"],
    ["15% of 80", "12"],
    ["80*(1+15%)", "92"],
    ["7% - 2%", "0.05"],
    ["sqrt(2)^2", "2"],
    ["Math.sqrt(144)", "12"],
    ["sin(pi)", "0"],
    ["log(8, 2)", "3"],
    ["round(2.675, 2)", "2.68"],
    ["round(-2.5)", "-3"],
    ["ceil(-1.5)", "-1"],
    ["max(1, 7, 3)", "7"],
    ["20!", "2432902008176640000"],
    ["（１２＋３）×４÷２＝？", "30"],
    ["6 x 7 =", "42"],
    ["5²", "25"],
    ["1.5e3", "1500"],
    [".5+1.", "1.5"],
  ])("%s is %s", (expression, result) => {
    expect(evaluate(expression)).toBe(result);
  });

  it.each([
    ["", /Expected a number/],
    ["1/0", /zero/],
    ["(1+2", /"\)"/],
    ["2 3", /operator/],
    ["1,234+1", /commas/],
    ["max(1,000, 2)", /commas/],
    ["200+10%", /percentage is of/],
    ["log(100)", /base/],
    ["sqrt(-1)", /real/],
    ["sqrt(1, 2)", /takes 1/],
    ["9^9^9", /too large/],
    ["0.1^999", /close to zero/],
    ["tan(pi/2)", /infinite/],
    ["7^200 % 10", /exact remainder/],
    ["constructor(1)", /unknown/],
    ["5 km", /without units/],
    ["3!!", /operator/],
    ["(".repeat(500), /nests/],
    ["1+".repeat(500_000), /limit is 2000/],
  ])("refuses case %# with the mend", (expression, mend) => {
    expect(() => evaluate(expression)).toThrow(mend);
  });

  it("agrees with whole-number arithmetic", () => {
    const n = fc.bigInt({ min: -(10n ** 30n), max: 10n ** 30n });
    fc.assert(
      fc.property(n, n, n, (a, b, c) => evaluate(`${a}*${b}-${c}`) === String(a * b - c)),
      { seed: 1 },
    );
  });

  it("gives a number or a sentence for any run of tokens", () => {
    const token = fc.constantFrom(
      ..."0 1 9 .5 1e99 1e-99 1e308 + - * / ^ % ! ( ) , pi round( log( min( floor( é".split(" "),
    );
    const holds = (tokens) => {
      try {
        return /^-?\d/.test(evaluate(tokens.join("")));
      } catch (error) {
        return error.name === "Error" && error.message.endsWith(".");
      }
    };
    fc.assert(fc.property(fc.array(token, { maxLength: 7 }), holds), { seed: 1, numRuns: 5000 });
  });
});
