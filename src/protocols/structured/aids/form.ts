// A tool's input as a form: each field offers only what the task says, and one that it says nothing for is left out.
import { asText, isObject, type Json, type JsonSchema } from "../../../core/json.ts";
import { followRef, mergeAllOf, PLACES } from "../../../schemas/json-schema.ts";
import { datesIn, listsOf, literalListsIn, numbersIn, phrasesIn, salientIn, sumsIn, urlsIn } from "./task-values.ts";
import { overlap, quotesIn, type Span, termsOf } from "./words.ts";

const MAX_DEPTH = 3;
const MAX_LISTS = 300;
const SOURCE = /^(from|source|start|origin)/i;
const TARGET = /^(to_|to$|target|end|dest)/i;

interface Field {
  name: string;
  schema: JsonSchema;
  /** An optional field needs more evidence. */
  isRequired: boolean;
}

/** A value that the task implies, and that has no one place in it. */
const implied = (value: Json): Span<Json> => ({ value, at: 0, end: 0 });
const orElse = <Item>(preferred: Item[], fallback: Item[]): Item[] => (preferred.length > 0 ? preferred : fallback);

export class Form {
  readonly #task: string;
  readonly #terms: Set<string>;
  readonly #root: JsonSchema;
  /** A phrase made only of these says what is to be done, not with what. */
  readonly #toolTerms: Set<string>;

  constructor(task: string, tool: { name: string; input: JsonSchema }) {
    this.#task = task;
    this.#terms = new Set(termsOf(task));
    this.#root = tool.input;
    this.#toolTerms = new Set(termsOf(tool.name));
  }

  /** A required field that the task has nothing for keeps its own schema, and the model writes freely. */
  schema(object: JsonSchema = this.#root, depth = 0): JsonSchema {
    const { properties, required = [] } = this.#plain(object);
    if (!properties) return object;
    const names = [
      ...new Set([...Object.keys(properties).filter((name) => required.includes(name)), ...Object.keys(properties)]),
    ];
    const fields = names.flatMap((name): [string, JsonSchema][] => {
      const field = { name, schema: this.#plain(properties[name]), isRequired: required.includes(name) };
      if (field.schema.properties && field.isRequired && depth < MAX_DEPTH)
        return [[name, this.schema(field.schema, depth + 1)]];
      const values = this.#values(field).filter(({ value }) => fits(value, field.schema));
      if (values.length > 0)
        return [[name, { enum: values.map(({ value }) => value), [PLACES]: values.map(({ at, end }) => [at, end]) }]];
      return field.isRequired ? [[name, properties[name] as JsonSchema]] : [];
    });
    const { $defs, definitions } = object;
    return {
      type: "object",
      properties: Object.fromEntries(fields),
      required,
      additionalProperties: false,
      $defs,
      definitions,
    };
  }

  /** Without references, and without the `null` that marks a field as optional. */
  #plain(given: unknown): JsonSchema {
    const found = followRef(given, this.#root);
    const schema = isObject(found) ? mergeAllOf(found, this.#root) : {};
    const [only, other] = (schema.anyOf ?? []).filter(({ type }) => type !== "null");
    const types = [schema.type].flat().filter((type) => type !== "null");
    return { ...schema, type: types.length === 1 ? types[0] : undefined, ...(other ? {} : only) };
  }

  #values(field: Field): Span<Json>[] {
    const { schema, name, isRequired } = field;
    if ("const" in schema) return [];
    if (schema.enum && schema.type !== "array") return this.#members(schema.enum as Json[], isRequired);
    switch (schema.type) {
      case "boolean":
        return isRequired || this.#mentions(name) ? [implied(!this.#denies(name))] : [];
      case "integer":
      case "number":
        return this.#numbers(field);
      case "string":
        return this.#strings(field);
      case "array":
        return this.#lists(field);
      default:
        return [];
    }
  }

  #mentions(text: string): boolean {
    const terms = termsOf(text);
    return terms.length > 0 && terms.every((term) => this.#terms.has(term));
  }

  #denies(name: string): boolean {
    const denied = this.#task.match(/(?<=\b(?:no|not|without|never|exclude|disable|off|don't) )[^.,;]{1,30}/gi) ?? [];
    return termsOf(denied.join(" ")).some((term) => termsOf(name).includes(term));
  }

  /** The members that the task names; failing that, and only if one is needed, those that it comes closest to. */
  #members(members: Json[], isRequired: boolean): Span<Json>[] {
    const phrases = phrasesIn(this.#task);
    const placed = (value: Json): Span<Json> => {
      const phrase = phrases.find((one) => String(termsOf(one.value)) === String(termsOf(asText(value))));
      return phrase ? { ...phrase, value } : implied(value);
    };
    const named = members.filter((member) => this.#mentions(asText(member))).map(placed);
    const whole = named.filter(
      (one) => !named.some((other) => overlap(one, other) && other.end - other.at > one.end - one.at),
    );
    const near = members.filter((member) => termsOf(asText(member)).some((term) => this.#terms.has(term)));
    return isRequired ? orElse(whole, orElse(near, members).map(implied)) : whole;
  }

  #numbers({ name, schema, isRequired }: Field): Span<Json>[] {
    const wantsFraction = schema.type === "number" && !/percent|%/i.test(`${name} ${schema.description}`);
    const spoken = [...datesIn(this.#task), ...quotesIn(this.#task).filter(({ value }) => /\p{L}/u.test(value))];
    const all = numbersIn(this.#task).filter((number) => !spoken.some((span) => overlap(span, number)));
    const digits = all.filter(({ isSpelt }) => !isSpelt);
    return (isRequired ? orElse(digits, all) : digits).map((number) =>
      number.isPercentage && wantsFraction
        ? { ...number, value: Number((number.value / 100).toPrecision(12)) }
        : number,
    );
  }

  #strings({ name, schema, isRequired }: Field): Span<Json>[] {
    const task = this.#task;
    const { description = "", format } = schema;
    if (name === "expression") return sumsIn(task);
    if (/url$/i.test(name) || format === "uri") return urlsIn(task);
    if (format === "date" || /YYYY-MM-DD/i.test(description)) return datesIn(task);
    if (format || schema.pattern) return [];
    const shown = this.#members(
      quotesIn(description).map(({ value }) => value),
      false,
    ).filter(({ end }) => end > 0);
    const ownTerms = new Set([...this.#toolTerms, ...termsOf(name)]);
    const phrases = phrasesIn(task).filter(({ value }) => termsOf(value).some((term) => !ownTerms.has(term)));
    if (!isRequired) return orElse(shown, this.#mentions(name) ? phrases : salientIn(task));
    const follows =
      (word: RegExp) =>
      ({ at }: Span) =>
        word.test(task.slice(0, at));
    const [goals, starts] = [phrases.filter(follows(/\b(in)?to $/)), phrases.filter(follows(/\bfrom $/))];
    if (TARGET.test(name)) return orElse(goals, phrases);
    return SOURCE.test(name)
      ? orElse(
          starts,
          phrases.filter((one) => !goals.some((goal) => overlap(goal, one))),
        )
      : phrases;
  }

  #lists({ name, schema, isRequired }: Field): Span<Json>[] {
    const item = this.#plain(schema.items);
    const members = (item.enum ?? schema.enum) as Json[] | undefined;
    if (members) {
      const named = this.#members(members, isRequired).map(({ value }) => value);
      return named.length > 0 && named.length < members.length + Number(this.#mentions(named.join(" ")))
        ? [implied(named)]
        : [];
    }
    const literals = literalListsIn(this.#task).filter(({ value }) => value.every((one) => fits(one, item)));
    if (literals.length > 0 || !isRequired) return literals;
    const items = this.#values({ name, schema: item, isRequired }).filter(
      ({ value }) => fits(value, item) && !/,| and /.test(asText(value)),
    );
    const lists = listsOf(items, this.#task, MAX_LISTS);
    const longest = Math.max(...lists.map(({ value }) => value.length));
    // Numbers that a task lists with words between them, as in "width 3 and height 4".
    if (longest === 1 && item.type !== "string") return [implied(items.map(({ value }) => value))];
    return lists.filter(({ value }) => value.length === longest);
  }
}

/** A first sieve. The loop still validates the input. */
function fits(value: Json, { type, minimum, maximum, minLength, maxLength }: JsonSchema): boolean {
  const within = (size: number, low: unknown, high: unknown) =>
    size >= Number(low ?? -Infinity) && size <= Number(high ?? Infinity);
  if (Array.isArray(value)) return type === undefined || type === "array";
  if (typeof value === "string")
    return (type === undefined || type === "string") && within(value.length, minLength, maxLength);
  if (typeof value !== "number") return true;
  const isOfType = type === undefined || type === "number" || (type === "integer" && Number.isInteger(value));
  return isOfType && Number.isFinite(value) && within(value, minimum, maximum);
}
