// All that a model has been told in a run, by word and by number. Each text is read once.

import { derived } from "../../core/contracts/plugin.ts";
import { asText } from "../../core/json.ts";
import type { Call, Decision, Origin, RunEvent } from "../../core/record/events.ts";
import { codeOf, ownActions, type State } from "../../core/record/state.ts";
import { instructionsIn } from "../../protocols/wording.ts";

export interface Source extends Pick<Origin, "from" | "step"> {
  /** In lower case. */
  text: string;
}

export interface Sources {
  /** The first source of each word, or the user's where the user has said it too. */
  words: Map<string, Source>;
  numbers: Map<number, Source>;
  /** The numbers of the user, and the latest of the observations, in order. */
  told: number[];
  observed: number[];
  step: number;
  calls: readonly Call[];
  /** The values that stand written in the run's scripts. */
  literals: Set<string>;
  /** The user's files whose words are not among these, such as images. Any value may have come from them. */
  unread: string[];
}

/** With more, almost any number could be made from two of them. */
const OPERANDS = 16;

/** An id, an address or a decimal is one word. Chinese and Japanese have a word to a character. */
const WORD =
  /[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}]|\d{1,3}(?:,\d{3})+(?:\.\d+)?(?!\d)|[^\s\p{P}\p{S}\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}]+(?:[-_.@+][^\s\p{P}\p{S}\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}]+)*/gu;
const ASCII_WORD = /\d{1,3}(?:,\d{3})+(?:\.\d+)?(?!\d)|[a-z\d]+(?:[-_.@+][a-z\d]+)*/g;
/** A string, or a number that is a whole value and no part of a sum or a test, nor the argument of a method. */
const LITERAL =
  /(["'`])(.{0,80}?)\1|(?<=(?:[:,[]|[^=!<>*/+-]=|(?<![.\w])\w{1,64}\() ?)(-?[\d.]+)(?= ?(?:[,;)\]}]|$))/gm;
const UNITS =
  "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen seventeen eighteen nineteen twenty";
const NUMBER_WORDS = new Map<string, number>([
  ...UNITS.split(" ").map((word, n): [string, number] => [word, n]),
  ..."thirty forty fifty sixty seventy eighty ninety hundred"
    .split(" ")
    .map((word, n): [string, number] => [word, 30 + 10 * n]),
  ..."first second third fourth fifth sixth seventh eighth ninth tenth"
    .split(" ")
    .map((word, n): [string, number] => [word, n + 1]),
  ...Object.entries({
    half: 0.5,
    quarter: 0.25,
    both: 2,
    couple: 2,
    double: 2,
    pair: 2,
    twice: 2,
    triple: 3,
    dozen: 12,
  }),
  ...Object.entries({ week: 7, decade: 10, month: 30, century: 100, thousand: 1e3, million: 1e6, billion: 1e9 }),
]);

export const folded = (text: string): string => text.normalize("NFKC").toLowerCase();

/** `text` must be folded. In JSON, a line break is written next to the word that follows it. */
export function wordsIn(text: string): string[] {
  return text.replace(/\\[nrt]/g, " ").match(/[^\0-\x7f]/.test(text) ? WORD : ASCII_WORD) ?? [];
}

/** The digits of an id such as A-17 are no quantity, and those of 17kg are. */
export function numbersOf(word: string): number[] {
  if (word.charCodeAt(0) > 57) return NUMBER_WORDS.has(word) ? [NUMBER_WORDS.get(word) as number] : [];
  const whole = Number(word.replaceAll(",", ""));
  return Number.isFinite(whole) ? [whole] : (word.match(/\d+(?:\.\d+)?/g) ?? []).map(Number);
}

const tracked = derived<Sources>(
  () => ({
    words: new Map(),
    numbers: new Map(),
    told: [],
    observed: [],
    step: 0,
    calls: [],
    literals: new Set(),
    unread: [],
  }),
  track,
);

export function sourcesOf(state: State): Sources {
  const sources = tracked(state);
  sources.unread = sources.unread.filter((hash) => {
    const text = state.attachedTexts.get(hash);
    if (text !== undefined) add(sources, { from: "user", text: folded(text) });
    return text === undefined;
  });
  return sources;
}

function track(sources: Sources, event: RunEvent): void {
  if (event.type === "start" || event.type === "message") {
    // In a history, the assistant's words are as unproven as any thought.
    const earlier = event.type === "start" ? (event.history ?? []).filter(({ role }) => role === "user") : [];
    for (const { text } of earlier) add(sources, { from: "user", text: folded(text) });
    add(sources, { from: "user", text: folded(event.type === "start" ? event.task : event.text) });
    sources.unread.push(...(event.attachments ?? []).map(({ text, hash }) => text?.hash ?? hash));
  } else if (event.type === "decision") add(sources, { from: "user", text: folded(saidIn(event.decision)) });
  else if (event.type === "prompt")
    add(sources, { from: "instructions", text: folded(instructionsIn(event.prompt.system)) });
  else if (event.type === "step") {
    Object.assign(sources, { step: event.n, calls: event.calls ?? [] });
    for (const literal of sources.calls.map(codeOf).flatMap(literalsIn)) sources.literals.add(literal);
  } else if (event.type === "script") sources.calls = [...ownActions(sources.calls), ...(event.calls ?? [])];
  else if (event.type === "observation" && (event.observation.error ?? "failed") === "failed") {
    // A result that repeats a value which the model made up does not vouch for it.
    const call = sources.calls.find(({ callId }) => callId === event.callId);
    const madeUp = (call?.origins ?? []).flatMap(({ from, value }) => (from === "nowhere" ? value : []));
    const echoes = wordsIn(folded([...madeUp, call ? codeOf(call) : ""].join(" ")));
    add(sources, { from: "observation", step: sources.step, text: folded(event.observation.text) }, echoes);
  }
}

const literalsIn = (code: string): string[] => [...code.matchAll(LITERAL)].map((match) => match[2] ?? match[3] ?? "");

function saidIn(decision: Decision): string {
  if (decision.type === "approve") return asText(decision.input);
  return decision.type === "answer" ? decision.text : decision.type === "deny" ? (decision.reason ?? "") : "";
}

function add(sources: Sources, source: Source, except: readonly string[] = []): void {
  const { words, numbers } = sources;
  const isUser = source.from === "user";
  const operands = source.from === "observation" ? sources.observed : sources.told;
  for (const word of wordsIn(source.text)) {
    if (except.includes(word)) continue;
    if (isUser || !words.has(word)) words.set(word, source);
    // In instructions, "one" and "first" are seldom quantities.
    for (const number of source.from === "instructions" && NUMBER_WORDS.has(word) ? [] : numbersOf(word)) {
      if (isUser || !numbers.has(number)) numbers.set(number, source);
      operands.push(number);
    }
    // In a list or a row of CSV, 200,300 is two numbers.
    if (word.includes(","))
      for (const part of word.split(",")) if (!numbers.has(Number(part))) numbers.set(Number(part), source);
  }
  operands.splice(0, operands.length - OPERANDS);
}
