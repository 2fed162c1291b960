// Fills a schema one field at a time. A grammar cannot remember what an earlier field took, and this can.
// Keys and punctuation are written by us and read in one batch, which also makes it the faster way.
import type { JsonSchema } from "../../core/json.ts";
import { OPENING, PLACES, spacedJson } from "../../schemas/json-schema.ts";
import { toChoiceGrammar, toFieldGrammar } from "./grammar.ts";

interface Written {
  text: string;
  /** The reply reached its token limit. */
  isCut: boolean;
}

/** Has the model go on from `after`, the reply so far. */
export type Write = (request: {
  after: string;
  grammar: string | undefined;
  onText?: (delta: string) => void;
  isSettled?: (text: string) => boolean;
}) => Promise<Written>;

type Place = readonly [from: number, to: number];

interface Option {
  value: unknown;
  place?: Place;
}

class CutOff extends Error {}

export async function fillForm(schema: JsonSchema, write: Write, onText: (delta: string) => void): Promise<Written> {
  const form = new Filler(schema, write, onText);
  try {
    await form.object([schema]);
    return { text: form.text, isCut: false };
  } catch (error) {
    if (error instanceof CutOff) return { text: form.text, isCut: true };
    throw error;
  }
}

function isRecord({ type, properties, required = [], anyOf, oneOf, allOf }: JsonSchema): boolean {
  if (type !== "object" || !properties || anyOf || oneOf || allOf) return false;
  return required.every((name) => Object.hasOwn(properties, name));
}

/** The field by which the members of a union differ, if it is their first. */
const tagOf = ({ properties = {} }: JsonSchema): [name: string, schema: JsonSchema] | undefined =>
  Object.entries(properties)[0];

class Filler {
  text = "";
  readonly #root: JsonSchema;
  readonly #write: Write;
  readonly #onText: (delta: string) => void;
  readonly #taken: Place[] = [];

  constructor(root: JsonSchema, write: Write, onText: (delta: string) => void) {
    this.#root = root;
    this.#write = write;
    this.#onText = onText;
  }

  /** One record, or a union of them that their first field tells apart. */
  async object(union: readonly JsonSchema[]): Promise<void> {
    this.#append("{");
    const { properties = {}, required = [] } = await this.#branch(union);
    for (const [name, schema] of Object.entries(properties).slice(union.length > 1 ? 1 : 0)) {
      const isInTask = schema[PLACES] !== undefined && this.#optionsLeft(schema).length > 0;
      if (!required.includes(name) && !isInTask) continue;
      this.#append(`${this.text.endsWith("{") ? "" : ", "}${JSON.stringify(name)}:`);
      await this.#value(schema);
    }
    this.#append("}");
  }

  async #branch(union: readonly JsonSchema[]): Promise<JsonSchema> {
    const [first = {}] = union;
    if (union.length === 1) return first;
    this.#append(`${JSON.stringify(tagOf(first)?.[0])}:`);
    const tags = union.map((record) => ({ value: tagOf(record)?.[1].enum?.[0], record }));
    return (await this.#choose(tags)).record;
  }

  async #value(schema: JsonSchema): Promise<void> {
    const union = schema.anyOf ?? [schema];
    const isTagged = (record: JsonSchema): boolean =>
      tagOf(record)?.[0] === tagOf(union[0] ?? {})?.[0] && tagOf(record)?.[1].enum?.length === 1;
    if (union.length > 0 && union.every(isRecord) && (union.length === 1 || union.every(isTagged))) {
      this.#append(" ");
      return this.object(union);
    }
    if (schema.enum?.length) {
      const left = this.#optionsLeft(schema);
      const { place } = await this.#choose<Option>(left.length > 0 ? left : schema.enum.map((value) => ({ value })));
      if (place) this.#taken.push(place);
      return;
    }
    const begun = schema[OPENING] ? ` ${JSON.stringify(schema[OPENING]).slice(0, -1)}` : "";
    this.#append(begun);
    const grammar = toFieldGrammar(schema, this.#root, begun !== "");
    const rest = await this.#more(grammar, (soFar) => valueIn(begun + soFar) !== undefined);
    this.#append(valueIn(begun + rest)?.slice(begun.length) ?? rest);
  }

  #optionsLeft(schema: JsonSchema): Option[] {
    const places = schema[PLACES] as Place[] | undefined;
    const isFree = ({ place }: Option): boolean =>
      !place || !this.#taken.some(([from, to]) => place[0] < to && from < place[1]);
    return (schema.enum ?? []).map((value, i) => ({ value, place: places?.[i] })).filter(isFree);
  }

  /** The model writes only until one value is left. An ending tells `1` from `10`. */
  async #choose<Chosen extends Option>(options: readonly Chosen[]): Promise<Chosen> {
    const spelt = options.flatMap((option) =>
      [",", "}}}"].map((ending) => ({ option, text: ` ${spacedJson(option.value)}`, ending })),
    );
    const fitting = (soFar: string) => spelt.filter(({ text, ending }) => `${text}${ending}`.startsWith(soFar));
    const isSettled = (soFar: string): boolean => new Set(fitting(soFar).map(({ text }) => text)).size <= 1;
    const begun = isSettled("")
      ? ""
      : await this.#more(toChoiceGrammar(spelt.map(({ text, ending }) => text + ending)), isSettled);
    const [chosen] = fitting(begun);
    if (!chosen) throw new CutOff();
    this.#append(chosen.text);
    return chosen.option;
  }

  async #more(grammar: string, isSettled: (text: string) => boolean): Promise<string> {
    const { text, isCut } = await this.#write({ after: this.text, grammar, isSettled });
    if (isCut) throw new CutOff();
    return text;
  }

  #append(text: string): void {
    this.text += text;
    if (text) this.#onText(text);
  }
}

/** The JSON value that `text` begins with, once a comma or a brace has ended it. */
function valueIn(text: string): string | undefined {
  for (let end = text.length - 1; /[,}]/.test(text.charAt(end)); end--) {
    try {
      JSON.parse(text.slice(0, end));
      return text.slice(0, end);
    } catch {}
  }
  return undefined;
}
