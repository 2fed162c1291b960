import type { ComponentChildren, JSX } from "preact";
import { useContext } from "preact/hooks";
import type { Ending, Limits, StopReason } from "../../src/core/events.ts";
import { Info } from "../data/info.ts";
import { bundle } from "../data/source.ts";
import { statusOf, type Trace } from "../data/trace.ts";
import { pretty } from "../format.ts";
import { Icon, type IconName } from "../ui/icon.tsx";
import type { Tone } from "../ui/status.tsx";
import { Sources, Text } from "../ui/text.tsx";
import { Approval } from "./approval.tsx";
import { type Act, ActButton, RunCommand } from "./commands.tsx";

const LIMITS: Record<keyof Limits, string> = { steps: "step", tokens: "token", usd: "cost", timeMs: "time" };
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

/** How the run ended, or what it waits for. `refusal` is why this server's agent could not take it further. */
export function Outcome({
  trace,
  act,
  refusal,
}: {
  trace: Trace;
  act: Act;
  refusal: string | undefined;
}): JSX.Element | null {
  const { ending, sources } = trace.state;
  if (statusOf(trace) === "interrupted")
    return <Stranded trace={trace} act={act} refusal={refusal} title="Its process ended before it did" />;
  if (!ending) return null;
  if (ending.status === "paused") {
    const open = ending.pending;
    if (open.length === 0)
      return <Stranded trace={trace} act={act} refusal={refusal} title="The decision is on record" />;
    return (
      <>
        {open.map((pending) => (
          <Approval key={`${pending.callId} ${pending.asked}`} pending={pending} pageId={trace.run.id} act={act} />
        ))}
      </>
    );
  }
  if (ending.status !== "done") return <Shortfall ending={ending} />;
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

function Shortfall({ ending }: { ending: Extract<Ending, { status: "failed" | "stopped" }> }): JSX.Element {
  if (ending.status === "failed") {
    const { code, message } = ending.error;
    return (
      <Banner tone="bad" icon="failed" title="Failed" aside={<code class="hint">{code}</code>}>
        <Text text={ending.report.includes(message) ? ending.report : `${message}\n${ending.report}`.trim()} />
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
    </Banner>
  );
}

function Stranded(props: { trace: Trace; act: Act; refusal: string | undefined; title: string }): JSX.Element {
  const { agent } = useContext(Info);
  const { id, start } = props.trace.state;
  const here = agent && !props.refusal && !start.parent;
  return (
    <Banner tone="warn" icon="paused" title={props.title}>
      {!bundle && (
        <p>
          {props.refusal} Nothing is lost. {here ? "It can go on from here." : "To go on, run:"}
        </p>
      )}
      {!bundle &&
        (here ? (
          <ActButton label="Resume" work={() => props.act("resume")} />
        ) : (
          <RunCommand name="resume" id={start.parent?.rootId ?? id} />
        ))}
    </Banner>
  );
}
