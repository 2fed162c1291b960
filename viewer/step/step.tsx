import type { JSX } from "preact";
import type { RunEvent } from "../../src/core/record/events.ts";
import { actionsOf } from "../../src/core/record/result.ts";
import { openActions, ownActions } from "../../src/core/record/state.ts";
import { bundle } from "../data/source.ts";
import { type Page, statusOf, type Trace } from "../data/trace.ts";
import { pretty } from "../format.ts";
import { Fold } from "../ui/controls.tsx";
import { Text } from "../ui/text.tsx";
import { Acting, type DrawChild } from "./acting.tsx";
import { Notes } from "./notes.tsx";
import { Part } from "./part.tsx";

function callOf(event: RunEvent): string | undefined {
  if (event.type === "decision") return event.decision.callId;
  return "callId" in event ? event.callId : undefined;
}

const isFlag = (event: RunEvent): boolean => event.type === "verdict" && event.verdict.kind === "flag";

export function StepBody({ trace, page, drawChild }: { trace: Trace; page: Page; drawChild: DrawChild }): JSX.Element {
  const { step, event, before, after } = page;
  const reasoning = event.reply.reasoning?.trim();
  const actions = actionsOf(step);
  const general: RunEvent[] = [];
  const byCall = new Map<string | undefined, RunEvent[]>(actions.map(({ callId }) => [callId, []]));
  for (const other of after) (byCall.get(callOf(other)) ?? general).push(other);
  return (
    <div class="thread">
      <Notes trace={trace} events={before} />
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
      <Notes trace={trace} events={general.filter(isFlag)} />
      {ownActions(actions).map((action) => (
        <Acting
          key={action.callId}
          trace={trace}
          action={action}
          actions={actions}
          byCall={byCall}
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
      <Notes trace={trace} events={general.filter((other) => !isFlag(other))} />
    </div>
  );
}

/** What has happened since the last step, and the reply that is on its way. */
export function Ahead({ trace }: { trace: Trace }): JSX.Element {
  const acting = openActions(trace.state).length > 0;
  const thinking = !bundle && statusOf(trace) === "running" && !acting;
  return (
    <div class="thread ahead">
      <Notes trace={trace} events={trace.ahead} />
      {thinking && (
        <Part
          kind="thought draft"
          icon="spinner"
          label={`Step ${trace.pages.length + 1}`}
          aside={<span class="hint">waiting for the model</span>}
        >
          {trace.draft?.text && <Text text={trace.draft.text} whole />}
          {[...(trace.draft?.calls ?? [])].map(([callId, { tool, text }]) => (
            <Text key={callId} text={`${tool} ${text}`} mono whole />
          ))}
        </Part>
      )}
    </div>
  );
}
