import type { JSX } from "preact";
import { useContext } from "preact/hooks";
import type { Ending, EventOf, RunLimit, StopReason } from "../../src/core/record/events.ts";
import { Info } from "../data/info.ts";
import { bundle } from "../data/source.ts";
import { statusOf, type Trace } from "../data/trace.ts";
import { Expected, NotMarked, useMarking } from "../eval/marking.tsx";
import { pretty } from "../format.ts";
import { chosenAttempt } from "../patterns/reflection.ts";
import { FailedRequest } from "../step/exchange.tsx";
import { Warnings } from "../step/findings.tsx";
import { Banner } from "../ui/banner.tsx";
import { Command } from "../ui/controls.tsx";
import { Note } from "../ui/note.tsx";
import { Sources, Text } from "../ui/text.tsx";
import { Approvals } from "./approval.tsx";
import { Resume, type ResumeProps } from "./resume.tsx";
import { Underway } from "./underway.tsx";

const LIMITS: Record<RunLimit, string> = { steps: "step", tokens: "token", usd: "cost", timeMs: "time" };
const REASONS: Record<Exclude<StopReason, "limit">, string> = {
  loop: "Stopped: it was going round in a loop",
  unverified: "Stopped: no answer passed the check",
  refused: "Stopped: the model refused",
  cancelled: "Cancelled",
};

/** How the run ended, or what it waits for. */
export function Outcome(props: ResumeProps): JSX.Element {
  const marking = useMarking(props.trace);
  const { ending } = props.trace.state;
  return (
    <>
      {ending?.status === "done" ? (
        <Answer trace={props.trace} ending={ending} wrong={marking?.attempt.outcome === "wrong"} />
      ) : (
        <NoAnswer {...props} />
      )}
      {marking && <Expected {...marking} />}
      {marking === null && <NotMarked trace={props.trace} />}
    </>
  );
}

function Answer(props: { trace: Trace; ending: Extract<Ending, { status: "done" }>; wrong: boolean }): JSX.Element {
  const { trace, ending, wrong } = props;
  const { sources, turn } = trace.state;
  const attempt = chosenAttempt(trace.state, turn.n);
  const failure = attempt?.failure;
  const bad = wrong || failure !== undefined;
  const title = failure === undefined ? (wrong ? "Wrong answer" : "Answer") : "No attempt passed the check";
  const unverified = failure === undefined ? "not verified" : `this is the best of them, attempt ${attempt?.round}`;
  return (
    <Banner
      tone={bad ? "bad" : "good"}
      icon={bad ? "failed" : "done"}
      title={title}
      aside={ending.verified ? <span class="tag good">Verified</span> : <span class="hint">{unverified}</span>}
    >
      <Text text={pretty(ending.answer)} mono={typeof ending.answer === "object"} />
      {/* A run of an earlier version has no warning that says so. */}
      {failure !== undefined && !ending.warnings && (
        <Note icon="failed" tone="bad" title="Check failed" text={failure} />
      )}
      <Warnings warnings={ending.warnings} />
      <Sources sources={[...sources.values()].slice(0, 12)} />
    </Banner>
  );
}

function NoAnswer(props: ResumeProps): JSX.Element | null {
  const { trace, act } = props;
  const { ending, events } = trace.state;
  const { journalFlag } = useContext(Info);
  const wayOn = (
    <>
      <Underway trace={trace} />
      <Resume {...props} />
    </>
  );
  if (statusOf(trace) === "interrupted") {
    return (
      <Banner tone="warn" icon="warn" title="Its process ended, but nothing is lost">
        {wayOn}
      </Banner>
    );
  }
  if (statusOf(trace) === "queued" && !bundle) {
    return (
      <Banner tone="plain" icon="clock" title="It waits for a worker">
        <p class="hint">If none is running, start one:</p>
        <Command text={`thoughtloop worker --agent FILE ${journalFlag ?? ""}`.trim()} />
      </Banner>
    );
  }
  if (!ending || ending.status === "done") return null;
  if (ending.status === "paused") {
    if (ending.pending.length > 0) return <Approvals trace={trace} pending={ending.pending} act={act} />;
    return (
      <Banner tone="warn" icon="paused" title="The decision is on record">
        <Resume {...props} />
      </Banner>
    );
  }
  if (ending.status === "failed") {
    const { report, error } = ending;
    const cause = events.findLast((event): event is EventOf<"model-error"> => event.type === "model-error");
    return (
      <Banner tone="bad" icon="failed" title="Failed" aside={<code class="hint">{error.code}</code>}>
        <Text
          text={report.includes(error.message) ? report.replace(/^Failed: /, "") : `${error.message}\n${report}`.trim()}
        />
        {cause?.message === error.message && <FailedRequest trace={trace} event={cause} />}
        {wayOn}
      </Banner>
    );
  }
  return (
    <Banner
      tone="plain"
      icon="stopped"
      title={
        ending.reason === "limit" ? `Stopped at its ${LIMITS[ending.limit ?? "steps"]} limit` : REASONS[ending.reason]
      }
      aside={ending.report && <span class="hint">a report, not an answer</span>}
    >
      {ending.report && <Text text={ending.report} />}
      {wayOn}
    </Banner>
  );
}
