import { isObject, type JsonSchema } from "../../core/json.ts";
import { followRef } from "../../schemas/json-schema.ts";
import { asSchema, both } from "./merge.ts";

/** Definitions that each use the next one twice double at every level. */
const MAX_COPIED_SCHEMAS = 1000;
const MAX_DEPTH = 16;

const ONE_OR_LIST = new Set(
  "items prefixItems additionalItems contains additionalProperties anyOf oneOf allOf not if then else".split(" "),
);
const BY_NAME = new Set(["properties", "patternProperties", "dependentSchemas", "$defs", "definitions"]);

/** A copy with `change` applied to each schema directly inside. A field's name, or a default, is never a keyword. */
export function mapInner(schema: JsonSchema, change: (inner: JsonSchema) => JsonSchema): JsonSchema {
  const one = (inner: unknown) => (isObject(inner) ? change(inner) : inner);
  const entries = Object.entries(schema).map(([keyword, value]) => {
    if (ONE_OR_LIST.has(keyword)) return [keyword, Array.isArray(value) ? value.map(one) : one(value)];
    if (!BY_NAME.has(keyword) || !isObject(value)) return [keyword, value];
    return [keyword, Object.fromEntries(Object.entries(value).map(([name, inner]) => [name, one(inner)]))];
  });
  return Object.fromEntries(entries);
}

/** Each `$ref` written out, as deep as the limit allows. Where it leads back to itself, only its type is left. */
export function withoutRefs(root: JsonSchema, maxDepth = MAX_DEPTH): JsonSchema {
  let copied = 0;
  const write = (schema: JsonSchema, within: unknown[]): JsonSchema => {
    if (within.length > 0) copied++;
    const { $ref, $defs: _defs, definitions: _definitions, ...own } = schema;
    const written = mapInner(own, (inner) => write(inner, within));
    if (typeof $ref !== "string") return written;
    const target = asSchema(followRef(schema, root));
    const stops = within.includes(target) || within.length >= maxDepth || copied > MAX_COPIED_SCHEMAS;
    return both(stops ? { ...(target.type && { type: target.type }) } : write(target, [...within, target]), written);
  };
  const written = write(root, []);
  return copied > MAX_COPIED_SCHEMAS && maxDepth > 1 ? withoutRefs(root, maxDepth >> 1) : written;
}

/** Whether a reference that led somewhere in `original` no longer does in `changed`. */
export function losesRef(changed: JsonSchema, original: JsonSchema): boolean {
  let isLost = false;
  const visit = (schema: JsonSchema): JsonSchema => {
    if (schema.$ref && followRef(schema, changed) === true && followRef(schema, original) !== true) isLost = true;
    return mapInner(schema, visit);
  };
  visit(changed);
  return isLost;
}
