// Ranks tools for a query by BM25F, over their names, their descriptions and the words of their inputs.
// It needs no SQLite, so it runs wherever the core does. bench/tool-search.mjs measures it.
import { isObject } from "../../core/json.ts";
import type { ToolSpec } from "../../core/record/events.ts";
import { searchTerms, withoutCommonWords } from "../../text/words.ts";

type Described = Pick<ToolSpec, "name" | "description" | "input">;

const FIELDS: [weight: number, text: (tool: Described) => string][] = [
  [3, ({ name }) => name],
  [2, ({ description }) => description],
  [0.7, ({ input }) => wordsIn(input).join(" ")],
];
const SATURATION = 1.5;
const LENGTH_EFFECT = 0.6;
const MAX_QUERY_CHARS = 2000;
const MAX_DEPTH = 8;

/** The function gives the tools that share a word with the query, the best first. Those that it names come before all. */
export function ranker<Tool extends Described>(tools: readonly Tool[]): (query: string) => Tool[] {
  const postings = new Map<string, Map<Tool, number>>();
  for (const [weight, textOf] of FIELDS) {
    const fields = tools.map((tool) => ({ tool, terms: termsOf(textOf(tool)) }));
    const usual = fields.reduce((sum, { terms }) => sum + terms.length, 0) / fields.length;
    for (const { tool, terms } of fields) {
      const worth = weight / (1 - LENGTH_EFFECT + (LENGTH_EFFECT * terms.length) / usual);
      for (const term of terms) {
        const counts = postings.get(term) ?? new Map<Tool, number>();
        postings.set(term, counts.set(tool, (counts.get(tool) ?? 0) + worth));
      }
    }
  }
  return (given) => {
    const query = given.slice(0, MAX_QUERY_CHARS);
    const scores = new Map<Tool, number>();
    for (const term of new Set(termsOf(query))) {
      const counts = postings.get(term) ?? new Map<Tool, number>();
      const rarity = Math.log(1 + (tools.length - counts.size + 0.5) / (counts.size + 0.5));
      for (const [tool, count] of counts)
        scores.set(tool, (scores.get(tool) ?? 0) + (rarity * count) / (count + SATURATION));
    }
    // Within a sentence, a name that is a plain word, such as "add", may be meant as the word.
    const names = new Set([
      query.trim(),
      ...query.split(/[\s,;"'`()]+/).filter((word) => /[_.-]\w|\p{Ll}\p{Lu}/u.test(word)),
    ]);
    const ranked = [...scores].sort(([, a], [, b]) => b - a).map(([tool]) => tool);
    return [...new Set([...tools.filter(({ name }) => names.has(name)), ...ranked])];
  };
}

/** The names of the fields, what is said of them, and the values that they may have. */
function wordsIn(schema: unknown, depth = 0): string[] {
  if (!isObject(schema) || depth > MAX_DEPTH) return [];
  const { description, enum: values, properties, items, anyOf, oneOf, allOf, $defs } = schema;
  const inner = [Object.values(properties ?? {}), Object.values($defs ?? {}), items, anyOf, oneOf, allOf].flat();
  const own = [description, values, Object.keys(properties ?? {})].flat().filter((each) => typeof each === "string");
  return [...own, ...inner.flatMap((each) => wordsIn(each, depth + 1))];
}

/** "getUserIds" has the words of "get user ids", and "GitHub" is also "github". A number is a value, and says nothing of the tool. */
function termsOf(text: string): string[] {
  const camelCased =
    text.match(/\p{L}*\p{Ll}\p{Lu}\p{L}*/gu)?.map((word) => word.replace(/(?<=\p{Ll})(?=\p{Lu})/gu, " ")) ?? [];
  return searchTerms(withoutCommonWords([text, ...camelCased].join(" ")))
    .filter((term) => !/^\d+$/.test(term))
    .map(stem);
}

/** Enough of English endings for "calculates", "calculating" and "calculation" to match. */
function stem(word: string): string {
  return word
    .replace(/(?<=\w{2}[^su])s$/, "")
    .replace(/(?<=\w{3})(?:ing|ed|(?<=[st])ion|(?<=at)or|al)$/, "")
    .replace(/(?<=\w{2})(?:ie|[eiy])$/, "")
    .replace(/(?<=\w{2})(\w)\1$/, "$1");
}
