import type { Reply } from "../../core/contracts/model.ts";
import type { Reading } from "../../core/contracts/protocol.ts";
import type { Prompt } from "../../core/record/events.ts";
import { partReasoning, withoutEndTokens } from "../reading/reasoning.ts";
import { callOf, FINISH, inputOf, type ReadCall, type Toolbox, toolboxOf } from "../reading/toolbox.ts";
import { findLabel } from "../text/labels.ts";
import { type Found, type Scanned, scanReply, thoughtOf } from "../text/scan.ts";

const NO_TEXT = "The reply held only reasoning. Call a tool, or give the answer.";
const MUST_FINISH = "A reply without a call is not an answer here. Call finish with the answer, or call another tool.";
const AS_TEXT =
  "The call was written as text, so nothing ran. Make it a real tool call. If it is part of your answer, put it in a code fence.";
/** A name that comes after nothing but markup. */
const WRAPPED_NAME =
  /^(?:\s{0,8}(?:<[^<>\n]{1,40}>|\[[A-Z_]{0,40}\]?|```tool_\w{1,20})){1,4}\s{0,8}(?:\{\s{0,8}"name": ?"|print\(|\w{1,40}\.){0,2}([\w-]{1,64})[({"]/;
const OWN_TAG = /^<([\w-]{1,64})>[\s\S]*<\/\1>$/;
const TOO_EARLY =
  "The answer was not taken, since it came with other calls. Read their results, then call finish alone.";

export function readReply(reply: Reply, prompt: Prompt): Reading {
  const toolbox = toolboxOf(prompt);
  const parted = partReasoning(withoutEndTokens(reply.text));
  const reasoning = reply.reasoning?.trim() || parted.reasoning;
  const spoken = (words: string, said: string) => ({
    thought: prompt.protocol === "thinking" ? reasoning || words : words || reasoning,
    ...(said !== reply.text.trim() && { said }),
  });

  if (reply.calls?.length) {
    const calls = reply.calls.map(({ name, arguments: json }) => {
      const tool = toolbox.find(name);
      return callOf(tool, () => inputOf(json, tool.shape));
    });
    return { ...spoken(parted.text.replace(/^Thought: */, ""), parted.text), ...outcomeOf(calls, toolbox) };
  }

  const scanned = scanReply(reply.text, toolbox);
  const { step } = scanned;
  if (step && isLeak(step, scanned, prompt)) {
    const thought = thoughtOf(scanned);
    if ("calls" in step) {
      const outcome = outcomeOf(step.calls, toolbox);
      return { ...spoken(thought, "calls" in outcome ? thought : scanned.text.slice(0, step.end)), ...outcome };
    }
    const fault = "fault" in step ? step.fault : prompt.mustFinish && MUST_FINISH;
    if (fault) return { ...spoken(thought, parted.text), fault };
    if ("answer" in step) return { ...spoken(thought, scanned.text.slice(0, step.end)), answer: step.answer };
  }
  if (!/[^\s\p{Cf}]/u.test(parted.text)) return { ...spoken("", ""), fault: NO_TEXT };
  const fault = whyNoAnswer(scanned, prompt);
  if (fault) return { ...spoken("", parted.text), fault };
  return { ...spoken("", parted.text), ...(prompt.mustFinish ? { fault: MUST_FINISH } : { answer: parted.text }) };
}

/** Whether a step in the text was meant as one. An answer may also show a call, or have a line that starts "Action:". */
function isLeak(step: Found, { text }: Scanned, prompt: Prompt): boolean {
  const label = findLabel(text, 0);
  const opensAsStep = label?.start === 0 && (label.kind === "thought" || label.kind === "answer");
  if ("answer" in step) return opensAsStep;
  if (prompt.tools.length === 0 && !prompt.mustFinish) return false;
  if (step.form === "tag" && !step.fenced) return true;

  const name = "calls" in step ? step.calls[0]?.tool : step.tool;
  const isKnown = name !== undefined && toolboxOf(prompt).find(name).known;
  const standsFirst = step.start === 0;
  const standsLast = /^\s*(?:`{3,}\s*)?(?:$|Observation|<tool_response>)/.test(text.slice(step.end, step.end + 100));
  if (step.form === "label") return step.fenced ? opensAsStep : opensAsStep || isKnown;
  if (step.form === "bare") return standsFirst && standsLast;
  return standsFirst && "calls" in step ? standsLast || (isKnown && !step.fenced) : standsLast && isKnown;
}

/** Text that is meant as a step, in a form too unsure to run, must not pass for the answer either. */
function whyNoAnswer({ text, step }: Scanned, prompt: Prompt): string | undefined {
  if (prompt.tools.length === 0) return undefined;
  if (/^Thought:[^\n]*$/.test(text)) return NO_TEXT;
  const name = (WRAPPED_NAME.exec(text) ?? OWN_TAG.exec(text))?.[1];
  const opensAsCall = text.startsWith("<tool_call>") && text.endsWith("</tool_call>");
  const endsInCall = step?.form === "bare" && step.end === text.length;
  return opensAsCall || endsInCall || (name && toolboxOf(prompt).find(name).known) ? AS_TEXT : undefined;
}

/** An answer that comes beside other calls was written before their results, so it does not count. */
function outcomeOf(calls: ReadCall[], toolbox: Toolbox): { calls: ReadCall[] } | ReturnType<Toolbox["answerIn"]> {
  const [first] = calls;
  if (first && calls.every(({ tool }) => tool === FINISH)) return toolbox.answerIn(first);
  return { calls: calls.map((call) => (call.tool === FINISH ? { ...call, fault: TOO_EARLY } : call)) };
}
