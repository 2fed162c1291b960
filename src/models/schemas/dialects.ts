// What each server accepts of JSON Schema. One schema that it does not accept fails the whole request.
//
// Every dialect has:
// - an object at the top, with no union: github.com/anthropics/claude-code/issues/5319, and for OpenAI
//   github.com/langchain-ai/langchainjs/issues/9804
// - `items` on every list, tuples included: github.com/PrefectHQ/fastmcp/issues/2464
//
// One that lists its keywords also has no `$ref`, `allOf` or `oneOf`, one `type` at a time, and nothing beside an `anyOf`.
import type { JsonSchema } from "../../core/json.ts";

export interface Dialect {
  /** Absent if any keyword will do. What the others said goes into the description. */
  keywords?: readonly string[];
  /** An `enum` may hold only strings, and no empty one. */
  stringEnums?: true;
  /** What a field may be called. One with another name is described in words, and still given under that name. */
  fieldNames?: RegExp;
  /** The `items` of a list that may hold anything. */
  anyItem: JsonSchema;
  /** The schema of a structured reply needs fitting too. */
  replies?: true;
}

const BASIC = ["type", "description", "enum", "properties", "required", "items"];
const BOUNDS = ["minimum", "maximum", "minItems", "maxItems", "minLength", "maxLength", "pattern"];

export const DIALECTS = {
  full: { anyItem: {} },
  // Ollama drops the rest in silence: github.com/ollama/ollama/issues/11444
  ollama: { keywords: BASIC, anyItem: {} },
  // github.com/google-gemini/gemini-cli/issues/2031. The reports are of Gemini's own API, behind the compatible one.
  gemini: {
    keywords: [...BASIC, ...BOUNDS, "nullable"],
    stringEnums: true,
    anyItem: { type: "string" },
    replies: true,
  },
  // For any server that has refused a schema, as Moonshot does a `$ref`: github.com/anomalyco/opencode/issues/39995
  // Anthropic refuses a field such as `$filter`: github.com/twilio-labs/mcp/issues/56
  minimal: {
    keywords: BASIC,
    fieldNames: /^[\w.-]{1,64}$/,
    stringEnums: true,
    anyItem: { type: "string" },
    replies: true,
  },
} as const satisfies Record<string, Dialect>;
