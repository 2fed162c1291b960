// Exactly what was sent for a step, and what came back.
import type { JSX } from "preact";
import { useState } from "preact/hooks";
import type { Message, ModelRequest, Reply } from "../../src/core/contracts/model.ts";
import type { EventOf } from "../../src/core/record/events.ts";
import { counted, formatNumber } from "../../src/text/format.ts";
import { bundle, source } from "../data/source.ts";
import type { Page, Trace } from "../data/trace.ts";
import { useLoad } from "../data/use-load.ts";
import { pretty } from "../format.ts";
import { CopyButton, Fold } from "../ui/controls.tsx";
import { Await } from "../ui/states.tsx";
import { Picture, Text } from "../ui/text.tsx";

const LATEST = 8;

export function Exchange({ runId, page: { step, event } }: { runId: string; page: Page }): JSX.Element | null {
  if (bundle && !bundle.reasoning) return null;
  const { inputTokens, cachedTokens, outputTokens, estimated } = step.usage;
  const about = estimated ? "about " : "";
  const summary = (title: string, hint: string) => (
    <>
      {title} <span class="hint end">{hint}</span>
    </>
  );
  return (
    <div class="exchange">
      <Fold
        summary={summary(
          "Sent to the model",
          `${about}${counted(inputTokens, "token")}${cachedTokens ? `, ${formatNumber(cachedTokens)} cached` : ""}`,
        )}
      >
        <Sent key={event.seq} runId={runId} seq={event.seq} />
      </Fold>
      <Fold summary={summary("The reply, as it came", `${about}${counted(outputTokens, "token")}`)}>
        <Received reply={event.reply} />
      </Fold>
    </div>
  );
}

export function FailedRequest({ trace, event }: { trace: Trace; event: EventOf<"model-error"> }): JSX.Element | null {
  const { id, events } = trace.state;
  // Until a run has a prompt, its model is only asked what it can do.
  const wasSent = event.request !== undefined || events.some(({ type, seq }) => type === "prompt" && seq < event.seq);
  if (!wasSent || (bundle && !bundle.reasoning)) return null;
  return (
    <Fold class="failed-request" summary="What was sent, and what came back">
      {event.request === undefined ? (
        <Sent key={event.seq} runId={id} seq={event.seq} />
      ) : (
        <Line label="user" text={event.request} />
      )}
      <Line label="error" text={`${event.code}: ${event.message}`} />
    </Fold>
  );
}

export function Line({ label, text }: { label: string; text: string }): JSX.Element {
  return (
    <div class="line">
      <span class="role">{label}</span>
      <div>
        <Text text={text} mono />
      </div>
    </div>
  );
}

function Sent({ runId, seq }: { runId: string; seq: number }): JSX.Element {
  const loaded = useLoad(() => source.request(runId, seq), []);
  return <Await loaded={loaded}>{(request) => <Request request={request} />}</Await>;
}

function Request({ request }: { request: ModelRequest }): JSX.Element {
  const { system, messages, tools, schema, ...settings } = request;
  const instead = request.constraint?.codeBlock?.request;
  const [from, setFrom] = useState(Math.max(0, messages.length - LATEST));
  return (
    <>
      <div class="corner">
        <CopyButton text={pretty(request)} label="Copy the request as JSON" />
      </div>
      {instead && (
        <Line label="note" text={`A local: or llamacpp: model saw only this, in place of the rest:\n\n${instead}`} />
      )}
      <Line label="system" text={system} />
      {tools && <Line label="tools" text={tools.map((tool) => JSON.stringify(tool)).join("\n")} />}
      {schema && <Line label="schema" text={JSON.stringify(schema)} />}
      {pretty(settings) !== "{}" && <Line label="settings" text={JSON.stringify(settings)} />}
      {from > 0 && (
        <button type="button" class="link earlier" onClick={() => setFrom(0)}>
          Show {counted(from, "earlier message")}
        </button>
      )}
      {messages.slice(from).map((message) => (
        <Said message={message} />
      ))}
    </>
  );
}

const callText = (call: { name: string; arguments: string }): string => `${call.name}(${call.arguments})`;

export function Said({ message }: { message: Message }): JSX.Element {
  if (message.role === "assistant") {
    return (
      <Line
        label="assistant"
        text={[message.text, ...(message.calls ?? []).map(callText)].filter(Boolean).join("\n")}
      />
    );
  }
  return (
    <>
      <Line label={message.role} text={message.text} />
      {message.role === "user" &&
        message.files?.map(({ name, mediaType }) => <Line label="file" text={`${name} (${mediaType})`} />)}
      {message.images?.map((image) => (
        <Picture key={image.data} {...image} alt="Sent to the model" />
      ))}
    </>
  );
}

function Received({ reply }: { reply: Reply }): JSX.Element {
  return (
    <>
      <div class="corner">
        <CopyButton text={pretty(reply)} label="Copy the reply as JSON" />
      </div>
      {reply.reasoning && <Line label="reasoning" text={reply.reasoning} />}
      <Line label="text" text={reply.text} />
      {reply.calls && <Line label="calls" text={reply.calls.map(callText).join("\n")} />}
      <Line label="stop" text={[reply.stop, reply.detail].filter(Boolean).join(": ")} />
      {reply.usage && <Line label="usage" text={JSON.stringify(reply.usage)} />}
      {reply.native !== undefined && <Line label="native" text={pretty(reply.native)} />}
    </>
  );
}
