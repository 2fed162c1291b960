import { derived, type Plugin } from "../core/contracts/plugin.ts";
import type { ToolSpec } from "../core/record/events.ts";
import { knownTools } from "../core/record/offer.ts";
import { warnOfUnknown } from "../core/unknown-options.ts";
import { FIND_TOOLS } from "./tool-search/index.ts";

const NAME = "mismatch";
/** What a model is about to do stands at the end of its thought. */
const TAIL_CHARS = 1000;
const CLAUSE_END = /[.!?;]\s|[\n。！？；]/;
const ADVERB = "(?:(?:now|first|just|simply|only|next|also|instead) )?";
const INTENT = new RegExp(
  `(?:\\b(?:will|ll|let me|let s|going to|need to|should|must|i can) ${ADVERB}|^(?:now |first |next )?)$`,
);
const USE = /(?:\b(?:use|using|call|calling|run|running|invoke|invoking|try|with|via) |(?:使用|调用|用) )$/;
const NOT_NOW =
  /\b(?:not|never|t|no|without|instead of|rather than|avoid|then|later|afterwards?|before|if|unless|once|already|tried)\b|不|然后|之后|如果/;

type Tools = readonly Pick<ToolSpec, "name">[];
interface Spelling {
  name: string;
  spelled: string;
  firstWord: string;
}

const spellings = new WeakMap<Tools, Spelling[]>();

const memoryOf = derived(
  () => ({ steps: 0, heldStep: -1 }),
  (memory, event) => {
    if (event.type === "step") memory.steps = event.n;
    if (event.type === "verdict" && event.plugin === NAME && event.verdict.kind === "reject")
      memory.heldStep = memory.steps;
  },
);

/** Flags a step whose thought announces one tool while its action calls another. It reads English and some Chinese. */
export function mismatchGuard(
  options: {
    /** Rejects the step and asks the model again. If the model insists, the call runs, flagged. Default false. */
    hold?: boolean;
  } = {},
): Plugin {
  warnOfUnknown("mismatchGuard()", options, ["hold"]);
  const { hold = false } = options;
  return {
    name: NAME,
    afterReply({ state }, reading) {
      if (!("calls" in reading) || reading.calls.some(({ fault, script }) => fault !== undefined || script))
        return undefined;
      const called = reading.calls.map(({ tool }) => tool);
      // A model names the tool that it is about to search for.
      if (!state.prompt || (state.prompt.deferred && called.includes(FIND_TOOLS))) return undefined;
      const announced = announcedInstead(reading.thought, called, knownTools(state, state.prompt));
      if (announced === undefined) return undefined;
      const text = `The thought names ${announced}, but the action calls ${called.join(" and ")}.`;
      if (!hold || memoryOf(state).heldStep === state.steps.length) return { kind: "flag", text };
      return [
        { kind: "flag", text },
        { kind: "reject", text: `${text} Nothing ran. Say which you mean, and call that one.` },
      ];
    },
  };
}

/** The tool that `thought` announces, if it names none of those that were `called`. */
export function announcedInstead(thought: string, called: readonly string[], tools: Tools): string | undefined {
  if (!thought || tools.length < 2) return undefined;
  const tail = thought.slice(-TAIL_CHARS);
  const lower = tail.toLowerCase();
  const suspects = spellingsOf(tools).filter(
    ({ name, firstWord }) => lower.includes(firstWord) && !called.includes(name),
  );
  if (suspects.length === 0) return undefined;
  // Loosely, so that "looking up" and "searching" count for lookup and search.
  const letters = wordsOf(tail).replace(/ing\b| /g, "");
  if (called.some((name) => letters.includes(wordsOf(name).replace(/ing\b|e$| /g, "")))) return undefined;

  for (const clause of tail.split(CLAUSE_END)) {
    const words = `${wordsOf(clause)} `;
    const found = suspects.find((suspect) => announces(words, suspect, clause));
    if (found) return found.name;
  }
  return undefined;
}

function spellingsOf(tools: Tools): Spelling[] {
  const spell = (name: string, spelled: string): Spelling => ({
    name,
    spelled,
    firstWord: spelled.split(" ")[0] ?? "",
  });
  const known = spellings.get(tools) ?? tools.map(({ name }) => spell(name, wordsOf(name)));
  spellings.set(tools, known);
  return known;
}

/** A name such as `put` is also a plain verb. After "Next", that is the next goal, which may be several actions away. */
function announces(words: string, { name, spelled }: Spelling, clause: string): boolean {
  const at = spelled ? ` ${words}`.indexOf(` ${spelled} `) : -1;
  if (at < 0) return false;
  const before = words.slice(0, at);
  if (NOT_NOW.test(before)) return false;
  if (USE.test(before)) return true;
  const isName = spelled.includes(" ") || clause.includes(`\`${name}`) || clause.includes(`${name}(`);
  return INTENT.test(before) && (isName || (before !== "" && !before.startsWith("next ")));
}

/** `readFile`, `read_file` and "Read file" are the same words, and so is "read the file". */
function wordsOf(text: string): string {
  const parted = text.replace(/([a-z])([A-Z])|(\p{sc=Han})(?=[a-z])|([a-z])(?=\p{sc=Han})/gu, "$1$3$4 $2");
  return parted
    .toLowerCase()
    .replace(/[^\p{L}\p{N}]+/gu, " ")
    .replace(/ (?:the|an?)(?= )/g, "")
    .trim();
}
