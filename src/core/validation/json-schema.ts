import { dereference, type OutputUnit, type Schema, type SchemaDraft, validate } from "@cfworker/json-schema";
import { warn } from "../errors.ts";
import { isObject } from "../json.ts";
import { unicodePattern } from "./pattern.ts";

export type Issue = [path: string, message: string];

type Lookup = Record<string, Schema | boolean>;

/** Gives a function that lists what is wrong with a value, if anything is. */
export function jsonValidator(schema: object): (value: unknown) => Issue[] | undefined {
  // The validator writes to its schema, and so do we.
  const copy = JSON.parse(JSON.stringify(schema)) as Schema;
  const lookup = dereference(copy);
  const parts = [...new Set(Object.values(lookup))].filter((part) => typeof part === "object");
  const branches = parts.flatMap(({ anyOf, oneOf }) => [anyOf ?? [], oneOf ?? []].flat());
  for (const part of parts) respellPatterns(part);
  const guards = [...new Set(branches.map((branch) => resolved(branch, lookup)))].map((each) => guardOf(each, lookup));
  for (const install of guards) install();
  const draft = draftOf(String(copy.$schema));
  return (value) => {
    const { valid, errors } = validate(value, copy, draft, lookup, false);
    return valid ? undefined : explain(errors);
  };
}

const draftOf = (uri: string): SchemaDraft => (/draft-04/.test(uri) ? "4" : /draft-0[67]/.test(uri) ? "7" : "2020-12");

function respellPatterns(part: Schema): void {
  const respelled = (pattern: string): string => {
    const usable = unicodePattern(pattern);
    if (usable === undefined) warn(`JavaScript cannot read the pattern ${pattern}, so no text will fit. Rewrite it.`);
    return usable ?? pattern;
  };
  if (typeof part.pattern === "string") part.pattern = respelled(part.pattern);
  if (!isObject(part.patternProperties)) return;
  const entries = Object.entries(part.patternProperties);
  part.patternProperties = Object.fromEntries(entries.map(([pattern, inner]) => [respelled(pattern), inner]));
}

function resolved(part: Schema | boolean, lookup: Lookup): Schema {
  const target = typeof part === "object" && part?.__absolute_ref__ ? lookup[part.__absolute_ref__] : part;
  return isObject(target) ? target : {};
}

/**
 * The validator goes down every branch of a union, which doubles its work at each level of a recursive one. This makes
 * a branch check its recursive fields only once its plain fields fit. All are planned before any is changed.
 */
function guardOf(branch: Schema, lookup: Lookup): () => void {
  const fields = Object.entries(branch.properties ?? {});
  const deep = fields.filter(([, field]) => JSON.stringify(resolved(field, lookup)).includes('"$ref"'));
  return () => {
    if (deep.length === 0) return;
    branch.properties = { ...branch.properties, ...Object.fromEntries(deep.map(([name]) => [name, true])) };
    const { required, properties, additionalProperties, patternProperties } = branch;
    const plain = { required, properties, additionalProperties, patternProperties };
    // biome-ignore lint/suspicious/noThenProperty: it is JSON Schema's keyword
    branch.allOf = [...(branch.allOf ?? []), { if: plain, then: { properties: Object.fromEntries(deep) } }];
  };
}

/** The validator reports every level above a fault, and calls a known field with a bad value "additional" too. */
function explain(errors: OutputUnit[]): Issue[] {
  const leaves = errors.filter(
    ({ keyword }) => !/^(properties|items|additionalProperties|\$ref|allOf|if)$/.test(keyword),
  );
  const faulty = new Set<string>();
  for (const { keyword, instanceLocation } of leaves) {
    let place = keyword === "false" ? "" : instanceLocation;
    for (; place && !faulty.has(place); place = place.slice(0, Math.max(0, place.lastIndexOf("/")))) faulty.add(place);
  }
  return leaves
    .filter(({ keyword, instanceLocation }) => keyword !== "false" || !faulty.has(instanceLocation))
    .map(({ keyword, instanceLocation, error }) => [
      decodeURI(instanceLocation).slice(2).replaceAll("/", "."),
      keyword === "false" ? "No such field is allowed." : error.replace(/^Instance/, "The value"),
    ]);
}
