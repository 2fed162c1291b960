// Plays the user. What it says next follows from the journal alone, so an evaluation can stop and resume anywhere.
import type { Decision } from "../../core/record/events.ts";
import type { State } from "../../core/record/state.ts";
import { pendingOf } from "../../core/step/approval.ts";
import { isTurn, matches } from "./calls.ts";
import { type Conversation, isConversation } from "./script.ts";

const BY = "the task";

const turnOf = ({ events }: State): number => 1 + events.filter(isTurn).length;

/** The user's next message or decisions. Undefined if the run is not waiting for any that the task has. */
export function replyTo(state: State, task: Conversation): { message?: string; decisions?: Decision[] } | undefined {
  if (!isConversation(task)) return undefined;
  const { followUps = [], approve } = task;
  const turn = turnOf(state);
  const text = followUps[turn - 1];
  if (state.ending?.status === "done") return text === undefined ? undefined : { message: text };
  const pending = pendingOf(state);
  const question = pending.find(({ why }) => why === "question");
  if (question && text !== undefined) return { decisions: [{ callId: question.callId, type: "answer", text, by: BY }] };
  if (approve === undefined) return undefined;
  const decisions = pending
    .filter(({ why }) => why === "approval")
    .map(({ callId, tool, input }): Decision => {
      const isApproved = Array.isArray(approve)
        ? approve.some((each) => matches(each, { tool, input, turn }))
        : approve;
      return { callId, type: isApproved ? "approve" : "deny", by: BY };
    });
  return decisions.length > 0 ? { decisions } : undefined;
}

/** The agent has a question, and the task has no more turns. */
export const isLeftAsking = (state: State, task: Conversation): boolean =>
  isConversation(task) && pendingOf(state).some(({ why }) => why === "question") && !replyTo(state, task);
