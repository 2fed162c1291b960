// Worked tasks for a tiny model, which copies what it is shown and follows nothing that it is told.
import type { ToolSpec } from "../../core/events.ts";
import type { Example } from "../../core/protocol.ts";

const sum = (task: string, expression: string, value: string): Example => ({
  task,
  steps: [{ thought: "I will calculate it.", tool: "calculate", input: { expression }, observation: value }],
  thought: "I have the result.",
  answer: value,
});

const EXAMPLES: readonly Example[] = [
  sum("What is 58*14+903?", "58*14+903", "1715"),
  sum("Work out (7.5-2)/4", "(7.5-2)/4", "1.375"),
  {
    task: "Which river flows through Porto?",
    steps: [
      {
        thought: "I will search for it.",
        tool: "search",
        input: { query: "Which river flows through Porto?" },
        observation: "Porto: Porto is a city in Portugal, at the mouth of the Douro.",
      },
    ],
    thought: "I have the result.",
    answer: "Douro",
  },
];

/** Those whose every call fits a tool in use. */
export function builtInExamples(tools: readonly ToolSpec[]): Example[] {
  const fits = ({ tool, input }: Example["steps"][number]): boolean =>
    tools.some(
      ({ name, input: { required } }) => name === tool && String(required) === String(Object.keys(input ?? {})),
    );
  return EXAMPLES.filter(({ steps }) => steps.every(fits));
}
