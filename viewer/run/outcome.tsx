import type { ComponentChildren, JSX } from "preact";
import { useContext } from "preact/hooks";
import type { Ending, RunLimit, StopReason } from "../../src/core/record/events.ts";
import { Info } from "../data/info.ts";
import { bundle } from "../data/source.ts";
import { statusOf, type Trace } from "../data/trace.ts";
import { pretty } from "../format.ts";
import { Icon, type IconName } from "../ui/icon.tsx";
import type { Tone } from "../ui/status.tsx";
import { Sources, Text } from "../ui/text.tsx";
import { Approval } from "./approval.tsx";
import { type Act, ActButton, RunCommand } from "./commands.tsx";

const LIMITS: Record<RunLimit, string> = { steps: "step", tokens: "token", usd: "cost", timeMs: "time" };
const REASONS: Record<Exclude<StopReason, "limit">, string> = {
  loop: "Stopped: it was going round in a loop",
  unverified: "Stopped: no answer passed the check",
  refused: "Stopped: the model refused",
  cancelled: "Cancelled",
};

function Banner(props: {
  tone: Tone;
  icon: IconName;
  title: string;
  aside?: ComponentChildren;
  children: ComponentChildren;
}): JSX.Element {
  return (
    <section class={`outcome ${props.tone}`} aria-label="Outcome">
      <header>
        <Icon name={props.icon} />
        <h2>{props.title}</h2>
        {props.aside}
      </header>
      {props.children}
    </section>
  );
}

interface OutcomeProps {
  trace: Trace;
  act: Act;
  /** Why this server's agent could not take the run further. */
  refusal: string | undefined;
}

/** How the run ended, or what it waits for. */
export function Outcome(props: OutcomeProps): JSX.Element | null {
  const { trace, act } = props;
  const { id, ending, sources } = trace.state;
  const resume = <Resume {...props} />;
  if (statusOf(trace) === "interrupted")
    return (
      <Banner tone="warn" icon="warn" title="Its process ended, but nothing is lost">
        {resume}
      </Banner>
    );
  if (!ending) return null;
  if (ending.status === "paused") {
    if (ending.pending.length === 0)
      return (
        <Banner tone="warn" icon="paused" title="The decision is on record">
          {resume}
        </Banner>
      );
    return (
      <>
        {ending.pending.map((pending) => (
          <Approval key={`${pending.callId} ${pending.asked}`} pending={pending} pageId={id} act={act} />
        ))}
      </>
    );
  }
  if (ending.status !== "done") return <Shortfall ending={ending} resume={resume} />;
  return (
    <Banner
      tone="good"
      icon="done"
      title="Answer"
      aside={ending.verified ? <span class="tag good">Verified</span> : <span class="hint">not verified</span>}
    >
      <Text text={pretty(ending.answer)} mono={typeof ending.answer === "object"} />
      <Sources sources={[...sources.values()].slice(0, 12)} />
    </Banner>
  );
}

function Shortfall({
  ending,
  resume,
}: {
  ending: Extract<Ending, { status: "failed" | "stopped" }>;
  resume: JSX.Element;
}): JSX.Element {
  if (ending.status === "failed") {
    const { code, message } = ending.error;
    return (
      <Banner tone="bad" icon="failed" title="Failed" aside={<code class="hint">{code}</code>}>
        <Text
          text={
            ending.report.includes(message)
              ? ending.report.replace(/^Failed: /, "")
              : `${message}\n${ending.report}`.trim()
          }
        />
        {ending.error.provider && resume}
      </Banner>
    );
  }
  const title =
    ending.reason === "limit" ? `Stopped at its ${LIMITS[ending.limit ?? "steps"]} limit` : REASONS[ending.reason];
  return (
    <Banner
      tone="plain"
      icon="stopped"
      title={title}
      aside={ending.report && <span class="hint">a report, not an answer</span>}
    >
      {ending.report && <Text text={ending.report} />}
      {ending.reason === "cancelled" && resume}
    </Banner>
  );
}

function Resume({ trace, act, refusal }: OutcomeProps): JSX.Element | null {
  const { agent } = useContext(Info);
  const { id, start } = trace.state;
  if (bundle) return null;
  if (agent && !refusal && !start.parent) return <ActButton label="Resume" work={() => act("resume")} />;
  return (
    <>
      <p class="hint">{refusal} To go on from here, run:</p>
      <RunCommand name="resume" id={start.parent?.rootId ?? id} />
    </>
  );
}
