// What a search looks through. Journals keep these words beside the events, so that a search reads no step.

import { asText } from "../core/json.ts";
import type { RunEvent } from "../core/record/events.ts";
import { foldText } from "../text/words.ts";
import { comparable, searchable } from "./rows.ts";

/** The types of event that can have words. */
export const SEARCHED = ["start", "message", "end"];

/** Each word of a search is one SQL condition, so words after this many are ignored. */
const MAX_WORDS = 32;

const distinctWords = (text: string): string[] => [...new Set(comparable(text).match(/\S+/g))];

/** The words of a task, a user's message, an answer or an error, each once, on one line. */
export function wordsOf(event: RunEvent): string {
  const text = textOf(event);
  return text && distinctWords(foldText(text)).join(" ");
}

/** For a migration, which a damaged event must not stop: reading its run reports it. */
export function wordsOfStored(body: string): string {
  try {
    return wordsOf(JSON.parse(body));
  } catch {
    return "";
  }
}

/**
 * A run matches if each word occurs in its `task` column (as `listed`) or in its events' words (as `folded`, without
 * accents). The column covers runs that an older version wrote after the migration, which have no words.
 */
export function wantedWords(search = ""): { listed: string; folded: string }[] {
  return distinctWords(search)
    .slice(0, MAX_WORDS)
    .map((word) => ({ listed: searchable(word), folded: foldText(word) }));
}

function textOf(event: RunEvent): string {
  if (event.type === "start") return event.task;
  if (event.type === "message") return event.text;
  if (event.type !== "end" || event.ending.status === "paused") return "";
  const { ending } = event;
  if (ending.status === "done") return asText(ending.answer);
  return ending.status === "failed" ? `${ending.error.code} ${ending.error.message}` : ending.report;
}
