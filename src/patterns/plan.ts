// Plan-and-execute: write a plan, run each task as a ReAct run of its own, and plan again if one fails or asks to.

import type { Scope } from "../core/contracts/pattern.ts";
import { asText, type Json } from "../core/json.ts";
import type { Ending } from "../core/record/events.ts";
import { warnOfUnknown } from "../core/unknown-options.ts";
import { type Agent, createAgent } from "../runtime/agent.ts";
import { type AgentOptions, valueIn } from "../runtime/options.ts";
import { checkCounts, endingOf, failure, faultOf, helper, optionsOf, pattern, TWO_TRIES } from "./pattern.ts";
import { asksToReplan, REPLAN } from "./read-plan.ts";

export interface PlanOptions {
  /** The most tasks in one plan. Default 8. */
  maxTasks?: number;
  /** How many new plans may follow a task that failed or answered `REPLAN:`. Default 2. */
  replans?: number;
}

type Written = { tasks: { task: string; needs?: number[] }[] };
type Task = { id: number; task: string; needs: number[] };
/** `ok` is false where the task failed, or found that the plan was wrong. */
type Outcome = { ok: boolean; text: string };

/**
 * Writes a plan, runs each task as a child run, concurrently where the plan allows, and writes the answer from the
 * results. The agent's `output` and `verify` apply to that final answer only.
 */
export function planAndExecute<Answer, Context>(
  agent: Agent<Answer, Context>,
  options: PlanOptions = {},
): Agent<Answer, Context> {
  warnOfUnknown("planAndExecute()", options, ["maxTasks", "replans"]);
  const { maxTasks = 8, replans = 2 } = options;
  checkCounts("planAndExecute", { maxTasks });
  checkCounts("planAndExecute", { replans }, 0);
  const { name, instructions = "", tools = {} }: AgentOptions<Answer, Context> = optionsOf(agent);
  const planner = helper(agent, {
    name: "planner",
    instructions: async ({ context }) =>
      plannerInstructions(
        maxTasks,
        await valueIn<Described, Context>(tools, context as Context),
        await valueIn(instructions, context as Context),
      ),
    output: planSchema(maxTasks),
    verify: (plan) => faultInPlan(numbered(plan)) ?? true,
  });
  // The answer's schema and check are for the whole job, not for its parts.
  const executor = agent.with({ output: undefined, verify: undefined });
  const writer = createAgent({ ...agent.options, name: `${name ?? "agent"}-writer`, tools: {}, examples: [] });
  return pattern(agent, {
    name: "plan",
    members: { planner, executor, writer },
    script: (scope) => script(scope, replans),
    around: (changed) => planAndExecute(changed, options),
  });
}

async function script(scope: Scope, replans: number): Promise<Ending> {
  const known: string[] = [];
  const soFar = (): string => (known.length > 0 ? `Results so far:\n${known.join("\n")}` : "");
  for (let round = 1; round <= 1 + replans; round++) {
    const request = round === 1 ? scope.task : `${scope.task}\n\n${soFar()}\n\nPlan only what is left, in another way.`;
    const planned = await scope.child(`plan-${round}`, "planner", request, TWO_TRIES);
    if (planned.status !== "done")
      return failure("bad-plan", `The planner gave no usable plan. ${faultOf(planned)}`, soFar());
    const { tasks } = await scope.once(`plan-${round}`, "plan", () => ({ round, tasks: numbered(planned.answer) }));

    const outcomes = await execute(scope, round, tasks, [...known]);
    known.push(...outcomes.flatMap((outcome) => outcome?.text ?? []));
    if (outcomes.every((outcome) => outcome?.ok)) {
      return endingOf(await scope.child("answer", "writer", `${soFar()}\n\nFrom these results, answer: ${scope.task}`));
    }
  }
  return failure(
    "plan-failed",
    `The job was not finished after ${1 + replans} plans. Allow more replans, or ask for less.`,
    soFar(),
  );
}

/** Each task starts as soon as those it needs are done. A task that needs a failed one has no outcome. */
function execute(scope: Scope, round: number, tasks: Task[], earlier: string[]): Promise<(Outcome | undefined)[]> {
  const started = new Map<number, Promise<Outcome | undefined>>();
  const outcomeOf = (id: number): Promise<Outcome | undefined> => {
    if (!started.has(id)) started.set(id, perform(tasks[id - 1] as Task));
    return started.get(id) as Promise<Outcome | undefined>;
  };
  const perform = async ({ id, task, needs }: Task): Promise<Outcome | undefined> => {
    const needed = await Promise.all(needs.map(outcomeOf));
    if (!needed.every((outcome) => outcome?.ok)) return undefined;
    const given = [...earlier, ...needed.map((outcome) => outcome?.text)];
    const brief = [
      task,
      given.length > 0 ? `Earlier results:\n${given.join("\n")}` : "",
      tasks.length > 1 ? `If this task rests on something untrue, answer "${REPLAN}" and why.` : "",
    ];
    const result = await scope.child(`task-${round}-${id}`, "executor", brief.filter(Boolean).join("\n\n"));
    if (result.status !== "done") return { ok: false, text: `- ${task} → Not done. ${result.report}` };
    const answer = asText(result.answer).trim();
    return { ok: !asksToReplan(answer), text: `- ${task} → ${answer}` };
  };
  return Promise.all(tasks.map(({ id }) => outcomeOf(id)));
}

function planSchema(maxTasks: number): Record<string, unknown> {
  const needs = { type: "array", items: { type: "integer" } };
  const task = { type: "object", properties: { task: { type: "string" }, needs }, required: ["task"] };
  return {
    type: "object",
    properties: { tasks: { type: "array", items: task, minItems: 1, maxItems: maxTasks } },
    required: ["tasks"],
  };
}

function numbered(plan: Json): Task[] {
  return (plan as Written).tasks.map(({ task, needs }, index) => ({ id: index + 1, task, needs: [...new Set(needs)] }));
}

function faultInPlan(tasks: Task[]): string | undefined {
  for (const { id, task, needs } of tasks) {
    if (!task.trim()) return `Task ${id} is empty.`;
    const missing = needs.find((need) => !tasks[need - 1]);
    if (missing !== undefined) return `Task ${id} needs task ${missing}, but the tasks are 1 to ${tasks.length}.`;
  }
  // Take away the tasks that need none of the others, for as long as there are any. What stays is a cycle.
  for (let left = tasks; left.length > 0; ) {
    const blocked = left.filter(({ needs }) => left.some(({ id }) => needs.includes(id)));
    if (blocked.length === left.length)
      return `The plan is circular: task ${left.map(({ id }) => id).join(", ")} can never start.`;
    left = blocked;
  }
  return undefined;
}

type Described = Record<string, { description?: unknown } | undefined>;

function plannerInstructions(maxTasks: number, tools: Described, instructions: string): string {
  const abilities = Object.entries(tools).flatMap(([name, tool]) => {
    if (!tool) return [];
    return typeof tool.description === "string" ? `- ${name}: ${tool.description}` : `- ${name}`;
  });
  return [
    `Split the job into at most ${maxTasks} tasks, as few as will do. Each must make sense alone.`,
    'Tasks count from 1. In "needs", list the tasks whose results a task must have first.',
    ...(abilities.length > 0 ? ["Whoever does a task has these tools:", ...abilities] : []),
    ...(instructions ? [`Their instructions: ${instructions}`] : []),
  ].join("\n");
}
