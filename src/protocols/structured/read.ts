import type { Reply } from "../../core/contracts/model.ts";
import type { Reading } from "../../core/contracts/protocol.ts";
import { isObject, type Json } from "../../core/json.ts";
import type { Prompt } from "../../core/record/events.ts";
import { Unreadable } from "../reading/cursor.ts";
import { parseLiteral } from "../reading/literal.ts";
import { splitReasoning, withoutEndTokens } from "../reading/reasoning.ts";
import { callOf, FINISH, inputOf, toolboxOf } from "../reading/toolbox.ts";

const NOT_A_STEP =
  'Reply with one JSON object and nothing else: {"thought": "…", "action": {"tool": "…", "input": {…}}}. Nothing ran.';

/** A server may ignore the schema, so nothing here relies on it. */
export function readStep(reply: Reply, prompt: Prompt): Reading {
  const said = splitReasoning(withoutEndTokens(reply.text)).text.replace(/^```(?:json)?\s*\n([\s\S]*)\n```$/, "$1");
  const step = parseLiteral(said);
  const fields: Record<string, Json | undefined> = isObject(step) && !(step instanceof Unreadable) ? step : {};
  const spoken = {
    thought: typeof fields.thought === "string" ? fields.thought.trim() : "",
    ...(said !== reply.text && { said }),
  };
  const action = isObject(fields.action) ? fields.action : fields;
  if (typeof action.tool !== "string") return { ...spoken, fault: NOT_A_STEP };
  const toolbox = toolboxOf(prompt);
  const tool = toolbox.find(action.tool);
  const call = callOf(tool, () => inputOf(JSON.stringify(action.input ?? {}), tool.shape));
  return { ...spoken, ...(call.tool === FINISH ? toolbox.answerIn(call) : { calls: [call] }) };
}
