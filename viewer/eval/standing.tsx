// The one account of an evaluation that is not finished: why, how far it has come, and the way on.
import type { JSX } from "preact";
import { REPORT_MARK, reportIn } from "../../src/eval/report.ts";
import { counted, formatNumber } from "../../src/text/format.ts";
import { bundle } from "../data/source.ts";
import { statusOf, type Trace } from "../data/trace.ts";
import { RunCommand } from "../run/commands.tsx";
import { Banner } from "../ui/banner.tsx";
import { STATUSES } from "../ui/status.tsx";

function causeOf(trace: Trace): string {
  const { ending } = trace.state;
  if (ending?.status === "failed")
    return "The provider or the scorer failed on some runs. Those are not counted as wrong.";
  if (ending?.status === "stopped") return ending.reason === "limit" ? "Its budget ran out." : "It was cancelled.";
  if (statusOf(trace) === "interrupted") return "Its process ended, but the runs that it made are kept.";
  return statusOf(trace) === "running"
    ? "It is under way."
    : "Some of its runs were left to workers, or wait for a decision.";
}

function progressOf({ state: { events } }: Trace): string {
  const report = reportIn(events);
  if (!report) return "It has no scores yet: they are written when it ends or is cancelled.";
  const attempts = report.variants.flatMap((variant) => variant.attempts.flatMap((each) => each.tries ?? each));
  const scored = attempts.filter(({ score }) => score !== undefined).length;
  const share = `${formatNumber(scored)} of ${counted(attempts.length, "run")}`;
  const last = events.findLast(
    (event) => event.type === "resume" || (event.type === "mark" && event.name === REPORT_MARK),
  );
  if (last?.type === "resume") return `The scores below are from before it was resumed, when ${share} had one.`;
  return `${share} ${scored === 1 ? "has" : "have"} a score, and the figures below are of those alone.`;
}

export function Standing({ trace }: { trace: Trace }): JSX.Element | null {
  const { id, start, ending } = trace.state;
  const status = statusOf(trace);
  if (status === "done") return null;
  const limit = ending?.status === "stopped" ? ending.limit : undefined;
  const wayOn = start.meta?.recipe ? (
    <>
      <p class="hint">To go on{limit && " with a larger budget"}, run:</p>
      <RunCommand name="resume" id={id} flags={limit && `--max-${limit} MORE`} />
    </>
  ) : (
    <p class="hint">
      It was started from the library. To go on, call <code>evaluate()</code> again with <code>id: "{id}"</code>
      {limit && " and a larger budget"}.
    </p>
  );
  return (
    <Banner tone={STATUSES[status].tone} icon={STATUSES[status].icon} title="This evaluation is not finished">
      <p>
        {causeOf(trace)} {progressOf(trace)}
      </p>
      {!bundle && status !== "running" && wayOn}
    </Banner>
  );
}
