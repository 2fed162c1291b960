// How an evaluation marked one of its runs, for that run's own page.
import type { JSX } from "preact";
import { clip } from "../../src/core/json.ts";
import { type Attempt, type Report, reportIn } from "../../src/eval/report.ts";
import { bundle, source } from "../data/source.ts";
import type { Trace } from "../data/trace.ts";
import { useLoad } from "../data/use-load.ts";
import { runHref } from "../route.ts";
import { Terms } from "../ui/terms.tsx";

const TAGS = {
  wrong: ["Wrong", "bad"],
  error: ["Error", "warn"],
  unfinished: ["Unfinished", ""],
  right: ["Right", "good"],
};

interface Marking {
  report: Report;
  /** Counting from 1. */
  variant: number;
  task: Report["tasks"][number] | undefined;
  attempt: Attempt;
}

/** It gives `null` once it is known that no report has the run. */
export function useMarking({ state: { id, start, ending } }: Trace): Marking | null | undefined {
  async function load(): Promise<Marking | null> {
    if (bundle || !start.group || start.meta?.taskId === undefined) return null;
    const report = reportIn((await source.run(start.group, 0)).events);
    for (const [column, { attempts }] of report?.variants.entries() ?? []) {
      const own = attempts.map((each) => (each.tries ?? [each]).find(({ runId }) => runId === id));
      const row = own.findIndex(Boolean);
      const attempt = own[row];
      if (report && attempt) return { report, variant: column + 1, task: report.tasks[row], attempt };
    }
    return null;
  }
  return useLoad(load, [ending?.status]).value;
}

export function OutcomeTag({ attempt }: { attempt: Attempt }): JSX.Element {
  const [label, tone] = TAGS[attempt.outcome];
  return <span class={`tag ${tone}`}>{label}</span>;
}

export function Expected({ report, variant, task, attempt }: Marking): JSX.Element {
  return (
    <section class="card panel marking">
      <div class="miss-head">
        <a href={runHref(report.id, "report", variant)}>
          {report.title}: {report.variants[variant - 1]?.name}
        </a>
        <OutcomeTag attempt={attempt} />
      </div>
      <Terms terms={{ Question: task?.task, Expected: task?.expected, Answered: attempt.answer, Why: attempt.why }} />
    </section>
  );
}

/** Scores come with the report, but a run knows from its start what is expected of it. */
export function NotMarked({ trace }: { trace: Trace }): JSX.Element | null {
  const { group, meta, task } = trace.state.start;
  if (!group || typeof meta?.expected !== "string") return null;
  return (
    <section class="card panel marking">
      <div class="miss-head">
        <a href={runHref(group)}>Its evaluation</a>
        <span class="tag">No score on record</span>
      </div>
      <Terms terms={{ Question: clip(task, 300), Expected: meta.expected }} />
    </section>
  );
}
