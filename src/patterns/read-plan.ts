import { isObject } from "../core/json.ts";
import type { Ending, EventOf } from "../core/record/events.ts";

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
