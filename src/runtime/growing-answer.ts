// The answer of a run with an `output`, read from replies that are still arriving. It is only ever shown.

import { Allow, parse } from "partial-json";
import { isObject, type Json } from "../core/json.ts";
import type { LiveEvent, Prompt } from "../core/record/events.ts";
import { splitReasoning } from "../protocols/reading/reasoning.ts";
import { FINISH } from "../protocols/reading/toolbox.ts";
import { findLabel } from "../protocols/text/labels.ts";

/** A text is read again when it has grown by this share, so that a long answer does not cost the square of its length. */
const GROWTH = 0.01;

type Delta = Extract<LiveEvent, { type: "delta" }>;

export class GrowingAnswer {
  /** The first event is the root's. The answers of its children are not the answer. */
  #runId: string | undefined;
  #prompt: Prompt | undefined;
  #draft = { source: "", text: "", read: 0 };
  #shown: string | undefined;

  /** The answer so far, if this event has changed it. */
  after(event: LiveEvent): Json | undefined {
    this.#runId ??= event.runId;
    if (event.runId !== this.#runId) return undefined;
    if (event.type === "prompt") this.#prompt = event.prompt;
    if (event.type === "model-error" || event.type === "step") this.#draft.source = "";
    const answer = event.type === "delta" ? this.#extended(event) : wholeAnswer(event);
    const shown = JSON.stringify(answer);
    if (answer === undefined || shown === this.#shown) return undefined;
    this.#shown = shown;
    // A copy, since a whole answer is the run's own.
    return JSON.parse(shown);
  }

  #extended(delta: Delta): Json | undefined {
    const prompt = this.#prompt;
    const writesAnswer = prompt?.protocol === "text" || prompt?.protocol === "structured";
    const source =
      delta.channel === "input"
        ? delta.tool === FINISH && delta.callId
        : writesAnswer && delta.channel === "text" && "text";
    if (!prompt || !source) return undefined;
    if (source !== this.#draft.source) this.#draft = { source, text: "", read: 0 };
    const draft = this.#draft;
    draft.text += delta.channel === "input" ? delta.json : delta.text;
    if (draft.text.length < draft.read * (1 + GROWTH)) return undefined;
    draft.read = draft.text.length;
    if (delta.channel === "input") return field(jsonSoFar(draft.text), "answer");
    const { text } = splitReasoning(draft.text);
    return prompt.protocol === "text" ? labelledAnswer(text, prompt) : structuredAnswer(text);
  }
}

function wholeAnswer(event: LiveEvent): Json | undefined {
  if (event.type === "step") return event.answer;
  return event.type === "end" && event.ending.status === "done" ? event.ending.answer : undefined;
}

function labelledAnswer(text: string, { output }: Prompt): Json | undefined {
  const label = findLabel(text, 0, "answer");
  if (!label || findLabel(text.slice(0, label.start), 0, "action")) return undefined;
  const written = text.slice(label.end).trim();
  return output?.type === "string" && !written.startsWith('"') ? written || undefined : jsonSoFar(written);
}

function structuredAnswer(text: string): Json | undefined {
  const action = field(jsonSoFar(text), "action");
  return field(action, "tool") === FINISH ? field(field(action, "input"), "answer") : undefined;
}

const field = (value: Json | undefined, name: string): Json | undefined => (isObject(value) ? value[name] : undefined);

/** Half a number is another number, so only texts, lists and objects may be unfinished. */
function jsonSoFar(text: string): Json | undefined {
  try {
    return parse(text.replace(/^```\w*/, ""), Allow.STR | Allow.COLLECTION);
  } catch {
    return undefined;
  }
}
