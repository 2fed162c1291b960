// The ReAct paper's pair: `search` opens a page, and `lookup` steps through its sentences.
// The open page and the position are read from the run's steps, so a resume, a fork or a concurrent run changes nothing.

import { type Tool, type ToolContext, tool } from "../core/contracts/tool.ts";
import { clip, isObject } from "../core/json.ts";
import type { Source } from "../core/record/events.ts";
import { actionsOf } from "../core/record/result.ts";
import type { Action } from "../core/record/state.ts";
import { foldText } from "../text/words.ts";
import { textInput } from "./input.ts";

// A type, not an interface, so that it fits `tools:` as it is.
export type SearchPair = { search: Tool<unknown>; lookup: Tool<unknown> };

export interface Collection {
  descriptions: { search: string; lookup: string };
  timeoutMs?: number;
  /** The first source becomes the open page. With none, the page that was open stays so. */
  search(query: string, context: ToolContext): Promise<{ text: string; sources: Source[] }>;
  sentences(page: Source, context: ToolContext): Promise<{ text: string; source: Source }[]>;
}

export function searchPair(collection: Collection): SearchPair {
  const { descriptions, timeoutMs } = collection;
  const search = tool<{ query: string }>({
    description: descriptions.search,
    input: textInput("query"),
    risk: "read",
    timeoutMs,
    run: ({ query }, context) => collection.search(required(query, "query"), context),
  });
  const lookup = tool<{ keyword: string }>({
    description: descriptions.lookup,
    input: textInput("keyword"),
    risk: "read",
    timeoutMs,
    async run({ keyword }, context) {
      const wanted = comparable(required(keyword, "keyword"));
      const { page, lookups } = await openPage(collection, { search, lookup }, context);
      const seen = lookups.length - 1 - lookups.findLastIndex((earlier) => comparable(earlier) !== wanted);
      const matches = (await collection.sentences(page, context)).filter(({ text }) =>
        comparable(text).includes(wanted),
      );
      const match = matches[seen];
      if (!match) return `No more results in ${page.title}.`;
      return { text: `(Result ${seen + 1} / ${matches.length}) ${match.text}`, sources: [match.source] };
    },
  });
  return { search, lookup };
}

const comparable = (text: string): string => foldText(text).replace(/\s+/g, " ").trim();

function required(text: string, name: string): string {
  if (!text.trim()) throw new Error(`The ${name} is empty. Give a few words.`);
  return clip(text.trim(), 2000);
}

/** The open page, and the keywords looked up in it before this call, oldest first. */
async function openPage(
  collection: Collection,
  pair: SearchPair,
  context: ToolContext,
): Promise<{ page: Source; lookups: string[] }> {
  const actions = context.run.state.steps.flatMap(actionsOf);
  const current = actions.findIndex(({ callId }) => callId === context.callId);
  // By function, not by name: users may rename the tools, or give an agent two pairs.
  const argument = (action: Action, of: Tool, name: string): string | undefined => {
    const value = isObject(action.input) ? action.input[name] : undefined;
    const ran = context.run.tools.get(action.tool)?.run === of.run && !action.fault && !action.observation?.error;
    return ran && typeof value === "string" && value.trim() ? value : undefined;
  };
  const lookups: string[] = [];
  for (const action of actions.slice(0, current < 0 ? undefined : current).reverse()) {
    const keyword = argument(action, pair.lookup, "keyword");
    if (keyword) lookups.unshift(keyword);
    const query = argument(action, pair.search, "query");
    if (!query) continue;
    // A search that runs concurrently with this call has no observation yet.
    const { sources: [page] = [] } = action.observation ?? (await collection.search(required(query, "query"), context));
    if (page) return { page, lookups };
  }
  throw new Error("No page is open. Search first.");
}
