// The API's shapes. docs/format.md describes events and endings in full.
import type { JsonSchema } from "../../core/json.ts";

export const text = (description?: string): JsonSchema => ({ type: "string", description });
export const words = (description: string): JsonSchema => ({ type: "string", minLength: 1, description });
export const integer = (description?: string, minimum = 0, maximum?: number): JsonSchema => ({
  type: "integer",
  minimum,
  maximum,
  description,
});
export const list = (items: JsonSchema): JsonSchema => ({ type: "array", items });
export const choice = (...values: string[]): JsonSchema => ({ type: "string", enum: values });
export const object = (always: Record<string, JsonSchema>, sometimes: Record<string, JsonSchema> = {}): JsonSchema => ({
  type: "object",
  properties: { ...always, ...sometimes },
  required: Object.keys(always),
});

export const STATUS: JsonSchema = choice("running", "queued", "waiting", "paused", "done", "stopped", "failed");
export const BY: JsonSchema = { ...text("Who did it, for the record."), maxLength: 200 };

export const LIMITS: JsonSchema = {
  ...object(
    {},
    {
      steps: integer(undefined, 1),
      tokens: integer(undefined, 1),
      usd: { type: "number", exclusiveMinimum: 0 },
      timeMs: integer(undefined, 1),
      scriptCalls: integer(undefined, 1),
    },
  ),
  additionalProperties: false,
};

export const ATTACHMENTS: JsonSchema = {
  ...list({
    ...object({ data: words("The file, in base64."), mediaType: text() }, { name: text() }),
    additionalProperties: false,
  }),
  description: "Images, PDFs and text files: up to 20, and 20 MB in all.",
};

export const HISTORY: JsonSchema = {
  ...list(object({ role: choice("user", "assistant"), text: text() })),
  description: "A conversation that began elsewhere.",
};

const USAGE = object(
  { inputTokens: integer(), cachedTokens: integer(), outputTokens: integer(), thoughtTokens: integer() },
  { usd: { type: "number", description: "Absent when a price is unknown." } },
);

const PENDING = object(
  {
    runId: text(),
    callId: text(),
    tool: text(),
    input: {},
    why: choice("approval", "outcome-unknown", "question"),
    asked: integer(),
  },
  { thought: text("The model's own reason for the call. It is not checked."), flags: list(text()) },
);

export const NAMED = {
  Run: object(
    {
      id: text(),
      task: text("Its first 300 characters."),
      agent: text(),
      status: STATUS,
      owned: { type: "boolean", description: "A run that is running and not owned was interrupted." },
      steps: integer(),
      usage: USAGE,
      startedAt: integer("Milliseconds since 1970."),
      updatedAt: integer(),
      ms: { type: "number", description: "Working time, without pauses." },
    },
    {
      warned: { type: "boolean", description: "It is done, but its answer comes with warnings." },
      model: text(),
      method: text("The protocol, or the pattern."),
      parentId: text(),
      forkOf: text(),
      group: text(),
    },
  ),
  Result: object(
    {
      id: text(),
      status: choice("done", "failed", "stopped", "paused"),
      steps: list({ type: "object" }),
      usage: USAGE,
    },
    {
      answer: { description: "Only when done." },
      verified: { type: "boolean" },
      warnings: list(text("What the check could not show.")),
      report: text("For every status but done."),
      reason: choice("limit", "loop", "unverified", "refused", "cancelled"),
      error: object({ code: text(), message: text() }),
      pending: list(PENDING),
    },
  ),
  Event: object({ seq: integer("Counts from 1, without gaps.", 1), at: integer(), type: text() }),
  Receipt: object(
    { id: text("The run to follow.") },
    {
      command: text("Set when the run needs this command to continue."),
      reason: text("Why this server's agent did not continue the run."),
    },
  ),
  Failure: object({ error: object({ code: text("Stable."), message: text("The cause, and how to fix it.") }) }),
} satisfies Record<string, JsonSchema>;

export const named = (name: keyof typeof NAMED): JsonSchema => ({ $ref: `#/components/schemas/${name}` });
