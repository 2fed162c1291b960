// One chat, for the time of one request: whose it is, and which call of the agent each wish comes to.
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
import { type Message, type Opening, opensTurn, turnId } from "../conversation/turns.ts";
import { type Begin, Work } from "../conversation/work.ts";
import { awaitsPage } from "./disconnects.ts";
import { forking, type Launch, resuming, starting } from "./launch.ts";
import { approvalId } from "./messages.ts";
import type { ChatHandlerOptions, ChatUser } from "./options.ts";
import { type Approval, invalidRequest, type Place, type Wish } from "./request.ts";
import { lastRun, runAfter } from "./runs.ts";

/** What all requests share. */
export interface Door extends ChatHandlerOptions {
  agent: Agent<unknown>;
  /** By run. */
  working: Map<string, Work>;
}

/** Without `authenticate`, there is no owner. */
export type User = Partial<ChatUser<unknown>>;

/** At 50 ms each. After them, the journal refuses the run as owned. */
const STOP_TRIES = 200;
const WORKER_MS = 1000;

export class Chat {
  /** Of the run that goes on. A chat that has not begun has none. */
  reader: Reader | undefined;
  readonly #door: Door;
  readonly #id: string;
  readonly #user: User;
  readonly #owner: string | undefined;

  static async open(door: Door, id: string, user: User): Promise<Chat> {
    const { journal, name } = door.agent;
    // As a hash, since the journal would redact an owner that looks like a secret, and so make two of them equal.
    const chat = new Chat(door, id, user, user.owner === undefined ? undefined : await sha256(user.owner));
    const runId = await lastRun(journal, id);
    const start = runId === undefined ? undefined : (await chat.#read(runId)).state.start;
    if (start && (start.meta?.owner !== chat.#owner || start.agent !== name || start.parent))
      throw new ThoughtloopError(
        "chat-not-found",
        `The id ${id} names no chat of yours with this agent. Use a new id.`,
      );
    return chat;
  }

  private constructor(door: Door, id: string, user: User, owner: string | undefined) {
    this.#door = door;
    this.#id = id;
    this.#user = user;
    this.#owner = owner;
  }

  /** Gives the work once it has begun, and nothing where it is left to workers. */
  async grant(wish: Wish, signal: AbortSignal): Promise<Work | undefined> {
    if (wish.type === "decide") return this.#decide(wish.approvals, signal);
    const { reader } = this;
    if (!reader) return this.#start(this.#id, wish.message);
    const opening = wish.type === "send" ? undefined : openingFor(reader, wish);
    // The page's own stop only drops the connection, so the turn before may still be at work.
    await this.#free(reader, signal);
    if (opening) return this.#redo(reader, opening, wish.type === "edit" ? wish.message : undefined);
    // A message that is to be regenerated and has no turn never arrived.
    const { text: message, attachments } = wish.message;
    return this.#resume(reader, { message, attachments });
  }

  /** Gives the work on the chat in this process. A run that nobody works on, and that could go on, is taken up. */
  async attend(reader: Reader, signal: AbortSignal): Promise<Work | undefined> {
    const { journal, state } = reader;
    const work = this.#door.working.get(state.id);
    if (work) return work.begun.then(() => work);
    if (!canGoOn(state)) return undefined;
    const run = await journal.find(state.id);
    await reader.refresh(reader.lastOpening);
    if (!run || run.owned || !canGoOn(state)) return undefined;
    // Its worker has died. The next one counts such deaths, so it is theirs to take.
    if (this.#door.detach && state.detached && !state.ending) return sleep(WORKER_MS, signal).then(() => undefined);
    try {
      return await this.#resume(reader, {});
    } catch (error) {
      // A deploy may have taken an approval back, and the page is then asked again.
      await reader.refresh(reader.lastOpening);
      if (hasCode(error, "run-owned") || pendingOf(state).length > 0) return undefined;
      throw error;
    }
  }

  async stop(): Promise<void> {
    if (!this.reader) return;
    const { journal, state } = this.reader;
    await this.#door.working.get(state.id)?.cancel();
    await cancelIfOpen(journal, state.id);
  }

  async #start(id: string, { text, attachments }: Message): Promise<Work | undefined> {
    const { agent } = this.#door;
    const history = this.reader?.state.start.history ?? (await this.#door.history?.({ ...this.#user, id: this.#id }));
    const given = { id, attachments, history, meta: { owner: this.#owner } };
    return this.#begin(id, starting(agent, text, given));
  }

  #resume({ state: { id } }: Reader, given: Reopening): Promise<Work | undefined> {
    return this.#begin(id, resuming(this.#door.agent, id, given));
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
    await this.#free(reader, signal);
    return this.#resume(reader, { decisions });
  }

  #decisionOn({ callId, why }: Pending, { approved, reason, input }: Approval): Decision {
    const common = { callId, by: this.#user.owner ?? "chat" };
    if (!approved) return { ...common, type: "deny", reason };
    if (why === "question") {
      if (reason?.trim()) return { ...common, type: "answer", text: reason };
      throw invalidRequest("A question needs an answer. Give it as the approval's reason.");
    }
    if (input !== undefined && !this.#door.allowEdits)
      throw invalidRequest("This chat takes no edited input. Approve the call as it is, or set allowEdits.");
    return { ...common, type: "approve", input };
  }

  /** Takes a turn again in a new run, with the journal's own message unless there is an `edited` one. */
  async #redo({ journal, state }: Reader, opening: Opening, edited: Message | undefined): Promise<Work | undefined> {
    const id = runAfter(state.id);
    const afterStep = state.events.slice(0, opening.seq).filter(({ type }) => type === "step").length;
    const cut = edited
      ? { throughSeq: opening.seq - 1, message: edited.text, attachments: edited.attachments }
      : { throughSeq: lastBeforeReply(state, opening) };
    // A pattern cannot be forked, but it can begin anew.
    const work = await (edited && opening.type === "start" && opening.pattern
      ? this.#start(id, edited)
      : this.#begin(id, forking(this.#door.agent, state.id, { id, afterStep, ...cut, replaces: true })));
    // Nobody is to approve a call of the reply that was replaced.
    await cancelIfOpen(journal, state.id);
    return work;
  }

  async #begin(id: string, { here, onWorkers }: Launch): Promise<Work | undefined> {
    const work = await (this.#door.detach ? onWorkers().then(() => undefined) : this.#work(id, here));
    if (this.reader?.state.id === id) await this.reader.refresh(this.reader.lastOpening);
    else await this.#read(id);
    return work;
  }

  async #work(id: string, begin: Begin): Promise<Work> {
    const { working, waitUntil, onError = console.error } = this.#door;
    const work = new Work(id, begin, this.#user.context);
    await work.begun;
    working.set(id, work);
    work.result.catch(onError);
    void work.settled.then(() => working.get(id) === work && working.delete(id));
    waitUntil?.(work.settled);
    return work;
  }

  async #read(runId: string): Promise<Reader> {
    const { journal } = this.#door.agent;
    this.reader = new Reader(journal, await stateOf(journal, runId));
    return this.reader;
  }

  /** Cancels a turn that is under way, here or elsewhere, and waits until its owner has let go. */
  async #free({ journal, state }: Reader, signal: AbortSignal): Promise<void> {
    if (!state.ending) await this.stop();
    for (let tries = 0; tries < STOP_TRIES && (await journal.find(state.id))?.owned; tries++) await sleep(50, signal);
  }
}

function canGoOn(state: State): boolean {
  const { ending, handoff } = state;
  if (!ending) return !handoff;
  return ending.status === "paused" ? ending.pending.length === 0 : awaitsPage(state);
}

/** A message is followed by the results of the calls that it denied. */
function lastBeforeReply({ events }: State, opening: Opening): number {
  let { seq } = opening;
  for (const event of events.slice(seq)) {
    if (event.type === "step" || opensTurn(event)) break;
    if (event.type === "observation") seq = event.seq;
  }
  return seq;
}

function openingFor({ openings }: Reader, wish: { place?: Place; messageId?: string }): Opening | undefined {
  const { place, messageId } = wish;
  const named = openings.find((opening) => turnId(opening) === messageId);
  if (named || !place) return named ?? openings.at(-1);
  const own = place.after === undefined || place.after.startsWith("earlier-") ? undefined : place.after;
  const before = openings.findIndex((opening) => turnId(opening) === own);
  if (own !== undefined && before < 0)
    throw new ThoughtloopError("chat-changed", "The page has a reply that the chat does not. Load the chat again.");
  return openings[before + place.count];
}
