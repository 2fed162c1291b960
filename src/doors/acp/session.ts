// One conversation in an editor. Its id names the run, and the journal holds all else.
import type { StopReason } from "@agentclientprotocol/sdk";
import { ThoughtloopError } from "../../core/errors.ts";
import type { JsonObject } from "../../core/json.ts";
import type { Decision, Ending } from "../../core/record/events.ts";
import { stateOf } from "../../core/record/fold.ts";
import { pendingOf } from "../../core/step/approval.ts";
import { onAbort } from "../../core/wait.ts";
import type { Agent } from "../../runtime/agent.ts";
import { cancelIfOpen } from "../../runtime/family.ts";
import type { Reopening } from "../../runtime/run-events.ts";
import { Reader } from "../conversation/reader.ts";
import type { Message, Turn } from "../conversation/turns.ts";
import { watchTurn } from "../conversation/watch.ts";
import { type Begin, Work } from "../conversation/work.ts";
import { offerChanges } from "./changes.ts";
import type { Editor } from "./editor.ts";
import { textUpdate, Updates } from "./updates.ts";

export interface SessionParts {
  id: string;
  folder: string;
  agent: Agent;
  context?: unknown;
  editor: Editor;
  /** Notes stored with each run. */
  meta: JsonObject;
  /** Formats a `thoughtloop` command that reaches the same journal from any terminal. */
  command(...words: string[]): string;
  /** Aborts when the editor has gone. */
  gone: AbortSignal;
}

export class Session {
  readonly #parts: SessionParts;
  readonly #updates: Updates;
  /** Absent until the first prompt. */
  #reader: Reader | undefined;
  #prompt: { controller: AbortController; settled: Promise<unknown> } | undefined;

  constructor(parts: SessionParts) {
    this.#parts = parts;
    this.#updates = new Updates(parts.folder);
  }

  get folder(): string {
    return this.#parts.folder;
  }

  /** Sends the whole stored conversation to the editor. */
  async load(): Promise<void> {
    const { id, agent, editor } = this.#parts;
    if (!(await agent.journal.find(id))) return;
    const reader = await this.#read();
    if (reader.state.start.agent !== agent.name) {
      const cause = `The session ${id} is one of the agent "${reader.state.start.agent}"`;
      throw new ThoughtloopError("agent-changed", `${cause}. Start thoughtloop acp with that agent.`);
    }
    await reader.refresh();
    for (const turnStart of reader.turnStarts) {
      const turn = reader.turn(turnStart);
      await editor.tell(textUpdate("user_message_chunk", turn.text));
      await this.#show(reader, turn);
    }
  }

  async prompt(message: Message, signal: AbortSignal): Promise<StopReason> {
    if (this.#prompt) throw new ThoughtloopError("run-owned", "A prompt is under way. Wait for it, or cancel it.");
    const controller = new AbortController();
    const unwatch = onAbort(signal, () => controller.abort());
    const turn = this.#converse(message, controller.signal).finally(() => {
      this.#prompt = undefined;
      unwatch();
    });
    this.#prompt = { controller, settled: Promise.allSettled([turn]) };
    return turn;
  }

  async cancel(): Promise<void> {
    this.#prompt?.controller.abort();
    await this.#prompt?.settled;
  }

  async #converse(message: Message, signal: AbortSignal): Promise<StopReason> {
    const { editor, folder, command } = this.#parts;
    let reader = await this.#open(message, signal);
    for (;;) {
      if (!reader) return this.#cancelPause();
      const pending = pendingOf(reader.state);
      // The question has been shown, and the next prompt answers it.
      if (pending.length === 0 || pending[0]?.why === "question") break;
      const calls = pending.filter(({ why }) => why !== "question");
      const decisions = await editor.decide(calls, folder, signal);
      reader = decisions && (await this.#resume({ decisions }, signal));
    }
    await offerChanges(reader, editor, command, signal);
    return signal.aborted ? "cancelled" : stopReasonOf(reader.state.ending);
  }

  /** Gives nothing if the user cancels first. */
  async #open({ text, attachments }: Message, signal: AbortSignal): Promise<Reader | undefined> {
    const { id, agent, editor, folder, meta } = this.#parts;
    const reader = this.#reader;
    if (!reader) return this.#follow((options) => agent.run(text, { ...options, id, attachments, meta }), signal);
    await reader.refresh(reader.lastTurnStart);
    const pending = pendingOf(reader.state);
    const [first] = pending;
    if (first?.why === "question" && attachments.length === 0) {
      const answer: Decision = { callId: first.callId, type: "answer", text, by: "editor" };
      return this.#resume({ decisions: [answer] }, signal);
    }
    // A session that was loaded may have been left at an approval, which a message would deny before the user saw it.
    const own = pending.filter(({ runId, why }) => runId === id && why !== "question");
    const decisions = await editor.decide(own, folder, signal);
    return decisions && this.#resume({ decisions, message: text, attachments }, signal);
  }

  #resume(given: Reopening, signal: AbortSignal): Promise<Reader> {
    const { id, agent } = this.#parts;
    return this.#follow((options) => agent.resume(id, { ...options, ...given }), signal);
  }

  /** Shows the run until it ends or pauses. */
  async #follow(begin: Begin, signal: AbortSignal): Promise<Reader> {
    const { id, context, gone } = this.#parts;
    const work = new Work(id, begin, context);
    const unwatch = onAbort(signal, () => void work.cancel());
    try {
      await work.begun;
      const reader = this.#reader ?? (await this.#read());
      const earlier = reader.lastTurnStart;
      await reader.refresh(earlier);
      const turnStart = reader.lastTurnStart;
      // A message may settle calls of the turn before it.
      let hasOpenCalls = earlier !== turnStart && reader.turn(earlier).ending?.status !== "done";
      for await (const turn of watchTurn(reader, turnStart, work, gone)) {
        if (hasOpenCalls) await this.#show(reader, reader.turn(earlier));
        await this.#show(reader, turn);
        hasOpenCalls &&= turn.steps.length === 0;
      }
      return reader;
    } finally {
      unwatch();
      await work.cancel();
    }
  }

  async #show(reader: Reader, turn: Turn): Promise<void> {
    for await (const update of this.#updates.of(reader, turn)) await this.#parts.editor.tell(update);
  }

  /** An editor that is closed during an approval has decided nothing, so then the run stays paused. */
  async #cancelPause(): Promise<StopReason> {
    const { agent, gone } = this.#parts;
    if (this.#reader && !gone.aborted) await cancelIfOpen(agent.journal, this.#reader.state.id, "editor");
    return "cancelled";
  }

  async #read(): Promise<Reader> {
    const { journal } = this.#parts.agent;
    this.#reader = new Reader(journal, await stateOf(journal, this.#parts.id));
    return this.#reader;
  }
}

function stopReasonOf(ending: Ending | undefined): StopReason {
  if (ending?.status === "failed") throw new ThoughtloopError(ending.error.code, ending.error.message);
  if (ending?.status !== "stopped") return "end_turn";
  if (ending.reason === "limit")
    return ending.limit === "tokens" || ending.limit === "usd" ? "max_tokens" : "max_turn_requests";
  return ending.reason === "cancelled" ? "cancelled" : ending.reason === "refused" ? "refusal" : "end_turn";
}
