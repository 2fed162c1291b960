import { derived, type Plugin } from "../core/contracts/plugin.ts";
import { warnOfUnknown } from "../core/unknown-options.ts";
import { checkCount } from "./options.ts";

const NAME = "long-thoughts";
/** Chinese and Japanese have no spaces, and about two characters to a word. */
const WORD =
  /[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}]{1,2}|[\p{L}\p{N}][^\s\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}]*/gu;

const memoryOf = derived(
  () => ({ reminded: false }),
  (memory, event) => {
    if (event.type === "verdict" && event.plugin === NAME) memory.reminded = true;
  },
);

/** Reminds the model, once in a run, to keep its written thoughts short. A model's built-in reasoning is not counted. */
export function longThoughtsGuard(
  options: {
    /** The longest thought that gets no reminder. Default 50. */
    maxWords?: number;
  } = {},
): Plugin {
  warnOfUnknown("longThoughtsGuard()", options, ["maxWords"]);
  const { maxWords = 50 } = options;
  checkCount("longThoughtsGuard", { maxWords });
  return {
    name: NAME,
    beforeRequest({ state }) {
      // This model has been asked to think at length.
      if (state.prompt?.aids?.includes("think-first")) return undefined;
      const entry = state.history.at(-1);
      if (entry?.type !== "step" || entry.step.actions.length === 0 || memoryOf(state).reminded) return undefined;
      const { thought, reply, said = reply.text } = entry.event;
      const isReasoning =
        thought === reply.reasoning?.trim() || (reply.text.includes(thought) && !said.includes(thought));
      if (isReasoning || !hasMoreWords(thought, maxWords)) return undefined;
      return { kind: "note", text: `Keep each thought to ${maxWords} words or fewer. Go on with the task.` };
    },
  };
}

function hasMoreWords(text: string, maxWords: number): boolean {
  // A word of ASCII takes a letter and a space.
  if (text.length <= (Buffer.byteLength(text) === text.length ? 2 * maxWords : maxWords)) return false;
  let words = 0;
  for (const _word of text.matchAll(WORD)) if (++words > maxWords) return true;
  return false;
}
