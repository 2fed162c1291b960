import type { JSX } from "preact";
import { asText } from "../../src/core/json.ts";
import type { EventOf } from "../../src/core/record/events.ts";
import { asksToReplan, REPLAN, readPlan } from "../../src/patterns/read-plan.ts";
import { isOver, statusOf, type Trace } from "../data/trace.ts";
import { useChildren } from "../data/use-trace.ts";
import { runHref } from "../route.ts";
import { childProgress } from "../step/children.ts";
import { Pill, StatusPill } from "../ui/status.tsx";
import { Text } from "../ui/text.tsx";
import { turnOf } from "./turns.ts";

export function Plan({ trace, mark }: { trace: Trace; mark: EventOf<"mark"> }): JSX.Element | null {
  // Each turn has its own rounds.
  const [turn, round] = [turnOf(mark.key), Number(mark.key.split("-").at(-1))];
  const progress = childProgress(trace);
  const started = (readPlan(mark) ?? []).map((task) => ({ ...task, child: progress.get(`${turn}/${task.keyEnd}`) }));
  // Only a task's answer tells whether it was done, or found the plan wrong.
  const answers = useChildren(
    trace,
    started.flatMap(({ child }) => (child?.status === "done" ? child.runId : [])),
  );
  if (!answers) return null;
  const tasks = started.map((task) => {
    const ending = task.child && answers.get(task.child.runId)?.state.ending;
    const surprise = ending?.status === "done" && asksToReplan(ending.answer) ? asText(ending.answer) : undefined;
    return { ...task, surprise: surprise?.replace(REPLAN, "").trim() };
  });
  const done = tasks.filter(({ child, surprise }) => child?.status === "done" && surprise === undefined).length;
  const replaced = progress.has(`${turn}/plan-${round + 1}`);
  return (
    <section class="plan card">
      <header>
        <h2>{round > 1 ? `Plan, round ${round}` : "Plan"}</h2>
        {replaced && <span class="tag warn">Replaced by round {round + 1}</span>}
        <span class="hint end">
          {done} of {tasks.length} done
        </span>
        <progress class="wide-only" aria-label="Tasks done" value={done} max={tasks.length} />
      </header>
      <ol>
        {tasks.map(({ id, task, needs, child, surprise }) => (
          <li key={id}>
            <code class="member">{id}</code>
            <div class="plan-task">
              {child ? <a href={runHref(child.runId)}>{task}</a> : task}
              {needs.length > 0 && <span class="hint"> after {needs.join(", ")}</span>}
              {surprise && (
                <div class="hint">
                  <Text text={surprise} />
                </div>
              )}
            </div>
            {surprise !== undefined ? (
              <Pill icon="retry" tone="warn" label={replaced ? "Replanned" : "Needs a new plan"} />
            ) : child ? (
              <StatusPill status={child.status} />
            ) : (
              <span class="hint">{replaced ? "Dropped" : isOver(statusOf(trace)) ? "Not run" : "Not started"}</span>
            )}
          </li>
        ))}
      </ol>
    </section>
  );
}
