import { asText, isObject, type Json } from "../core/json.ts";
import type { Ending, EventOf } from "../core/record/events.ts";

/** How a task's answer begins when it found that the plan rests on something untrue. */
export const REPLAN = "REPLAN:";

export const asksToReplan = (answer: Json): boolean => asText(answer).trim().startsWith(REPLAN);

export interface PlanTask {
  id: string;
  task: string;
  needs: string[];
  /** How the key of the task's child run ends. */
  keyEnd: string;
  status?: Ending["status"] | "running";
}

/** The tasks of a mark that holds a plan. */
export function readPlan({ name, data }: EventOf<"mark">): PlanTask[] | undefined {
  if (name !== "plan" || !isObject(data) || !Array.isArray(data.tasks)) return undefined;
  return data.tasks.flatMap((task) => {
    if (!isObject(task)) return [];
    const needs = Array.isArray(task.needs) ? task.needs.map(String) : [];
    return [{ id: String(task.id), task: String(task.task), needs, keyEnd: `task-${data.round}-${task.id}` }];
  });
}
