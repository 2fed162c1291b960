import type { Reply } from "../../core/contracts/model.ts";
import type { Reading } from "../../core/contracts/protocol.ts";
import { isObject, type Json } from "../../core/json.ts";
import type { Prompt } from "../../core/record/events.ts";
import { attempt, Unreadable } from "../reading/cursor.ts";
import { parseLiteral } from "../reading/literal.ts";
import { partReasoning, withoutEndTokens } from "../reading/reasoning.ts";
import { FINISH, inputOf, toolboxOf } from "../reading/toolbox.ts";

const NOT_A_STEP =
  'Reply with one JSON object and nothing else: {"thought": "…", "action": {"tool": "…", "input": {…}}}. Nothing ran.';

/** A server may ignore the schema, so nothing here relies on it. */
export function readStep(reply: Reply, prompt: Prompt): Reading {
  const said = partReasoning(withoutEndTokens(reply.text)).text.replace(/^```(?:json)?\s*\n([\s\S]*)\n```$/, "$1");
  const step = parseLiteral(said);
  const fields: Record<string, Json | undefined> = isObject(step) && !(step instanceof Unreadable) ? step : {};
  const spoken = {
    thought: typeof fields.thought === "string" ? fields.thought.trim() : "",
    ...(said !== reply.text && { said }),
  };
  const action = isObject(fields.action) ? fields.action : fields;
  if (typeof action.tool !== "string") return { ...spoken, fault: NOT_A_STEP };
  const toolbox = toolboxOf(prompt);
  const { name: tool, shape } = toolbox.find(action.tool);
  const input = attempt(() => inputOf(JSON.stringify(action.input ?? {}), shape));
  if (input instanceof Unreadable) {
    return tool === FINISH
      ? { ...spoken, fault: input.fault }
      : { ...spoken, calls: [{ tool, input: {}, fault: input.fault }] };
  }
  return tool === FINISH
    ? { ...spoken, ...toolbox.answerIn({ tool: FINISH, input }) }
    : { ...spoken, calls: [{ tool, input }] };
}
