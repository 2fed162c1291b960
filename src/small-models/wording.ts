// What a small model is told and shown. It copies what it sees, so nothing here is a placeholder.

import type { Example, Wording } from "../core/contracts/protocol.ts";
import type { ToolSpec } from "../core/record/events.ts";
import { SENT_BACK } from "../guards/actions.ts";
import { isCalculator } from "./aids.ts";

export const ANSWER_LABEL = "Answer:";

export function adviceFor({ tools, mustFinish }: { tools: readonly ToolSpec[]; mustFinish?: boolean }): string {
  const ending = mustFinish ? "call finish" : `write "${ANSWER_LABEL}" and your answer instead`;
  if (tools.every(isCalculator)) {
    return `Reason carefully, step by step, and write out each step. For hard arithmetic, make a tool call. When you have the result, ${ending}.`;
  }
  return [
    "In each reply, first think: say what the last result showed and what the task still needs. Then make one tool call.",
    `When the task is complete or cannot be done, ${ending}.`,
    "Never guess an id, an amount or a fact: look it up. Change only what the task asks you to change, and check its conditions first.",
  ].join("\n");
}

/** The result of a change that a plugin has taken back, since it did not help. */
export const UNDONE = `${SENT_BACK} one rewrite did not help, and was undone. Check each line against what the code should do.`;

export const FRACTIONS = "Give a rate to a tool as a fraction of 1, unless its description asks for a percentage.";

export const PLAIN_WORDING: Partial<Wording> = {
  structured:
    "Reply with one JSON object. In thought, say what you know and what you need next. In action, name one tool and give its input. To give the answer, use the tool finish.",
  text: [
    "Write one step, then stop and wait for its Observation. A step has two lines.",
    'The first begins with "Thought:" and says what you know and need next.',
    'The second begins with "Action:" and calls one tool by its name, with named arguments in parentheses.',
    'When you know the answer, begin the second line with "Final Answer:" instead.',
  ].join("\n"),
};

/** The made-up names in the examples below, in lower case. A small model slips them into its own calls. */
export const EXAMPLE_NAMES = ["valmor", "sarn", "blue harbour", "ana reis", "mia wu"];

/** For an agent that only reads. */
export const QUESTION_EXAMPLE: Example = {
  task: "An example, with other tools: which river flows through the home town of the painter of Blue Harbour?",
  steps: [
    {
      thought: "First, I need to find the home town of the painter of Blue Harbour. I do not know it, so I look it up.",
      tool: "read_about",
      input: { topic: "home town of the painter of Blue Harbour" },
      observation: "Blue Harbour is a painting by Ana Reis of Valmor. The Teller river has a harbour.",
    },
    {
      thought:
        'The result says "by Ana Reis of Valmor". The task asks for the river of Valmor. The result does not give that, so I look up Valmor.',
      tool: "read_about",
      input: { topic: "Valmor river" },
      observation: "Valmor is a market town on the river Sarn.",
    },
  ],
  thought:
    'The result says "Valmor is a market town on the river Sarn". The task asks for the river of Valmor. The result gives that: the Sarn.',
  answer: "Sarn",
};

/** For an agent that can change things. */
export const CHANGE_EXAMPLE: Example = {
  task: "An example, with other tools: close each of Mia Wu's tickets that is solved.",
  steps: [
    {
      thought: "I have only a name and no id, so I find the person first.",
      tool: "find_person",
      input: { name: "Mia Wu" },
      observation: '{"id":"u4"}',
    },
    {
      thought: "Her id is u4. I have not seen her tickets yet, so I list them.",
      tool: "list_tickets",
      input: { person_id: "u4" },
      observation: '[{"id":"t7","state":"open"},{"id":"t9","state":"solved"}]',
    },
    {
      thought: "t7 is open, so it stays. t9 is solved, so I close it.",
      tool: "close_ticket",
      input: { ticket_id: "t9" },
      observation: "OK",
    },
  ],
  thought: "t9 is closed, and no other ticket is solved. Nothing is left to do.",
  answer: "I closed t9. I left t7, because it is still open.",
};
