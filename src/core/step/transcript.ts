import type { Journal } from "../contracts/journal.ts";
import type { Image, Message, ModelRequest } from "../contracts/model.ts";
import type { Protocol, Turn } from "../contracts/protocol.ts";
import { asText } from "../json.ts";
import type { Observation, Prompt } from "../record/events.ts";
import { actionsOf } from "../record/result.ts";
import { type Action, type Entry, ownActions, type State } from "../record/state.ts";
import { userMessage } from "./attachments.ts";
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
    if (entry.type === "history" && entry.role === "assistant") {
      const step = { n: 0, thought: "", answer: entry.text };
      return this.protocol.render({ step, results: [], task: this.#task, usedIds: this.#usedIds }, this.prompt);
    }
    if (entry.type === "user" || entry.type === "history") this.#task = entry.text;
    if (entry.type === "user" && entry.attachments)
      return [await userMessage(entry.text, entry.attachments, this.prompt.info, this.#journal)];
    if (entry.type === "note" && summary && entry.afterStep < summary.throughStep) return [];
    if (entry.type !== "step") return [{ role: "user", text: entry.text }];
    const { step, event, prompt } = entry;
    if (summary && step.n <= summary.throughStep) {
      return step.n === summary.throughStep ? [{ role: "user", text: summary.text }] : [];
    }
    // Half a call must not come back as if it had been made, so of such a reply only the fault is shown.
    if (unusable(event.reply)) return [{ role: "user", text: step.problem ?? "" }];

    const turn: Turn = { step, results: [], task: this.#task, usedIds: this.#usedIds };
    for (const action of ownActions(actionsOf(step))) {
      const { tool, input, proposed = input, script, observation = { text: "" } } = action;
      const shown = await this.#shown(step.n, observation);
      shown.text = editsIn(script ? step.actions : [action]) + shown.text;
      turn.results.push({
        tool,
        input: proposed,
        ...(script && { script }),
        isError: observation.error !== undefined,
        ...shown,
      });
    }
    if (turn.results.length === 0 || step.answer !== undefined) turn.problem = step.problem;
    const { model, modelIndex, protocol } = this.prompt;
    if (prompt?.model === model && prompt.modelIndex === modelIndex && prompt.protocol === protocol) {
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

/** The model's own words go back as they came, so it is told of an edit together with the result. */
function editsIn(actions: readonly Action[]): string {
  const edited = actions.filter(({ proposed }) => proposed !== undefined);
  return edited.map(({ tool, input }) => `The user changed the input of ${tool} to ${asText(input)}\n`).join("");
}
