import type { ComponentChildren, JSX } from "preact";
import type { EventOf, Observation, RunEvent } from "../../src/core/record/events.ts";
import { actionsOf } from "../../src/core/record/result.ts";
import { type Action, openActions } from "../../src/core/record/state.ts";
import { formatDuration } from "../../src/text/format.ts";
import { revealHidden } from "../../src/text/visible.ts";
import { bundle, source } from "../data/source.ts";
import { isLive, type Page, statusOf, type Trace } from "../data/trace.ts";
import { useLoad } from "../data/use-load.ts";
import { pretty } from "../format.ts";
import { Fold } from "../ui/controls.tsx";
import { Icon, type IconName } from "../ui/icon.tsx";
import { Note } from "../ui/note.tsx";
import { Await } from "../ui/states.tsx";
import { Input, Picture, Sources, Text } from "../ui/text.tsx";
import { Notes } from "./notes.tsx";

/** Passed in, because a child run is drawn with the same steps that it sits among. */
export type DrawChild = (event: EventOf<"child">) => ComponentChildren;

interface PartProps {
  kind: string;
  icon: IconName;
  label: string;
  aside?: ComponentChildren;
  children: ComponentChildren;
}

function Part({ kind, icon, label, aside, children }: PartProps): JSX.Element {
  return (
    <div class={`part ${kind}`}>
      <span class="node">
        <Icon name={icon} />
      </span>
      <div class="part-head">
        <strong>{label}</strong>
        {aside}
      </div>
      <div class="part-body">{children}</div>
    </div>
  );
}

function callOf(event: RunEvent): string | undefined {
  if (event.type === "decision") return event.decision.callId;
  return "callId" in event ? event.callId : undefined;
}

const isFlag = (event: RunEvent): boolean => event.type === "verdict" && event.verdict.kind === "flag";

export function StepBody({ trace, page, drawChild }: { trace: Trace; page: Page; drawChild: DrawChild }): JSX.Element {
  const { step, event, before, after } = page;
  const reasoning = event.reply.reasoning?.trim();
  const general = after.filter((other) => !step.actions.some(({ callId }) => callId === callOf(other)));
  return (
    <div class="thread">
      <Notes events={before} />
      {(step.thought || reasoning) && (
        <Part kind="thought" icon="thought" label="Thought" aside={<span class="hint">the model's plan</span>}>
          {step.thought && <Text text={step.thought} />}
          {reasoning && reasoning !== step.thought && (
            <Fold summary="Reasoning">
              <Text text={reasoning} />
            </Fold>
          )}
        </Part>
      )}
      <Notes events={general.filter(isFlag)} />
      {actionsOf(step).map((action) => (
        <Acting
          key={action.callId}
          trace={trace}
          action={action}
          events={after.filter((other) => callOf(other) === action.callId)}
          drawChild={drawChild}
        />
      ))}
      {step.answer !== undefined && (
        <Part
          kind={step.problem ? "answer error" : "answer"}
          icon="flag"
          label={step.problem ? "Proposed answer" : "Answer"}
        >
          <Text text={pretty(step.answer)} mono={typeof step.answer === "object"} />
        </Part>
      )}
      {event.fault !== undefined && (
        <Part
          kind="observation error"
          icon="warn"
          label="Unusable reply"
          aside={<span class="hint">the model was told why</span>}
        >
          {event.reply.text && (
            <div class="boxed">
              <Text text={event.reply.text} mono />
            </div>
          )}
          <Text text={event.fault} />
        </Part>
      )}
      <Notes events={general.filter((other) => !isFlag(other))} />
    </div>
  );
}

function Acting(props: { trace: Trace; action: Action; events: RunEvent[]; drawChild: DrawChild }): JSX.Element {
  const { trace, action, events } = props;
  const risk = events.find((event) => event.type === "action")?.risk;
  const child = events.find((event) => event.type === "child");
  const isResult = (event: RunEvent) => event.type === "verdict" && ["note", "stop"].includes(event.verdict.kind);
  return (
    <>
      <Part
        kind="action"
        icon="action"
        label="Action"
        aside={risk && <span class={risk === "irreversible" ? "tag warn" : "tag"}>{risk}</span>}
      >
        <code class="tool">{revealHidden(action.tool)}</code>
        <Input input={action.input} />
      </Part>
      <Notes events={events.filter((event) => !isResult(event))} />
      {child && props.drawChild(child)}
      {action.observation && <Observed observation={action.observation} tool={action.tool} />}
      {!action.observation && !action.asked && isLive(statusOf(trace)) && <Note icon="spinner" title="Running" />}
      <Notes events={events.filter(isResult)} />
    </>
  );
}

const ERRORS: Record<NonNullable<Observation["error"]>, string> = {
  invalid: "Invalid call, not run",
  denied: "Denied, not run",
  skipped: "Not run",
  failed: "The tool failed",
  timeout: "Timed out",
  unknown: "Outcome unknown",
};

function Observed({ observation, tool }: { observation: Observation; tool: string }): JSX.Element {
  const { text, error, whole, images = [], sources = [], ms } = observation;
  const aside = (
    <>
      <span class={error ? "tag bad" : "tag good"}>{error ? ERRORS[error] : "Evidence"}</span>
      {ms !== undefined && <span class="hint end">{formatDuration(ms)}</span>}
    </>
  );
  return (
    <Part kind={error ? "observation error" : "observation"} icon="eye" label="Observation" aside={aside}>
      <Text text={text} mono={/^[[{]["[{\s]|\n[ \t]/.test(text)} />
      {images.map(({ hash, mediaType }) => (
        <Blob key={hash} hash={hash}>
          {(data) => <Picture mediaType={mediaType} data={data} alt={`Returned by ${tool}`} />}
        </Blob>
      ))}
      <Sources sources={sources} />
      {whole && (
        <Fold summary="The model saw only this. Show the whole output">
          <Blob hash={whole}>{(content) => <Text text={content} mono whole />}</Blob>
        </Fold>
      )}
    </Part>
  );
}

function Blob({ hash, children }: { hash: string; children: (content: string) => ComponentChildren }): JSX.Element {
  return <Await loaded={useLoad(() => source.blob(hash), [hash])}>{children}</Await>;
}

/** What has happened since the last step, and the reply that is on its way. */
export function Ahead({ trace }: { trace: Trace }): JSX.Element {
  const acting = openActions(trace.state).length > 0;
  const thinking = !bundle && statusOf(trace) === "running" && !acting;
  return (
    <div class="thread ahead">
      <Notes events={trace.ahead} />
      {thinking && (
        <Part
          kind="thought draft"
          icon="spinner"
          label={`Step ${trace.pages.length + 1}`}
          aside={<span class="hint">waiting for the model</span>}
        >
          {trace.draft && <Text text={trace.draft.text} whole />}
        </Part>
      )}
    </div>
  );
}
