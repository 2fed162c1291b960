// Everything in a run that is not a thought, an action or an observation, each shown where it happened.
import type { JSX } from "preact";
import type { Decision, EventOf, Pending, RunEvent, Verdict } from "../../src/core/record/events.ts";
import { counted, formatDuration } from "../../src/text/format.ts";
import { bundle } from "../data/source.ts";
import type { Trace } from "../data/trace.ts";
import { runHref } from "../route.ts";
import { Fold } from "../ui/controls.tsx";
import { Note, type NoteProps } from "../ui/note.tsx";
import { STATUSES, type Tone } from "../ui/status.tsx";
import { Text } from "../ui/text.tsx";
import { FailedRequest } from "./exchange.tsx";
import { Evidence } from "./findings.tsx";
import { describeMark } from "./marks.tsx";
import { Attachments } from "./stored.tsx";

const ASKED: Record<Pending["why"], string> = {
  approval: "Asked for approval",
  question: "Asked the user",
  "outcome-unknown": "Asked whether it took effect",
};

export function Notes({ trace, events }: { trace: Trace; events: readonly RunEvent[] }): JSX.Element {
  return <>{events.map((event) => noteOf(trace, event))}</>;
}

export function noteOf(trace: Trace, event: RunEvent): JSX.Element | null {
  const note = describe(trace, event);
  return note ? <Note key={event.seq} {...note} /> : null;
}

function describe(trace: Trace, event: RunEvent): NoteProps | undefined {
  switch (event.type) {
    case "message":
      return {
        icon: "user",
        tone: "live",
        title: event.steer ? "Steered" : "New message",
        by: event.by,
        text: event.text,
        children: <Attachments files={event.attachments} />,
      };
    case "model-error": {
      const retry = event.waitMs === undefined ? "" : `; trying again in ${formatDuration(event.waitMs)}`;
      return {
        icon: "retry",
        tone: "warn",
        title: `Attempt ${event.attempt} failed${retry}`,
        by: event.code,
        text: event.message,
        children: <FailedRequest trace={trace} event={event} />,
      };
    }
    case "verdict":
      return describeVerdict(event.verdict, event.plugin);
    case "ask":
      return { icon: "paused", tone: "warn", title: ASKED[event.why] };
    case "decision":
      return describeDecision(event.decision);
    case "check":
      if (event.by === "none") return undefined;
      if (event.problem !== undefined)
        return { icon: "failed", tone: "bad", title: "Check failed", by: event.by, text: event.problem };
      if (event.verified === false)
        return {
          icon: "warn",
          tone: "warn",
          title: "Let through, but not verified",
          children: <Evidence {...event} />,
        };
      return {
        icon: "done",
        tone: "good",
        title: event.by === "verify" ? "Check passed" : "The answer fits its schema",
        children: <Evidence {...event} />,
      };
    case "fallback":
      return {
        icon: "retry",
        tone: "warn",
        title: "Another model took over",
        by: event.code,
        text: `${event.from} → ${event.to}`,
      };
    case "script":
      return event.reset && { icon: "info", title: "What earlier scripts had kept is gone" };
    case "aside":
      return { icon: "info", title: "A request on the side", by: event.purpose, children: <Aside event={event} /> };
    case "fork":
      return {
        icon: "fork",
        tone: "live",
        title: `Forked after step ${event.afterStep}`,
        children: <Origin event={event} />,
      };
    case "prompt":
      return (
        event.rebased && {
          icon: "info",
          title: "The prompt changed",
          by: `${event.prompt.model} · ${event.prompt.protocol}`,
        }
      );
    case "resume":
      return (
        event.changed && {
          icon: "info",
          tone: "live",
          title: "The agent has changed",
          by: `its ${event.changed.join(", ")}`,
        }
      );
    case "mark":
      return describeMark(event);
    case "end": {
      const { ending } = event;
      if (ending.status === "done" || ending.status === "paused") return undefined;
      const { icon, tone, label } = STATUSES[ending.status];
      return ending.status === "failed"
        ? { icon, tone, title: label, by: ending.error.code, text: ending.error.message }
        : { icon, tone, title: label, by: [ending.reason, ending.limit].filter(Boolean).join(": ") };
    }
    default:
      return undefined;
  }
}

function describeDecision(decision: Decision): NoteProps {
  const { by } = decision;
  if (decision.type === "approve")
    return {
      icon: "done",
      tone: "good",
      title: decision.input === undefined ? "Approved" : "Approved with another input",
      by,
    };
  if (decision.type === "answer") return { icon: "user", tone: "live", title: "The user answered", by };
  if (decision.type === "deny") return { icon: "failed", tone: "bad", title: "Denied", by, text: decision.reason };
  return { icon: "user", title: "A person recorded the outcome", by };
}

function describeVerdict(verdict: Verdict, by: string): NoteProps | undefined {
  const guard = (title: string, tone: Tone, text?: string): NoteProps => ({ icon: "shield", tone, title, by, text });
  switch (verdict.kind) {
    case "note":
      return guard("Note to the model", "warn", verdict.text);
    case "flag":
    case "ask":
      return { ...guard("Flagged", "warn", verdict.text), icon: "flag" };
    case "reject":
      return guard("Reply sent back", "bad", verdict.text);
    case "deny":
      return guard("Action blocked", "bad", verdict.text);
    case "stop":
      return guard("A guard stopped the run", "bad", verdict.text);
    case "mask":
      return guard(`Observations up to step ${verdict.throughStep} are hidden from the model`, "plain");
    case "summary":
      return guard(`Steps 1 to ${verdict.throughStep} gave way to a summary`, "plain", verdict.text);
    case "mark":
      // Other marks are a plugin's bookkeeping.
      return verdict.name === "memory" && verdict.data ? describeMark(verdict) : undefined;
    default:
      return undefined;
  }
}

function Aside({ event }: { event: EventOf<"aside"> }): JSX.Element | null {
  if (!event.request) return null;
  return (
    <Fold summary="Request and reply">
      <Text text={event.request} mono />
      <hr />
      <Text text={event.reply.text} mono />
    </Fold>
  );
}

function Origin({ event: { from, afterStep, effects } }: { event: EventOf<"fork"> }): JSX.Element {
  const tools = [...new Set(effects.map((call) => call.tool))].join(", ");
  return (
    <p>
      From {bundle ? from : <a href={runHref(from, "steps", afterStep)}>{from}</a>}.
      {effects.length > 0 && ` ${counted(effects.length, "later action")} there had effects that stay: ${tools}.`}
    </p>
  );
}
