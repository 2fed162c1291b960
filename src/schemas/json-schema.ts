import { isObject, type JsonSchema } from "../core/json.ts";

const MAX_HOPS = 32;

/** JSON on one line with a space after each colon and comma, which is how models have most often seen it. */
export function spacedJson(value: unknown): string {
  return JSON.stringify(value, null, 1).replace(/(,?)\n */g, (_line, comma) => (comma ? ", " : ""));
}

/** What one `$ref` points to within `root`, or undefined if it leads elsewhere or nowhere. */
export function refTarget(ref: string, root: JsonSchema): unknown {
  const [start, ...path] = ref.split("/");
  if (start !== "#") return undefined;
  const keys = path.map((key) => key.replaceAll("~1", "/").replaceAll("~0", "~"));
  return keys.reduce<unknown>((node, key) => (node as JsonSchema | undefined)?.[key], root);
}

/** The schema at the end of a chain of references. A broken chain gives `true`, which allows anything. */
export function followRef(schema: unknown, root: JsonSchema): unknown {
  let target = schema;
  for (let hops = 0; isObject(target) && typeof target.$ref === "string"; hops++) {
    if (hops === MAX_HOPS) return true;
    target = refTarget(target.$ref, root) ?? true;
  }
  return target;
}

const ONE_OR_LIST = new Set(
  "items prefixItems additionalItems contains additionalProperties propertyNames anyOf oneOf allOf not if then else".split(
    " ",
  ),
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

/** One schema for an `allOf`: fields add up, and of any other keyword the last wins. */
export function mergeAllOf({ allOf, ...own }: JsonSchema, root: JsonSchema, depth = 0): JsonSchema {
  if (!Array.isArray(allOf) || depth === MAX_HOPS) return own;
  const parts = allOf.map((part) => followRef(part, root)).filter(isObject);
  const all = [own, ...parts.map((part) => mergeAllOf(part, root, depth + 1))];
  const merged: JsonSchema = Object.assign({}, ...all);
  if (merged.properties) merged.properties = Object.assign({}, ...all.map(({ properties }) => properties));
  if (merged.required) merged.required = all.flatMap(({ required = [] }) => required);
  return merged;
}
