import type { JSX } from "preact";
import { useState } from "preact/hooks";
import type { Attempt, Report } from "../../src/eval/report.ts";
import { formatNumber } from "../../src/text/format.ts";
import { bundle } from "../data/source.ts";
import { href, runHref } from "../route.ts";
import { Terms } from "../ui/terms.tsx";
import { OutcomeTag } from "./marking.tsx";
import type { ReportView } from "./variant.tsx";

const BATCH = 50;

export function Misses({ report, chosen }: ReportView): JSX.Element {
  const [shown, setShown] = useState(BATCH);
  const { right, wrong, error, unfinished } = chosen.counts;
  const all = (wanted: Attempt["outcome"]) =>
    [...chosen.attempts.entries()].filter(([, { outcome }]) => outcome === wanted);
  const misses = [...all("wrong"), ...all("error")];
  return (
    <section class="card misses">
      <header class="card-head">
        <h2>Missed by {chosen.name}</h2>
        <span class="hint end">
          {formatNumber(wrong)} of {formatNumber(right + wrong)}
          {error + unfinished > 0 && ` scored; ${formatNumber(error + unfinished)} more without a score`}
        </span>
      </header>
      {/* biome-ignore lint/a11y/noNoninteractiveTabindex: it scrolls, and in an export it has no link to take the focus */}
      <ol tabIndex={0}>
        {misses.length === 0 && (
          <li class="muted">{unfinished ? "It has missed none so far." : "It got every task right."}</li>
        )}
        {misses.slice(0, shown).map(([index, attempt]) => (
          <Miss key={attempt.taskId} report={report} index={index} attempt={attempt} />
        ))}
        {shown < misses.length && (
          <li>
            <button type="button" onClick={() => setShown(shown * 4)}>
              Show more
            </button>
          </li>
        )}
      </ol>
    </section>
  );
}

function Miss({ report, index, attempt }: { report: Report; index: number; attempt: Attempt }): JSX.Element {
  const { task = attempt.taskId, expected } = report.tasks[index] ?? {};
  const { answer, why } = attempt;
  const runId = bundle ? undefined : attempt.runId;
  const solver = report.variants.find(({ attempts }) => attempts[index]?.outcome === "right");
  const solved = solver?.attempts[index]?.runId;
  return (
    <li>
      <div class="miss-head">
        {runId ? <a href={runHref(runId)}>{task}</a> : <span>{task}</span>}
        <OutcomeTag attempt={attempt} />
      </div>
      <Terms terms={{ Expected: expected, Answered: answer, Why: why }} />
      {runId && solved && (
        <a class="hint" href={href(["compare", runId, solved])}>
          Compare with {solver.name}, which got it right
        </a>
      )}
    </li>
  );
}
