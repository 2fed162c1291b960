// How far a reply has come in its grammar, and what text the grammar leaves no choice about.

import { detokenize } from "./detokenize.ts";
import type { LlamaModel, NativeGrammarState, NativeSampler, Runtime } from "./runtime-types.ts";

const ASCII = [..."\n", ...Array.from({ length: 95 }, (_, i) => String.fromCharCode(32 + i))];

export interface Forced {
  tokens: number[];
  /** The last token of the forced text, which is only likely: the model may join it to what follows. */
  next?: number;
  isComplete: boolean;
}

export class GrammarState {
  readonly state: NativeGrammarState;
  readonly #sampler: NativeSampler;
  readonly #model: LlamaModel;
  /** The characters that the grammar may ask for, as tokens. Empty if the vocabulary cannot spell each one alone. */
  readonly #alphabet: [character: string, tokens: number[]][];

  static async create({ api, llama }: Runtime, model: LlamaModel, source: string): Promise<GrammarState> {
    const state = new api.LlamaGrammarEvaluationState({
      model,
      grammar: await llama.createGrammar({ grammar: source }),
    });
    return new GrammarState(state, llama._bindings.AddonSampler, model, source);
  }

  private constructor(state: NativeGrammarState, sampler: NativeSampler, model: LlamaModel, source: string) {
    this.state = state;
    this.#sampler = sampler;
    this.#model = model;
    const alphabet = [...new Set([...ASCII, ...source])].map((one): [string, number[]] => [one, this.#spell(one)]);
    this.#alphabet = alphabet.every(([, tokens]) => tokens.length > 0) ? alphabet : [];
  }

  /** Moves past `token`, or gives false if the grammar does not allow it. */
  accept(token: number, state = this.state): boolean {
    if (!this.#allows(token, state)) return false;
    if (!this.#model.isEogToken(token)) this.#sampler.acceptGrammarEvaluationStateToken(state._state, token);
    return true;
  }

  /** Moves past the text that must come next. */
  takeForced(): Forced {
    let text = "";
    let ahead = this.state;
    for (
      let choices = this.#choices(ahead);
      choices.length === 1 && !this.#mayEnd(ahead);
      choices = this.#choices(ahead)
    ) {
      const [character, tokens] = choices[0] as [string, number[]];
      if (ahead === this.state) ahead = ahead.clone();
      if (!tokens.every((token) => this.accept(token, ahead))) return { tokens: [], isComplete: false };
      text += character;
    }
    const tokens = this.#spell(text);
    const isSpelt = this.#alphabet.length > 0 && (tokens.length > 0 || text === "");
    const isComplete = isSpelt && this.#mayEnd(ahead) && this.#choices(ahead).length === 0;
    const next = isComplete ? undefined : tokens.pop();
    for (const token of tokens) this.accept(token);
    return { tokens, next, isComplete };
  }

  #allows(token: number, state: NativeGrammarState): boolean {
    return this.#sampler.canBeNextTokenForGrammarEvaluationState(state._state, token);
  }

  #mayEnd(state: NativeGrammarState): boolean {
    const { eos } = this.#model.tokens;
    return eos === null || this.#allows(eos, state);
  }

  /** No more than two, since that is already a choice. */
  #choices(state: NativeGrammarState): [string, number[]][] {
    const choices: [string, number[]][] = [];
    for (const letter of this.#alphabet)
      if (this.#allows(letter[1][0] as number, state) && choices.push(letter) === 2) break;
    return choices;
  }

  /** `text` in the midst of other text, or nothing if its tokens would not read back as it. */
  #spell(text: string): number[] {
    const model = this.#model;
    const tokens = model.tokenize(text, false, "trimLeadingSpace");
    return detokenize(model, tokens, model.tokenize("a", false)) === text ? tokens : [];
  }
}
