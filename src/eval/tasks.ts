// Task files. Every fault is found here or by the scorer, before any run starts.
import { readFileSync } from "node:fs";
import { hasCode, messageOf, warn } from "../core/errors.ts";
import { asText, type Json, type JsonObject } from "../core/json.ts";
import { decodeText } from "../text/decode.ts";
import { CONVERSATION_FIELDS, type Conversation, checkConversation, turnsOf } from "./conversation/script.ts";
import { csvRows } from "./rows/csv.ts";
import { jsonRows } from "./rows/json.ts";
import { badTasks, COLUMNS, columnName, type Row } from "./rows/row.ts";

export interface Task extends Conversation {
  /** Default: its position, from 1. */
  id?: string;
  /** The user's first message. */
  task: string;
  /** The expected answer. A list means that any one of its entries is right. */
  answer?: Json;
  /** The other fields of its row, for a scorer or an environment. */
  data?: JsonObject;
  /** Its location, for error messages: "tasks.csv, line 3". */
  place?: string;
}

export type KnownTask = Task & { id: string; place: string };

export const FEVER_LABELS: readonly string[] = ["SUPPORTS", "REFUTES", "NOT ENOUGH INFO"];
const SPREADSHEET_ERROR = /^#(N\/A|NAME\?|REF!|VALUE!|DIV\/0!|NUM!|NULL!|SPILL!|ERROR!|#{3,})$/;

/**
 * Reads a task file: JSONL, JSON (a list, or an object that holds a list) or CSV. The text is UTF-8, or UTF-16 with a
 * byte order mark. CSV may be separated by commas, semicolons, tabs or bars, and may have titles above the header and
 * empty rows and columns. A FEVER claim becomes a task that names the three labels. Throws `invalid-tasks`, with the
 * line, for a row that cannot be read without guessing.
 */
export function readTasks(path: string): Task[] {
  const text = withoutFence(textOf(path).replace(/\r*\n|\r/g, "\n"));
  const isJson = /^(\s*(\/\/|#).*\n)*\s*(\{|\[\s*([{["\]]|\/[/*]|$))/.test(text.slice(0, 10_000));
  const rows = isJson || /\.(json|jsonl|ndjson)$/i.test(path) ? jsonRows(text, path) : csvRows(text, path);
  if (rows.length === 0) throw badTasks(path, "It has no tasks. Add one, with a question and an answer.");
  const hasConversations = rows.some(isOfConversation);
  const tasks = checkTasks(rows.map((row) => taskOf(row, hasConversations)));
  warnOfData(tasks);
  return tasks;
}

/** Removes the code fence around text that was pasted from a chat. The lines keep their numbers. */
const withoutFence = (text: string): string => /^```\w*(\n.*\n)```$/s.exec(text.trimEnd())?.[1] ?? text;

function textOf(path: string): string {
  try {
    const bytes = readFileSync(path);
    if (/^(504b0304|d0cf11e0)/.test(bytes.toString("hex", 0, 4))) {
      throw new Error("It is a workbook or an archive. Save the sheet as CSV.");
    }
    return decodeText(bytes);
  } catch (error) {
    if (hasCode(error, "ENOENT")) throw badTasks(path, "There is no such file. Check the path.");
    throw badTasks(path, hasCode(error, "EISDIR") ? "It is a folder. Name a file in it." : messageOf(error));
  }
}

/** "approve" and "follow_ups" do not mark a conversation, since a file may have ordinary data by those names. */
function isOfConversation({ fields }: Row): boolean {
  const names = Object.keys(fields).map(columnName);
  const kind = COLUMNS.task.find((name) => names.includes(name));
  return kind === "turns" || names.includes("mustcall") || names.includes("mustnotcall");
}

function warnOfData(tasks: readonly Task[]): void {
  const looksMeant = ([key, value]: [string, Json | undefined]): boolean =>
    Array.isArray(value)
      ? ["turns", "followups", "approve"].includes(columnName(key))
      : typeof value === "boolean" && columnName(key) === "approve";
  const [key] = tasks.flatMap(({ data = {} }) => Object.entries(data)).find(looksMeant) ?? [];
  if (key)
    warn(`"${key}" is only data here. For a conversation, give the user's messages as "turns", in place of a task.`);
}

function taskOf({ fields, place }: Row, hasConversations: boolean): Task {
  const data = { ...fields };
  const take = (names: readonly string[]): [name?: string, value?: Json] => {
    for (const name of names) {
      const [key, twin] = Object.keys(fields).filter((key) => columnName(key) === name);
      if (key === undefined) continue;
      if (twin !== undefined) throw badTasks(place, `It has both "${key}" and "${twin}". Keep one.`);
      const given = fields[key];
      delete data[key];
      const value = typeof given === "string" ? given.trim().normalize() || undefined : (given ?? undefined);
      if (typeof value === "string" && SPREADSHEET_ERROR.test(value)) {
        throw badTasks(place, `Its ${name} is ${value}, a spreadsheet's error. Fix the cell.`);
      }
      return [name, value];
    }
    return [];
  };
  const [kind, given] = take(COLUMNS.task);
  const [text, ...later] = kind === "turns" && given !== undefined ? turnsOf(given, place) : [given];
  if (!kind)
    throw badTasks(place, `It has no "question" or "task", only: ${Object.keys(fields).join(", ")}. Rename one.`);
  if (typeof text !== "string")
    throw badTasks(place, `Its ${kind} is empty or not text. Fill it in, or remove the row.`);
  const [, answer] = take(COLUMNS.answer);
  const [, id] = take(COLUMNS.id);
  const conversation = Object.fromEntries(
    (hasConversations ? CONVERSATION_FIELDS : []).map((name) => [name, take([columnName(name)])[1]]),
  );
  if (later.length > 0 && conversation.followUps)
    throw badTasks(place, 'It has both "turns" and "follow_ups". Keep one.');
  if (later.length > 0) conversation.followUps = later as string[];
  const task =
    kind === "claim" && isFeverLabel(answer) ? `Claim: ${text}\nAnswer ${FEVER_LABELS.join(", or ")}.` : text;
  return { id: id === undefined ? undefined : asText(id), task, answer, data, place, ...conversation };
}

export const isFeverLabel = (answer: Json | undefined): boolean => FEVER_LABELS.includes(asText(answer).toUpperCase());

export function checkTasks(tasks: readonly Task[]): KnownTask[] {
  if (!Array.isArray(tasks) || tasks.length === 0) throw badTasks("tasks", "Give a list with at least one task.");
  const places = new Map<string, string>();
  return tasks.map((given: Task, index) => {
    const place = given?.place ?? `Task ${index + 1}`;
    if (typeof given?.task !== "string" || !given.task.trim()) throw badTasks(place, "It needs a `task`, as text.");
    const id = String(given.id ?? index + 1);
    if (places.has(id)) throw badTasks(place, `Its id, ${id}, is taken (${places.get(id)}). Give each task its own.`);
    places.set(id, place);
    return { ...given, ...checkConversation(given, place), id, place };
  });
}
