import { type Tool, tool } from "../../core/contracts/tool.ts";
import { textInput } from "../input.ts";
import { evaluate } from "./evaluate.ts";

/**
 * Arithmetic on exact fractions, without `eval`. It takes `+ - * / ^ !`, brackets, `mod`, percentages (`15% of 80`),
 * `pi`, `e` and the functions `sqrt cbrt pow exp ln log2 log10 log(x, base) abs round floor ceil factorial min max sum
 * sin cos tan asin acos atan` (in radians). Roots, logarithms, trigonometry and numbers over 100 digits use floating
 * point. Those, and decimals that do not end, show 15 significant digits. An expression may have 2,000 characters and
 * 100 levels of nesting.
 */
export const calculate: Tool<unknown> = tool<{ expression: string }>({
  description: "Work out an arithmetic expression, with + - * / ^ ( ) and functions such as sqrt and round.",
  input: textInput("expression"),
  risk: "read",
  run: ({ expression }) => evaluate(expression),
});
