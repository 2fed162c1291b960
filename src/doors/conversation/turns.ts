// A run as a person in a conversation sees it. It is made from the state alone, so it reads the same live and later.

import { asText } from "../../core/json.ts";
import type { Ending, EventOf, Pending, RunEvent, StoredAttachment } from "../../core/record/events.ts";
import { usesToolCalls } from "../../core/record/offer.ts";
import { actionsOf } from "../../core/record/result.ts";
import type { Action, State } from "../../core/record/state.ts";
import { pendingOf } from "../../core/step/approval.ts";

/** What a user sends. */
export interface Message {
  text: string;
  attachments: { data: Uint8Array; mediaType: string; name?: string }[];
}

export type CallItem = { type: "call"; id: string; state: State; action: Action; pending?: Pending };

/** A `proposal` is text that may become the answer, and `input` the JSON of a call that is still being written. */
export type Item =
  | { type: "thought" | "proposal" | "answer"; id: string; text: string }
  | { type: "input"; id: string; tool: string; text: string }
  | CallItem;

export interface Turn {
  /** The same in a fork that shares the turn's message. */
  id: string;
  text: string;
  attachments: StoredAttachment[];
  events: RunEvent[];
  /** What a child does is part of the step that called it. A pattern's turn is one step. */
  steps: Item[][];
  ending?: Ending;
}

/** The reply that is arriving. */
export interface Draft {
  step: number;
  reasoning: string;
  text: string;
  inputs: Map<string, { tool: string; text: string }>;
}

/** The event that holds the user's message. */
export type TurnStart = EventOf<"start" | "message">;
type Children = ReadonlyMap<string, State>;

export const startsTurn = (event: RunEvent): event is TurnStart =>
  event.type === "start" || (event.type === "message" && !event.steer);

export const turnId = ({ seq, at }: TurnStart): string => `${at.toString(36)}-${seq}`;

export function turnOf(state: State, turnStart: TurnStart, children: Children, draft?: Draft): Turn {
  const later = state.events.slice(turnStart.seq);
  const next = later.findIndex(startsTurn);
  const events = next < 0 ? later : later.slice(0, next);
  const ending = next < 0 ? state.ending : pastEnding(events);
  const steps = stepsIn(state, events, children, next < 0 ? pendingOf(state) : []);
  const id = turnId(turnStart);

  const proposal =
    next < 0 && !ending && answersInPlainText(state) ? (state.turn.proposed ?? state.turn.accepted) : undefined;
  if (proposal) steps.at(-1)?.push({ type: "proposal", id, text: asText(proposal.answer) });
  if (ending?.status === "done") steps.at(-1)?.push({ type: "answer", id, text: asText(ending.answer) });
  if (next < 0 && draft?.step === state.steps.length + 1) steps.push(draftItems(state, draft));
  const text = turnStart.type === "start" ? turnStart.task : turnStart.text;
  return { id, text, attachments: turnStart.attachments ?? [], events, steps, ending };
}

function pastEnding(events: readonly RunEvent[]): Ending {
  const ending = events.findLast((event) => event.type === "end")?.ending;
  if (ending && ending.status !== "paused") return ending;
  return { status: "stopped", reason: "cancelled", report: "The next message ended this turn." };
}

function stepsIn(state: State, events: readonly RunEvent[], children: Children, pending: Pending[]): Item[][] {
  const steps: Item[][] = state.start.pattern ? [[]] : [];
  const seen = new Set<string>();
  for (const event of events) {
    if (event.type === "step") steps.push(itemsOf(state, event, pending));
    if (event.type !== "child" || seen.has(event.childId)) continue;
    seen.add(event.childId);
    const child = children.get(event.childId);
    if (child) steps.at(-1)?.push(...stepsIn(child, child.events.slice(child.fork?.seq), children, pending).flat());
  }
  return steps;
}

function itemsOf(state: State, { n, thought, reply }: EventOf<"step">, pending: Pending[]): Item[] {
  const reasoning = reply.reasoning?.trim() ?? "";
  const step = state.steps[n - 1];
  return [
    ...thoughts(state, n, reasoning, thought === reasoning ? "" : thought),
    ...(step ? actionsOf(step) : []).map(
      (action): Item => ({
        type: "call",
        id: action.callId,
        state,
        action,
        pending: pending.find(({ callId }) => callId === action.callId),
      }),
    ),
  ];
}

function thoughts({ id }: State, step: number, ...texts: string[]): Item[] {
  return texts.flatMap((text, index) => (text ? [{ type: "thought", id: `${id}/${step}/${index}`, text }] : []));
}

/** Whether a reply without a call is the answer, word for word. */
function answersInPlainText({ prompt }: State): boolean {
  return prompt !== undefined && usesToolCalls(prompt) && !prompt.mustFinish && !prompt.aids?.length;
}

function draftItems(state: State, draft: Draft): Item[] {
  const text = state.prompt?.protocol === "structured" ? "" : draft.text.trim();
  const isProposal = answersInPlainText(state) && draft.inputs.size === 0;
  const items = thoughts(state, draft.step, draft.reasoning.trim(), isProposal ? "" : text);
  if (isProposal && text) items.push({ type: "proposal", id: "draft", text });
  if (state.ending) return items;
  for (const [id, input] of draft.inputs) if (input.tool !== "finish") items.push({ type: "input", id, ...input });
  return items;
}
