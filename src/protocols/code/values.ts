// What crosses between a script and the record: inputs and answers one way, results the other.

import type { RunView } from "../../core/contracts/tool.ts";
import { asText, isObject, type Json } from "../../core/json.ts";
import type { Prompt } from "../../core/record/events.ts";
import type { Action } from "../../core/record/state.ts";
import { attempt, Unreadable } from "../reading/cursor.ts";
import { callOf, type ReadCall, toolboxOf } from "../reading/toolbox.ts";
import { typed } from "../reading/typing.ts";
import type { Reply, Report } from "./guest.ts";
import { functionNames } from "./signatures.ts";

export function callsIn({ calls }: Report, prompt: Prompt): ReadCall[] {
  const tools = new Map([...functionNames(prompt.tools)].map(([tool, name]) => [name, tool]));
  return calls.map(({ name, args }) => {
    // A function that an earlier script kept may call a tool that has gone since.
    const tool = toolboxOf(prompt).find(tools.get(name) ?? name);
    const { names } = tool.shape;
    return callOf(tool, () => {
      if (args.length === 1 && isObject(args[0])) return typed(args[0], tool.shape);
      if (args.length > names.length) throw new Unreadable(`${name} takes one object with named fields. Nothing ran.`);
      return typed(Object.fromEntries(args.map((value, index) => [names[index], value])), tool.shape);
    });
  });
}

export function answerIn(given: Json, prompt: Prompt): { answer: Json } | { fault: string } {
  const shape = toolboxOf(prompt).finish.shape.field("answer");
  // Every other function takes an object, so models give `finish` one too.
  const isWrapped = isObject(given) && String(Object.keys(given)) === "answer" && !shape.has("answer");
  const value = (isWrapped ? given.answer : given) ?? null;
  if (!prompt.output)
    return value !== null && asText(value).trim()
      ? { answer: asText(value) }
      : { fault: "finish got an empty answer." };
  const answer = attempt(() => typed(value, shape));
  return answer instanceof Unreadable ? { fault: answer.fault } : { answer };
}

export async function replyTo({ tool, observation, decision }: Action, { journal }: RunView): Promise<Reply> {
  const { text: shown = "", value, error, json } = observation ?? {};
  const text = value === undefined ? shown : ((await journal.blob(value)) ?? shown);
  if (error) return { name: error === "denied" ? "DeniedError" : "ToolError", thrown: text.replace(/^Error: /, "") };
  // A person who records an outcome can only type it.
  if (!json) return decision?.type === "record" && isJson(text) ? { text, json: true } : { text };
  if (text === "" || isJson(text)) return { text, json };
  return { name: "ToolError", thrown: `${tool} ran, but its result was cut or changed, and is no longer JSON.` };
}

function isJson(text: string): boolean {
  try {
    JSON.parse(text);
    return true;
  } catch {
    return false;
  }
}
