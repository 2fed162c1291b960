// The record itself, for whoever hunts a fault: the prompt, and the events as they are stored.
import type { JSX } from "preact";
import { clip } from "../../src/core/json.ts";
import type { Prompt, RunEvent, StoredAttachment, ToolSpec } from "../../src/core/record/events.ts";
import type { State } from "../../src/core/record/state.ts";
import { counted, formatNumber } from "../../src/text/format.ts";
import type { Trace } from "../data/trace.ts";
import { pretty } from "../format.ts";
import { Line, Said } from "../step/exchange.tsx";
import { useSought } from "../step/origins.tsx";
import { Attachments } from "../step/stored.tsx";
import { Fold } from "../ui/controls.tsx";
import { Memo, useGradual } from "../ui/gradual.tsx";
import { Note } from "../ui/note.tsx";
import { Text } from "../ui/text.tsx";

export function PromptView({ trace: { state } }: { trace: Trace }): JSX.Element {
  const { model, protocol, system, tools, deferred, examples, output, aids, info } = state.prompt as Prompt;
  const prompts = 1 + state.events.filter((event) => event.type === "prompt" && event.rebased).length;
  return (
    <div class="panels">
      {prompts > 1 && (
        <Note
          icon="info"
          title={`This is the latest of ${prompts} prompts`}
          text="Under each step is the request that it was sent."
        />
      )}
      {info.notice && <Note icon="info" title="About this model" text={info.notice} />}
      <UserWords state={state} />
      <section class="card panel">
        <h2>System prompt</h2>
        <Text text={system} mono whole find={useSought("instructions")} />
        {examples.length > 0 && (
          <Fold summary={`Examples (${counted(examples.length, "message")})`}>
            {examples.map((message) => (
              <Said message={message} />
            ))}
          </Fold>
        )}
      </section>
      <section class="card panel">
        <h2>{counted(tools.length, "tool")}</h2>
        {tools.map((spec) => (
          <Tool key={spec.name} spec={spec} isDeferred={deferred?.includes(spec.name)} />
        ))}
      </section>
      <section class="card panel">
        <h2>Settings</h2>
        <Line label="model" text={model} />
        <Line label="protocol" text={protocol} />
        <Line label="limits" text={JSON.stringify(state.limits)} />
        {info.contextTokens && <Line label="window" text={`${formatNumber(info.contextTokens)} tokens`} />}
        {aids?.length ? <Line label="aids" text={aids.join(", ")} /> : null}
        {output && <Line label="output" text={pretty(output)} />}
      </section>
    </div>
  );
}

function UserWords({ state: { start, events } }: { state: State }): JSX.Element {
  const find = useSought("user");
  const line = (label: string, text: string, files?: StoredAttachment[]) => (
    <div class="line">
      <span class="role">{label}</span>
      <div>
        <Text text={text} find={find} />
        <Attachments files={files} find={find} />
      </div>
    </div>
  );
  return (
    <section class="card panel">
      <h2>{start.parent ? "What its parent said" : "What the user said"}</h2>
      {start.history?.map(({ role, text }) => line(`${role}, earlier`, text))}
      {line("task", start.task, start.attachments)}
      {events.map((event) => {
        if (event.type === "message") return line(event.steer ? "steer" : "message", event.text, event.attachments);
        if (event.type !== "decision") return null;
        const { decision } = event;
        if (decision.type === "answer") return line("answer", decision.text);
        if (decision.type === "approve") return decision.input !== undefined && line("edit", pretty(decision.input));
        return decision.type === "deny" && decision.reason && line("denial", decision.reason);
      })}
    </section>
  );
}

function Tool({
  spec: { name, description, risk, input },
  isDeferred,
}: {
  spec: ToolSpec;
  isDeferred?: boolean;
}): JSX.Element {
  const find = useSought("schema", name);
  return (
    <div class="tool-spec">
      <code class="tool">{name}</code> <span class={risk === "irreversible" ? "tag warn" : "tag"}>{risk}</span>
      {isDeferred && <span class="tag">on demand</span>}
      <Text text={description} />
      <Fold key={find} summary="Input schema" open={find !== undefined}>
        <Text text={pretty(input)} mono whole find={find} />
      </Fold>
    </div>
  );
}

export function EventList({ trace: { state } }: { trace: Trace }): JSX.Element {
  return (
    <div class="card events">
      {useGradual(state.events, 100).map((event) => (
        <Memo key={event.seq} keys={[]}>
          {() => <EventRow event={event} since={state.start.at} />}
        </Memo>
      ))}
    </div>
  );
}

function EventRow({ event, since }: { event: RunEvent; since: number }): JSX.Element {
  const { seq, at, type, ...body } = event;
  const summary = (
    <>
      <span class="hint seq">{seq}</span>
      <code class="event-type">{type}</code>
      <code class="event-body">{clip(JSON.stringify(body), 200)}</code>
      <span class="hint">+{(Math.max(0, at - since) / 1000).toFixed(3)} s</span>
    </>
  );
  return (
    <Fold summary={summary}>
      <Text text={pretty(event)} mono whole />
    </Fold>
  );
}
