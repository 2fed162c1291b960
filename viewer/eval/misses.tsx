import type { JSX } from "preact";
import { useState } from "preact/hooks";
import type { Attempt, Report } from "../../src/eval/report.ts";
import { formatNumber } from "../../src/text/format.ts";
import { bundle } from "../data/source.ts";
import { href, runHref } from "../route.ts";
import type { ReportView } from "./variant.tsx";

const BATCH = 50;
const TAGS = {
  wrong: ["Wrong", "bad"],
  error: ["Error", "warn"],
  unfinished: ["Unfinished", ""],
  right: ["Right", "good"],
};

export function Misses({ report, chosen }: ReportView): JSX.Element {
  const [shown, setShown] = useState(BATCH);
  const misses = [...chosen.attempts.entries()].filter(([, { outcome }]) => outcome !== "right");
  return (
    <section class="card misses">
      <header class="card-head">
        <h2>Missed by {chosen.name}</h2>
        <span class="hint end">
          {formatNumber(misses.length)} of {formatNumber(chosen.attempts.length)}
        </span>
      </header>
      {/* biome-ignore lint/a11y/noNoninteractiveTabindex: it scrolls, and in an export it has no link to take the focus */}
      <ol tabIndex={0}>
        {misses.length === 0 && <li class="muted">It got every task right.</li>}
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
  const { outcome, answer, why } = attempt;
  const runId = bundle ? undefined : attempt.runId;
  const solver = report.variants.find(({ attempts }) => attempts[index]?.outcome === "right");
  const solved = solver?.attempts[index]?.runId;
  const [label, tone] = TAGS[outcome];
  return (
    <li>
      <div class="miss-head">
        {runId ? <a href={runHref(runId)}>{task}</a> : <span>{task}</span>}
        <span class={`tag ${tone}`}>{label}</span>
      </div>
      <dl>
        {Object.entries({ Expected: expected, Answered: answer, Why: why }).map(
          ([name, text]) =>
            text !== undefined && (
              <div key={name}>
                <dt>{name}</dt>
                <dd>{text}</dd>
              </div>
            ),
        )}
      </dl>
      {runId && solved && (
        <a class="hint" href={href(["compare", runId, solved])}>
          Compare with {solver.name}, which got it right
        </a>
      )}
    </li>
  );
}
