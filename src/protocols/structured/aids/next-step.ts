// What a model with aids may do next. Each aid only narrows the choice, and all give way once something goes wrong.

import { asText, isObject } from "../../../core/json.ts";
import type { Prompt, ToolSpec } from "../../../core/record/events.ts";
import type { Action, State, Step } from "../../../core/record/state.ts";
import { FINISH, finishInput } from "../../reading/toolbox.ts";
import { type Choice, record } from "../schema.ts";
import { type Finding, leadIn, likelyAnswers } from "./evidence.ts";
import { Form } from "./form.ts";
import { uses } from "./names.ts";
import { isCalculator, isSearch, likeliestTools, toolsStillNamed } from "./tool-choice.ts";

/** A longer task is a document, and its every phrase is too many to choose from. */
export const MAX_TASK_CHARS = 1500;

/** Left free to, a tiny model closes the string at once. */
const SOME_TEXT = { type: "string", minLength: 1 };

const among = (name: string, field: string, values: string[]): Choice => ({
  name,
  input: record({ [field]: { enum: values } }),
});

export function nextChoices(state: State, prompt: Prompt): Choice[] {
  const finish = { name: FINISH, input: finishInput(prompt.output ?? SOME_TEXT) };
  const mustAct = uses(prompt, "act-first") && !state.steps.some(({ actions }) => actions.length > 0);
  const anything = mustAct ? prompt.tools : [...prompt.tools, finish];
  if (!uses(prompt, "tool-by-words")) return anything;

  const { task, steps } = sinceLastMessage(state);
  const actions = steps.flatMap((step) => step.actions);
  const wentWrong = steps.some(({ problem }) => problem) || actions.some(({ observation }) => observation?.error);
  if (wentWrong || task.length > MAX_TASK_CHARS) return anything;
  const narrowed = (tool: ToolSpec): Choice => {
    if (isSearch(tool) && uses(prompt, "whole-question")) return among(tool.name, "query", [task]);
    return uses(prompt, "task-values") ? { name: tool.name, input: new Form(task, tool).schema() } : tool;
  };
  const called = prompt.tools.filter(({ name }) => actions.some(({ tool }) => tool === name));
  const uncalled = prompt.tools.filter((tool) => !called.includes(tool));
  const last = called.find(({ name }) => name === actions.at(-1)?.tool);
  if (!last) return likeliestTools(task, prompt.tools).map(narrowed);

  // The last step is kept for the answer.
  const hasSpareStep = state.turn.steps + 2 <= (state.limits.steps ?? Infinity);
  const named = hasSpareStep ? toolsStillNamed(task, uncalled, called) : [];
  if (named.length > 0) return likeliestTools(task, named).map(narrowed);
  const findings = actions.filter(({ tool }) => tool === last.name).map(findingOf);
  const [first, second] = findings as [Finding, ...Finding[]];
  const lead = isSearch(last) && !second && hasSpareStep && uses(prompt, "second-search") && leadIn(task, first);
  if (lead) return [among(last.name, "query", [lead])];
  if (!isSearch(last) && !isCalculator(last)) return [...(hasSpareStep ? uncalled.map(narrowed) : []), finish];
  const answers = isSearch(last) ? likelyAnswers(task, findings) : [first.text];
  return answers.length > 0 && !prompt.output && uses(prompt, "answer-spans")
    ? [among(FINISH, "answer", answers)]
    : [finish];
}

function findingOf({ input, observation }: Action): Finding {
  return { query: asText(isObject(input) ? input.query : ""), text: observation?.text ?? "" };
}

function sinceLastMessage({ history }: State): { task: string; steps: Step[] } {
  const [message, ...rest] = history.slice(history.findLastIndex(({ type }) => type === "user"));
  return {
    task: message?.type === "user" ? message.text.trim() : "",
    steps: rest.flatMap((entry) => (entry.type === "step" ? [entry.step] : [])),
  };
}
