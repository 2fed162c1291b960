// What an event from outside must have before anything reads it. Fields that a later version adds pass through.
import { type Schema, Validator } from "@cfworker/json-schema";
import { isObject } from "../core/json.ts";
import type { RunEvent } from "../core/record/events.ts";

const text: Schema = { type: "string" };
const number: Schema = { type: "number" };
const anything: Schema = {};
const oneOf = (...values: string[]): Schema => ({ enum: values });
const list = (items: Schema): Schema => ({ type: "array", items });
const object = (required: Record<string, Schema>, optional: Record<string, Schema> = {}): Schema => ({
  type: "object",
  required: Object.keys(required),
  properties: { ...required, ...optional },
});
/** An object whose `tag` says which of the shapes it has. */
const tagged = (tag: string, shapes: Record<string, Schema>): Schema => ({
  ...object({ [tag]: oneOf(...Object.keys(shapes)) }),
  allOf: Object.entries(shapes).map(([name, shape]) => ({ anyOf: [shape, { not: object({ [tag]: oneOf(name) }) }] })),
});

const limits = object(
  {},
  {
    steps: number,
    tokens: number,
    usd: number,
    timeMs: number,
    scriptCalls: number,
    scriptMs: number,
    scriptMb: number,
  },
);
const cost = object({ input: number, cached: number, thought: number, output: number });
const counts = { inputTokens: number, cachedTokens: number, outputTokens: number, thoughtTokens: number };
const usage = object(counts, { usd: number, cost });
const call = { callId: text, tool: text, input: anything };
const origins = list(object({ path: text, value: text, from: text }, { step: number }));
const sources = list(object({ url: text }, { title: text }));
const why = oneOf("approval", "outcome-unknown", "question");
const attachments = list(
  object({ mediaType: text, bytes: number, hash: text }, { name: text, text: object({ hash: text, chars: number }) }),
);
const history = list(object({ role: oneOf("user", "assistant"), text }));
const reply = object({ text, stop: text }, { reasoning: text, calls: list(object({ name: text, arguments: text })) });
const images = list(object({ mediaType: text, hash: text }));
const pending = object({ ...call, runId: text, why, asked: number }, { thought: text, flags: list(text), origins });
const ending = tagged("status", {
  done: object({ answer: anything, verified: { type: "boolean" } }, { warnings: list(text) }),
  failed: object({ report: text, error: object({ code: text, message: text }) }),
  stopped: object({ report: text, reason: text }),
  paused: object({ report: text, pending: list(pending) }),
});
const prompt = object({
  model: text,
  info: object({}),
  protocol: oneOf("text", "structured", "native", "thinking", "act", "code"),
  system: text,
  examples: list(object({ role: text, text })),
  tools: list(object({ name: text, description: text, input: object({}), risk: text })),
});
const parent = object({ runId: text, rootId: text, key: text, path: list(text) });

const SHAPES: Record<RunEvent["type"], Schema> = {
  start: object(
    { format: number, task: text, agent: text, limits },
    { pattern: text, parent, group: text, seed: number, meta: object({}), attachments, history },
  ),
  prompt: object({ prompt }),
  fork: object({ from: text, afterStep: number, effects: list(object(call)) }, { note: text }),
  message: object({ text }, { by: text, attachments }),
  step: object(
    { n: number, reply, thought: text, usage, ms: number },
    { calls: list(object(call, { fault: text, origins })), fault: text, said: text },
  ),
  script: object(
    { callId: text, now: number },
    { calls: list(object({ ...call, parent: text }, { fault: text, origins })) },
  ),
  aside: object({ purpose: text, request: text, reply, usage, ms: number }),
  "model-error": object({ attempt: number, code: text, message: text }, { request: text }),
  fallback: object({ from: text, to: text, index: number, code: text }),
  verdict: object({
    plugin: text,
    verdict: object({ kind: text }, { text, name: text, throughStep: number, tools: list(text) }),
  }),
  ask: object({ callId: text, why }),
  decision: object({
    askedIn: text,
    asked: number,
    decision: object(
      { callId: text, type: oneOf("approve", "deny", "record", "answer") },
      { reason: text, observation: text, text },
    ),
  }),
  action: object({ callId: text, risk: text }),
  observation: object({
    callId: text,
    observation: object({ text }, { error: text, whole: text, value: text, chars: number, images, sources }),
  }),
  check: object({ by: text }, { problem: text, warnings: list(text), verified: { type: "boolean" } }),
  child: object({ key: text, childId: text, member: text, task: text }),
  "child-end": object({ key: text, status: text, usage }, { sources }),
  mark: object({ key: text, name: text }),
  resume: object(
    {},
    {
      limits,
      changed: list(text),
      children: object({ ms: number, usage: { type: "object", additionalProperties: usage } }),
    },
  ),
  handoff: object({ until: oneOf("worker", "children") }),
  end: object({ ending }),
};

const VALIDATORS: ReadonlyMap<unknown, Validator> = new Map(
  Object.entries(SHAPES).map(([type, shape]) => [type, new Validator(shape)]),
);

/** What is wrong with the event that should be number `seq` of its run, if anything. */
export function faultOfEvent(event: unknown, seq: number): string | undefined {
  if (!isObject(event)) return "it is not an event";
  if (event.seq !== seq) return `event ${seq} of its run should come next`;
  if (typeof event.at !== "number" || Number.isNaN(new Date(event.at).getTime())) return "the event has no time";
  if ((seq === 1) !== (event.type === "start")) return "a run has one start event, which is its first";
  const validator = VALIDATORS.get(event.type);
  if (!validator) return `there is no event of type ${JSON.stringify(event.type)}`;
  const { errors } = validator.validate(event);
  const first = errors.find(({ keyword }) => ["type", "required", "enum"].includes(keyword)) ?? errors[0];
  return first && `in the ${event.type} event at ${first.instanceLocation}: ${first.error.replace(/\.$/, "")}`;
}
