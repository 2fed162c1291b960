import { isObject, type JsonSchema } from "../core/json.ts";

const MAX_HOPS = 32;

/** JSON on one line with a space after each colon and comma, which is how models have most often seen it. */
export function spacedJson(value: unknown): string {
  return JSON.stringify(value, null, 1).replace(/(,?)\n */g, (_line, comma) => (comma ? ", " : ""));
}

/** What a schema's `$ref` points to within `root`. One that leads elsewhere, or nowhere, allows anything. */
export function followRef(schema: unknown, root: JsonSchema): unknown {
  let target = schema;
  for (let hops = 0; isObject(target) && typeof target.$ref === "string"; hops++) {
    const [start, ...path] = target.$ref.split("/");
    if (start !== "#" || hops === MAX_HOPS) return true;
    const keys = path.map((key) => key.replaceAll("~1", "/").replaceAll("~0", "~"));
    target = keys.reduce<unknown>((node, key) => (node as JsonSchema | undefined)?.[key], root) ?? true;
  }
  return target;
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
