// What a task says about its conversation: the user's later turns, the calls that it expects, and its approvals.
import { isObject, type JsonObject } from "../../core/json.ts";
import { parseExactJson } from "../../text/digits.ts";
import { badTasks } from "../rows/row.ts";

/** A tool's name stands for any call to it. */
export type CallPattern =
  | string
  | {
      tool: string;
      /** Fields that the call's input must have, with these values. It may have others. */
      input?: JsonObject;
      /** The user's turn that it is made in, from 1. Default: any. */
      turn?: number;
    };

export interface Conversation {
  /** The user's further turns. Each follows the agent's answer to the one before, or answers its question. */
  followUps?: string[];
  /**
   * Calls that must be made, once for each entry. A call counts when it runs or is submitted for approval, also in a
   * child run or a script. It does not count when a guard or the schema rejects it.
   */
  mustCall?: CallPattern[];
  /** Calls that must not be made. Those of `mustCall` are exempt, so naming a tool in both forbids further calls. */
  mustNotCall?: CallPattern[];
  /** Approves all calls, none, or only these, and denies the rest. Default: the agent's own `approve`, or a pause. */
  approve?: boolean | CallPattern[];
}

export const CONVERSATION_FIELDS = ["followUps", "mustCall", "mustNotCall", "approve"] as const;

export const expectsCalls = ({ mustCall = [], mustNotCall = [] }: Conversation): boolean =>
  mustCall.length + mustNotCall.length > 0;

export const isConversation = (task: Conversation): boolean =>
  CONVERSATION_FIELDS.some((name) => task[name] !== undefined);

export const toolOf = (pattern: CallPattern): string => (typeof pattern === "string" ? pattern : pattern.tool);

/** Also accepts each field as a CSV cell: JSON, names separated by commas, or yes and no. */
export function checkConversation(given: Partial<Record<keyof Conversation, unknown>>, place: string): Conversation {
  const followUps = given.followUps === undefined ? undefined : turnsOf(given.followUps, place);
  const turns = 1 + (followUps?.length ?? 0);
  const patterns = (field: string, value: unknown): CallPattern[] | undefined => {
    if (value === undefined) return undefined;
    const read = fromCell(value, field, place);
    const list = typeof read === "string" ? read.split(/[,;\n]/).map((name) => name.trim()) : [read].flat();
    return list.filter((each) => each !== "").map((each) => patternOf(each, turns, `Its ${field}`, place));
  };
  const word = typeof given.approve === "object" ? "" : String(given.approve);
  const isWord = /^(true|yes|all|false|no|none)$/i.test(word);
  return {
    followUps,
    mustCall: patterns("must_call", given.mustCall),
    mustNotCall: patterns("must_not_call", given.mustNotCall),
    approve: isWord ? /^(true|yes|all)$/i.test(word) : patterns("approve", given.approve),
  };
}

export function turnsOf(given: unknown, place: string): string[] {
  const turns = [typeof given === "string" && !/^\[\s*"/.test(given) ? given : fromCell(given, "turns", place)].flat();
  if (turns.every((turn) => typeof turn === "string" && turn.trim())) return turns as string[];
  throw badTasks(place, 'One of its turns is empty or not text. Write them as ["First message", "Second message"].');
}

function fromCell(value: unknown, field: string, place: string): unknown {
  if (typeof value !== "string" || !/^[[{]/.test(value)) return value;
  try {
    return parseExactJson(value);
  } catch {
    throw badTasks(place, `Its ${field} is not valid JSON. Fix it, with straight double quotes.`);
  }
}

function patternOf(given: unknown, turns: number, where: string, place: string): CallPattern {
  if (typeof given === "string") return given;
  const fault = (what: string) =>
    badTasks(place, `${where} ${what}. Write {"tool": …, "input": {…}, "turn": 1}, or a tool's name.`);
  if (!isObject(given)) throw fault(`has ${JSON.stringify(given)}`);
  const { tool, input, turn, ...others } = given;
  if (Object.keys(others).length > 0) throw fault(`has the unknown field "${Object.keys(others)[0]}"`);
  if (typeof tool !== "string" || !tool) throw fault("has a call with no tool");
  if (input !== undefined && !isObject(input)) throw fault("has an input that is not an object");
  if (turn !== undefined && !(Number.isInteger(turn) && Number(turn) >= 1 && Number(turn) <= turns)) {
    throw badTasks(place, `${where} names turn ${JSON.stringify(turn)}. Give a number from 1 to ${turns}.`);
  }
  return given as CallPattern;
}
