import type { Message } from "../core/contracts/model.ts";
import type { Example, Turn } from "../core/contracts/protocol.ts";

/** Worked tasks, written by the same `render` as real steps, so that the two cannot drift apart. */
export function renderExamples(examples: readonly Example[], render: (turn: Turn) => Message[]): Message[] {
  const usedIds = new Set<string>();
  return examples.flatMap(({ task, steps, thought = "", answer }): Message[] => [
    { role: "user", text: task },
    ...steps.flatMap(({ thought = "", tool, input, observation }, index) => {
      const results = [{ tool, input, text: observation, isError: false }];
      return render({ step: { n: index + 1, thought }, results, task, usedIds });
    }),
    ...render({ step: { n: steps.length + 1, thought, answer }, results: [], task, usedIds }),
  ]);
}
