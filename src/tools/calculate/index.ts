import { type Tool, tool } from "../../core/contracts/tool.ts";
import { textInput } from "../input.ts";
import { evaluate } from "./evaluate.ts";

export const calculate: Tool<unknown> = tool<{ expression: string }>({
  description: "Work out an arithmetic expression, with + - * / ^ ( ) and functions such as sqrt and round.",
  input: textInput("expression"),
  risk: "read",
  run: ({ expression }) => evaluate(expression),
});
