import type { Prompt } from "../../core/events.ts";
import type { Reply } from "../../core/model.ts";
import type { Reading } from "../../core/protocol.ts";
import { attempt, Unreadable } from "../reading/cursor.ts";
import { partReasoning, withoutEndTokens } from "../reading/reasoning.ts";
import { FINISH, inputOf, type ReadCall, type Toolbox, toolboxOf } from "../reading/toolbox.ts";

const NO_TEXT = "The reply held only reasoning. Call a tool, or give the answer.";
const MUST_FINISH = "A reply without a call is not an answer here. Call finish with the answer, or call another tool.";
const TOO_EARLY =
  "The answer was not taken, since it came with other calls. Read their results, then call finish alone.";

export function readReply(reply: Reply, prompt: Prompt): Reading {
  const toolbox = toolboxOf(prompt);
  const parted = partReasoning(withoutEndTokens(reply.text));
  const reasoning = reply.reasoning?.trim() || parted.reasoning;
  const spoken = (words: string) => ({
    thought: prompt.protocol === "thinking" ? reasoning || words : words.replace(/^Thought: */, "") || reasoning,
    ...(words !== reply.text.trim() && { said: words }),
  });

  if (reply.calls?.length) {
    const calls = reply.calls.map((call) => readCall(call.name, call.arguments, toolbox));
    return { ...spoken(parted.text), ...outcomeOf(calls, toolbox) };
  }
  const plain = { ...spoken(parted.text), thought: reasoning };
  if (!parted.text) return { ...plain, fault: NO_TEXT };
  return prompt.mustFinish ? { ...plain, fault: MUST_FINISH } : { ...plain, answer: parted.text };
}

function readCall(name: string, json: string, toolbox: Toolbox): ReadCall {
  const { name: tool, shape } = toolbox.find(name);
  const input = attempt(() => inputOf(json, shape));
  return input instanceof Unreadable ? { tool, input: {}, fault: input.fault } : { tool, input };
}

/** An answer that comes beside other calls was written before their results, so it does not count. */
function outcomeOf(calls: ReadCall[], toolbox: Toolbox): { calls: ReadCall[] } | ReturnType<Toolbox["answerIn"]> {
  const [first] = calls;
  if (first && calls.every(({ tool }) => tool === FINISH)) {
    return first.fault === undefined ? toolbox.answerIn(first.input) : { fault: first.fault };
  }
  return { calls: calls.map((call) => (call.tool === FINISH ? { ...call, fault: TOO_EARLY } : call)) };
}
