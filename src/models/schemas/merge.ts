// Several schemas as one. The result may allow more than they did, since input is validated against the original.
import { clip, isObject, type JsonSchema } from "../../core/json.ts";
import { followRef } from "../../schemas/json-schema.ts";

const MAX_FORMS_CHARS = 1000;

/** `true` and `false` are schemas too. */
export const asSchema = (schema: unknown): JsonSchema => (isObject(schema) ? schema : {});
export const listOf = (schemas: unknown): JsonSchema[] => (Array.isArray(schemas) ? schemas.map(asSchema) : []);
export const requiredOf = ({ required }: JsonSchema): readonly string[] => (Array.isArray(required) ? required : []);
export const valuesOf = (schema: JsonSchema): readonly unknown[] | undefined =>
  "const" in schema ? [schema.const] : Array.isArray(schema.enum) ? schema.enum : undefined;

const fieldsOf = ({ properties }: JsonSchema) =>
  new Map(Object.entries(asSchema(properties)).map(([name, field]) => [name, asSchema(field)]));
const distinct = <Item>(items: Item[]): Item[] => [...new Map(items.map((it) => [JSON.stringify(it), it])).values()];

/** For a value that fits both. Fields and descriptions add up, and of any other keyword the second wins. */
export function both(first: JsonSchema, second: JsonSchema): JsonSchema {
  const merged = { ...first, ...second };
  if (first.properties && second.properties) {
    const fields = fieldsOf(first);
    for (const [name, field] of fieldsOf(second)) fields.set(name, both(fields.get(name) ?? {}, field));
    merged.properties = Object.fromEntries(fields);
  }
  if (merged.required) merged.required = distinct([...requiredOf(first), ...requiredOf(second)]);
  if (first.description && second.description)
    merged.description = distinct([first.description, second.description]).join(" ");
  return merged;
}

/** For a value that fits any. Choices that differ only in their values become one `enum`. */
export function either(schemas: JsonSchema[]): JsonSchema {
  const choices = distinct(
    schemas.flatMap((it) => (it.anyOf && Object.keys(it).length === 1 ? listOf(it.anyOf) : [it])),
  );
  if (choices.length < 2) return choices[0] ?? {};
  const [rest, other] = distinct(choices.map(({ const: _const, enum: _enum, ...rest }) => rest));
  if (other || !choices.every(valuesOf)) return { anyOf: choices };
  return { ...rest, enum: distinct(choices.flatMap((choice) => valuesOf(choice) ?? [])) };
}

/** One object with the fields of all its branches. Its description says which of them go together. */
export function flattened(schema: JsonSchema, root: JsonSchema, known = new Map<unknown, JsonSchema>()): JsonSchema {
  const seen = known.get(schema);
  if (seen) return seen;
  known.set(schema, {});
  const { $ref, allOf, anyOf, oneOf, ...own } = schema;
  const inner = (part: JsonSchema) => flattened(part, root, known);
  const parts = [...($ref ? [asSchema(followRef(schema, root))] : []), ...listOf(allOf)];
  let merged = parts.map(inner).reduce(both, own);
  for (const union of [anyOf, oneOf]) {
    const branches = listOf(union).map(inner);
    const objects = branches.filter(({ type = "object" }) => [type].flat().includes("object"));
    if (objects.length > 0) merged = both(merged, sideBySide(objects, merged));
  }
  known.set(schema, merged);
  return merged;
}

function sideBySide(branches: JsonSchema[], shared: JsonSchema): JsonSchema {
  const fields = branches.map(fieldsOf);
  const sharedFields = fieldsOf(shared);
  const properties = distinct(fields.flatMap((each) => [...each.keys()])).flatMap((name) => {
    const variants = fields.map((each) => each.get(name)).filter((field) => field !== undefined);
    // What only some branches add to a shared field does not hold for the others.
    return sharedFields.has(name) && variants.length < fields.length ? [] : [[name, either(variants)] as const];
  });
  const required = branches.map(requiredOf).reduce((all, own) => all.filter((name) => own.includes(name)));
  const forms = `Give the fields of one of these forms: ${branches.map(formOf).join(" or ")}.`;
  return {
    properties: Object.fromEntries(properties),
    ...(required.length > 0 && { required }),
    ...(branches.length > 1 && { description: clip(forms, MAX_FORMS_CHARS) }),
  };
}

/** Such as `{kind: "letter", street, floor?}`. */
function formOf(branch: JsonSchema): string {
  const fields = fieldsOf(branch);
  const required = requiredOf(branch);
  const names = distinct([...fields.keys(), ...required]).map((name) => {
    const values = valuesOf(fields.get(name) ?? {});
    return `${name}${required.includes(name) ? "" : "?"}${values?.length === 1 ? `: ${JSON.stringify(values[0])}` : ""}`;
  });
  return `{${names.join(", ")}}${branch.description ? ` (${branch.description})` : ""}`;
}
