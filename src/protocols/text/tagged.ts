// Calls in the forms that models are trained on: a JSON object, or the tags and markers of a chat template.
import { isObject, type Json, type JsonObject } from "../../core/json.ts";
import { type Cursor, Unreadable } from "../reading/cursor.ts";
import { readLiteral } from "../reading/literal.ts";
import { callOf, FIELD_TAG, type ReadCall, type Signature, type Toolbox, unclosedBefore } from "../reading/toolbox.ts";
import { typedBare } from "../reading/typing.ts";
import { inputFromValue, readArguments } from "./arguments.ts";

const NAME_KEYS = ["action", "name", "tool", "tool_name", "function"];
const INPUT_KEYS = ["action_input", "arguments", "parameters", "args", "input", "tool_input"];
const OTHER_KEYS = ["thought", "thoughts", "reasoning", "id", "type", "tool_calls"];
const KEYS = [...NAME_KEYS, ...INPUT_KEYS, ...OTHER_KEYS];
const MAX_PARAMETERS = 500;

const NAME = "[^\\s<>\\[\\](){}\"'`]{1,200}";
const WRAPPER_SOURCE =
  "<(?:tool_?calls?|function_calls?|tool_use)>|\\[TOOL_(?:CALLS|REQUEST)\\]|<[|｜](?:python_tag|tool.calls?(?:.section)?(?:.begin)?)[|｜]>";
const ELEMENT_SOURCE = `<(?:function|invoke)(?:=| name=)["']?(${NAME})["']?>`;
const CHANNEL_SOURCE = `<\\|channel\\|>\\w{1,20} to=(?:functions\\.)?(${NAME})[^{]{0,80}`;

/** A wrapper counts only if a call, or the end of the text, follows it. */
export const TAG_SOURCE = `(?:${WRAPPER_SOURCE})(?=\\s{0,40}(?:[{[<]|\`\`\`|(?![^])|${NAME}(?:\\s?[({[<]|(?![^]))))|<function=|<invoke name=|<\\|channel\\|>\\w{1,20} to=`;
export const OBJECT_SOURCE = `(?:\\[\\s{0,40})?\\{\\s{0,40}["']?(?:${KEYS.join("|")})["']?\\s{0,4}:`;

const WRAPPERS = new RegExp(`(?:\\s*(?:${WRAPPER_SOURCE}|\`\`\`\\w{0,20})){0,4}\\s*`, "iy");
const CLOSERS =
  /(?:\s*(?:```(?!\w)|<\/(?:tool_?calls?|function_calls?|tool_use|function)>|\[END_TOOL_REQUEST\]|<[|｜][\w▁]{0,30}(?:end|call)[|｜]>)){0,4}/iy;
const ELEMENT = new RegExp(ELEMENT_SOURCE, "iy");
const CHANNEL = new RegExp(CHANNEL_SOURCE, "y");
/** A name, and what templates put between it and its JSON. */
const HEADER = new RegExp(
  `(?:function<｜tool▁sep｜>|functions\\.)?(${NAME}?)(?::\\d+)?(?:\\[CALL_ID\\]\\w*)?(?: ?\\[ARGS\\]|<[|｜][\\w▁]+[|｜]>|\\s*\`\`\`json)?\\s*(?=[{(]|<arg_key>|</tool_call>)`,
  "y",
);
const PARAMETER =
  /\s*(?:<parameter(?:=| name=)["']?([^>"']{1,200})["']?>|<arg_key>([^<]{1,200})<\/arg_key>\s*<arg_value>)/y;
const ELEMENT_END = /\s*<\/(?:function|invoke|tool_call)>/y;

export function readTagged(cursor: Cursor, toolbox: Toolbox): ReadCall[] {
  cursor.skip(WRAPPERS);
  const calls =
    cursor.next === "{" || cursor.next === "[" ? callsIn(readLiteral(cursor), toolbox) : [readNamed(cursor, toolbox)];
  if (calls.length === 0)
    throw new Unreadable('The call names no tool, so nothing ran. Give its "name" and "arguments".');
  cursor.skip(CLOSERS);
  return calls;
}

function readNamed(cursor: Cursor, toolbox: Toolbox): ReadCall {
  const name = (cursor.take(ELEMENT) ?? cursor.take(CHANNEL) ?? cursor.take(HEADER))?.[1];
  if (name === undefined) throw cursor.expected("a tool's name and its arguments");
  const tool = toolbox.find(name);
  return callOf(tool, () => {
    const first = cursor.skipSpace();
    if (first === "{") return inputFromValue(readLiteral(cursor), tool);
    if (first !== "(") return readParameters(cursor, tool);
    cursor.at++;
    return readArguments(cursor, tool, "parentheses");
  });
}

/** Only the closing tag shows that no parameter is missing. */
function readParameters(cursor: Cursor, { shape }: Signature): Json {
  const fields: [string, Json][] = [];
  while (!cursor.skip(ELEMENT_END)) {
    const [, parameter, key] = (fields.length < MAX_PARAMETERS && cursor.take(PARAMETER)) || [];
    const name = (parameter ?? key)?.trim();
    if (name === undefined) throw cursor.expected("a parameter or the closing tag");
    const text = cursor.until(parameter ? "</parameter>" : "</arg_value>");
    const swallowed = FIELD_TAG.exec(text)?.[1];
    if (swallowed) throw unclosedBefore(swallowed);
    if (fields.some(([given]) => given === name)) throw new Unreadable(`"${name}" was given twice, so nothing ran.`);
    // The template puts one line break on each side. Any others are content.
    const value = text.slice(text.startsWith("\n") ? 1 : 0, text.endsWith("\n") ? -1 : undefined);
    fields.push([name, typedBare(value, shape.field(name))]);
  }
  return Object.fromEntries(fields);
}

/** The calls in a JSON value. It has none unless it names a tool of ours, or has the keys of a call and no others. */
export function callsIn(value: Json, toolbox: Toolbox): ReadCall[] {
  if (Array.isArray(value)) return value.slice(0, MAX_PARAMETERS).flatMap((item) => callsIn(item, toolbox));
  if (!isObject(value)) return [];
  const object: JsonObject = value;
  const nameKey = NAME_KEYS.find((key) => typeof object[key] === "string");
  if (!nameKey) return callsIn(object.tool_calls ?? object.function ?? object.action ?? null, toolbox);
  const tool = toolbox.find(String(object[nameKey]));
  const inputKey = INPUT_KEYS.find((key) => key in object);
  const others = Object.entries(object).filter(([key]) => key !== nameKey && !OTHER_KEYS.includes(key));
  // Other keys make "name" and "parameters" a tool's definition. Nothing but a call has an "action_input".
  if (inputKey && (others.length === 1 || inputKey === `${nameKey}_input`))
    return [callOf(tool, () => inputFromValue(object[inputKey] ?? null, tool))];
  const isFlat = tool.known && others.every(([key]) => tool.shape.has(key));
  return isFlat ? [callOf(tool, () => inputFromValue(Object.fromEntries(others), tool))] : [];
}
