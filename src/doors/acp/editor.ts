// What one session tells the editor, and asks of its user.

import type { AgentContext, SessionUpdate, ToolCallUpdate } from "@agentclientprotocol/sdk";
import type { Decision, Pending } from "../../core/record/events.ts";
import { within } from "../../core/wait.ts";
import { fenced } from "../../text/fence.ts";
import { exactCall, warningsOf } from "../conversation/asking.ts";
import { announced, textContent } from "./tool-calls.ts";

export class Editor {
  readonly #client: AgentContext;
  readonly #sessionId: string;

  constructor(client: AgentContext, sessionId: string) {
    this.#client = client;
    this.#sessionId = sessionId;
  }

  tell(update: SessionUpdate): Promise<void> {
    return this.#client.notify("session/update", { sessionId: this.#sessionId, update });
  }

  /** Gives nothing if the turn is cancelled. There is no "always", since an approval covers one call. */
  async permits(
    toolCall: ToolCallUpdate,
    [yes, no]: [string, string],
    signal: AbortSignal,
  ): Promise<boolean | undefined> {
    if (signal.aborted) return undefined;
    const asked = this.#client.request("session/request_permission", {
      sessionId: this.#sessionId,
      toolCall,
      options: [
        { optionId: "allow", name: yes, kind: "allow_once" },
        { optionId: "reject", name: no, kind: "reject_once" },
      ],
    });
    try {
      const { outcome } = await within(asked, signal, Infinity);
      return outcome.outcome === "selected" && !signal.aborted ? outcome.optionId === "allow" : undefined;
    } catch (error) {
      if (signal.aborted) return undefined;
      throw error;
    }
  }

  /** Gives nothing if the turn is cancelled. */
  async decide(calls: readonly Pending[], folder: string, signal: AbortSignal): Promise<Decision[] | undefined> {
    const decisions: Decision[] = [];
    for (const call of calls) {
      const shown = announced(call, folder);
      const content = [...warningsOf(call).map(textContent), textContent(fenced(exactCall(call))), ...shown.content];
      const isAllowed = await this.permits({ ...shown, content }, ["Allow", "Reject"], signal);
      if (isAllowed === undefined) return undefined;
      decisions.push({ callId: call.callId, type: isAllowed ? "approve" : "deny", by: "editor" });
    }
    return decisions;
  }
}
