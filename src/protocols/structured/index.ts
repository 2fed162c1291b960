// `structured`: each reply is one JSON object, a thought and then an action, and the schema is enforced while decoding.

import type { Message } from "../../core/contracts/model.ts";
import type { Protocol, Turn } from "../../core/contracts/protocol.ts";
import { asText, isObject, type Json } from "../../core/json.ts";
import type { Prompt } from "../../core/record/events.ts";
import { FORM, OPENING, spacedJson } from "../../schemas/json-schema.ts";
import { renderExamples } from "../examples.ts";
import { withoutControlTokens } from "../reading/reasoning.ts";
import { FINISH, finishInput } from "../reading/toolbox.ts";
import { writeTool } from "../text/write.ts";
import { NO_REPLY, systemPrompt } from "../wording.ts";
import { bestSentences, leadIn } from "./aids/evidence.ts";
import { builtInExamples } from "./aids/examples.ts";
import { aidsFor, uses } from "./aids/names.ts";
import { MAX_TASK_CHARS, nextChoices } from "./aids/next-step.ts";
import { isSearch } from "./aids/tool-choice.ts";
import { readStep } from "./read.ts";
import { boundsFor, stepSchema } from "./schema.ts";

type Setting = Pick<Prompt, "tools" | "aids">;

export const structuredProtocol: Protocol = {
  prompt(brief) {
    const { tools, output, wording } = brief;
    const setting = { tools: [...tools], aids: aidsFor(brief) };
    const finish = { name: FINISH, description: "Give the answer.", input: finishInput(output), risk: "read" as const };
    // A tiny model makes nothing of the list, and reading it takes longer than the rest of a step.
    const list = uses(setting, "tool-by-words") ? "" : ["Tools:", ...[...tools, finish].map(writeTool)].join("\n");
    const examples = [...(uses(setting, "examples") ? builtInExamples(tools) : []), ...brief.examples];
    return {
      system: systemPrompt(brief, wording.structured, list),
      examples: renderExamples(examples, (turn) => renderStep(turn, setting)),
      ...(setting.aids.length > 0 && { aids: setting.aids }),
    };
  },

  render: renderStep,

  request(state, prompt) {
    const choices = nextChoices(state, prompt);
    const schema = stepSchema(choices, boundsFor(prompt.info));
    if (!uses(prompt, "task-values")) return { schema };
    // The thought comes first, so without this it would often announce an answer that is not on offer.
    const opening = choices.some(({ name }) => name === FINISH) ? {} : { [OPENING]: "I need" };
    const thought = { ...schema.properties?.thought, ...opening };
    return { schema: { ...schema, properties: { ...schema.properties, thought }, [FORM]: true } };
  },

  read: readStep,
};

function renderStep({ step, results, problem, own, task }: Turn, setting: Setting): Message[] {
  const written = (tool: string, input: Json): Message => ({
    role: "assistant",
    text: own?.said || spacedJson({ thought: step.thought, action: { tool, input } }),
  });
  if (results.length > 0) {
    return results.flatMap((result): Message[] => [
      written(result.tool, result.input),
      {
        role: "user",
        text: withoutControlTokens(observation(result, task, setting)),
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

function observation({ tool, input, text, isError }: Turn["results"][number], task: string, setting: Setting): string {
  const isCut = uses(setting, "best-sentences") && !isError && task.length <= MAX_TASK_CHARS;
  if (!isCut || !setting.tools.some((one) => one.name === tool && isSearch(one))) return `Observation: ${text}`;
  const finding = { query: asText(isObject(input) ? input.query : ""), text };
  const shown = `Observation: ${bestSentences(task, finding)}`;
  // The question comes again just before the answer is due, which also tells the model that it is.
  const searchesAgain = uses(setting, "second-search") && finding.query === task.trim() && leadIn(task, finding);
  return searchesAgain ? shown : `${shown}\nQuestion: ${task.trim()}`;
}
