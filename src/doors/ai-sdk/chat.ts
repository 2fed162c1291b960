// One chat, for the time of one request: checks its owner, and turns the request into a run, resume or fork.
import { hasCode, ThoughtloopError } from "../../core/errors.ts";
import { sha256 } from "../../core/hash.ts";
import type { Decision, Pending } from "../../core/record/events.ts";
import { stateOf } from "../../core/record/fold.ts";
import type { State } from "../../core/record/state.ts";
import { pendingOf } from "../../core/step/approval.ts";
import { sleep } from "../../core/wait.ts";
import type { Agent } from "../../runtime/agent.ts";
import { cancelIfOpen } from "../../runtime/family.ts";
import type { Reopening } from "../../runtime/run-events.ts";
import { Reader } from "../conversation/reader.ts";
import { type Message, startsTurn, type TurnStart, turnId } from "../conversation/turns.ts";
import { type Begin, Work } from "../conversation/work.ts";
import { awaitsPage } from "./disconnects.ts";
import { forking, type Launch, resuming, starting } from "./launch.ts";
import { approvalId } from "./messages.ts";
import type { ChatHandlerOptions, ChatUser } from "./options.ts";
import { type Approval, type Intent, invalidRequest, type Place } from "./request.ts";
import { lastRun, runAfter } from "./runs.ts";

/** What all requests share. */
export interface Shared extends ChatHandlerOptions {
  agent: Agent<unknown>;
  /** By run. */
  working: Map<string, Work>;
}

/** Without `authenticate`, there is no owner. */
export type User = Partial<ChatUser<unknown>>;

/** Polls of 50 ms for a cancelled run's release. After the last, resuming fails with `run-owned`. */
const STOP_TRIES = 200;
const WORKER_MS = 1000;

export class Chat {
  /** Reads the chat's current run. A new chat has none. */
  reader: Reader | undefined;
  readonly #shared: Shared;
  readonly #id: string;
  readonly #user: User;
  readonly #owner: string | undefined;

  static async open(shared: Shared, id: string, user: User): Promise<Chat> {
    const { journal, name } = shared.agent;
    // As a hash, since the journal would redact an owner that looks like a secret, and so make two of them equal.
    const chat = new Chat(shared, id, user, user.owner === undefined ? undefined : await sha256(user.owner));
    const runId = await lastRun(journal, id);
    const start = runId === undefined ? undefined : (await chat.#read(runId)).state.start;
    if (start && (start.meta?.owner !== chat.#owner || start.agent !== name || start.parent))
      throw new ThoughtloopError(
        "chat-not-found",
        `The id ${id} names no chat of yours with this agent. Use a new id.`,
      );
    return chat;
  }

  private constructor(shared: Shared, id: string, user: User, owner: string | undefined) {
    this.#shared = shared;
    this.#id = id;
    this.#user = user;
    this.#owner = owner;
  }

  /** Resolves once the work has begun, or with nothing if it was queued for workers. */
  async perform(intent: Intent, signal: AbortSignal): Promise<Work | undefined> {
    if (intent.type === "decide") return this.#decide(intent.approvals, signal);
    const { reader } = this;
    if (!reader) return this.#start(this.#id, intent.message);
    const turnStart = intent.type === "send" ? undefined : turnStartFor(reader, intent);
    // The page's own stop only drops the connection, so the turn before may still be at work.
    await this.#interrupt(reader, signal);
    if (turnStart) return this.#redo(reader, turnStart, intent.type === "edit" ? intent.message : undefined);
    // A message that is to be regenerated and has no turn never arrived.
    const { text: message, attachments } = intent.message;
    return this.#resume(reader, { message, attachments });
  }

  /** This process's work on the chat, if any. A run that was interrupted and has no owner is resumed here. */
  async attach(reader: Reader, signal: AbortSignal): Promise<Work | undefined> {
    const { journal, state } = reader;
    const work = this.#shared.working.get(state.id);
    if (work) return work.begun.then(() => work);
    if (!canResume(state)) return undefined;
    const run = await journal.find(state.id);
    await reader.refresh(reader.lastTurnStart);
    if (!run || run.owned || !canResume(state)) return undefined;
    // Its worker has died. Leave the run to the next worker, which counts such crashes.
    if (this.#shared.detach && state.detached && !state.ending) return sleep(WORKER_MS, signal).then(() => undefined);
    try {
      return await this.#resume(reader, {});
    } catch (error) {
      // A deploy may have invalidated an approval. The page is then asked again.
      await reader.refresh(reader.lastTurnStart);
      if (hasCode(error, "run-owned") || pendingOf(state).length > 0) return undefined;
      throw error;
    }
  }

  async stop(): Promise<void> {
    if (!this.reader) return;
    const { journal, state } = this.reader;
    await this.#shared.working.get(state.id)?.cancel();
    await cancelIfOpen(journal, state.id);
  }

  async #start(id: string, { text, attachments }: Message): Promise<Work | undefined> {
    const { agent } = this.#shared;
    const history = this.reader?.state.start.history ?? (await this.#shared.history?.({ ...this.#user, id: this.#id }));
    const given = { id, attachments, history, meta: { owner: this.#owner } };
    return this.#begin(id, starting(agent, text, given));
  }

  #resume({ state: { id } }: Reader, given: Reopening): Promise<Work | undefined> {
    return this.#begin(id, resuming(this.#shared.agent, id, given));
  }

  async #decide(approvals: Approval[], signal: AbortSignal): Promise<Work | undefined> {
    const { reader } = this;
    const decisions = (reader ? pendingOf(reader.state) : []).flatMap((pending) => {
      const approval = approvals.find(({ id }) => id === approvalId(pending.callId, pending.asked));
      return approval ? this.#decisionOn(pending, approval) : [];
    });
    if (!reader || decisions.length === 0) {
      const cause = "The request answers no approval that this chat is waiting for";
      throw new ThoughtloopError("not-pending", `${cause}. Load the chat again, or send a message.`);
    }
    await this.#interrupt(reader, signal);
    return this.#resume(reader, { decisions });
  }

  #decisionOn({ callId, why }: Pending, { approved, reason, input }: Approval): Decision {
    const common = { callId, by: this.#user.owner ?? "chat" };
    if (!approved) return { ...common, type: "deny", reason };
    if (why === "question") {
      if (reason?.trim()) return { ...common, type: "answer", text: reason };
      throw invalidRequest("A question needs an answer. Give it as the approval's reason.");
    }
    if (input !== undefined && !this.#shared.allowEdits)
      throw invalidRequest("This chat takes no edited input. Approve the call as it is, or set allowEdits.");
    return { ...common, type: "approve", input };
  }

  /** Repeats a turn in a new run, with the journal's own message unless there is an `edited` one. */
  async #redo(
    { journal, state }: Reader,
    turnStart: TurnStart,
    edited: Message | undefined,
  ): Promise<Work | undefined> {
    const id = runAfter(state.id);
    const afterStep = state.events.slice(0, turnStart.seq).filter(({ type }) => type === "step").length;
    const cut = edited
      ? { throughSeq: turnStart.seq - 1, message: edited.text, attachments: edited.attachments }
      : { throughSeq: lastBeforeReply(state, turnStart) };
    // A pattern cannot be forked, but it can begin anew.
    const work = await (edited && turnStart.type === "start" && turnStart.pattern
      ? this.#start(id, edited)
      : this.#begin(id, forking(this.#shared.agent, state.id, { id, afterStep, ...cut, replaces: true })));
    // Nobody is to approve a call of the reply that was replaced.
    await cancelIfOpen(journal, state.id);
    return work;
  }

  async #begin(id: string, { here, onWorkers }: Launch): Promise<Work | undefined> {
    const work = await (this.#shared.detach ? onWorkers().then(() => undefined) : this.#work(id, here));
    if (this.reader?.state.id === id) await this.reader.refresh(this.reader.lastTurnStart);
    else await this.#read(id);
    return work;
  }

  async #work(id: string, begin: Begin): Promise<Work> {
    const { working, waitUntil, onError = console.error } = this.#shared;
    const work = new Work(id, begin, this.#user.context);
    await work.begun;
    working.set(id, work);
    work.result.catch(onError);
    void work.settled.then(() => working.get(id) === work && working.delete(id));
    waitUntil?.(work.settled);
    return work;
  }

  async #read(runId: string): Promise<Reader> {
    const { journal } = this.#shared.agent;
    this.reader = new Reader(journal, await stateOf(journal, runId));
    return this.reader;
  }

  /** Cancels a turn that is under way, here or elsewhere, and waits until its owner has released the run. */
  async #interrupt({ journal, state }: Reader, signal: AbortSignal): Promise<void> {
    if (!state.ending) await this.stop();
    for (let tries = 0; tries < STOP_TRIES && (await journal.find(state.id))?.owned; tries++) await sleep(50, signal);
  }
}

function canResume(state: State): boolean {
  const { ending, handoff } = state;
  if (!ending) return !handoff;
  return ending.status === "paused" ? ending.pending.length === 0 : awaitsPage(state);
}

/** The last `seq` that a regeneration keeps: the user's message, and the results of the calls that it denied. */
function lastBeforeReply({ events }: State, turnStart: TurnStart): number {
  let { seq } = turnStart;
  for (const event of events.slice(seq)) {
    if (event.type === "step" || startsTurn(event)) break;
    if (event.type === "observation") seq = event.seq;
  }
  return seq;
}

function turnStartFor({ turnStarts }: Reader, intent: { place?: Place; messageId?: string }): TurnStart | undefined {
  const { place, messageId } = intent;
  const named = turnStarts.find((turnStart) => turnId(turnStart) === messageId);
  if (named || !place) return named ?? turnStarts.at(-1);
  const own = place.after === undefined || place.after.startsWith("earlier-") ? undefined : place.after;
  const before = turnStarts.findIndex((turnStart) => turnId(turnStart) === own);
  if (own !== undefined && before < 0)
    throw new ThoughtloopError("chat-changed", "The page has a reply that the chat does not. Load the chat again.");
  return turnStarts[before + place.count];
}
