import type { JSX } from "preact";
import { EVAL_PATTERN, reportIn, type VariantReport } from "../../src/eval/report.ts";
import { counted } from "../../src/text/format.ts";
import { bundle } from "../data/source.ts";
import type { Trace } from "../data/trace.ts";
import { href } from "../route.ts";
import { Note } from "../ui/note.tsx";
import { Empty } from "../ui/states.tsx";
import { Misses } from "./misses.tsx";
import { Scatter } from "./scatter.tsx";
import { Scores } from "./scores.tsx";

export const isEvaluation = (trace: Trace): boolean => trace.state.start.pattern === EVAL_PATTERN;

/** `asked` is the variant whose misses are listed, counting from 1. */
export function Evaluation({ trace, asked = 1 }: { trace: Trace; asked: number | undefined }): JSX.Element {
  const { id, events } = trace.state;
  const report = reportIn(events);
  const runsLink = !bundle && <a href={href([], new URLSearchParams({ group: id }))}>See all its runs</a>;
  if (!report?.variants.length) {
    return (
      <Empty icon="clock" title="No scores yet">
        {runsLink}
      </Empty>
    );
  }
  const chosen = report.variants[asked - 1] ?? (report.variants[0] as VariantReport);
  const view = { id, report, chosen };
  return (
    <div class="panels">
      {report.notice && <Note icon="info" tone="warn" title={report.notice} />}
      <section class="card">
        <header class="card-head">
          <h2>Scores</h2>
          <span class="hint">
            {counted(report.tasks.length, "task")}, scored by {report.scorer}. Ranges are 95% intervals.
            {report.repeat && ` A task is right if all ${report.repeat} tries are.`}
          </span>
          <span class="end">{runsLink}</span>
        </header>
        <Scores {...view} />
      </section>
      <div class="evaluation">
        <Scatter {...view} />
        <Misses key={chosen.name} {...view} />
      </div>
    </div>
  );
}
