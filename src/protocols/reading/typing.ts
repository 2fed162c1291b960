// Gives values the types that their schema asks for, where nothing is lost. The rest is left for validation to refuse.

import { clip, isObject, type Json, type JsonSchema } from "../../core/json.ts";
import { refTarget } from "../../schemas/json-schema.ts";
import { losesDigits } from "../../text/digits.ts";
import { Unreadable } from "./cursor.ts";
import { parseLiteral } from "./literal.ts";

const MAX_SCHEMA_DEPTH = 8;
const MAX_VALUE_DEPTH = 64;

/** A schema, with its references followed and its unions laid side by side. */
export class Shape {
  /** Empty if any type will do. */
  readonly types: ReadonlySet<string>;
  readonly #branches: JsonSchema[];
  readonly #root: JsonSchema;
  readonly #fields = new Map<string, Shape>();
  #items: Shape | undefined;

  constructor(root: JsonSchema, schemas: readonly unknown[] = [root]) {
    this.#root = root;
    // Each once: the branches of a recursive union lead to the same ones, and would double at each level.
    this.#branches = [...new Set(schemas.flatMap((schema) => branchesOf(schema, root, 0)))];
    this.types = new Set(this.#branches.flatMap(declaredTypes));
  }

  /** In the schema's order. */
  get names(): string[] {
    return [...new Set(this.#branches.flatMap((branch) => Object.keys(branch.properties ?? {})))];
  }

  has(name: string): boolean {
    return this.#branches.some((branch) => Object.hasOwn(branch.properties ?? {}, name));
  }

  requires(name: string): boolean {
    return this.#branches.some((branch) => Array.isArray(branch.required) && branch.required.includes(name));
  }

  field(name: string): Shape {
    const key = this.has(name) ? `.${name}` : "other";
    const schemasOf = (branch: JsonSchema) =>
      key === "other" ? branch.additionalProperties : branch.properties?.[name];
    const shape = this.#fields.get(key) ?? new Shape(this.#root, this.#branches.map(schemasOf));
    this.#fields.set(key, shape);
    return shape;
  }

  get items(): Shape {
    this.#items ??= new Shape(
      this.#root,
      this.#branches.flatMap((branch) => [branch.items, branch.prefixItems].flat()),
    );
    return this.#items;
  }

  allows(value: Json): boolean {
    if (this.types.size === 0 || this.types.has(typeOf(value))) return true;
    return Number.isInteger(value) && this.types.has("integer");
  }
}

function branchesOf(schema: unknown, root: JsonSchema, depth: number): JsonSchema[] {
  if (!isObject(schema) || depth > MAX_SCHEMA_DEPTH) return [];
  const { $ref, anyOf, oneOf, allOf } = schema;
  const inner = [typeof $ref === "string" ? refTarget($ref, root) : [], anyOf, oneOf, allOf].flat();
  return [schema, ...inner.flatMap((branch) => branchesOf(branch, root, depth + 1))];
}

function declaredTypes(schema: JsonSchema): string[] {
  return schema.type ? [schema.type].flat() : (schema.enum ?? ("const" in schema ? [schema.const] : [])).map(typeOf);
}

function typeOf(value: unknown): string {
  return value === null ? "null" : Array.isArray(value) ? "array" : typeof value;
}

/** A string may become a number, a boolean, a list or an object. Nothing ever becomes a string. Throws `Unreadable`. */
export function typed(value: Json, shape: Shape, depth = 0): Json {
  if (shape.types.size === 0 && !isObject(value)) return value;
  if (typeof value === "string") return shape.allows(value) ? value : fromText(value, shape, depth);
  if (typeof value !== "object" || value === null || depth > MAX_VALUE_DEPTH) return value;
  if (Array.isArray(value)) return value.map((item) => typed(item, shape.items, depth + 1));
  const entries: [string, Json][] = [];
  for (const [name, item = null] of Object.entries(value)) {
    const field = shape.field(name);
    // Models write null for an optional field that they mean to leave out.
    if (item === null && shape.has(name) && !shape.requires(name) && !field.allows(null)) continue;
    entries.push([name, typed(item, field, depth + 1)]);
  }
  return Object.fromEntries(entries);
}

/** Text that had no quotes: a string if only that will do, and otherwise the literal that it spells. */
export function typedBare(text: string, shape: Shape): Json {
  return shape.types.has("string") && shape.types.size === 1 ? text : fromText(text, shape, 0);
}

function fromText(text: string, shape: Shape, depth: number): Json {
  if (/^[０-９]{1,15}$/.test(text) && !shape.allows(text)) return fromText(text.normalize("NFKC"), shape, depth);
  if (!/^\s*(?:[-+.\d[{(]|(?:true|false|null|none)\s*$)/i.test(text)) return text;
  if (losesDigits(text.trim())) {
    if (shape.allows(text) || !shape.allows(0)) return text;
    throw new Unreadable(
      `The number ${clip(text.trim(), 60)} has too many digits to be passed on exactly, so it was not used. This field keeps 15 digits. Round a measurement, but never an id: say that it cannot be given.`,
    );
  }
  const value = parseLiteral(text);
  return value instanceof Unreadable || !shape.allows(value) ? text : typed(value, shape, depth + 1);
}
