import type { Reply } from "../../core/contracts/model.ts";
import type { Reading } from "../../core/contracts/protocol.ts";
import type { Prompt } from "../../core/record/events.ts";
import { leadInOf } from "../reading/lead-in.ts";
import { containsMarkup } from "../reading/markup.ts";
import { splitReasoning, withoutControlTokens, withoutEndTokens } from "../reading/reasoning.ts";
import { callOf, FINISH, inputOf, type ReadCall, type Toolbox, toolboxOf } from "../reading/toolbox.ts";
import { findLabel } from "../text/labels.ts";
import { type Found, type Scanned, scanReply, thoughtOf } from "../text/scan.ts";
import { unwrapped } from "./relay.ts";

const NO_TEXT = "The reply held only reasoning. Call a tool, or give the answer.";
const MUST_FINISH = "A reply without a call is not an answer here. Call finish with the answer, or call another tool.";
const AS_TEXT =
  'The reply holds a call or a chat template\'s markup as text, so nothing ran and it is no answer. To act, make a real tool call, or else send only {"name": "…", "arguments": {…}}. To show markup in an answer, put it in a code fence after the words "For example:".';
const TOO_EARLY =
  "The answer was not taken, since it came with other calls. Read their results, then call finish alone.";

export function readReply(reply: Reply, prompt: Prompt): Reading {
  const toolbox = toolboxOf(prompt);
  const split = splitReasoning(withoutEndTokens(reply.text));
  const reasoning = reply.reasoning?.trim() || split.reasoning;
  const spoken = (words: string, said: string) => ({
    thought: prompt.protocol === "thinking" ? reasoning || words : words || reasoning,
    ...(said !== reply.text.trim() && { said }),
  });

  if (reply.calls?.length) {
    const calls = reply.calls.map(({ name, arguments: json }) => {
      const tool = toolbox.find(name);
      return callOf(tool, () => inputOf(json, tool.shape));
    });
    return { ...spoken(split.text.replace(/^Thought: */, ""), split.text), ...outcomeOf(calls, toolbox) };
  }

  const scanned = scanReply(reply.text, toolbox);
  const { step } = scanned;
  const meaning = step && meaningOf(step, scanned, prompt);
  // Some templates refuse a history that holds their own tokens.
  const asText = () => ({ ...spoken("", withoutControlTokens(split.text)), fault: AS_TEXT });
  if (meaning === "unsure") return asText();
  if (step && meaning === "step") {
    const thought = thoughtOf(scanned);
    if ("calls" in step) {
      const outcome = outcomeOf(step.calls, toolbox);
      return { ...spoken(thought, "calls" in outcome ? thought : scanned.text.slice(0, step.end)), ...outcome };
    }
    if ("fault" in step) return { ...spoken(thought, withoutControlTokens(split.text)), fault: step.fault };
    if (prompt.mustFinish) return { ...spoken(thought, split.text), fault: MUST_FINISH };
    if (containsMarkup(step.answer)) return asText();
    return { ...spoken(thought, scanned.text.slice(0, step.end)), answer: step.answer };
  }
  if (!/[^\s\p{Cf}]/u.test(split.text)) return { ...spoken("", ""), fault: NO_TEXT };
  if (containsMarkup(split.text, prompt.tools.length > 0 ? toolbox : undefined)) return asText();
  const isThought = prompt.tools.length > 0 && /^Thought:[^\n]*$/.test(split.text);
  const fault = isThought ? NO_TEXT : prompt.mustFinish && MUST_FINISH;
  return { ...spoken("", split.text), ...(fault ? { fault } : { answer: split.text }) };
}

/** An answer may show a call, or have a line that starts "Action:". What is `unsure` neither runs nor is the answer. */
function meaningOf(step: Found, { text }: Scanned, prompt: Prompt): "step" | "prose" | "unsure" {
  const label = findLabel(text, 0);
  const opensAsStep = label?.start === 0 && (label.kind === "thought" || label.kind === "answer");
  if ("answer" in step) return opensAsStep ? "step" : "prose";
  if (prompt.tools.length === 0 && !prompt.mustFinish) return "prose";

  const name = "calls" in step ? step.calls[0]?.tool : step.tool;
  const isKnown = name !== undefined && toolboxOf(prompt).find(name).known;
  const { shows, announces, runsOn } = leadInOf(text, step.start, step.end);
  const isPlaced = isPlacedAsStep(step, text, isKnown, opensAsStep);
  if (!isPlaced)
    return isKnown && (announces || (step.form === "bare" && step.end === text.length)) ? "unsure" : "prose";
  if (shows) return announces || !runsOn || (step.form === "label" && !step.fenced) ? "unsure" : "prose";
  const isMarked = (step.form === "tag" || step.form === "label") && !step.fenced;
  return announces || opensAsStep || (!runsOn && (isMarked || step.start === 0)) ? "step" : "unsure";
}

/** Whether a call has the form and the place that one would have if it was meant. */
function isPlacedAsStep(step: Found, text: string, isKnown: boolean, opensAsStep: boolean): boolean {
  if (step.form === "tag" && !step.fenced) return true;
  if (step.form === "label") return opensAsStep || (isKnown && !step.fenced);
  const standsFirst = step.start === 0;
  const standsLast = /^\s*(?:`{3,}\s*)?(?:$|Observation|<tool_response>)/.test(text.slice(step.end, step.end + 100));
  if (step.form === "bare") return standsFirst && standsLast;
  return standsFirst && "calls" in step ? standsLast || (isKnown && !step.fenced) : standsLast && isKnown;
}

/** An answer that comes beside other calls was written before their results, so it does not count. */
function outcomeOf(written: ReadCall[], toolbox: Toolbox): { calls: ReadCall[] } | ReturnType<Toolbox["answerIn"]> {
  const calls = written.map((call) => unwrapped(call, toolbox));
  const [first] = calls;
  if (first && calls.every(({ tool }) => tool === FINISH)) return toolbox.answerIn(first);
  return { calls: calls.map((call) => (call.tool === FINISH ? { ...call, fault: TOO_EARLY } : call)) };
}
