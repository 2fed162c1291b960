import type { ModelInfo, ModelTool } from "../core/contracts/model.ts";
import { clip } from "../core/json.ts";
import { estimateTokens } from "../core/record/usage.ts";
import { counted } from "../text/format.ts";
import { searchTerms } from "../text/words.ts";
import type { Finding } from "./finding.ts";

// Rules of thumb, which is why they only warn.
const MANY_TOOLS = 20;
const MANY_TOOLS_FOR_SMALL_MODELS = 5;
const SMALL_MODEL_PARAMETERS = 3e9;
const CONTEXT_SHARE = 0.2;
const OVERLAP = 0.7;
const MAX_PAIRS = 10;

const stem = (word: string): string => word.replace(/(?<=\p{L}{3})(ing|ed|es|e|s)$/u, "");
const wordSet = (words: string): Set<string> => new Set(words.split(" ").map(stem));

const FILLER = wordSet(
  "a an and any are as at be by can for from given in into is it its of on or some that the their them this to use uses used useful using when with you your " +
    "call data do does function general get gets handle helper info information input misc perform process purpose result return run runs something stuff thing todo tool utility various",
);
/** Words that give two descriptions the same meaning. */
const SYNONYMS = wordSet("search find look lookup query fetch retrieve");
const VAGUE_FIELD = /^(arg|args|data|input|obj|options|param|params|payload|str|val|value|[a-z])\d*$/i;

function meaningOf(text: string): Set<string> {
  const words = searchTerms(text.replace(/(\p{Ll})(\p{Lu})/gu, "$1 $2")).map(stem);
  return new Set(
    words.filter((word) => !FILLER.has(word) && word !== "up").map((word) => (SYNONYMS.has(word) ? "find" : word)),
  );
}

export function checkTools(tools: readonly ModelTool[], info: ModelInfo): Finding[] {
  const warnings = [...tools.flatMap(vagueness), ...overlaps(tools), ...crowding(tools, info)];
  if (warnings.length > 0) return warnings.map((message) => ({ topic: "tools", level: "warning", message }));
  const count = counted(tools.length, "tool");
  return [{ topic: "tools", level: "ok", message: `${count}, with no vague or overlapping description.` }];
}

function vagueness({ name, description, input }: ModelTool): string[] {
  const warnings: string[] = [];
  const meaning = meaningOf(description);
  const named = meaningOf(name);
  if (meaning.size < 2 || [...meaning].every((word) => named.has(word))) {
    const fault = description.trim() ? `a vague description, "${clip(description, 60)}"` : "no description";
    warnings.push(`${name} has ${fault}. Say what it acts on, what it gives back, and when to use it.`);
  }
  for (const [field, schema] of Object.entries(input.properties ?? {})) {
    if (VAGUE_FIELD.test(field) && !schema.description && !schema.enum && !searchTerms(description).includes(field)) {
      warnings.push(`${name} takes "${field}" without saying what that is. Describe the field, or rename it.`);
    }
  }
  return warnings;
}

function overlaps(tools: readonly ModelTool[]): string[] {
  const read = tools.map(({ name, description }) => ({ name, meaning: meaningOf(description) }));
  const pairs = read.flatMap((one, at) =>
    read
      .slice(at + 1)
      .filter((other) => similarity(one.meaning, other.meaning) >= OVERLAP)
      .map(
        (other) =>
          `${one.name} and ${other.name} have nearly the same description. Say when to use which, or merge them.`,
      ),
  );
  const more = pairs.length - MAX_PAIRS;
  return more > 0 ? [...pairs.slice(0, MAX_PAIRS), `${more} more pairs of descriptions overlap.`] : pairs;
}

/** The share of their words that two descriptions have in common. */
function similarity(one: Set<string>, other: Set<string>): number {
  const shared = [...one].filter((word) => other.has(word)).length;
  return shared / (one.size + other.size - shared || 1);
}

function crowding(tools: readonly ModelTool[], { parameters, contextTokens }: ModelInfo): string[] {
  const isSmall = parameters !== undefined && parameters < SMALL_MODEL_PARAMETERS;
  const most = isSmall ? MANY_TOOLS_FOR_SMALL_MODELS : MANY_TOOLS;
  const tokens = estimateTokens(JSON.stringify(tools).length);
  const fix = "Drop some, or split them among a team of agents.";
  if (tools.length > most) {
    return [
      `${tools.length} tools are too many: ${isSmall ? "a model this small" : "a model"} chooses best among ${most} or fewer. ${fix}`,
    ];
  }
  if (!contextTokens || tokens <= contextTokens * CONTEXT_SHARE) return [];
  return [`The tools' definitions take about ${tokens} of the context's ${contextTokens} tokens. ${fix}`];
}
