// `native`, `thinking` and `act`: the provider's own tool calls. They differ only in where the thought comes from.

import type { ModelTool } from "../../core/contracts/model.ts";
import type { Protocol } from "../../core/contracts/protocol.ts";
import type { Prompt } from "../../core/record/events.ts";
import { listedTools } from "../../core/record/offer.ts";
import { renderExamples } from "../examples.ts";
import { FINISH, finishInput, RELAY, Toolbox, toolboxOf } from "../reading/toolbox.ts";
import { systemPrompt } from "../wording.ts";
import { readReply } from "./read.ts";
import { renderStep } from "./render.ts";

export const toolCallProtocol: Protocol = {
  prompt(brief) {
    const { protocol, wording, mustFinish } = brief;
    const setting = { toolbox: new Toolbox(brief.tools, brief.output), mustFinish, idPrefix: "x" };
    const examples = renderExamples(brief.examples, (turn) =>
      renderStep(protocol === "native" ? turn : { ...turn, step: { ...turn.step, thought: "" } }, setting),
    );
    return { system: systemPrompt(brief, wording[protocol]), examples };
  },

  render: (turn, prompt) =>
    renderStep(turn, { toolbox: toolboxOf(prompt), mustFinish: prompt.mustFinish === true, idPrefix: "c" }),

  request(_state, prompt) {
    const tools = offeredTools(prompt);
    const reasoning = prompt.protocol === "thinking" ? { reasoning: true } : {};
    return tools.length > 0 ? { tools, parallel: prompt.parallel === true, ...reasoning } : reasoning;
  },

  read: readReply,

  toolNamed(written, prompt) {
    const { name } = toolboxOf(prompt).find(written);
    return toolboxOf(prompt).isRelay(name) ? null : name;
  },
};

const offered = new WeakMap<Prompt, ModelTool[]>();

function offeredTools(prompt: Prompt): ModelTool[] {
  const known = offered.get(prompt);
  if (known) return known;
  const tools = listedTools(prompt).map(({ name, description, input }): ModelTool => {
    const alias = toolboxOf(prompt).alias(name);
    // The task and the instructions use the real name, of which the alias may have kept nothing.
    const text = alias === name ? description : `${name}: ${description}`;
    return { name: alias, description: text, input: { type: "object", properties: {}, ...input } };
  });
  if (prompt.deferred) tools.push(RELAY);
  if (prompt.mustFinish) {
    const description = "Give the final answer. This is the only way to end the task.";
    tools.push({ name: FINISH, description, input: finishInput(prompt.output) });
  }
  offered.set(prompt, tools);
  return tools;
}
