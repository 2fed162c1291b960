// A whole run from top to bottom. Child runs nest, drawn the same way.
import type { JSX } from "preact";
import type { EventOf } from "../../src/core/record/events.ts";
import { spentBy } from "../../src/core/record/result.ts";
import { tokensOf } from "../../src/core/record/usage.ts";
import { counted, formatDuration, formatUsd } from "../../src/text/format.ts";
import { type Page, statusOf, type Trace, toolMs } from "../data/trace.ts";
import { useTrace } from "../data/use-trace.ts";
import { compact, headline } from "../format.ts";
import { runHref } from "../route.ts";
import { Fold } from "../ui/controls.tsx";
import { Memo, useGradual } from "../ui/gradual.tsx";
import { Await } from "../ui/states.tsx";
import { StatusPill } from "../ui/status.tsx";
import { childProgress, type Progress } from "./children.ts";
import { noteOf } from "./notes.tsx";
import { isPlan, Plan } from "./plan.tsx";
import { Ahead, type DrawChild, StepBody } from "./step.tsx";

export function StepFacts({ page: { step } }: { page: Page }): JSX.Element {
  const facts = [formatDuration(step.ms + toolMs(step)), `${compact(tokensOf(step.usage))} tokens`];
  if (step.usage.usd !== undefined) facts.push(formatUsd(step.usage.usd));
  return <span class="hint">{facts.join(" · ")}</span>;
}

export function childDrawer(trace: Trace): DrawChild {
  let progress: Map<string, Progress> | undefined;
  return (event) => {
    progress ??= childProgress(trace);
    return (
      <Child
        key={event.seq}
        event={event}
        progress={progress.get(event.key) as Progress}
        timed={!!trace.state.start.pattern}
      />
    );
  };
}

export function Flow({ trace }: { trace: Trace }): JSX.Element {
  return trace.state.start.pattern ? <PatternFlow trace={trace} /> : <StepFlow trace={trace} />;
}

function StepFlow({ trace }: { trace: Trace }): JSX.Element {
  const drawChild = childDrawer(trace);
  const pages = useGradual(trace.pages);
  return (
    <div class="flow">
      {pages.map((page) => (
        <Memo key={page.step.n} keys={[page.after.length, page === trace.pages.at(-1) && statusOf(trace)]}>
          {() => (
            <article class="flow-step">
              <header>
                <a href={runHref(trace.run.id, "steps", page.step.n)}>Step {page.step.n}</a>
                <StepFacts page={page} />
              </header>
              <StepBody trace={trace} page={page} drawChild={drawChild} />
            </article>
          )}
        </Memo>
      ))}
      {pages.length === trace.pages.length && <Ahead trace={trace} />}
    </div>
  );
}

function PatternFlow({ trace }: { trace: Trace }): JSX.Element {
  const drawChild = childDrawer(trace);
  const events = useGradual(trace.state.events, 200);
  const drawn = new Set<string>();
  return (
    <div class="pattern-flow">
      {events.map((event) => {
        // A child that is queued again is announced again.
        if (event.type === "child") return !drawn.has(event.key) && drawn.add(event.key) && drawChild(event);
        if (event.type === "mark" && event.name === "plan" && isPlan(event.data)) {
          return <Plan key={event.seq} plan={event.data} markKey={event.key} progress={childProgress(trace)} />;
        }
        return noteOf(event);
      })}
    </div>
  );
}

function Child({
  event,
  progress,
  timed,
}: {
  event: EventOf<"child">;
  progress: Progress;
  timed: boolean;
}): JSX.Element {
  const { status, ms, tokens, from, share } = progress;
  const summary = (
    <>
      <code class="member">{event.member}</code>
      <span class="child-task">{headline(event.task)}</span>
      {timed && (
        <span class="span wide-only">
          <span style={{ left: `${from * 100}%`, width: `${share * 100}%` }} />
        </span>
      )}
      <span class="hint child-facts wide-only">
        {tokens > 0 && `${formatDuration(ms)} · ${compact(tokens)} tokens`}
      </span>
      <StatusPill status={status} />
    </>
  );
  return (
    <Fold class="child" summary={summary}>
      <ChildRun id={event.childId} />
    </Fold>
  );
}

function ChildRun({ id }: { id: string }): JSX.Element {
  return (
    <Await loaded={useTrace(id)}>
      {(trace) => (
        <>
          <p class="child-head">
            <a href={runHref(id)}>Open this run</a>
            <span class="hint">
              {trace.state.start.pattern ?? counted(trace.pages.length, "step")} ·{" "}
              {counted(tokensOf(spentBy(trace.state)), "token")}
            </span>
          </p>
          <Flow trace={trace} />
        </>
      )}
    </Await>
  );
}
