// What a small model may write next. Telling it not to do something seldom works; a grammar without that choice does.

import type { Constraint, ModelTool } from "../core/contracts/model.ts";
import { isObject, type Json, type JsonSchema } from "../core/json.ts";
import type { Origin, Prompt, ToolSpec } from "../core/record/events.ts";
import { knownTools } from "../core/record/offer.ts";
import type { Action, State } from "../core/record/state.ts";
import { actionsOfTurn, hasSucceeded, isSentBack } from "../guards/actions.ts";
import { inventedAmong } from "../guards/origins/index.ts";
import { toolboxOf } from "../protocols/reading/toolbox.ts";
import { throughRelay } from "../protocols/tool-calls/relay.ts";
import { dueCall, isCalculator, uses } from "./aids.ts";
import { CHECK_IT, FROM_EXAMPLE, FROM_MEMORY, ON_A_GUESS } from "./guard.ts";
import { ANSWER_LABEL } from "./wording.ts";

const THOUGHT = { min: 20, max: 4000 };
/** A model that is not allowed to answer goes round in circles, for as long as it may. */
const THOUGHT_BEFORE_DUE_CALL = { ...THOUGHT, max: 800 };
/** After this many in a row, the model must turn to another tool or answer. */
const MAX_FAILURES = 3;
const MAX_GREETING_CHARS = 24;
const ANY_THOUGHT = { min: 0, max: Infinity };
/** The rule that excludes a text is nested as deep as the text is long. */
const MAX_EXCLUDED_CHARS = 200;

export function constraintFor(state: State, prompt: Prompt, listed: readonly ModelTool[]): Constraint | undefined {
  const actions = actionsOfTurn(state);
  const failures = uses(prompt, "no-retry") ? actions.slice(actions.findLastIndex(hasSucceeded) + 1) : [];
  const thinksFirst = uses(prompt, "think-first");
  if (!thinksFirst && (failures.length === 0 || prompt.parallel)) return undefined;

  const mustRead = mustReadNext(state, prompt);
  const due = uses(prompt, "act-first") ? dueCall(state) : undefined;
  const toolbox = toolboxOf(prompt);
  const found = knownTools(state, prompt).filter(({ name }) => toolbox.isRelayed(name));
  const offered = [...listed.filter(({ name }) => !toolbox.isRelay(name)), ...found];
  const specs = new Map(
    prompt.tools.map((tool) => [toolbox.isRelayed(tool.name) ? tool.name : toolbox.alias(tool.name), tool]),
  );
  const narrowed = offered.flatMap(({ name, input }) => {
    const tool = specs.get(name);
    if (!tool) return mustRead ? [] : [{ name, input }];
    if (due?.tool) return due.tool === tool.name ? [{ name, input }] : [];
    if (tool.risk !== "read") return mustRead || mustWait(tool, state, prompt) ? [] : [{ name, input }];
    const other = readInput(tool, input, failures);
    return other ? [{ name, input: other }] : [];
  });
  // Where no tool would be left, the guards have the last word.
  const hasTool = narrowed.some(({ name }) => specs.has(name));
  const tools = hasTool ? narrowed : offered.map(({ name, input }) => ({ name, input }));
  const mustAct = (mustRead && hasTool) || due !== undefined;
  const answer = prompt.mustFinish || mustAct ? {} : { answer: thinksFirst ? ANSWER_LABEL : "" };
  const opening = due?.opening ?? openingFor(state, prompt, mustRead);
  return {
    thought: thinksFirst ? { ...(due ? THOUGHT_BEFORE_DUE_CALL : THOUGHT), opening } : ANY_THOUGHT,
    tools: tools.map((tool) => (toolbox.isRelayed(tool.name) ? throughRelay(tool) : tool)),
    ...answer,
    ...(hasTool && due?.codeBlock && { codeBlock: due.codeBlock }),
  };
}

const copiedExample = ({ observation }: Action): boolean => observation?.text.startsWith(FROM_EXAMPLE) === true;

const onlyLooksUp = ({ tools }: Prompt): boolean =>
  tools.every(({ risk }) => risk === "read") && !tools.every(isCalculator);

/** Left to open as it likes, a model that lacks a fact begins with its guess. */
function openingFor(state: State, prompt: Prompt, mustRead: boolean): string | undefined {
  if (!uses(prompt, "thought-opening")) return undefined;
  if (state.steps.at(-1)?.actions.some(({ observation }) => observation?.text === ON_A_GUESS))
    return "I have not yet looked up";
  // For an agent that changes things, set openings made runs longer and no better.
  if (!onlyLooksUp(prompt)) return undefined;
  if (actionsOfTurn(state).some(hasSucceeded)) return "The result says";
  // Told to do something, a model that opens in this way looks for the present state instead.
  const isOrder = !state.turn.task.includes("?") && state.steps.length === 0;
  return mustRead && !isOrder ? "First, I need to find" : undefined;
}

function mustReadNext({ steps, turn }: State, prompt: Prompt): boolean {
  if (steps.length === 0)
    return uses(prompt, "act-first") && onlyLooksUp(prompt) && turn.task.length > MAX_GREETING_CHARS;
  if (steps.at(-1)?.actions.some(copiedExample)) return onlyLooksUp(prompt);
  const problem = steps.at(-1)?.problem ?? "";
  return problem === FROM_MEMORY || problem.endsWith(CHECK_IT);
}

/** A change is withheld, and never narrowed: one that is forced to differ could be one that nobody asked for. */
function mustWait(tool: ToolSpec, state: State, prompt: Prompt): boolean {
  const { steps } = state;
  if (uses(prompt, "no-retry") && steps.at(-1)?.actions.some(isSentBack)) return true;
  const hasLooked = steps.some(({ actions }) => actions.some((action) => !isSentBack(action)));
  return uses(prompt, "look-first") && !hasLooked && canLookFirst(tool, knownTools(state, prompt));
}

/** What a reading tool may be given after `failures`. An invented field rules out each tool that needs it. */
function readInput(tool: ToolSpec, input: JsonSchema, failures: readonly Action[]): JsonSchema | undefined {
  const needs = ({ path }: Origin): boolean => input.required?.includes(path) === true;
  const rulesOut = (action: Action): boolean =>
    (action.tool === tool.name && !copiedExample(action)) || inventedAmong(action.origins ?? [], "read").some(needs);
  if (failures.filter(isSentBack).some(rulesOut)) return undefined;
  const own = tool.repeatable ? [] : failures.filter((action) => action.tool === tool.name);
  const latest = own.at(-1);
  if (!latest) return input;
  return own.length < MAX_FAILURES ? anyInputBut(input, latest) : undefined;
}

/** Whether `tool` changes a record that another tool reads by the same field. */
function canLookFirst(tool: ToolSpec, tools: readonly ToolSpec[]): boolean {
  const fields = tool.input.required ?? [];
  const reads = ({ risk, input: { required = [] } }: ToolSpec) =>
    risk === "read" && required.length > 0 && required.every((name) => fields.includes(name));
  return tool.risk !== "read" && tool.risk !== "varies" && tools.some(reads);
}

/** An input must differ in one field. Where no grammar can say that of some field, it is left free. */
function anyInputBut(schema: JsonSchema, { input, observation }: Action): JsonSchema {
  const { properties = {}, required = [] } = schema;
  // The grammar cannot write an input that does not fit, so there is nothing to exclude.
  if (!isObject(input) || observation?.error === "invalid") return schema;
  const anyOf = Object.entries(properties).flatMap(([name, field]) => {
    const value = input[name];
    const other = value === undefined ? field : anyValueBut(field, value);
    return other
      ? [{ properties: { [name]: other }, required: value === undefined ? [...required, name] : required }]
      : [];
  });
  return anyOf.length > 0 ? { ...schema, anyOf } : schema;
}

function anyValueBut(field: JsonSchema, value: Json): JsonSchema | undefined {
  const choices =
    field.enum ?? ("const" in field ? [field.const] : field.type === "boolean" ? [true, false] : undefined);
  if (choices) return choices.length > 1 ? { enum: choices.filter((one) => one !== value) } : undefined;
  return String(value).length > MAX_EXCLUDED_CHARS ? field : { ...field, not: { const: value } };
}
