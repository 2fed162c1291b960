// `structured`: each reply is one JSON object, a thought and then an action, and the schema is enforced while decoding.

import type { Message } from "../../core/contracts/model.ts";
import type { Protocol, Turn } from "../../core/contracts/protocol.ts";
import type { Json } from "../../core/json.ts";
import { knownTools } from "../../core/record/offer.ts";
import { spacedJson } from "../../schemas/json-schema.ts";
import { renderExamples } from "../examples.ts";
import { withoutControlTokens } from "../reading/reasoning.ts";
import { FINISH, finishInput } from "../reading/toolbox.ts";
import { writeTool } from "../text/write.ts";
import { NO_REPLY, systemPrompt } from "../wording.ts";
import { readStep } from "./read.ts";
import { boundsFor, finishChoice, stepSchema } from "./schema.ts";

export const structuredProtocol: Protocol = {
  prompt(brief) {
    const { tools, output, wording, examples } = brief;
    const finish = { name: FINISH, description: "Give the answer.", input: finishInput(output), risk: "read" as const };
    const list = ["Tools:", ...[...tools, finish].map(writeTool)].join("\n");
    return { system: systemPrompt(brief, wording.structured, list), examples: renderExamples(examples, renderStep) };
  },

  render: renderStep,

  request: (state, prompt) => ({
    schema: stepSchema([...knownTools(state, prompt), finishChoice(prompt.output)], boundsFor(prompt.info)),
  }),

  read: readStep,
};

function renderStep({ step, results, problem, own }: Turn): Message[] {
  const written = (tool: string, input: Json): Message => ({
    role: "assistant",
    text: own?.said || spacedJson({ thought: step.thought, action: { tool, input } }),
  });
  if (results.length > 0) {
    return results.flatMap((result): Message[] => [
      written(result.tool, result.input),
      {
        role: "user",
        text: withoutControlTokens(`Observation: ${result.text}`),
        ...(result.images && { images: result.images }),
      },
    ]);
  }
  const reply: Message =
    step.answer === undefined
      ? { role: "assistant", text: own?.said || NO_REPLY }
      : written(FINISH, { answer: step.answer });
  return problem === undefined ? [reply] : [reply, { role: "user", text: problem }];
}
