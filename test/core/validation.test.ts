import { Validator } from "@cfworker/json-schema";
import fc from "fast-check";
import { expect, it, vi } from "vitest";
import { compileSchema } from "../../src/core/contracts/schema.ts";
import { createAgent, tool } from "../../src/index.ts";
import { scriptedModel } from "../../src/testing/index.ts";

const check = (schema, value) => compileSchema(schema, "It").validate(value, new AbortController().signal);

it.each([
  [String.raw`^\#\d+\:\ \_$`, "#12: _", "#12:_"],
  [String.raw`^[\w-.]+\@[a-z\_]+$`, "a-b.c@d_e", "a,b@d"],
  [String.raw`^[+-\d]\'$`, "-'", ",'"],
  [String.raw`^{\p{L}{2}}\-]$`, "{éa}-]", "{é}-]"],
  [String.raw`\A(?P<year>\d{,4})\Z`, "203", "20311"],
  [String.raw`^\\_\-$`, "\\_-", "_-"],
])("the pattern %s is read as other languages read it", async (pattern, good, bad) => {
  expect(await check({ type: "string", pattern }, good)).toEqual({ value: good });
  expect((await check({ type: "string", pattern }, bad)).problem).toMatch(/does not match pattern/);
  const keyed = { patternProperties: { [pattern]: true }, additionalProperties: false };
  expect((await check(keyed, { [good]: 1 })).problem).toBeUndefined();
  expect((await check(keyed, { [bad]: 1 })).problem).toMatch(/No such field/);
});

it("a pattern that cannot be read is warned of at once, and lets nothing through", async () => {
  const warned = vi.spyOn(console, "warn").mockImplementation(() => {});
  expect((await check({ pattern: "^a++$" }, "a")).problem).toMatch(/regular expression/);
  expect(warned).toHaveBeenCalledWith(expect.stringContaining("^a++$"));
  warned.mockRestore();
});

const node = { $ref: "#/$defs/node" };
const parts = { type: "array", items: node };
const leaf = { type: "object", properties: { name: { type: "string" } }, required: ["name"] };
const group = (kind) => ({ type: "object", properties: { parts, kind: { const: kind } }, required: ["kind", "parts"] });
const tree = (union, $defs = {}) => ({ type: "object", properties: { node }, $defs: { node: union, ...$defs } });
const nested = (depth, end: object = { name: "x" }) => (depth ? { parts: [nested(depth - 1, end)], kind: "b" } : end);
const TREES = {
  anyOf: tree({ anyOf: [group("a"), group("b"), group("c"), leaf] }),
  "oneOf of references": tree(
    { oneOf: [{ $ref: "#/$defs/a" }, { $ref: "#/$defs/b" }, leaf] },
    { a: group("a"), b: group("b") },
  ),
};

it.each(Object.entries(TREES))("a call 25 levels deep in a recursive %s is judged", async (_, input) => {
  const tools = { walk: tool({ description: "Walks.", input, risk: "read", run: () => "ran" }) };
  const calls = [nested(25), nested(25, { name: 1 })].map((node) => ({ calls: [{ name: "walk", input: { node } }] }));
  const { steps } = await createAgent({ model: scriptedModel([...calls, "Done."]), tools }).run("Go.");
  expect(steps.slice(0, 2).map(({ actions }) => actions[0].observation.error)).toEqual([undefined, "invalid"]);
});

it("checking plain fields first changes no verdict", async () => {
  const { value } = fc.letrec((tie) => ({
    value: fc.record(
      {
        kind: fc.constantFrom("a", "b", "d"),
        name: fc.constantFrom("x", 1),
        parts: fc.array(tie("value"), { maxLength: 1 }),
      },
      { requiredKeys: [] },
    ),
  }));
  const property = fc.asyncProperty(fc.constantFrom(...Object.values(TREES)), value, async (schema, node) => {
    const { valid } = new Validator(JSON.parse(JSON.stringify(schema)), "2020-12").validate({ node });
    expect((await check(schema, { node })).problem === undefined).toBe(valid);
  });
  await fc.assert(property, { seed: 1, numRuns: 200 });
});

it("work that would not end is refused, whichever library validates", async () => {
  const twice = (value) => (value.parts ? twice(value.parts[0]) + twice(value.parts[0]) : 1);
  const union = { "~standard": { validate: (value) => ({ value: twice(value) }), jsonSchema: { input: () => ({}) } } };
  const alike = tree({ anyOf: [group("b"), group("b"), leaf] });
  expect((await check(union, nested(40))).problem).toMatch(/too deep or too long/);
  expect((await check(alike, { node: nested(40) })).problem).toMatch(/too deep or too long/);
  const many = Array.from({ length: 6000 }, (_, n) => n);
  expect((await check({ uniqueItems: true }, many)).problem).toMatch(/too deep or too long/);
  expect(await check({ items: { type: "integer" } }, many)).toEqual({ value: many });
  const { value } = await check({}, nested(12));
  expect(Object.getOwnPropertyDescriptors(value.parts[0].parts[0].parts[0].parts[0].parts[0]).kind.value).toBe("b");
});

it("of 40,000 unknown keys the first are named, and a known field with a bad value is not called unknown", async () => {
  const unknown = Object.fromEntries(Array.from({ length: 40_000 }, (_, n) => [`k${n}`, n]));
  const { problem } = await check({ ...leaf, additionalProperties: false }, { name: 1, ...unknown });
  expect(problem).toMatch(/^name: The value type "number" is invalid[^;]*; k0: No such field is allowed\.; k1: /);
});
