// Whether a task is about a test, judged by its words. A test that is judged unrelated is still named in a warning.
import { posix } from "node:path";
import type { TestResult } from "./reports.ts";

const COMMON = new Set(
  `a an and are as at be by can code do doe error fail failing failure fix for from get green has have how i in is it
  make mend not of on or pass passe passing please repair should so spec test that the them there these thi to when why
  with broken bug js ts py`.split(/\s+/),
);
const ALL_TESTS = /\b(all|every|whole|entire)( \w+){0,3} (tests?|suite|failures?)\b/i;
const SETS_ASIDE =
  /\b(ignore|unrelated|never mind|leave .* alone|nothing to do with|(don't|do not) (fix|touch|worry))\b/i;
const REPORTS_BUG = /\b(fix|mend|repair|bug|fail|broken|wrong|crash|error)/i;
/** `average()`, `in_stock`, `inStock`, or anything between backticks. */
const IDENTIFIER = /\w+(?=\()|(?<=`)\w+(?=`)|\b\w+(?:_|[a-z][A-Z])\w+\b(?![./]\w)/g;

const wordsIn = (text: string): string[] =>
  (text.replace(/(?<=\p{Ll})(?=\p{Lu})/gu, " ").match(/[\p{L}\p{N}]+/gu) ?? [])
    .map((word) => word.toLowerCase())
    .filter((word) => !COMMON.has(word))
    .map((word) => word.replace(/(?<=...)s$/, ""))
    .filter((word) => !COMMON.has(word));

export class Task {
  readonly #text: string;
  readonly #words: Set<string>;
  readonly #setsAside: boolean;

  constructor(given: string) {
    const clauses = given.split(/[.;!?]\s|\n|,? but /);
    this.#text = clauses.filter((clause) => !SETS_ASIDE.test(clause)).join("\n");
    this.#words = new Set(wordsIn(this.#text));
    this.#setsAside = clauses.some((clause) => SETS_ASIDE.test(clause));
  }

  get reportsBug(): boolean {
    return REPORTS_BUG.test(this.#text);
  }

  /** It names the test, what the test is about or its file, or it names nothing and so means them all. */
  names({ file, name }: TestResult, changed: ReadonlyMap<string, unknown>): boolean {
    if (!this.#setsAside && (this.#words.size === 0 || ALL_TESTS.test(this.#text))) return true;
    const own = wordsIn(name.split(/ > |::|\.(?=test)/).at(-1) ?? "");
    if (own.length > 0 && own.every((word) => this.#words.has(word))) return true;
    const title = new Set(wordsIn(name || posix.basename(file)));
    const isInTitle = (words: string[]) => words.length > 0 && words.every((word) => title.has(word));
    if (this.#text.match(IDENTIFIER)?.map(wordsIn).some(isInTitle)) return true;
    // A file that the agent has changed was named as the place for a new test.
    const [, ...rests] = file.includes(".") ? this.#text.split(posix.basename(file)) : [];
    return !changed.has(file) && rests.some((rest) => !rest.startsWith("::"));
  }

  /** How many words it shares with the test's name, and, if it reports a bug, with that of the test's file. */
  overlap({ file, name }: TestResult): number {
    const title = this.reportsBug || !name ? `${name} ${posix.basename(file)}` : name;
    return new Set(wordsIn(title).filter((word) => this.#words.has(word))).size;
  }
}
