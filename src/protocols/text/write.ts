// How tools, calls and observations are written for the model.

import { asText, isObject, type Json, type JsonSchema } from "../../core/json.ts";
import type { ToolSpec } from "../../core/record/events.ts";
import { fenced } from "../../text/fence.ts";
import { containsMarkup } from "../reading/markup.ts";
import { withoutControlTokens } from "../reading/reasoning.ts";
import { FINISH } from "../reading/toolbox.ts";
import { findLabel } from "./labels.ts";

/** On one line and with its tags broken up, so that nothing in it reads as the step, or presents it as an example. */
export function writeThought(thought: string): string {
  const line = thought.replace(/\s+/g, " ").replace(/[:：](?=\*{0,4} ?$)/, ".");
  return thought && `Thought: ${line.replace(/<(?=[\w/|｜])|\[(?=TOOL_CALLS)/gi, "$& ")}\n`;
}

export function writeCall(tool: string, input: Json): string {
  if (!isObject(input)) return `${tool}(${JSON.stringify(input)})`;
  const fields = Object.entries(input).filter(([, value]) => value !== undefined);
  const nameOf = (key: string) => (/^[a-zA-Z_]\w{0,99}$/.test(key) ? key : JSON.stringify(key));
  return `${tool}(${fields.map(([key, value]) => `${nameOf(key)}=${JSON.stringify(value)}`).join(", ")})`;
}

export function writeAnswer(answer: Json): string {
  const text = asText(answer);
  const readsBack = text === text.trim() && !/[<\r]/.test(text) && !findLabel(text, 0) && !containsMarkup(text);
  return readsBack ? `Final Answer: ${text}` : `Action: ${writeCall(FINISH, { answer })}`;
}

/** Output that looks like a step is put in a fence that it cannot close. That changes none of its text. */
export function writeObservation(output: string): string {
  const text = withoutControlTokens(output);
  if (!findLabel(text, 0) && !/<tool_call>|<function=|"action_input"/.test(text)) return `Observation: ${text}`;
  return `Observation:\n${fenced(text)}`;
}

/** A signature, with a line for each field that has more to say than its type. */
export function writeTool({ name, description, input }: ToolSpec): string {
  const { properties = {}, required = [], type: _type, additionalProperties: _others, ...rest } = input;
  const fields = Object.entries(properties);
  const signature = fields.map(([key, field]) => `${key}${required.includes(key) ? "" : "?"}: ${typeName(field)}`);
  const details = [...fields, ["input", rest] as const].flatMap(([key, field]) => {
    const detail = detailOf(field);
    return detail ? [`  ${key}: ${detail}`] : [];
  });
  return [`- ${name}(${signature.join(", ")}): ${description}`, ...details].join("\n");
}

function typeName(schema: JsonSchema): string {
  if (schema.enum) return schema.enum.map((value) => JSON.stringify(value)).join(" | ");
  return [schema.type ?? "any"].flat().join(" | ");
}

function detailOf({ description = "", type: _type, enum: _values, title: _title, ...rest }: JsonSchema): string {
  // zod bounds every integer by the safe range, which tells a model nothing.
  const keywords = JSON.stringify(rest, (_key, value) =>
    typeof value === "number" && Math.abs(value) === Number.MAX_SAFE_INTEGER ? undefined : value,
  );
  return `${description} ${keywords === "{}" ? "" : keywords}`.trim();
}
