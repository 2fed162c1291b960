import type { JsonSchema } from "../core/json.ts";

/** The input of a tool that takes one string. Plain JSON Schema, so that no schema library has to load. */
export function textInput(name: string): JsonSchema {
  return { type: "object", properties: { [name]: { type: "string" } }, required: [name], additionalProperties: false };
}
