// What a search for tools shows: their definitions, as the run's protocol writes them.
import { clip } from "../../core/json.ts";
import type { Prompt, ToolSpec } from "../../core/record/events.ts";
import { usesToolCalls } from "../../core/record/offer.ts";
import { functionNames, writeSignatures } from "../../protocols/code/signatures.ts";
import { RELAY } from "../../protocols/reading/toolbox.ts";
import { writeTool } from "../../protocols/text/write.ts";
import { tokensIn, windowIn } from "../context-size.ts";
import { ranker } from "./rank.ts";

const RESULTS = 5;
const WINDOW_SHARE = 0.2;
const SUMMARY_CHARS = 100;

const rankers = new WeakMap<Prompt, (query: string) => ToolSpec[]>();

/** `names` lists the tools whose full definitions fit. The best match is always shown in full. */
export function search(prompt: Prompt, query: string): { text: string; names: string[] } {
  const deferred = new Set(prompt.deferred);
  const rank = rankers.get(prompt) ?? ranker(prompt.tools.filter(({ name }) => deferred.has(name)));
  rankers.set(prompt, rank);
  const found = rank(query).slice(0, RESULTS);
  if (found.length === 0)
    return { text: "No tool has any of those words. Try others, in the language of the tools.", names: [] };

  let room = windowIn(prompt.info) * WINDOW_SHARE;
  const names: string[] = [];
  const lines = found.map((spec, at) => {
    const definition = definitionOf(spec, prompt);
    if (at > 0 && tokensIn(definition) > room) {
      return `${spec.name}: ${clip(spec.description.replace(/\s+/g, " "), SUMMARY_CHARS)} (search for its name to see its input)`;
    }
    room -= tokensIn(definition);
    names.push(spec.name);
    return definition;
  });
  return {
    text: [`You can now call these${usesToolCalls(prompt) ? `, through ${RELAY.name}` : ""}:`, ...lines].join("\n"),
    names,
  };
}

export function definitionOf(spec: ToolSpec, prompt: Prompt): string {
  const { name, description, input } = spec;
  if (usesToolCalls(prompt)) return JSON.stringify({ name, description, input });
  return prompt.protocol === "code" ? writeSignatures([spec], functionNames(prompt.tools)).join("") : writeTool(spec);
}
