// A copy of a schema in a server's dialect. Only the model sees it: input is validated against the user's own.

import type { ModelTool } from "../../core/contracts/model.ts";
import { isObject, type JsonSchema } from "../../core/json.ts";
import { mapInner } from "../../schemas/json-schema.ts";
import type { Dialect } from "./dialects.ts";
import { asSchema, both, either, flattened, listOf, requiredOf, valuesOf } from "./merge.ts";
import { losesRef, withoutRefs } from "./refs.ts";

/** Keywords that move into the description when a dialect lacks them. */
const DESCRIBED = new Set(
  "enum format default pattern nullable minimum maximum exclusiveMinimum exclusiveMaximum multipleOf minLength maxLength minItems maxItems uniqueItems additionalProperties".split(
    " ",
  ),
);

/** A tool that the dialect takes as it is comes back equal, in the same order. */
export function fitTool(tool: ModelTool, dialect: Dialect): ModelTool {
  if (dialect.keywords) return fitTop(tool, withoutRefs(tool.input), (top) => trimmed(top, dialect));
  const fitted = fitTop(tool, tool.input, withItems);
  return losesRef(fitted.input, tool.input) ? fitTop(tool, withoutRefs(tool.input), withItems) : fitted;
}

export function fitReply(schema: JsonSchema, dialect: Dialect): JsonSchema {
  return dialect.replies ? trimmed(withoutRefs(schema), dialect) : schema;
}

function fitTop(tool: ModelTool, schema: JsonSchema, fit: (top: JsonSchema) => JsonSchema): ModelTool {
  const { not: _not, enum: _enum, const: _const, ...top } = flattened(schema, schema);
  if (top.description === schema.description) return { ...tool, input: fit({ ...top, type: "object" }) };
  // Some templates show no description but the tool's own.
  const { description, ...rest } = top;
  return { ...tool, description: `${tool.description}\n${description}`, input: fit({ ...rest, type: "object" }) };
}

function withItems(schema: JsonSchema): JsonSchema {
  const { items, additionalItems, ...rest } = schema;
  if (Array.isArray(items)) return withItems({ ...rest, prefixItems: items, items: additionalItems as JsonSchema });
  const lacksItems = [schema.type].flat().includes("array") && (items === undefined || (items as unknown) === true);
  return mapInner(lacksItems ? { ...schema, items: {} } : schema, withItems);
}

/** For a schema without references. */
function trimmed(schema: JsonSchema, dialect: Dialect): JsonSchema {
  const { allOf, anyOf, oneOf, ...own } = schema;
  const branches = listOf(anyOf ?? oneOf);
  if (own.properties && (allOf || branches.length > 0)) return trimmed(flattened(schema, schema), dialect);
  if (allOf) return trimmed(listOf(allOf).reduce(both, { ...own, anyOf: anyOf ?? oneOf }), dialect);

  const choices = branches.length > 0 ? branches : Array.isArray(own.type) ? own.type.map((type) => ({ type })) : [];
  if (choices.length === 0) return trimmedChoice(own, dialect);
  const others = choices.filter(({ type }) => type !== "null");
  const shared = others.length < choices.length ? { ...own, nullable: true } : own;
  return either(others.map((choice) => trimmed(both(shared, choice), dialect)));
}

function trimmedChoice(schema: JsonSchema, dialect: Dialect): JsonSchema {
  const { properties, items, prefixItems, required: _required, enum: _enum, ...own } = schema;
  const values = valuesOf(schema)?.filter((value) => value !== null);
  const isText = values?.every((value) => typeof value === "string");
  const choice: JsonSchema = { ...own, ...(values?.length && { enum: values }) };
  choice.type ??= properties ? "object" : items || prefixItems ? "array" : isText ? "string" : undefined;
  if (choice.type === "object" && isObject(properties)) Object.assign(choice, trimmedFields(schema, dialect));
  if (choice.type === "array") {
    const members = listOf([prefixItems, items].flat().filter(Boolean));
    const item = either(members.map((member) => trimmed(member, dialect)));
    choice.items = item.type || item.anyOf || item.enum ? item : { ...item, ...dialect.anyItem };
  }
  const takesEnum = !dialect.stringEnums || (isText && !values?.includes(""));
  return keeping(choice, (keyword) =>
    Boolean(dialect.keywords?.includes(keyword) && (keyword !== "enum" || takesEnum)),
  );
}

function trimmedFields(schema: JsonSchema, dialect: Dialect): JsonSchema {
  const fields: [string, JsonSchema][] = [];
  const words = schema.description ? [schema.description] : [];
  for (const [name, given] of Object.entries(schema.properties ?? {})) {
    const field = trimmed(asSchema(given), dialect);
    const verb = requiredOf(schema).includes(name) ? "needs" : "takes";
    if (dialect.fieldNames?.test(name) ?? true) fields.push([name, field]);
    else words.push(`It also ${verb} the field ${JSON.stringify(name)}: ${JSON.stringify(field)}`);
  }
  const properties = Object.fromEntries(fields);
  const required = schema.required && requiredOf(schema).filter((name) => Object.hasOwn(properties, name));
  return { properties, required, description: words.join(" ") || undefined };
}

function keeping(schema: JsonSchema, isKept: (keyword: string) => boolean): JsonSchema {
  const entries = Object.entries(schema).filter(([, value]) => value !== undefined);
  const kept = Object.fromEntries(entries.filter(([keyword]) => isKept(keyword)));
  const described = entries
    .filter(([keyword, value]) => !isKept(keyword) && DESCRIBED.has(keyword) && saysSomething(keyword, value))
    .map(([keyword, value]) => `${keyword}: ${JSON.stringify(value)}`);
  return described.length > 0 ? both(kept, { description: `(${described.join(", ")})` }) : kept;
}

/** zod bounds every integer by the safe range, and closes or opens every object. */
function saysSomething(keyword: string, value: unknown): boolean {
  if (keyword === "additionalProperties") return isObject(value) && Object.keys(value).length > 0;
  return value !== null && !(typeof value === "number" && Math.abs(value) === Number.MAX_SAFE_INTEGER);
}
