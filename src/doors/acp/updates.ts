// A turn as session updates. An editor cannot erase what it has shown, so text that may become the answer is held back
// until it is one.
import type { PlanEntry, SessionUpdate, ToolCallStatus } from "@agentclientprotocol/sdk";
import { asText } from "../../core/json.ts";
import { readPlan } from "../../patterns/read-plan.ts";
import { questionOf } from "../conversation/asking.ts";
import type { Reader } from "../conversation/reader.ts";
import type { CallItem, Turn } from "../conversation/turns.ts";
import { announced, outcome } from "./tool-calls.ts";

export function textUpdate(sessionUpdate: `${"user_message" | "agent_message" | "agent_thought"}_chunk`, text: string) {
  return { sessionUpdate, content: { type: "text", text } } as const satisfies SessionUpdate;
}

export class Updates {
  readonly #folder: string;
  /** By id: a thought's text, a call's status, the plan. */
  readonly #shown = new Map<string, string>();
  /** The thought that the last update was part of. */
  #thinking: string | undefined;

  constructor(folder: string) {
    this.#folder = folder;
  }

  /** What the editor has not been told of `turn` yet. */
  async *of(reader: Reader, turn: Turn): AsyncGenerator<SessionUpdate> {
    const entries = planOf(turn);
    if (entries && this.#isNew(`${turn.id}/plan`, asText(entries))) yield { sessionUpdate: "plan", entries };
    for (const item of turn.steps.flat()) {
      if (item.type === "thought") yield* this.#thought(item.id, item.text);
      if (item.type === "call") yield* this.#call(reader, item, turn);
    }
    const closing = closingOf(turn);
    if (closing && this.#isNew(`${turn.id}/${turn.events.findLast(({ type }) => type === "end")?.seq}`, closing)) {
      this.#thinking = undefined;
      yield textUpdate("agent_message_chunk", closing);
    }
  }

  #isNew(id: string, value: string): boolean {
    const isNew = this.#shown.get(id) !== value;
    this.#shown.set(id, value);
    return isNew;
  }

  *#thought(id: string, text: string): Generator<SessionUpdate> {
    const shown = this.#shown.get(id) ?? "";
    const continues = shown !== "" && text.startsWith(shown);
    // The parsed thought is often a substring of the text that was already streamed.
    if (!this.#isNew(id, text) || (!continues && shown.includes(text))) return;
    yield textUpdate(
      "agent_thought_chunk",
      continues ? text.slice(shown.length) : this.#thinking ? `\n\n${text}` : text,
    );
    this.#thinking = id;
  }

  async *#call(reader: Reader, item: CallItem, { ending }: Turn): AsyncGenerator<SessionUpdate> {
    const { id, action } = item;
    let status: ToolCallStatus = action.started && !ending ? "in_progress" : "pending";
    if (action.observation) status = action.observation.error ? "failed" : "completed";
    else if (ending && ending.status !== "paused") status = "failed";
    const isFirst = !this.#shown.has(id);
    if (!this.#isNew(id, status)) return;
    this.#thinking = undefined;
    const call = announced(action, this.#folder);
    if (isFirst) yield { sessionUpdate: "tool_call", ...call, status: "pending" };
    if (isFirst && status === "pending") return;
    const result = status === "failed" || status === "completed" ? await outcome(reader, item, this.#folder) : {};
    yield { sessionUpdate: "tool_call_update", ...call, ...result, status };
  }
}

function closingOf({ ending }: Turn): string | undefined {
  if (ending?.status === "done")
    return [asText(ending.answer), ...(ending.warnings ?? []).map((text) => `Warning: ${text}`)].join("\n\n");
  if (ending?.status === "paused") {
    const [first] = ending.pending;
    return first?.why === "question" ? `${questionOf(first)}\n\n` : undefined;
  }
  if (ending?.status === "stopped" && ending.reason === "cancelled") return undefined;
  return ending && `There is no answer. ${ending.report}`;
}

function planOf({ events }: Turn): PlanEntry[] | undefined {
  const tasks = events.flatMap((event) => (event.type === "mark" ? [readPlan(event)] : [])).findLast(Boolean);
  return tasks?.map(({ task, keyEnd }) => {
    const last = events.findLast(
      (event) => event.type.startsWith("child") && "key" in event && event.key.endsWith(keyEnd),
    );
    const ended = last?.type === "child-end" && last.final ? last.status : undefined;
    const status = ended === "done" ? "completed" : last && !ended ? "in_progress" : "pending";
    return { content: task, priority: "medium", status };
  });
}
