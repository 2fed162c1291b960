// A turn in the AI SDK's terms: the user's message, and the parts of the assistant's.
import { toBase64 } from "@exodus/bytes/base64.js";
import type { Ending, Observation, Pending, Source, StoredAttachment } from "../../core/record/events.ts";
import type { State } from "../../core/record/state.ts";
import { NO_RESULT, questionOf, shortCall, warningsOf } from "../conversation/asking.ts";
import type { Reader } from "../conversation/reader.ts";
import type { CallItem, Item, Turn } from "../conversation/turns.ts";

export type ToolPart = {
  type: `tool-${string}`;
  toolCallId: string;
  /** Without this, `useChat` would treat the call as a client-side tool. */
  providerExecuted: true;
  input?: unknown;
} & (
  | { state: "input-streaming"; rawInput: string }
  | { state: "input-available" }
  | {
      state: "approval-requested";
      approval: { id: string; descriptor: { why: Pending["why"] }; requestReason?: string };
    }
  | { state: "approval-responded" | "output-denied"; approval: { id: string; approved: boolean; reason?: string } }
  | { state: "output-available"; output: unknown }
  | { state: "output-error"; errorText: string }
);

export type Part =
  | { type: "text" | "reasoning"; text: string }
  | { type: "file"; url: string; mediaType: string; filename?: string }
  | { type: "source-url"; sourceId: string; url: string; title?: string }
  | { type: "source-document"; sourceId: string; mediaType: string; title: string; filename: string }
  | ToolPart;

interface UiMessage {
  id: string;
  role: "user" | "assistant";
  parts: (Part | { type: "step-start" })[];
  metadata?: Metadata;
}

/** `report` is there for every ending but an answer, and for no other. */
type Metadata = { runId: string; status: Ending["status"] | "running"; report: string | null; warnings?: string[] };

/** Includes the `seq` of the request, so a late answer cannot decide a later request about the same call. */
export const approvalId = (callId: string, asked: number): string => `${callId}@${asked}`;

export function metadataOf({ id }: State, ending: Ending | undefined): Metadata {
  return {
    runId: id,
    status: ending?.status ?? "running",
    report: ending && "report" in ending ? ending.report : null,
    ...(ending?.status === "done" && { warnings: ending.warnings }),
  };
}

export async function messagesOf(reader: Reader): Promise<UiMessage[]> {
  const { state } = reader;
  const messages = (state.start.history ?? []).map(
    ({ role, text }, index): UiMessage => ({ id: `earlier-${index}`, role, parts: [{ type: "text", text }] }),
  );
  for (const turnStart of reader.turnStarts) {
    const turn = reader.turn(turnStart);
    const files = await Promise.all(turn.attachments.map((attachment) => fileOf(reader, attachment)));
    const parts = (await partsOf(reader, turn)).flatMap((step) => [{ type: "step-start" as const }, ...step]);
    messages.push(
      { id: `${turn.id}-user`, role: "user", parts: [...files, { type: "text", text: turn.text }] },
      { id: turn.id, role: "assistant", parts, metadata: metadataOf(state, turn.ending) },
    );
  }
  return messages;
}

/** By step. */
export function partsOf(reader: Reader, { steps, ending }: Turn): Promise<Part[][]> {
  return Promise.all(
    steps.map(async (items) => {
      const parts = await Promise.all(items.map((item) => partsOfItem(reader, item, ending)));
      return parts.flat();
    }),
  );
}

async function partsOfItem(reader: Reader, item: Item, ending: Ending | undefined): Promise<Part[]> {
  if (item.type === "input")
    return [{ ...toolPart(item.tool, item.id), state: "input-streaming", rawInput: item.text }];
  if (item.type !== "call") return [{ type: item.type === "thought" ? "reasoning" : "text", text: item.text }];
  const { images = [], sources = [] } = item.action.observation ?? {};
  return [
    ...callPart(reader.state, item, ending),
    ...(await Promise.all(images.map((image) => fileOf(reader, image)))),
    ...sources.map((source, index) => sourcePart(source, `${item.id}/${index}`)),
  ];
}

const toolPart = (tool: string, toolCallId: string) =>
  ({ type: `tool-${tool}`, toolCallId, providerExecuted: true }) as const;

function callPart(state: State, { id, action, pending }: CallItem, ending: Ending | undefined): ToolPart[] {
  const { observation, asked, decision } = action;
  const part = { ...toolPart(action.tool, id), input: action.input };
  // A fork's state has none of the decisions that it copied, so a denial is known by its observation too.
  const isDenied = observation?.error === "denied";
  const approval = asked && {
    id: approvalId(id, asked.seq),
    approved: !isDenied && decision?.type !== "deny",
    ...(decision?.type === "deny" && { reason: decision.reason }),
  };
  if (isDenied && approval) return [{ ...part, state: "output-denied", approval }];
  if (observation?.error) return [{ ...part, state: "output-error", errorText: observation.text }];
  if (observation) return [{ ...part, state: "output-available", output: outputOf(observation) }];
  if (pending) return [{ ...part, state: "approval-requested", approval: requestOf(state, pending) }];
  if (!ending) return [{ ...part, state: "input-available" }];
  if (ending.status !== "paused") return [{ ...part, state: "output-error", errorText: NO_RESULT }];
  // The page sends its approvals only when no other call is open, so one that waits behind them is left out.
  return approval && decision ? [{ ...part, state: "approval-responded", approval }] : [];
}

function requestOf({ events }: State, pending: Pending) {
  const { callId, asked, why, tool } = pending;
  const done = events
    .flatMap((event) => (event.type === "fork" ? event.effects : []))
    .filter((call) => call.tool === tool);
  const again = done.map((effect) => `A reply that was replaced has already run: ${shortCall(effect)}`);
  const reason = why === "question" ? questionOf(pending) : [...warningsOf(pending), ...again].join("\n");
  return { id: approvalId(callId, asked), descriptor: { why }, ...(reason && { requestReason: reason }) };
}

/** The tool's own object, where the text is exactly one, so that a page can draw it. */
function outputOf({ text }: Observation): unknown {
  try {
    const value: unknown = /^[[{]/.test(text) ? JSON.parse(text) : text;
    return JSON.stringify(value) === text ? value : text;
  } catch {
    return text;
  }
}

function sourcePart({ url, title }: Source, sourceId: string): Part {
  if (/^https?:/i.test(url)) return { type: "source-url", sourceId, url, title };
  return { type: "source-document", sourceId, mediaType: "text/plain", title: title ?? url, filename: url };
}

async function fileOf(reader: Reader, { hash, mediaType, name, text }: Omit<StoredAttachment, "bytes">): Promise<Part> {
  const stored = (await reader.blob(hash)) ?? "";
  const url =
    text?.hash === hash
      ? `data:text/plain;charset=utf-8;base64,${toBase64(new TextEncoder().encode(stored))}`
      : `data:${mediaType};base64,${stored}`;
  return { type: "file", url, mediaType, ...(name && { filename: name }) };
}
