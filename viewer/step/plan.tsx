import type { JSX } from "preact";
import { isObject, type Json } from "../../src/core/json.ts";
import { runHref } from "../route.ts";
import { StatusPill } from "../ui/status.tsx";
import type { Progress } from "./children.ts";

type PlanData = { round: number; tasks: { id: string | number; task: string; needs?: (string | number)[] }[] };

export const isPlan = (data: Json): data is PlanData =>
  isObject(data) && Array.isArray(data.tasks) && data.tasks.every(isObject);

export function Plan(props: { plan: PlanData; markKey: string; progress: Map<string, Progress> }): JSX.Element {
  const { round, tasks } = props.plan;
  // Keys begin with the user's turn, and each turn has its own rounds.
  const turn = props.markKey.slice(0, props.markKey.indexOf("/") + 1);
  const childOf = (id: string | number) => props.progress.get(`${turn}task-${round}-${id}`);
  const done = tasks.filter(({ id }) => childOf(id)?.status === "done").length;
  return (
    <section class="plan card">
      <header>
        <h2>{round > 1 ? `Plan, round ${round}` : "Plan"}</h2>
        <span class="hint end">
          {done} of {tasks.length} done
        </span>
        <progress aria-label="Tasks done" value={done} max={tasks.length} />
      </header>
      <ol>
        {tasks.map(({ id, task, needs = [] }) => {
          const child = childOf(id);
          return (
            <li key={id}>
              <code class="member">{id}</code>
              <span class="plan-task">
                {child ? <a href={runHref(child.runId)}>{task}</a> : task}
                {needs.length > 0 && <span class="hint"> after {needs.join(", ")}</span>}
              </span>
              {child ? <StatusPill status={child.status} /> : <span class="hint">Not started</span>}
            </li>
          );
        })}
      </ol>
    </section>
  );
}
