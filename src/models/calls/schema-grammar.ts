// JSON Schema as a GBNF grammar. What a grammar cannot say, such as `pattern`, is left to the loop's validation.
import { isObject, type JsonSchema } from "../../core/json.ts";
import { followRef, mergeAllOf, spacedJson } from "../../schemas/json-schema.ts";

/** llama.cpp refuses to repeat anything 2,000 times, and counts the rules around a repeat too. */
const MAX_REPEATS = 1900;
const MAX_LISTED_INTEGERS = 256;

/** Spacing is fixed, as models have most often seen it, so that it need not be sampled. */
const COMMON = String.raw`
comma ::= ", "
char ::= [^"\\\x00-\x1f\x7f] | "\\" (["\\/bfnrt] | "u" [0-9a-fA-F]{4})
string ::= "\"" char* "\""
natural ::= "0" | [1-9] [0-9]{0,14}
fraction ::= ("." [0-9]{1,15})? ([eE] [-+]? [0-9]{1,2})?
boolean ::= "true" | "false"
member ::= string ": " value
value ::= string | "-"? natural fraction | boolean | "null" | "[" (value (comma value)*)? "]" | "{" (member (comma member)*)? "}"
date ::= [0-9]{4} "-" ("0" [1-9] | "1" [0-2]) "-" ("0" [1-9] | [12] [0-9] | "3" [01])
time ::= ([01] [0-9] | "2" [0-3]) ":" [0-5] [0-9] ":" [0-5] [0-9] ("." [0-9]{1,3})? ("Z" | [-+] [01] [0-9] ":" [0-5] [0-9])
date-time ::= date "T" time
hex ::= [0-9a-fA-F]
uuid ::= hex{8} "-" hex{4} "-" hex{4} "-" hex{4} "-" hex{12}
`;
const FORMATS: readonly unknown[] = ["date", "time", "date-time", "uuid"];
const QUOTE = String.raw`"\""`;

export function toGrammar(schema: JsonSchema): string {
  const grammar = new Grammar();
  return grammar.write(grammar.rule(schema, schema));
}

/** Exactly this value, as JSON. A GBNF literal escapes what JSON text can hold in the same way as JSON does. */
const literal = (value: unknown): string => JSON.stringify(spacedJson(value));
export const either = (choices: string[]): string => `(${choices.join(" | ")})`;

export function repeat(item: string, min: number, max: number): string {
  if (max <= 0) return "";
  return `${item}{${Math.min(Math.max(0, min), MAX_REPEATS)},${max > MAX_REPEATS ? "" : max}}`;
}

/** The rules of one grammar, which may hold several schemas. */
export class Grammar {
  readonly #rules: string[] = [];
  readonly #names = new Map<unknown, string>();
  #root: JsonSchema = {};

  /** The name of a rule for `schema`, whose references lead into `root`. */
  rule(schema: unknown, root: JsonSchema): string {
    if (root !== this.#root) this.#names.clear();
    this.#root = root;
    return this.#rule(schema);
  }

  add(body: string): string {
    return `r${this.#rules.push(body) - 1}`;
  }

  write(root: string): string {
    return `root ::= ${root}\n${this.#rules.map((body, i) => `r${i} ::= ${body}`).join("\n")}${COMMON}`;
  }

  /** The rule is named before it is written, so that a schema may refer to itself. */
  #rule(given: unknown): string {
    const schema = followRef(given, this.#root);
    if (!isObject(schema)) return "value";
    const known = this.#names.get(schema);
    if (known) return known;
    const index = this.#rules.push("") - 1;
    this.#names.set(schema, `r${index}`);
    this.#rules[index] = this.#body(mergeAllOf(schema, this.#root));
    return `r${index}`;
  }

  #body(schema: JsonSchema): string {
    if ("const" in schema) return literal(schema.const);
    if (schema.enum?.length) return either(schema.enum.map(literal));
    const excluded = isObject(schema.not) ? schema.not.const : undefined;
    if (typeof excluded === "string") return `${QUOTE} ${otherString(excluded)} ${QUOTE}`;
    if (typeof excluded === "number") return otherNumber(String(excluded));
    const { anyOf, oneOf, ...common } = schema;
    const branches = anyOf ?? oneOf;
    if (branches?.length) {
      const sharesRules = "type" in common || "properties" in common;
      return either(branches.map((branch) => this.#rule(sharesRules ? { allOf: [common, branch] } : branch)));
    }
    const type = schema.type ?? (schema.properties ? "object" : schema.items ? "array" : "any");
    return either([type].flat().map((one) => this.#typed(one, schema)));
  }

  #typed(type: string, schema: JsonSchema): string {
    switch (type) {
      case "object":
        return this.#object(schema);
      case "array":
        return this.#array(schema);
      case "string":
        if (FORMATS.includes(schema.format)) return `${QUOTE} ${schema.format} ${QUOTE}`;
        return `${QUOTE} ${repeat("char", Number(schema.minLength ?? 0), Number(schema.maxLength ?? Infinity))} ${QUOTE}`;
      case "integer":
      case "number":
        return numeric(type, schema);
      case "boolean":
        return "boolean";
      case "null":
        return '"null"';
      default:
        return "value";
    }
  }

  /** Fields come in the schema's order, and any that is optional may be left out. */
  #object({ properties, required = [], additionalProperties, maxProperties }: JsonSchema): string {
    const names = [...new Set([...Object.keys(properties ?? {}), ...required])].filter(
      (name) => (properties?.[name] as unknown) !== false,
    );
    if (names.length === 0) {
      if (additionalProperties === false || (properties && !additionalProperties)) return '"{}"';
      const member = this.add(`string ": " ${this.#rule(additionalProperties)}`);
      return `"{" ${this.#list(member, 0, Number(maxProperties ?? Infinity))} "}"`;
    }
    // From the last field back: `first` is what may open the object, and `rest` what may follow a field.
    let [first, rest] = ['""', '""'];
    for (const name of names.toReversed()) {
      const field = `${literal(name)} ": " ${this.#rule(properties?.[name])}`;
      const isRequired = required.includes(name);
      first = this.add(isRequired ? `${field} ${rest}` : `${field} ${rest} | ${first}`);
      rest = this.add(isRequired ? `comma ${field} ${rest}` : `(comma ${field})? ${rest}`);
    }
    return `"{" ${first} "}"`;
  }

  #array({ items, prefixItems, minItems = 0, maxItems = Infinity }: JsonSchema): string {
    const tuple: unknown = prefixItems ?? items;
    if (Array.isArray(tuple)) return `"[" ${tuple.map((item) => this.#rule(item)).join(" comma ")} "]"`;
    return `"[" ${this.#list(this.#rule(items), Number(minItems), Number(maxItems))} "]"`;
  }

  #list(item: string, min: number, max: number): string {
    if (max <= 0) return "";
    const some = `${item} ${repeat(this.add(`comma ${item}`), min - 1, max - 1)}`;
    return min > 0 ? some : `(${some})?`;
  }
}

/** A short range of integers is listed. Of any other range, only the sign is enforced. */
function numeric(type: string, { minimum, maximum, exclusiveMinimum, exclusiveMaximum }: JsonSchema): string {
  const bound = (value: unknown, fallback: number): number => (typeof value === "number" ? value : fallback);
  const [above, below] = [bound(exclusiveMinimum, -Infinity), bound(exclusiveMaximum, Infinity)];
  const low = Math.max(Math.ceil(bound(minimum, -Infinity)), Math.floor(above) + 1);
  const high = Math.min(Math.floor(bound(maximum, Infinity)), Math.ceil(below) - 1);
  if (type === "integer" && high >= low && high - low < MAX_LISTED_INTEGERS) {
    return either(Array.from({ length: high - low + 1 }, (_, i) => literal(low + i)));
  }
  const sign = Math.max(bound(minimum, -Infinity), above) >= 0 ? "" : '"-"? ';
  return type === "integer" ? `${sign}natural` : `${sign}natural fraction`;
}

/** A character as it stands in a class. */
export const inClass = (character: string): string =>
  `\\U${(character.codePointAt(0) as number).toString(16).padStart(8, "0")}`;

/** The inside of any string but `text`: it ends sooner, departs from it, or goes on after it. */
function otherString(text: string): string {
  return [...text].reduceRight((rest, character) => {
    const written = JSON.stringify(character).slice(1, -1);
    const escapes = written.length > character.length ? "" : String.raw` | "\\" ["\\/bfnrt]`;
    const other = String.raw`([^"\\\x00-\x1f${inClass(character)}]${escapes}) char*`;
    return `(${other} | ${JSON.stringify(written)} ${rest})?`;
  }, "char+");
}

/** Any number that is not written as `digits`. That it is well formed is left to validation. */
function otherNumber(digits: string): string {
  const rule = [...digits].reduceRight((rest, digit) => {
    const others = [..."-.0123456789"].filter((one) => one !== digit).join("");
    return `([${others}] [0-9.]{0,15} | "${digit}" ${rest})?`;
  }, "[0-9.]{1,15}");
  return rule.slice(0, -1);
}
