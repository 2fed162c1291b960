// Where each value in a call's input came from.

import { clip, isObject, type Json, type JsonSchema } from "../../core/json.ts";
import type { Origin } from "../../core/record/events.ts";
import { folded, numbersOf, type Source, type Sources, wordsIn } from "./sources.ts";

type Found = Pick<Origin, "from" | "step">;

/** A call with more values has only its first ones traced. */
const MAX_VALUES = 64;
const MAX_SHOWN_CHARS = 80;
const MAX_TRACED_CHARS = 2000;
/** Between per cent and a fraction, grams and kilograms, or minutes and hours. */
const CONVERSIONS = [12, 24, 60, 100, 1000, 3600, 1e6, 1e9];

const ID_FIELD = /(?:^|[._ -])(?:id|ids|uuid|guid|sku|iban|ID)(?:\[\d+\])?$|[a-z](?:Id|ID|Uuid)s?(?:\[\d+\])?$/;
const ID_SHAPE = /^(?:[a-z]{1,8}[-_#]\d{2}[\w-]*|[a-z]{1,4}\d{4,}|\d{10,}|[\da-f-]{20,}|[^\s@]+@[^\s@]+\.\w+)$/i;
const NOT_IDS = /^(?:utf|iso|sha|aes|rsa|cp|windows|latin|covid)[-_]?\d/i;

/** An id names one record, so it is either copied exactly or wrong. */
export const isId = ({ path, value }: Pick<Origin, "path" | "value">): boolean =>
  ID_FIELD.test(path) || (ID_SHAPE.test(value) && !NOT_IDS.test(value));

/** Booleans, nulls and empty strings have no origin. */
export function originsOf(input: Json, schema: JsonSchema | undefined, sources: Sources): Origin[] {
  const origins: Origin[] = [];
  const visit = (value: Json | undefined, path: string): void => {
    if (origins.length === MAX_VALUES) return;
    if (Array.isArray(value)) for (const [i, item] of value.entries()) visit(item, `${path}[${i}]`);
    else if (isObject(value)) for (const key of Object.keys(value)) visit(value[key], path ? `${path}.${key}` : key);
    else if (typeof value === "number" || (typeof value === "string" && value.trim())) {
      const shown = { path, value: clip(String(value), MAX_SHOWN_CHARS) };
      const { from, step } = find(value, isId(shown), schema, sources);
      origins.push({ ...shown, from, ...(step && { step }) });
    }
  };
  visit(input, "");
  return origins;
}

function find(value: string | number, isAnId: boolean, schema: JsonSchema | undefined, sources: Sources): Found {
  const text = folded(String(value).slice(0, MAX_TRACED_CHARS)).trim();
  const words = wordsIn(text);
  const number = /^-?\d{1,15}(?:\.\d+)?(?:e[-+]?\d+)?$/.test(text) ? Math.abs(Number(text)) : undefined;
  const holders = words.map((word) => sources.words.get(word));
  const holds = (source: Source | undefined) => source && (words.length === 1 || source.text.includes(text));
  const copied = number === undefined ? holders.every(Boolean) && holders.find(holds) : sources.numbers.get(number);
  if (copied) return copied;
  if (isAnId) {
    // An id may be made of known words, be a part of one such as a file's name, or have been said without its prefix.
    const digits = /^[a-z]+[-_#]?(\d{2,})$/.exec(text)?.[1];
    const isBare = digits !== undefined && sources.words.get(digits)?.from === "user";
    const isOfWords = text.split(/[-_\s]+/).every((part) => sources.words.has(part));
    if (isBare || isOfWords || isPartOfWord(text, sources)) return { from: "reworded" };
    // A description may list short codes. A longer id there is an example, and names nothing.
    return { from: isOffered(value, schema) || (text.length <= 2 && isMentioned(text, schema)) ? "schema" : "nowhere" };
  }
  if (isOffered(value, schema) || (number !== undefined && isMentioned(text, schema))) return { from: "schema" };
  if (number !== undefined) return { from: isComputed(number, sources) ? "computed" : "nowhere" };
  const isKnown = (part: string) => sources.words.has(part) || numbersOf(part).some((one) => sources.numbers.has(one));
  const isReworded = holders.some(Boolean) || text.split(/[^\p{L}\p{N}]+/u).some(isKnown);
  return { from: isReworded ? "reworded" : isMentioned(text, schema) ? "schema" : "nowhere" };
}

function isPartOfWord(text: string, { words }: Sources): boolean {
  for (const word of words.keys()) if (word.length > text.length && hasPart(word, text)) return true;
  return false;
}

function hasPart(word: string, part: string): boolean {
  const at = word.indexOf(part);
  const runsOn = (a: string, b: string) => /^(?:\d\d|\p{L}\p{L})$/u.test(a + b);
  return (
    at >= 0 && !runsOn(word.charAt(at - 1), part.charAt(0)) && !runsOn(part.slice(-1), word.charAt(at + part.length))
  );
}

interface SchemaValues {
  offered: Set<unknown>;
  /** The words of its descriptions. */
  mentioned: Set<string>;
}

const schemaValues = new WeakMap<JsonSchema, SchemaValues>();

const isOffered = (value: unknown, schema?: JsonSchema) => schema && valuesOf(schema).offered.has(value);
const isMentioned = (text: string, schema?: JsonSchema) => schema && valuesOf(schema).mentioned.has(text);

function valuesOf(schema: JsonSchema): SchemaValues {
  const known = schemaValues.get(schema);
  if (known) return known;
  const values: SchemaValues = { offered: new Set(), mentioned: new Set() };
  JSON.stringify(schema, (key, value) => {
    if (["enum", "const", "default", "minimum", "maximum"].includes(key))
      for (const one of [value].flat()) values.offered.add(one);
    if (key === "description" && typeof value === "string")
      for (const word of wordsIn(folded(value))) values.mentioned.add(word);
    return value;
  });
  schemaValues.set(schema, values);
  return values;
}

/** One operation on two known numbers, a change of unit, or the sum of some that stand together. It may be rounded. */
export function isComputed(number: number, { told, observed }: Pick<Sources, "told" | "observed">): boolean {
  const known = [...told, ...observed];
  const places = String(number).split(".")[1]?.length ?? 0;
  const tolerance = places >= 2 ? 0.5 * 10 ** -places : 0;
  const is = (result: number) => Math.abs(Math.abs(result) - number) <= tolerance + number * 1e-12;
  return known.some((a, i) => {
    let sum = a;
    const withOther = (b: number, j: number) =>
      j !== i &&
      (is(a + b) || is(a - b) || is(a * b) || is(a / b) || [b, 100 + b, 100 - b].some((part) => is((a * part) / 100)));
    const inRun = (b: number) => {
      sum += b;
      return is(sum);
    };
    return (
      CONVERSIONS.some((factor) => is(a * factor) || is(a / factor)) ||
      known.some(withOther) ||
      known.slice(i + 1).some(inRun)
    );
  });
}
