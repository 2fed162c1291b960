// Every sentence of a system prompt. The protocols add only the user's instructions and the list of tools.
import type { Brief, Wording } from "../core/contracts/protocol.ts";

export const WORDING: Wording = {
  role: "Solve the task step by step. Rely on what your tools return, not on guesses. Answer in the language of the task.",
  text: [
    "Write one step, then stop and wait for its Observation:",
    "Thought: what you know and need next, in at most 50 words",
    'Action: tool(name="value")',
    "When you know the answer, write:",
    "Thought: why you are done",
    "Final Answer: the answer",
  ].join("\n"),
  structured:
    'Reply in JSON, with a short thought and then one action: {"thought":"…","action":{"tool":"…","input":{…}}}. To give the answer, use finish.',
  native: "Before each tool call, say in one line of at most 50 words why you make it and what you expect to find.",
  thinking: "",
  act: "",
  code: [
    "In each reply, write a thought of at most 50 words, then one JavaScript block that opens with ```js. Then stop.",
    "Call the tools with await. A call that fails or is denied throws. There is no other access to files or the network.",
    "You see only what you pass to console.log, so log a result before you rely on its fields. Variables are kept for later blocks.",
    "When you know the answer, call finish with it in a block.",
  ].join("\n"),
  checklist: "Before you act, consider:",
};

/** Stands for a reply with no text: servers refuse an empty message. */
export const NO_REPLY = "(no reply)";

/** The paragraphs of a system prompt: the role, the user's instructions, the protocol's own, then the checklist. */
export function systemPrompt({ wording, instructions, checklist }: Brief, ...paragraphs: string[]): string {
  const list = checklist.length > 0 ? [wording.checklist, ...checklist.map((item) => `- ${item}`)].join("\n") : "";
  return [wording.role, instructions, ...paragraphs, list].filter(Boolean).join("\n\n");
}

/** A system prompt without our own sentences and the list of tools. */
export function instructionsIn(system: string): string {
  const isOurs = (paragraph: string) => paragraph.startsWith("Tools:\n") || Object.values(WORDING).includes(paragraph);
  return system
    .split("\n\n")
    .filter((paragraph) => !isOurs(paragraph))
    .join("\n\n");
}
