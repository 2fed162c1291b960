import type { RunView } from "../../core/contracts/plugin.ts";
import type { JsonSchema } from "../../core/json.ts";
import type { WorkingCopy } from "../copy/working-copy.ts";

export type CopyOf = (run: RunView) => WorkingCopy;

export const text = (description?: string): JsonSchema => ({ type: "string", ...(description && { description }) });

export function fields(required: Record<string, JsonSchema>, optional: Record<string, JsonSchema> = {}): JsonSchema {
  return {
    type: "object",
    properties: { ...required, ...optional },
    required: Object.keys(required),
    additionalProperties: false,
  };
}
