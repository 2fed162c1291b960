// The tools of a prompt, by every name that a model may call them.

import { createHash } from "node:crypto";
import { asText, clip, isObject, type Json, type JsonSchema } from "../../core/json.ts";
import type { Call, Prompt, ToolSpec } from "../../core/record/events.ts";
import { usesToolCalls } from "../../core/record/offer.ts";
import { attempt, CUT, Unreadable } from "./cursor.ts";
import { parseLiteral } from "./literal.ts";
import { Shape, typed, typedBare } from "./typing.ts";

export const FINISH = "finish";
/** With tool calls, deferred tools are called through this one. */
export const RELAY = {
  name: "call_tool",
  description: "Call a tool that is not listed here, once a result has told you of it.",
  input: {
    type: "object",
    properties: {
      name: { type: "string" },
      input: { type: "object", additionalProperties: true, description: "The tool's input." },
    },
    required: ["name", "input"],
  },
} as const;
const LEGAL_NAME = /^[a-zA-Z_][\w-]{0,63}$/;
const MAX_NAME_CHARS = 200;
/** The tag that opens a field, in the templates that write calls as XML. */
export const FIELD_TAG =
  /<(?:(?:[\w:｜]{1,20})?parameter(?:=| name=)["']?|arg_key>)([^<>"']{1,200})(?!["']\s?\/>)["'<>]/;

export type ReadCall = Omit<Call, "callId">;

export interface Signature {
  name: string;
  shape: Shape;
  /** False for a name that no tool has. */
  known: boolean;
}

export class Toolbox {
  readonly finish: Signature;
  /** Every spelling in lower case, the longest first. */
  readonly spellings: string[];
  readonly #relayed: ReadonlySet<string>;
  readonly #output: JsonSchema | undefined;
  readonly #exact = new Map<string, Signature>();
  /** Undefined for a spelling that two tools share. */
  readonly #lowerCase = new Map<string, Signature | undefined>();
  readonly #aliases = new Map<string, string>();

  constructor(tools: readonly ToolSpec[], output: JsonSchema | undefined, relayed: readonly string[] = []) {
    this.#output = output;
    this.#relayed = new Set(relayed);
    this.finish = { name: FINISH, shape: new Shape(finishInput(output)), known: true };
    const taken = new Set([FINISH, ...tools.map(({ name }) => name)]);
    for (const { name, input } of relayed.length > 0 ? [...tools, RELAY] : tools) {
      const alias = legalName(name, taken);
      taken.add(alias);
      this.#aliases.set(name, alias);
      const signature = { name, shape: new Shape(input), known: true };
      this.#exact.set(name, signature).set(alias, signature);
    }
    this.#exact.set(FINISH, this.finish);
    for (const [spelling, signature] of this.#exact) {
      const key = spelling.toLowerCase();
      this.#lowerCase.set(
        key,
        this.#lowerCase.has(key) && this.#lowerCase.get(key) !== signature ? undefined : signature,
      );
    }
    for (const key of ["final answer", "final_answer", "最终答案"]) {
      if (!this.#lowerCase.has(key)) this.#lowerCase.set(key, this.finish);
    }
    this.spellings = [...this.#lowerCase.keys()].sort((a, b) => b.length - a.length);
  }

  /** Case and Markdown do not count, nor does a control token that a server left on the name. Nothing else is forgiven. */
  find(written: string): Signature {
    const name = clip(written, MAX_NAME_CHARS).split("<|")[0]?.trim() ?? "";
    const plain = name.replace(/^[*`"'“]+|[*`"'”]+$|\\(?=_)/g, "");
    const ignoringCase = (spelling: string) => this.#lowerCase.get(spelling.toLowerCase());
    const found =
      this.#exact.get(written) ??
      this.#exact.get(plain) ??
      ignoringCase(plain) ??
      ignoringCase(plain.replace(/^(_+)(.+)\1$/, "$2"));
    return found ?? { name: plain, shape: new Shape({}), known: false };
  }

  /** The tool that has this name or alias, in any case. */
  named(spelling: string): Signature | undefined {
    return this.#exact.get(spelling) ?? this.#lowerCase.get(spelling.toLowerCase());
  }

  /** A name that every provider accepts, also for a tool that the model made up. */
  alias(name: string): string {
    return this.#aliases.get(name) ?? legalName(name, new Set(this.#aliases.values()));
  }

  isRelay(name: string): boolean {
    return this.#relayed.size > 0 && name === RELAY.name;
  }

  isRelayed(name: string): boolean {
    return this.#relayed.has(name);
  }

  /** The answer in a call of `finish`. */
  answerIn({ input, fault }: ReadCall): { answer: Json } | { fault: string } {
    if (fault !== undefined) return { fault };
    const answer = isObject(input) ? input.answer : undefined;
    if (answer === undefined || (!this.#output && (answer === null || asText(answer).trim() === ""))) {
      return { fault: 'The answer is missing. Give it to finish as "answer".' };
    }
    return { answer: this.#output ? answer : asText(answer) };
  }

  /** An answer written as text, as the value that the output's schema asks for. */
  typedAnswer(text: string): { answer: Json } | { fault: string } {
    const shape = this.finish.shape.field("answer");
    const fenced = !shape.types.has("string") && text.startsWith("```") && text.endsWith("\n```");
    const answer = attempt(() => typedBare(fenced ? text.slice(text.indexOf("\n"), -3).trim() : text, shape));
    return answer instanceof Unreadable ? { fault: answer.fault } : { answer };
  }
}

const toolboxes = new WeakMap<Prompt, Toolbox>();

export function toolboxOf(prompt: Prompt): Toolbox {
  const toolbox =
    toolboxes.get(prompt) ?? new Toolbox(prompt.tools, prompt.output, usesToolCalls(prompt) ? prompt.deferred : []);
  toolboxes.set(prompt, toolbox);
  return toolbox;
}

/** A call whose arguments cannot be read keeps its name, and gets a fault. */
export function callOf(tool: Signature, readInput: () => Json): ReadCall {
  const input = attempt(readInput);
  if (!(input instanceof Unreadable)) return { tool: tool.name, input };
  // An unknown tool matters more than its arguments, and the loop reports it.
  return tool.known || input === CUT
    ? { tool: tool.name, input: {}, fault: input.fault }
    : { tool: tool.name, input: {} };
}

function legalName(name: string, taken: ReadonlySet<string>): string {
  if (LEGAL_NAME.test(name)) return name;
  const plain = name.replace(/[^\w-]+/g, "_").replace(/^(?=[\d-])/, "_");
  if (LEGAL_NAME.test(plain) && /[a-z]/i.test(plain) && !taken.has(plain)) return plain;
  const stem = /[a-z]/i.test(plain) ? plain.slice(0, 55) : "tool";
  return `${stem}_${createHash("sha256").update(name).digest("hex").slice(0, 8)}`;
}

export const finishInput = (output: JsonSchema = { type: "string" }): JsonSchema => nestedAs("answer", output);

/** The schema moves down a level, so its definitions stay at the root and its other references follow it. */
export function nestedAs(field: string, schema: JsonSchema): JsonSchema {
  const moved = JSON.stringify(schema).replace(/"\$ref":"#(?!\/(?:\$defs|definitions)\/)/g, `$&/properties/${field}`);
  const { $defs, definitions, ...inner } = JSON.parse(moved) as JsonSchema;
  const shared = { ...($defs ? { $defs } : {}), ...(definitions ? { definitions } : {}) };
  return { type: "object", properties: { [field]: inner }, required: [field], additionalProperties: false, ...shared };
}

/** The input in a call's JSON arguments, which may be missing or encoded twice. */
export function inputOf(json: string, shape: Shape): Json {
  let value = json.trim() === "" ? {} : parseLiteral(json);
  if (typeof value === "string") value = parseLiteral(value);
  if (value instanceof Unreadable) throw value;
  if (value !== null && !isObject(value)) {
    throw new Unreadable("The arguments must be one JSON object with named fields. Nothing ran.");
  }
  refuseSwallowedField(value ?? {}, shape);
  return typed(value ?? {}, shape);
}

/** Where a model forgot a closing tag, the server's parser puts the next field into the value before it. */
function refuseSwallowedField(input: Record<string, unknown>, shape: Shape): void {
  for (const value of Object.values(input)) {
    const name = typeof value === "string" ? FIELD_TAG.exec(value)?.[1] : undefined;
    if (name && shape.has(name) && !Object.hasOwn(input, name)) throw unclosedBefore(name);
  }
}

export function unclosedBefore(field: string): Unreadable {
  return new Unreadable(`The value before "${field}" was never closed, so nothing ran. Send the call again.`);
}
