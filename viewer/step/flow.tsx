// A whole run from top to bottom. Child runs nest, drawn the same way.
import type { JSX } from "preact";
import { useEffect } from "preact/hooks";
import type { EventOf } from "../../src/core/record/events.ts";
import { spentBy } from "../../src/core/record/result.ts";
import { tokensOf } from "../../src/core/record/usage.ts";
import { readPlan } from "../../src/patterns/read-plan.ts";
import { counted, formatDuration, formatUsd } from "../../src/text/format.ts";
import { type Page, pageMs, statusOf, type Trace, versionOf } from "../data/trace.ts";
import { useTrace } from "../data/use-trace.ts";
import { compact, headline } from "../format.ts";
import { Plan } from "../patterns/plan.tsx";
import { attemptsOf, chosenAttempt } from "../patterns/reflection.ts";
import { Tree } from "../patterns/tree.tsx";
import { turnOf } from "../patterns/turns.ts";
import { runHref } from "../route.ts";
import { Fold } from "../ui/controls.tsx";
import { Memo, useGradual } from "../ui/gradual.tsx";
import { Await } from "../ui/states.tsx";
import { Pill, StatusPill } from "../ui/status.tsx";
import type { DrawChild } from "./acting.tsx";
import { childProgress, type Progress } from "./children.ts";
import { noteOf } from "./notes.tsx";
import { Ahead, StepBody } from "./step.tsx";

export function StepFacts({ page }: { page: Page }): JSX.Element {
  const { step } = page;
  const facts = [formatDuration(pageMs(page)), `${compact(tokensOf(step.usage))} tokens`];
  if (step.usage.usd !== undefined) facts.push(formatUsd(step.usage.usd));
  return <span class="hint">{facts.join(" · ")}</span>;
}

export function childDrawer(trace: Trace): DrawChild {
  let progress: Map<string, Progress> | undefined;
  return (event) => {
    progress ??= childProgress(trace);
    return <Child key={event.seq} parent={trace} event={event} progress={progress.get(event.key) as Progress} />;
  };
}

/** All that can change a step once it is drawn. */
export function keysOf(trace: Trace, page: Page): unknown[] {
  const children = page.after.flatMap((event) =>
    event.type === "child" ? versionOf(trace.children.get(event.childId)) : [],
  );
  return [page.after.length, page === trace.pages.at(-1) && statusOf(trace), children.join()];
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
        <Memo key={page.step.n} keys={keysOf(trace, page)}>
          {() => (
            <article class="flow-step" data-place={`${trace.run.id} ${page.step.n}`}>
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
  const { id, start, turn } = trace.state;
  if (start.pattern !== "search") return <Timeline trace={trace} />;
  return (
    <div class="pattern-flow">
      {Array.from({ length: turn.n }, (_, index) => (
        <Tree trace={trace} turn={index + 1} />
      ))}
      <Fold name={`timeline ${id}`} summary="All its runs in time, with the judges">
        <Timeline trace={trace} />
      </Fold>
    </div>
  );
}

function Timeline({ trace }: { trace: Trace }): JSX.Element {
  const drawChild = childDrawer(trace);
  const events = useGradual(trace.state.events, 200);
  const drawn = new Set<string>();
  return (
    <div class="pattern-flow">
      {events.map((event) => {
        // A child that is queued again is announced again.
        if (event.type === "child") return !drawn.has(event.key) && drawn.add(event.key) && drawChild(event);
        if (event.type === "mark" && readPlan(event)) return <Plan key={event.seq} trace={trace} mark={event} />;
        return noteOf(trace, event);
      })}
    </div>
  );
}

function Child({
  parent,
  event,
  progress,
}: {
  parent: Trace;
  event: EventOf<"child">;
  progress: Progress;
}): JSX.Element {
  const { status, ms, tokens, fromMs } = progress;
  const { state } = parent;
  const share = (part: number) => `${(100 * part) / Math.max(1, state.ms, fromMs + ms)}%`;
  const attempt = attemptsOf(state, turnOf(event.key)).find(({ key }) => key === event.key);
  const summary = (
    <>
      <code class="member">{event.member}</code>
      <span class="child-task">{headline(event.task)}</span>
      {attempt && attempt.key === chosenAttempt(state, turnOf(event.key))?.key && <span class="tag live">Chosen</span>}
      {state.start.pattern && (
        <span class="span wide-only">
          <span style={{ left: share(fromMs), width: share(ms) }} />
        </span>
      )}
      <span class="hint child-facts wide-only">
        {tokens > 0 && `${formatDuration(ms)} · ${compact(tokens)} tokens`}
      </span>
      {attempt?.failure ? <Pill icon="failed" tone="bad" label="Check failed" /> : <StatusPill status={status} />}
    </>
  );
  return (
    <Fold class="child" name={`child ${event.childId}`} summary={summary}>
      <ChildRun id={event.childId} version={versionOf(parent.children.get(event.childId))} />
    </Fold>
  );
}

function ChildRun({ id, version }: { id: string; version: string | undefined }): JSX.Element {
  const followed = useTrace(id);
  // A child that has ended is no longer polled, but its parent hears when it is resumed.
  useEffect(() => void (followed.value && followed.refresh()), [version]);
  return (
    <Await loaded={followed}>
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
