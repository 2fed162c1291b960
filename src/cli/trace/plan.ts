import type { PlanTask } from "../../patterns/read-plan.ts";

const SIGNS = { running: "▸", done: "✔", failed: "✘", stopped: "✘", paused: "‖" };

export function planText(plan: readonly PlanTask[]): string {
  const lineOf = ({ id, task, needs }: PlanTask) =>
    `${id}. ${task}${needs.length ? ` (after ${needs.join(", ")})` : ""}`;
  return plan.map(lineOf).join("\n");
}

export function planProgress(plan: readonly PlanTask[]): string {
  const done = plan.filter((task) => task.status === "done").length;
  const signs = plan.map(({ id, status }) => `${status ? SIGNS[status] : "○"} ${id}`);
  return `${done} of ${plan.length} done   ${signs.join("  ")}`;
}
