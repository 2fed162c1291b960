import type { Journal } from "../contracts/journal.ts";
import type { Image, Message, ModelRequest } from "../contracts/model.ts";
import type { Protocol, Turn } from "../contracts/protocol.ts";
import type { Observation, Prompt } from "../record/events.ts";
import { actionsOf } from "../record/result.ts";
import { type Entry, ownActions, type State } from "../record/state.ts";
import { unusable } from "./reading.ts";

/** The one boundary where a run's history becomes a request. It renders each entry once, until a compaction. */
export class Transcript {
  readonly protocol: Protocol;
  readonly prompt: Prompt;
  readonly #state: State;
  readonly #journal: Pick<Journal, "blob">;
  readonly #compaction: Pick<State, "mask" | "summary">;
  readonly #messages: Message[];
  readonly #usedIds: Set<string>;
  #rendered = 0;
  #task = "";

  constructor(state: State, prompt: Prompt, protocol: Protocol, journal: Pick<Journal, "blob">) {
    this.protocol = protocol;
    this.prompt = prompt;
    this.#state = state;
    this.#journal = journal;
    this.#compaction = { mask: state.mask, summary: state.summary };
    this.#messages = [...prompt.examples];
    this.#usedIds = new Set(prompt.examples.flatMap((message) => (message.role === "tool" ? [message.id] : [])));
  }

  get isCurrent(): boolean {
    const { prompt, mask, summary } = this.#state;
    return prompt === this.prompt && mask === this.#compaction.mask && summary === this.#compaction.summary;
  }

  async request(): Promise<ModelRequest> {
    const state = this.#state;
    for (const entry of state.history.slice(this.#rendered)) this.#messages.push(...(await this.#render(entry)));
    this.#rendered = state.history.length;
    const request: ModelRequest = {
      system: this.prompt.system,
      messages: this.#messages,
      ...this.protocol.request(state, this.prompt),
    };
    if (this.prompt.info.local) request.examples = this.prompt.examples.length;
    if (state.start.seed !== undefined) request.seed = state.start.seed;
    return request;
  }

  async #render(entry: Entry): Promise<Message[]> {
    const { summary } = this.#compaction;
    if (entry.type === "user") this.#task = entry.text;
    if (entry.type === "note" && summary && entry.afterStep < summary.throughStep) return [];
    if (entry.type !== "step") return [{ role: "user", text: entry.text }];
    const { step, event, prompt } = entry;
    if (summary && step.n <= summary.throughStep) {
      return step.n === summary.throughStep ? [{ role: "user", text: summary.text }] : [];
    }
    // Half a call must not come back as if it had been made, so of such a reply only the fault is shown.
    if (unusable(event.reply)) return [{ role: "user", text: step.problem ?? "" }];

    const turn: Turn = { step, results: [], task: this.#task, usedIds: this.#usedIds };
    for (const { tool, input, script, observation = { text: "" } } of ownActions(actionsOf(step))) {
      turn.results.push({
        tool,
        input,
        ...(script && { script }),
        isError: observation.error !== undefined,
        ...(await this.#shown(step.n, observation)),
      });
    }
    if (turn.results.length === 0 || step.answer !== undefined) turn.problem = step.problem;
    if (prompt?.model === this.prompt.model && prompt.protocol === this.prompt.protocol) {
      turn.own = {
        reply: event.reply,
        said: event.said ?? event.reply.text,
        rebased: step.n <= this.#state.rebasedThrough,
      };
    }
    return this.protocol.render(turn, this.prompt);
  }

  async #shown(n: number, { text, images }: Observation): Promise<{ text: string; images?: Image[] }> {
    const { mask } = this.#compaction;
    const isMasked = mask && n <= mask.throughStep && !mask.exceptSteps?.includes(n);
    if (isMasked && (images || text.length > mask.text.length)) return { text: mask.text };
    if (!images) return { text };
    const loaded = images.map(async ({ mediaType, hash }) => ({
      mediaType,
      data: (await this.#journal.blob(hash)) ?? "",
    }));
    return { text, images: await Promise.all(loaded) };
  }
}
