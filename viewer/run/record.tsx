// The record itself, for whoever hunts a fault: the prompt, and the events as they are stored.
import type { JSX } from "preact";
import { clip } from "../../src/core/json.ts";
import type { Prompt, RunEvent } from "../../src/core/record/events.ts";
import { counted, formatNumber } from "../../src/text/format.ts";
import type { Trace } from "../data/trace.ts";
import { pretty } from "../format.ts";
import { Line, Said } from "../step/exchange.tsx";
import { Fold } from "../ui/controls.tsx";
import { Memo, useGradual } from "../ui/gradual.tsx";
import { Note } from "../ui/note.tsx";
import { Text } from "../ui/text.tsx";

export function PromptView({ trace: { state } }: { trace: Trace }): JSX.Element {
  const { model, protocol, system, tools, examples, output, aids, info } = state.prompt as Prompt;
  return (
    <div class="panels">
      {info.notice && <Note icon="info" title="About this model" text={info.notice} />}
      <section class="card panel">
        <h2>System prompt</h2>
        <Text text={system} mono whole />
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
        {tools.map(({ name, description, risk, input }) => (
          <div key={name} class="tool-spec">
            <code class="tool">{name}</code> <span class={risk === "irreversible" ? "tag warn" : "tag"}>{risk}</span>
            <Text text={description} />
            <Fold summary="Input schema">
              <Text text={pretty(input)} mono whole />
            </Fold>
          </div>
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
