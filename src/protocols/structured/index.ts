// `structured`: each reply is one JSON object, a thought and then an action, and the schema is enforced while decoding.
import type { Prompt } from "../../core/events.ts";
import type { Message, ModelInfo } from "../../core/model.ts";
import type { Protocol, Turn } from "../../core/protocol.ts";
import type { State } from "../../core/state.ts";
import { renderExamples } from "../examples.ts";
import { withoutControlTokens } from "../reading/reasoning.ts";
import { FINISH, finishInput } from "../reading/toolbox.ts";
import { systemPrompt } from "../wording.ts";
import { builtInExamples } from "./examples.ts";
import { readStep } from "./read.ts";
import { type Choice, LOOSE, stepSchema, TIGHT } from "./schema.ts";

const isTiny = ({ parameters = Infinity }: ModelInfo): boolean => parameters < 1e9;

export const structuredProtocol: Protocol = {
  prompt(brief) {
    const { tools, output, wording } = brief;
    const isAided = brief.aids && isTiny(brief.info) && tools.length > 0;
    const examples = [...(isAided ? builtInExamples(tools) : []), ...brief.examples];
    const list = [...tools, { name: FINISH, description: "Give the answer.", input: finishInput(output) }].map(
      ({ name, description, input }) => `- ${name} ${JSON.stringify(input.properties ?? {})}: ${description}`,
    );
    return {
      system: systemPrompt(brief, wording.structured, ["Tools:", ...list].join("\n")),
      examples: renderExamples(examples, renderStep),
      ...(isAided && { aids: ["examples", "act-first"] }),
    };
  },

  render: renderStep,

  request: (state, prompt) => ({ schema: stepSchema(choices(state, prompt), isTiny(prompt.info) ? TIGHT : LOOSE) }),

  read: readStep,
};

function choices(state: State, { tools, output, aids }: Prompt): readonly Choice[] {
  const mustAct = aids?.includes("act-first") && !state.steps.some(({ actions }) => actions.length > 0);
  return mustAct ? tools : [...tools, { name: FINISH, input: finishInput(output) }];
}

function renderStep({ step, results, problem, own }: Turn): Message[] {
  const written = (tool: string, input: unknown): Message => ({
    role: "assistant",
    text: own?.said || JSON.stringify({ thought: step.thought, action: { tool, input } }),
  });
  const messages = results.flatMap(({ tool, input, text, images }): Message[] => [
    written(tool, input),
    { role: "user", text: `Observation: ${withoutControlTokens(text)}`, ...(images && { images }) },
  ]);
  if (results.length > 0) return messages;
  const reply = step.answer !== undefined || own?.said ? [written(FINISH, { answer: step.answer })] : [];
  return problem === undefined ? reply : [...reply, { role: "user", text: problem }];
}
