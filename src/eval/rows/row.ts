import { ThoughtloopError } from "../../core/errors.ts";
import type { JsonObject } from "../../core/json.ts";

export interface Row {
  fields: JsonObject;
  place: string;
}

/** Where a row has several of one list, the earliest name counts. */
export const COLUMNS = {
  task: ["question", "claim", "task", "prompt", "input", "questions", "tasks", "turns"],
  // Beside an "expected", an "answer" is what some model gave.
  answer: ["expected", "expectedanswer", "gold", "answer", "answers", "label", "target"],
  id: ["id"],
} as const;

/** "Expected answer:" and "expected_answer" are one name, as are "ID" and HotpotQA's "_id". */
export const columnName = (written: string): string =>
  written
    .normalize("NFKC")
    .toLowerCase()
    .replace(/[^\p{L}\p{N}]/gu, "");

export const lineOf = (path: string, line: number): string => `${path}, line ${line}`;

export const badTasks = (place: string, fault: string): ThoughtloopError =>
  new ThoughtloopError("invalid-tasks", `${place}: ${fault}`);
