// A tiny model loses its way in a page of text. This finds the few sentences, and spans of them, that may answer.
import { clip } from "../../../core/json.ts";
import { sentencesOf } from "../../../text/sentences.ts";
import { properNames, type Question, readQuestion } from "./question.ts";
import { type Span, termsOf, wordsOf } from "./words.ts";

const KEPT = 3;
/** A tiny model chooses among spans no better than chance, so it is given only those that are all but tied. */
const TIE = 0.15;
const MAX_SENTENCES = 200;
const MAX_SENTENCE_CHARS = 400;
const TITLE = /^\[([^\]]+)\] |^(.{1,80}?): /;
const SCORE = { nearness: 3, wanted: 1, repeated: -1, stray: -1, severalWords: 0.2, aboutLead: 0.6, place: 0.6 };

/** One search and its result. */
export interface Finding {
  query: string;
  text: string;
}

interface Sentence {
  text: string;
  /** Passages are lines, in the order in which the search ranked them. */
  passage: number;
  title: string;
  terms: Set<string>;
}

interface Candidate {
  answer: string;
  sentence: Sentence;
  score: number;
}

/** The likeliest answers in all that was found. */
export function likelyAnswers(task: string, findings: readonly Finding[]): string[] {
  const question = readQuestion(task);
  const ranked = best(findings.flatMap((finding) => candidatesIn(finding, task, question)));
  const least = (ranked[0]?.score ?? 0) - TIE;
  return question.options ?? ranked.filter(({ score }) => score >= least).map(({ answer }) => answer);
}

/** The sentences that hold this finding's likeliest answers, in their own order. */
export function bestSentences(task: string, finding: Finding): string {
  const kept = new Set(best(candidatesIn(finding, task, readQuestion(task))).map(({ sentence }) => sentence.text));
  const texts = readSentences(finding.text).map(({ text }) => text);
  return [...new Set(texts)].filter((text) => kept.has(text)).join(" ");
}

/** The name that the best passage adds to the question. What is still missing is most likely said about that. */
export function leadIn(task: string, finding: Finding): string | undefined {
  const { find, weights } = readQuestion(task);
  if (!find) return undefined;
  const anyName = { find: properNames, wanted: [], weights: new Map([...weights.keys()].map((term) => [term, 1])) };
  return best(candidatesIn(finding, task, anyName).filter(({ sentence }) => sentence.passage === 0))[0]?.answer;
}

function best(candidates: Candidate[]): Candidate[] {
  const kept = new Map<string, Candidate>();
  for (const candidate of candidates.toSorted((a, b) => b.score - a.score)) {
    if (kept.size < KEPT && !kept.has(candidate.answer)) kept.set(candidate.answer, candidate);
  }
  return [...kept.values()];
}

function readSentences(observation: string): Sentence[] {
  const passages = observation.split("\n").filter((line) => line.trim());
  const parts = passages.flatMap((line, passage) => {
    const [heading = "", bracketed, plain] = TITLE.exec(line) ?? [];
    const texts = sentencesOf(line.slice(bracketed ? heading.length : 0));
    return texts.map((text) => ({
      text: clip(text, MAX_SENTENCE_CHARS),
      passage,
      title: bracketed ?? plain ?? "",
    }));
  });
  return parts.slice(0, MAX_SENTENCES).map((part) => ({ ...part, terms: new Set(termsOf(part.text)) }));
}

/** Spans of the kind that is asked for. Where there are none, each sentence is a candidate as a whole. */
function candidatesIn({ query, text }: Finding, task: string, question: Question): Candidate[] {
  const sentences = readSentences(text);
  const rarity = (term: string): number =>
    Math.log(1 + sentences.length / (sentences.filter(({ terms }) => terms.has(term)).length || 1));
  const weights = [...question.weights].map(([term, weight]) => ({ term, weight: weight * rarity(term) }));
  const total = weights.reduce((sum, { weight }) => sum + weight, 0) || 1;
  const share = (presence: (term: string) => number): number =>
    weights.reduce((sum, { term, weight }) => sum + weight * presence(term), 0) / total;
  const lead = query === task.trim() ? [] : termsOf(query);
  const holdsLead = (words: string): boolean => lead.length > 0 && lead.every((term) => termsOf(words).includes(term));

  const spans = sentences.flatMap((sentence) => {
    const passage = sentences.filter((other) => other.passage === sentence.passage);
    const relevance = share((term) => Number(passage.some(({ terms }) => terms.has(term))));
    const isNew = ({ value }: Span): boolean => termsOf(value).some((term) => !question.weights.has(term));
    return (question.find?.(sentence.text) ?? []).filter(isNew).map((span) => ({
      answer: span.value,
      sentence,
      score:
        relevance +
        SCORE.nearness * share(nearnessTo(span, sentence.text)) +
        SCORE.aboutLead * Number(holdsLead(sentence.title) && !holdsLead(span.value)) +
        fitness(span, sentence.text, question),
    }));
  });
  if (spans.length > 0) return spans;
  return sentences.map((sentence) => ({
    answer: sentence.text,
    sentence,
    score: share((term) => Number(sentence.terms.has(term))) - 1,
  }));
}

/** Near 1 for a term beside the span, a half at eight words from it, and 0 if the sentence lacks it. */
function nearnessTo(span: Span, sentence: string): (term: string) => number {
  const nearness = new Map<string, number>();
  const sides = [wordsOf(sentence.slice(0, span.at)).reverse(), wordsOf(sentence.slice(span.end))];
  for (const [i, { value }] of sides.flatMap((side) => [...side.entries()])) {
    for (const term of termsOf(value)) nearness.set(term, Math.max(nearness.get(term) ?? 0, 1 / (1 + (i + 1) / 8)));
  }
  return (term) => nearness.get(term) ?? 0;
}

/** An answer is often called what the question calls it, and seldom repeats the rest of the question. */
function fitness({ value, at, end }: Span, sentence: string, { word, wanted, weights }: Question): number {
  const terms = termsOf(value);
  const repeated = terms.filter((term) => weights.has(term) && !wanted.includes(term)).length / terms.length;
  const isOneWord = !value.includes(" ");
  // It has a capital only because it opens the sentence, or as "French" has in "a French film".
  const isStray =
    isOneWord &&
    /\p{L}/u.test(value) &&
    (at === 0 || (/(an|ish|ese|ch)$/.test(value) && /^ \p{Ll}{4}/u.test(sentence.slice(end))));
  const isPlace = /\b(in|at|near) (\p{Lu}[\p{L} ]+, )?$/u.test(sentence.slice(0, at));
  return (
    SCORE.place * Number(isPlace) * (Number(word === "where") - Number(word === "who")) +
    SCORE.wanted * Number(terms.some((term) => wanted.includes(term))) +
    SCORE.repeated * repeated +
    SCORE.stray * Number(isStray) +
    SCORE.severalWords * Number(!isOneWord)
  );
}
