import type { StandardJSONSchemaV1, StandardSchemaV1 } from "@standard-schema/spec";
import { messageOf, ThoughtloopError } from "../errors.ts";
import { clip, isObject, type JsonSchema } from "../json.ts";
import { limitReads } from "../validation/effort.ts";
import { type Issue, jsonValidator } from "../validation/json-schema.ts";
import { within } from "../wait.ts";

export type Validation = { value: unknown; problem?: undefined } | { problem: string };

/** A user's schema in the two forms we need: to show to a model, and to validate with. */
export interface Schema {
  readonly json: JsonSchema;
  /** Never throws. The result shares nothing with `value`, so a tool cannot change the record. */
  validate(value: unknown, signal: AbortSignal): Promise<Validation>;
}

const TYPES = ["object", "array", "string", "number", "integer", "boolean", "null"];
const MAX_PROBLEM_CHARS = 1000;

/** Fails now, when the tool is defined, and not in the middle of a run. `subject` starts the error's sentence. */
export function compileSchema(schema: unknown, subject: string): Schema {
  try {
    if (isStandard(schema)) return fromStandard(schema);
    if (!isObject(schema)) throw new Error('give a JSON Schema such as { type: "object" }, or a zod schema');
    // As JSON Schema, a bare set of fields would accept anything, and tell the model nothing.
    const field = Object.keys(schema).find((name) => isStandard(schema[name]));
    if (field) throw new Error(`wrap its fields in an object schema, as in z.object({ ${field}: … })`);
    return fromJson(schema);
  } catch (cause) {
    throw new ThoughtloopError("invalid-schema", `${subject} is not a usable schema: ${messageOf(cause)}.`, { cause });
  }
}

type Standard = StandardSchemaV1 & Partial<StandardJSONSchemaV1>;

const isStandard = (value: unknown): value is Standard =>
  (isObject(value) || typeof value === "function") && "~standard" in value;

function fromStandard({ "~standard": standard }: Standard): Schema {
  if (!standard.jsonSchema) {
    const fix = standard.vendor === "zod" ? 'import z from "zod", version 4.2 or later' : "upgrade it";
    throw new Error(`this ${standard.vendor} schema cannot give its JSON Schema; ${fix}, or pass plain JSON Schema`);
  }
  const { $schema: _draft, ...json } = standard.jsonSchema.input({ target: "draft-2020-12" });
  return {
    json,
    validate: guarded(async (value) => {
      const result = await standard.validate(value);
      if (!result.issues) return { value: result.value };
      const pathOf = (issue: StandardSchemaV1.Issue) =>
        (issue.path ?? []).map((part) => String(typeof part === "object" ? part.key : part)).join(".");
      return listed(result.issues.map((issue) => [pathOf(issue), issue.message]));
    }),
  };
}

function fromJson(schema: JsonSchema): Schema {
  const { $schema: _draft, ...json } = JSON.parse(JSON.stringify(schema)) as JsonSchema;
  checkShape(json, "the schema");
  const issuesOf = jsonValidator(schema);
  return {
    json,
    validate: guarded((value) => {
      const issues = issuesOf(value);
      return issues ? listed(issues) : { value };
    }),
  };
}

function guarded(validate: (value: unknown) => Validation | Promise<Validation>): Schema["validate"] {
  return async (value, signal) => {
    let release: (() => void) | undefined;
    try {
      const copy: unknown = JSON.parse(JSON.stringify(value));
      release = limitReads(copy);
      return await within(validate(copy), signal);
    } catch (error) {
      return listed([["", messageOf(error)]]);
    } finally {
      release?.();
    }
  };
}

function checkShape(schema: unknown, where: string): void {
  if (typeof schema === "boolean") return;
  if (!isObject(schema)) throw new Error(`${where} must be an object such as { type: "string" }`);
  const unknown = [schema.type ?? []].flat().find((type) => !TYPES.includes(type as string));
  if (unknown !== undefined) throw new Error(`${where} has the type "${unknown}"; use one of ${TYPES.join(", ")}`);
  if (schema.required !== undefined && !Array.isArray(schema.required)) {
    throw new Error(`"required" in ${where} must be a list of names`);
  }
  for (const [name, property] of Object.entries(schema.properties ?? {})) checkShape(property, `"${name}"`);
  for (const item of [schema.items ?? []].flat()) checkShape(item, `an item of ${where}`);
}

function listed(issues: Issue[]): Validation {
  const lines = issues.map(([path, message]) => (path ? `${path}: ${message}` : message));
  return { problem: clip(lines.join("; "), MAX_PROBLEM_CHARS) };
}
