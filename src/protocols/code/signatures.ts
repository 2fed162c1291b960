// Tools as the model is shown them: short TypeScript signatures.

import { isObject, type JsonSchema } from "../../core/json.ts";
import type { ToolSpec } from "../../core/record/events.ts";
import { refTarget } from "../../schemas/json-schema.ts";

const IDENTIFIER = /^[\p{ID_Start}_$][\p{ID_Continue}$]*$/u;
const RESERVED = `arguments await break case catch class console const continue debugger default delete do else enum eval
  export extends false finally finish for function if import in instanceof let new null return super switch this throw
  true try typeof undefined var void while with yield Array Date Error JSON Map Math Number Object Promise Set String`;
/** The keywords that a type cannot say, and that a model needs to get a value right. */
const NOTED = ["default", "format", "pattern", "minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum"].concat([
  "minLength",
  "maxLength",
  "minItems",
  "maxItems",
]);
/** Definitions that refer to each other several times would otherwise multiply. */
const MAX_REFERENCES = 50;

/** What each tool is called in a script. A name that JavaScript takes stays as it is. */
export function functionNames(tools: readonly Pick<ToolSpec, "name">[]): Map<string, string> {
  const reserved = new Set(RESERVED.split(/\s+/));
  const taken = new Set([...reserved, ...tools.map(({ name }) => name)]);
  return new Map(
    tools.map(({ name }) => {
      if (IDENTIFIER.test(name) && !reserved.has(name)) return [name, name];
      let alias = name.replace(/[^\p{ID_Continue}$]+/gu, "_").replace(/^(?![\p{ID_Start}_$])/u, "_");
      while (taken.has(alias)) alias += "_";
      taken.add(alias);
      return [name, alias];
    }),
  );
}

export function writeSignatures(tools: readonly ToolSpec[], names: ReadonlyMap<string, string>): string[] {
  return tools.map(({ name, description, input }) => {
    const type = writeType(input);
    const comment = description.trim() ? `// ${oneLine(description)}\n` : "";
    return `${comment}async function ${names.get(name)}(${type === "{}" ? "" : `input: ${type}`})`;
  });
}

export function writeType(root: JsonSchema): string {
  let references = 0;

  function typeOf(given: unknown, within: readonly string[]): string {
    if (!isObject(given)) return "unknown";
    const schema: JsonSchema = given;
    const { $ref, allOf } = schema;
    const each = (schemas: readonly unknown[]) => schemas.map((inner) => typeOf(inner, within));
    if (typeof $ref === "string") {
      if (within.includes($ref) || ++references > MAX_REFERENCES) return "object";
      return typeOf(refTarget($ref, root), [...within, $ref]);
    }
    const values = "const" in schema ? [schema.const] : schema.enum;
    if (values) return values.map((value) => JSON.stringify(value)).join(" | ");
    const branches = schema.anyOf ?? schema.oneOf;
    if (branches && !schema.properties) return [...new Set(each(branches))].join(" | ");
    if (Array.isArray(allOf) && !schema.properties) return each(allOf).join(" & ");
    const types = [schema.type ?? (schema.properties ? "object" : "unknown")].flat();
    const written = types.map((type) => {
      if (type === "object") return objectOf(schema, within);
      if (type !== "array") return type === "integer" ? "number" : type;
      if (Array.isArray(schema.prefixItems)) return `[${each(schema.prefixItems).join(", ")}]`;
      const item = typeOf(schema.items, within);
      return /[|&]/.test(item) ? `(${item})[]` : `${item}[]`;
    });
    return written.join(" | ");
  }

  function objectOf(schema: JsonSchema, within: readonly string[]): string {
    const { properties = {}, required = [], additionalProperties: others } = schema;
    const fields = Object.entries(properties).map(([key, field]) => {
      const name = IDENTIFIER.test(key) ? key : JSON.stringify(key);
      return `${name}${required.includes(key) ? "" : "?"}: ${typeOf(field, within)}${noteOn(field)}`;
    });
    if (isObject(others)) fields.push(`[key: string]: ${typeOf(others, within)}`);
    if (fields.length > 0) return `{ ${fields.join(", ")} }`;
    return schema === root ? "{}" : "object";
  }

  return typeOf(root, ["#"]);
}

function noteOn(field: JsonSchema): string {
  if (!isObject(field)) return "";
  // zod bounds every integer by the safe range, and gives a format its pattern. Neither tells a model anything.
  const tells = (key: string): boolean =>
    key in field && Math.abs(Number(field[key])) !== Number.MAX_SAFE_INTEGER && !(key === "pattern" && field.format);
  const notes = [field.description ?? "", ...NOTED.filter(tells).map((key) => `${key} ${JSON.stringify(field[key])}`)];
  const note = oneLine(notes.filter(Boolean).join("; ")).replaceAll("*/", "* /");
  return note && ` /* ${note} */`;
}

const oneLine = (text: string): string => text.replace(/\s+/g, " ").trim();
