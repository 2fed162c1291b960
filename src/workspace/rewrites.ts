// How a small model is asked to rewrite a file's code. It copies what it sees, the bug included, so the attempts differ.
import { extname } from "node:path";
import type { RunView } from "../core/contracts/plugin.ts";
import type { DueCall } from "../small-models/aids.ts";
import { fenced } from "../text/fence.ts";
import type { WorkingCopy } from "./copy/working-copy.ts";
import { definitionsOf, namesIn, openingsOf, withoutBody } from "./tools/definitions.ts";
import { linesOf } from "./tools/text-file.ts";
import { REPLACE_DEFINITIONS } from "./tools/write.ts";

/** From the smallest change to the largest. The bug may be in no definition, so the last is of the whole file. */
const ATTEMPTS = ["correct", "simplify", "anew", "anew", "anew", "whole"] as const;
/** After this many in a row, the bug may well be in another file, and the model chooses again. */
export const MAX_REWRITES = ATTEMPTS.length;

const SIMPLIFY = "There is a simpler and more direct way to do what the comments and tests ask for. Instead of";

/** `made` is how many rewrites have just been made, and `output` is how the tests failed at first. */
export function rewriteCall(run: RunView, copy: WorkingCopy, path: string, made: number, output = ""): DueCall {
  const { prompt, turn } = run.state;
  const attempt = ATTEMPTS[made];
  const text = linesOf(copy, path).join("\n").trimEnd();
  const canReplace = attempt !== "whole" && prompt?.tools.some(({ name }) => name === REPLACE_DEFINITIONS);
  const definitions = canReplace ? definitionsOf(path, text) : [];
  const thought = attempt === "simplify" && { opening: SIMPLIFY };
  const block = { language: extname(path).slice(1), input: { path } };
  if (definitions.length === 0) {
    const whole = { heading: `Here is all of ${path}, corrected:`, openings: text.match(/\w+|\S/)?.slice(0, 1) ?? [] };
    return { tool: "write_file", ...thought, codeBlock: { ...block, ...whole, field: "content" } };
  }

  const heading = `Here is the ${attempt === "correct" ? "corrected" : "new"} code:`;
  const codeBlock = { ...block, heading, openings: definitions.flatMap(openingsOf), field: "code" };
  const asked = namesIn(turn.task);
  const [target, ...others] = definitions.filter(({ name }) => definitions.length === 1 || asked.has(name));
  const hollow = attempt === "anew" && target && others.length === 0 && withoutBody(text, target);
  if (!hollow) return { tool: REPLACE_DEFINITIONS, ...thought, codeBlock };
  const order = `The faulty body of ${target.name} has been removed. Write that function anew, so that it does what its description says and passes the tests.`;
  const request = run.redact([turn.task, output, `${path}:\n${fenced(hollow)}`, order].join("\n\n"));
  return { tool: REPLACE_DEFINITIONS, codeBlock: { ...codeBlock, openings: openingsOf(target), request } };
}
