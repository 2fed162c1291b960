// One call, with all that came of it. A script's calls are listed under it.
import type { ComponentChildren, JSX } from "preact";
import type { EventOf, Observation, RunEvent } from "../../src/core/record/events.ts";
import { type Action, codeOf, openActions } from "../../src/core/record/state.ts";
import { counted, formatDuration } from "../../src/text/format.ts";
import { revealHidden } from "../../src/text/visible.ts";
import { isLive, statusOf, type Trace, valuesOf } from "../data/trace.ts";
import { Fold } from "../ui/controls.tsx";
import { useGradual } from "../ui/gradual.tsx";
import { Note } from "../ui/note.tsx";
import { Input, Picture, Sources, Text } from "../ui/text.tsx";
import { Notes } from "./notes.tsx";
import { TracedInput, useSought } from "./origins.tsx";
import { Part } from "./part.tsx";
import { Stored } from "./stored.tsx";

/** Passed in, because a child run is drawn with the same steps that it sits among. */
export type DrawChild = (event: EventOf<"child">) => ComponentChildren;

interface ActingProps {
  trace: Trace;
  action: Action;
  /** All the calls of the step, and its events by the call that they are about. */
  actions: Action[];
  byCall: Map<string | undefined, RunEvent[]>;
  drawChild: DrawChild;
}

export function Acting(props: ActingProps): JSX.Element {
  const { trace, action } = props;
  const events = props.byCall.get(action.callId) ?? [];
  const calls = action.script ? props.actions.filter(({ parent }) => parent === action.callId) : [];
  const risk = events.find((event) => event.type === "action")?.risk;
  const child = events.find((event) => event.type === "child");
  const isResult = (event: RunEvent) => event.type === "verdict" && ["note", "stop"].includes(event.verdict.kind);
  return (
    <>
      <Part
        kind="action"
        icon="action"
        label={action.script ? "Script" : "Action"}
        aside={risk && <span class={risk === "irreversible" ? "tag warn" : "tag"}>{risk}</span>}
      >
        {action.script ? <Text text={revealHidden(codeOf(action))} mono /> : <CallOf trace={trace} action={action} />}
      </Part>
      <Notes trace={trace} events={events.filter((event) => !isResult(event))} />
      {calls.length > 0 && <ScriptCalls {...props} calls={calls} />}
      {child && props.drawChild(child)}
      {action.observation && <Observed observation={action.observation} tool={action.tool} />}
      {!action.observation && !action.asked && <NoResult trace={trace} action={action} />}
      <Notes trace={trace} events={events.filter(isResult)} />
    </>
  );
}

function CallOf({ trace: { state }, action }: { trace: Trace; action: Action }): JSX.Element {
  // An edit takes the origins off the action, though they still hold for the values that it left alone.
  const written =
    action.proposed === undefined ? [] : state.events.flatMap((event) => ("calls" in event && event.calls) || []);
  const { origins } = written.find(({ callId }) => callId === action.callId) ?? action;
  return (
    <>
      <code class="tool">{revealHidden(action.tool)}</code>
      <TracedInput run={{ id: state.id, isChild: state.start.parent !== undefined }} call={{ ...action, origins }} />
      {action.proposed !== undefined && (
        <Fold summary="As the model proposed it">
          <Input input={action.proposed} />
        </Fold>
      )}
    </>
  );
}

function ScriptCalls({ calls, ...props }: ActingProps & { calls: Action[] }): JSX.Element {
  const find = useSought("observation")?.toLowerCase();
  const source = find && calls.find(({ observation }) => observation?.text.toLowerCase().includes(find));
  const failed = calls.filter(({ observation }) => observation?.error).length;
  return (
    <div class="script-calls">
      <p class="hint">
        The script made {counted(calls.length, "call")}
        {failed > 0 && `, and ${failed} failed or did not run`}
      </p>
      {useGradual(calls, 100).map((call) => {
        const { callId, tool, input, observation, asked, decision, origins } = call;
        const summary = (
          <>
            <code class="tool">{revealHidden(tool)}</code>
            <span class="child-task">{revealHidden(valuesOf(input))}</span>
            {origins?.some(({ from }) => from === "nowhere") && <span class="tag warn">from nowhere</span>}
            {observation?.error && <span class="tag bad">{ERRORS[observation.error]}</span>}
            {!observation && <span class="tag warn">{asked && !decision ? "Needs you" : "No result yet"}</span>}
          </>
        );
        return (
          <Fold key={`${callId} ${call === source}`} class="child" open={call === source} summary={summary}>
            <div class="thread">
              <Acting {...props} action={call} />
            </div>
          </Fold>
        );
      })}
    </div>
  );
}

function NoResult({ trace, action }: { trace: Trace; action: Action }): JSX.Element | null {
  const isItsTurn =
    action.started || action.parent || trace.state.prompt?.parallel || openActions(trace.state)[0] === action;
  if (isLive(statusOf(trace))) return isItsTurn ? <Note icon="spinner" title="Running" /> : null;
  return action.started ? (
    <Note icon="warn" tone="warn" title="Outcome unknown" text="It began, and no result was recorded." />
  ) : null;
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
  const { text, error, value, whole = value, images = [], sources = [], ms } = observation;
  const find = useSought("observation");
  const aside = (
    <>
      <span class={error ? "tag bad" : "tag good"}>{error ? ERRORS[error] : "Evidence"}</span>
      {ms !== undefined && <span class="hint end">{formatDuration(ms)}</span>}
    </>
  );
  return (
    <Part kind={error ? "observation error" : "observation"} icon="eye" label="Observation" aside={aside}>
      <Text text={text} find={find} mono={/^[[{]["[{\s]|\n[ \t]/.test(text)} />
      {images.map(({ hash, mediaType }) => (
        <Stored key={hash} hash={hash}>
          {(data) => <Picture mediaType={mediaType} data={data} alt={`Returned by ${tool}`} />}
        </Stored>
      ))}
      <Sources sources={sources} />
      {whole && (
        <Fold summary={value ? "Show all that the script was given" : "The model saw only this. Show the whole output"}>
          <Stored hash={whole}>{(content) => <Text text={content} mono whole />}</Stored>
        </Fold>
      )}
    </Part>
  );
}
