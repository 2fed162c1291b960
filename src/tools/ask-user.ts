import { type Tool, tool } from "../core/contracts/tool.ts";
import { textInput } from "./input.ts";

/** Pauses the run with `why: "question"`. The decision `{ callId, type: "answer", text }` becomes the observation. */
export const askUser: Tool<unknown> = Object.freeze({
  ...tool({
    description: "Ask the user one question, and wait for the answer. Use it only for what no other tool can tell you.",
    input: textInput("question"),
    risk: "read",
    run() {
      throw new Error("Only a run can put a question to its user.");
    },
  }),
  asksUser: true,
});
