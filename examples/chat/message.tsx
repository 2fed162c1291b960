import {
  type ChatAddToolApproveResponseFunction,
  type DynamicToolUIPart,
  getToolName,
  isToolUIPart,
  type ToolUIPart,
  type UIMessage,
} from "ai";
import { useState } from "react";

export type ChatMessage = UIMessage<{ runId: string; status: string; report: string | null }>;

/** Only the last message has it: a later one has denied what was waiting. */
type Responding = { respond?: ChatAddToolApproveResponseFunction };

const STATES = {
  "input-streaming": "writing",
  "input-available": "running",
  "approval-requested": "needs you",
  "approval-responded": "decided",
  "output-available": "done",
  "output-error": "failed",
  "output-denied": "denied",
};

const asText = (value: unknown) => (typeof value === "string" ? value : JSON.stringify(value));

export function Message({ message, respond }: { message: ChatMessage } & Responding) {
  const { role, parts, metadata } = message;
  return (
    <article className={role}>
      {parts.map((part, index) => (
        <Part key={index} part={part} respond={respond} />
      ))}
      {metadata?.report && metadata.status !== "paused" && <p role="alert">{metadata.report}</p>}
    </article>
  );
}

function Part({ part, respond }: { part: ChatMessage["parts"][number] } & Responding) {
  if (isToolUIPart(part)) return <Call part={part} respond={respond} />;
  if (part.type === "text") return <p>{part.text}</p>;
  if (part.type === "reasoning") return <p className="thought">{part.text}</p>;
  if (part.type === "source-url") return <a href={part.url}>{part.title ?? part.url}</a>;
  if (part.type === "source-document") return <p className="note">Source: {part.title}</p>;
  if (part.type !== "file") return null;
  if (part.mediaType.startsWith("image/")) return <img src={part.url} alt={part.filename ?? "Attached"} />;
  return <p className="file">{part.filename ?? part.mediaType}</p>;
}

function Call({ part, respond }: { part: ToolUIPart | DynamicToolUIPart } & Responding) {
  const state = part.state === "approval-requested" && !respond ? "output-denied" : part.state;
  return (
    <div className={`call ${state}`}>
      <p>
        <strong>{getToolName(part)}</strong> <span>{STATES[state]}</span>
      </p>
      <code>{asText(part.input)}</code>
      {part.state === "output-available" && <samp>{asText(part.output)}</samp>}
      {part.state === "output-error" && <samp>{part.errorText}</samp>}
      {part.state === "approval-requested" && respond && <Approval {...part.approval} respond={respond} />}
    </div>
  );
}

function Approval(props: { id: string; requestReason?: string; descriptor?: unknown } & Required<Responding>) {
  const { id, requestReason, descriptor, respond } = props;
  const isQuestion = (descriptor as { why: string }).why === "question";
  const [reason, setReason] = useState("");
  const label = isQuestion ? "Your answer" : "A reason, if you deny it";
  return (
    <div className="approval">
      {requestReason && <p>{requestReason}</p>}
      <input aria-label={label} placeholder={label} value={reason} onChange={({ target }) => setReason(target.value)} />
      <button
        type="button"
        className="primary"
        disabled={isQuestion && !reason.trim()}
        onClick={() => respond({ id, approved: true, reason })}
      >
        {isQuestion ? "Answer" : "Approve"}
      </button>
      <button type="button" onClick={() => respond({ id, approved: false, reason })}>
        {isQuestion ? "Skip" : "Deny"}
      </button>
    </div>
  );
}
