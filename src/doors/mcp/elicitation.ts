// A pause as forms for the host's user, and their replies as decisions.
import {
  type InputRequest,
  type InputRequiredResult,
  inputRequired,
  inputResponse,
} from "@modelcontextprotocol/server";
import type { Decision, Pending } from "../../core/record/events.ts";
import { exactCall, questionOf, warningsOf } from "../conversation/asking.ts";

export function elicitation(agent: string, pending: readonly Pending[], requestState: string): InputRequiredResult {
  const inputRequests = Object.fromEntries(pending.map((call) => [call.callId, formFor(agent, call)]));
  return inputRequired({ inputRequests, requestState });
}

function formFor(agent: string, call: Pending): InputRequest {
  if (call.why === "question") {
    return inputRequired.elicit({
      message: `${agent} asks: ${questionOf(call)}`,
      requestedSchema: {
        type: "object",
        properties: { answer: { type: "string", title: "Answer" } },
        required: ["answer"],
      },
    });
  }
  // It has a field to fill, so that a host which accepts an empty form by itself approves nothing.
  return inputRequired.elicit({
    message: [`${agent} wants to run: ${exactCall(call)}`, ...warningsOf(call)].join("\n"),
    requestedSchema: {
      type: "object",
      properties: {
        approve: { type: "boolean", title: "Run it" },
        reason: { type: "string", title: "If not, a reason for the agent" },
      },
      required: ["approve"],
    },
  });
}

/** A form that was dismissed or left empty decides nothing. */
export function decisionsIn(
  pending: readonly Pending[],
  responses: Record<string, unknown> | undefined,
  by: string,
): Decision[] {
  return pending.flatMap(({ callId, why }): Decision | [] => {
    const response = inputResponse(responses, callId);
    if (response.kind !== "elicit" || response.action === "cancel") return [];
    const { approve, reason, answer } = response.content ?? {};
    if (response.action === "decline" || approve === false)
      return { callId, by, type: "deny", reason: typeof reason === "string" ? reason : undefined };
    if (why !== "question") return approve === true ? { callId, by, type: "approve" } : [];
    return typeof answer === "string" && answer.trim() ? { callId, by, type: "answer", text: answer } : [];
  });
}
