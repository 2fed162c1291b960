import type { JsonSchema } from "../../core/json.ts";
import { followRef, mapInner } from "../../schemas/json-schema.ts";
import { asSchema, both } from "./merge.ts";

/** Definitions that each use the next one twice double at every level. */
const MAX_COPIED_SCHEMAS = 1000;
const MAX_DEPTH = 16;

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
