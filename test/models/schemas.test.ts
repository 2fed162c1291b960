import { Validator } from "@cfworker/json-schema";
import fc from "fast-check";
import { expect, test } from "vitest";
import { DIALECTS } from "../../src/models/schemas/dialects.ts";
import { fitTool } from "../../src/models/schemas/fit.ts";

const NAMES = Object.keys(DIALECTS);
const fit = (input: object, name: string) => fitTool({ name: "t", description: "T.", input }, DIALECTS[name]).input;
const object = (properties: object, more = {}) => ({ type: "object", properties, ...more });
const check = (property, numRuns) => fc.assert(property, { seed: 20261229, numRuns });
const fits = (value: unknown, schema: object) =>
  new Validator(structuredClone(schema), "2020-12").validate(value).valid;

// Each sample is a schema with a value that fits it.
const $defs = {
  word: { type: "string", minLength: 1 },
  tree: object({ leaves: { type: "array", items: { $ref: "#/$defs/tree" } } }),
};
const LEAVES = [
  [{ type: "string", format: "date", description: "A day." }, "2026-01-31"],
  [{ type: "integer", enum: [7, 8] }, 8],
  [{ enum: ["a", 1] }, 1],
  [{ enum: ["", "b"] }, ""],
  [{ const: "c" }, "c"],
  [{ type: "number", exclusiveMinimum: 0 }, 0.5],
  [{ type: ["string", "null"] }, "d"],
  [{ type: ["boolean", "array"] }, true],
  [{ type: "array" }, ["e"]],
  [{ type: "object", additionalProperties: { type: "integer" } }, { f: 1 }],
  [{ $ref: "#/$defs/word", description: "A word." }, "g"],
  [{ $ref: "#/$defs/tree" }, { leaves: [{ leaves: [{}] }] }],
  [true, 3],
];
/** Some fields are named like keywords. */
const FIELDS = [
  ["a", "items", "$ref"],
  ["b", "anyOf", "type"],
];
const objectOf = (inner, names) =>
  fc.dictionary(fc.constantFrom(...names), inner, { noNullPrototype: true }).map((fields) => {
    const part = (at) => Object.fromEntries(Object.entries(fields).map(([name, sample]) => [name, sample[at]]));
    return [object(part(0), { required: Object.keys(fields) }), part(1)];
  });
const { top } = fc.letrec((tie) => ({
  any: fc.oneof({ maxDepth: 3 }, fc.constantFrom(...LEAVES), tie("list"), tie("tuple"), tie("union"), tie("top")),
  list: tie("any").map(([items, value]) => [{ type: "array", items }, [value]]),
  tuple: fc
    .tuple(tie("any"), tie("any"), fc.constantFrom("items", "prefixItems"))
    .map(([a, b, keyword]) => [{ type: "array", [keyword]: [a[0], b[0]] }, [a[1], b[1]]]),
  union: fc.tuple(tie("any"), tie("any")).map(([a, b]) => [{ anyOf: [a[0], b[0], { type: "null" }] }, b[1]]),
  top: fc
    .tuple(objectOf(tie("any"), FIELDS[0]), objectOf(tie("any"), FIELDS[0]), objectOf(tie("any"), FIELDS[1]))
    .chain(([a, rival, b]) =>
      fc.constantFrom(
        a,
        [{ anyOf: [rival[0], a[0]] }, a[1]],
        [{ allOf: [a[0], b[0]] }, { ...a[1], ...b[1] }],
        [
          { ...b[0], anyOf: [a[0], rival[0]] },
          { ...a[1], ...b[1] },
        ],
      ),
    ),
}));
const sample = top.map(([schema, value]) => [{ ...schema, $defs }, value]);

function* everySchema(schema) {
  if (typeof schema !== "object") return;
  yield schema;
  const { properties = {}, items = [], prefixItems = [], anyOf = [], allOf = [] } = schema;
  for (const inner of [Object.values(properties), items, prefixItems, anyOf, allOf].flat()) yield* everySchema(inner);
}

test.each(NAMES)("%s: a fitted schema keeps the dialect's rules, and the original is untouched", (name) => {
  const { keywords, stringEnums } = DIALECTS[name];
  check(
    fc.property(sample, ([input]) => {
      const before = JSON.stringify(input);
      const fitted = fit(input, name);
      expect([JSON.stringify(input), fitted.type, fitted.anyOf, fitted.allOf]).toEqual([
        before,
        "object",
        undefined,
        undefined,
      ]);
      const broken = [...everySchema(fitted)].filter((schema) => {
        const keys = Object.keys(schema);
        if ([schema.type].flat().includes("array") && (!schema.items || Array.isArray(schema.items))) return true;
        if (stringEnums && schema.enum?.some((value) => typeof value !== "string" || value === "")) return true;
        return (
          keywords &&
          (Array.isArray(schema.type) || (keys.join() !== "anyOf" && keys.some((key) => !keywords.includes(key))))
        );
      });
      expect(broken).toEqual([]);
    }),
    60,
  );
});

// The other dialects ask for strings in a list of anything.
test.each(["full", "ollama"])("%s: input that fitted still does, and its fields are on offer", (name) => {
  check(
    fc.property(sample, ([input, value]) => {
      const fitted = fit(input, name);
      expect([fits(value, input), fits(value, fitted)]).toEqual([true, true]);
      expect(Object.keys(fitted.properties)).toEqual(expect.arrayContaining(Object.keys(value)));
    }),
    100,
  );
});

test("a schema that needs nothing is sent byte for byte", () => {
  const input = { $defs, ...object({ a: { oneOf: [{ $ref: "#/$defs/tree" }, { const: 1 }] }, b: true }), title: "T" };
  expect(JSON.stringify(fit(input, "full"))).toBe(JSON.stringify(input));
});

test.each([
  [
    { type: "integer", enum: [7, 8], description: "Shelf." },
    { type: "integer", description: "Shelf. (enum: [7,8])" },
  ],
  [
    { anyOf: [{ $ref: "#/$defs/word" }, { type: "null" }], default: null, description: "Name." },
    { type: "string", minLength: 1, nullable: true, description: "Name." },
  ],
  [{ oneOf: [{ const: "a" }, { const: "b" }] }, { type: "string", enum: ["a", "b"] }],
  [{ type: "array" }, { type: "array", items: { type: "string" } }],
  [object({}, { required: ["gone"] }), object({}, { required: [] })],
])("Gemini gets %j as %j", (field, fitted) => {
  expect(fit(object({ field }, { $defs }), "gemini").properties.field).toEqual(fitted);
});

test.each(NAMES)("%s: a reference at the top, or into a branch of it, is not lost", (name) => {
  expect(fit({ $ref: "#/$defs/tree", $defs }, name).properties).toHaveProperty("leaves");
  const anyOf = [object({ a: { type: "integer" } }), object({ b: { $ref: "#/anyOf/0/properties/a" } })];
  expect(fit({ anyOf }, name).properties.b).toEqual({ type: "integer" });
  expect(fit({ anyOf: [{ $ref: "#" }, anyOf[0]] }, name).properties).toHaveProperty("a");
});

test("a field whose name is refused is described in words", () => {
  expect(fit(object({ $top: { type: "integer" }, q: {} }, { required: ["$top", "q"] }), "minimal")).toEqual(
    object({ q: {} }, { required: ["q"], description: 'It also needs the field "$top": {"type":"integer"}' }),
  );
});

test("references that double at each of 60 levels stay small, and every field keeps a shape", () => {
  const pair = (level: number) => object({ a: { $ref: `#/$defs/${level}` }, b: { $ref: `#/$defs/${level}` } });
  const $defs = Object.fromEntries(Array.from({ length: 60 }, (_, level) => [level, pair(level + 1)]));
  const fitted = fit({ ...pair(0), $defs }, "ollama");
  expect(JSON.stringify(fitted).length).toBeLessThan(100_000);
  expect(fitted.properties.b).toEqual(fitted.properties.a);
});
