// The AI SDK's stream is the difference between the parts that the page has and those that it should have.
import type { UIMessageChunk } from "ai";
import type { Part, ToolPart } from "./messages.ts";

type Words = Extract<Part, { text: string }>;

export class Chunks {
  readonly #sent: Part[][];
  /** The text or reasoning part that is still open. */
  #open: { type: Words["type"]; id: string } | undefined;
  #count = 0;

  /** `sent` is what the page has already, by step. */
  constructor(sent: Part[][] = []) {
    this.#sent = [...sent];
  }

  *update(steps: Part[][]): Generator<UIMessageChunk> {
    const sent = this.#sent;
    for (let index = Math.max(0, sent.length - 1); index < Math.max(sent.length, steps.length); index++) {
      const parts = steps[index] ?? [];
      if (index === sent.length) {
        yield* this.close();
        yield { type: "start-step" };
      }
      let before = sent[index] ?? [];
      // A reply that was tried again, or that turned out to be something else, is erased.
      if (!before.every((part, at) => this.#canBecome(part, parts[at], at === before.length - 1))) {
        before = [];
        this.#open = undefined;
        yield { type: "reset-step" };
      }
      for (const [at, part] of parts.entries()) yield* this.#change(before[at], part);
      sent[index] = parts;
    }
  }

  /** Ends the current step. */
  *close(): Generator<UIMessageChunk> {
    yield* this.#endWords();
    if (this.#sent.length > 0) yield { type: "finish-step" };
  }

  #canBecome(before: Part, now: Part | undefined, isLast: boolean): boolean {
    if (now?.type !== before.type) return false;
    if ("text" in before && "text" in now)
      return isLast && this.#open ? now.text.startsWith(before.text) : now.text === before.text;
    if (!("toolCallId" in before && "toolCallId" in now)) return isSame(before, now);
    if (now.toolCallId !== before.toolCallId) return false;
    return now.state !== "input-streaming" || (before.state === now.state && now.rawInput.startsWith(before.rawInput));
  }

  *#change(before: Part | undefined, now: Part): Generator<UIMessageChunk> {
    if (!before) yield* this.#endWords();
    if ("toolCallId" in now) yield* toolChunks(before as ToolPart | undefined, now);
    else if ("text" in now) {
      if (!before) {
        this.#open = { type: now.type, id: String(++this.#count) };
        yield { type: `${now.type}-start`, id: this.#open.id };
      }
      const delta = now.text.slice((before as Words | undefined)?.text.length);
      if (delta && this.#open) yield { type: `${now.type}-delta`, id: this.#open.id, delta };
    } else if (!before) yield now;
  }

  *#endWords(): Generator<UIMessageChunk> {
    if (this.#open) yield { type: `${this.#open.type}-end`, id: this.#open.id };
    this.#open = undefined;
  }
}

const isSame = (one: unknown, other: unknown): boolean =>
  one === other || JSON.stringify(one) === JSON.stringify(other);

function* toolChunks(before: ToolPart | undefined, now: ToolPart): Generator<UIMessageChunk> {
  const { toolCallId } = now;
  const call = { toolCallId, toolName: now.type.slice("tool-".length), providerExecuted: true };
  if (now.state === "input-streaming") {
    if (!before) yield { type: "tool-input-start", ...call };
    const inputTextDelta = now.rawInput.slice(before?.state === now.state ? before.rawInput.length : 0);
    if (inputTextDelta) yield { type: "tool-input-delta", toolCallId, inputTextDelta };
    return;
  }
  const [had, has] = [before, now].map((part) => (part && "approval" in part ? part.approval.id : undefined));
  if (before?.state === now.state && had === has) return;
  if (!before || now.state === "input-available" || !isSame(before.input, now.input))
    yield { type: "tool-input-available", ...call, input: now.input };

  if (now.state === "approval-requested") {
    const { id, descriptor, requestReason } = now.approval;
    yield {
      type: "tool-approval-request",
      toolCallId,
      approvalId: id,
      approvalDescriptor: descriptor,
      reason: requestReason,
    };
  } else if ("approval" in now) {
    const { id: approvalId, ...response } = now.approval;
    if (had !== has) yield { type: "tool-approval-request", toolCallId, approvalId };
    yield { type: "tool-approval-response", approvalId, ...response };
  }
  if (now.state === "output-denied") yield { type: "tool-output-denied", toolCallId };
  if (now.state === "output-error") yield { type: "tool-output-error", toolCallId, errorText: now.errorText };
  if (now.state === "output-available") yield { type: "tool-output-available", toolCallId, output: now.output };
}
