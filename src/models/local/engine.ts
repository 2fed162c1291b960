// One loaded model. It answers one request at a time, and keeps what it has read for the next.

import type { ModelCall, ModelRequest, Reply } from "../../core/contracts/model.ts";
import { ModelError, messageOf } from "../../core/errors.ts";
import { FORM } from "../../schemas/json-schema.ts";
import { CHATML, tokenizeChat } from "./chat.ts";
import { fillForm, type Write } from "./form.ts";
import { toGrammar } from "./grammar.ts";
import type { ChatTemplate, LlamaModel, Runtime, Sequence } from "./runtime-types.ts";
import { StreamedText } from "./streamed-text.ts";

/** The memory for a context grows with its length, so a model's whole window is used only on request. */
const DEFAULT_CONTEXT_TOKENS = 16_384;
const MIN_REPLY_TOKENS = 64;
const REPLY_TOKENS = 8192;
/** A small model that has not ended by then is going round in circles. */
const SMALL_REPLY_TOKENS = 768;
/** A prompt is read in pieces, between which it can be cancelled. */
const READ_TOKENS = 256;
const SAMPLING_TEMPERATURE = 0.7;

export class Engine {
  readonly model: LlamaModel;
  readonly contextTokens: number;
  readonly #runtime: Runtime;
  readonly #sequence: Sequence;
  readonly #template: ChatTemplate;
  #queue: Promise<unknown> = Promise.resolve();

  static async load(runtime: Runtime, modelPath: string, contextTokens: number | undefined): Promise<Engine> {
    runtime.errors.length = 0;
    try {
      const model = await runtime.llama.loadModel({ modelPath });
      const contextSize = contextTokens ?? { max: Math.min(model.trainContextSize, DEFAULT_CONTEXT_TOKENS) };
      const context = await model.createContext({ contextSize, threads: runtime.threads, flashAttention: "auto" });
      const size = Math.min(context.contextSize, contextTokens ?? Infinity);
      return new Engine(runtime, model, context.getSequence(), size);
    } catch (cause) {
      const why = (runtime.errors[0] ?? messageOf(cause)).split("\n")[0]?.replace(/\.$/, "");
      const message = `Cannot load ${modelPath}: ${why}. It must be a whole GGUF file of a chat model that fits in memory.`;
      throw new ModelError("model-damaged", message, { cause });
    }
  }

  private constructor(runtime: Runtime, model: LlamaModel, sequence: Sequence, contextTokens: number) {
    this.#runtime = runtime;
    this.model = model;
    this.#sequence = sequence;
    this.contextTokens = contextTokens;
    this.#template = new runtime.Template(model.fileInfo.metadata.tokenizer?.chat_template ?? CHATML);
  }

  get parameters(): number {
    return this.model.fileInsights.totalParameters;
  }

  generate(request: ModelRequest, call: ModelCall): Promise<Reply> {
    const reply = this.#queue.then(() => this.#reply(request, call));
    this.#queue = reply.catch(() => {});
    return reply;
  }

  tokenize(conversation: Pick<ModelRequest, "system" | "messages">): number[] {
    return tokenizeChat(conversation, this.#template, this.model);
  }

  async #reply(request: ModelRequest, { signal, onDelta }: ModelCall): Promise<Reply> {
    signal.throwIfAborted();
    const prompt = this.tokenize(request);
    const room = this.contextTokens - prompt.length - 1;
    if (room < MIN_REPLY_TOKENS) {
      const message = `The request has ${prompt.length} tokens, and the model's context holds ${this.contextTokens} with its reply. Shorten the task, or raise contextTokens.`;
      throw new ModelError("context-overflow", message);
    }
    const usage = { inputTokens: prompt.length, cachedTokens: await this.#keepPrefix(prompt), outputTokens: 0 };
    const limit = Math.min(room, this.parameters < 1e9 ? SMALL_REPLY_TOKENS : REPLY_TOKENS);
    const { schema, seed, stop = [] } = request;
    const write: Write = async ({ after, grammar, onText, isSettled }) => {
      const written = this.model.tokenize(after, false);
      const text = new StreamedText(this.model, stop, onText);
      usage.outputTokens = written.length;
      if (usage.outputTokens >= limit) return { text: "", isCut: true };
      for await (const token of this.continue([...prompt, ...written], { signal, grammar, seed })) {
        usage.outputTokens++;
        const hasEnded = this.model.isEogToken(token) || text.add(token) === "stopped" || isSettled?.(text.soFar);
        if (hasEnded) return { text: text.end(), isCut: false };
        if (usage.outputTokens >= limit) break;
      }
      return { text: text.end(), isCut: true };
    };
    const onText = (delta: string): void => onDelta?.("text", delta);
    const { text, isCut } = schema?.[FORM]
      ? await fillForm(schema, write, onText)
      : await write({ after: "", grammar: schema && toGrammar(schema), onText });
    if (schema?.[FORM]) usage.outputTokens = this.model.tokenize(text, false).length;
    return { text, stop: isCut ? "length" : "end", usage };
  }

  /** Forgets all that differs from `prompt`, and gives the number of tokens kept. The last is always read afresh. */
  async #keepPrefix(prompt: number[]): Promise<number> {
    await this.#sequence.adaptStateToTokens(prompt.slice(0, -1), false);
    return this.#sequence.nextTokenIndex;
  }

  /** The tokens that follow `prompt`, up to and beyond an end token: the caller stops. Greedy without a seed. */
  async *continue(
    prompt: number[],
    { signal, grammar, seed }: { signal: AbortSignal; grammar?: string; seed?: number },
  ): AsyncGenerator<number> {
    const { api, llama } = this.#runtime;
    let read = await this.#keepPrefix(prompt);
    for (; prompt.length - read > READ_TOKENS; read += READ_TOKENS) {
      await this.#sequence.evaluateWithoutGeneratingNewTokens(prompt.slice(read, read + READ_TOKENS));
      signal.throwIfAborted();
    }
    const tokens = this.#sequence.evaluate(prompt.slice(read), {
      yieldEogToken: true,
      ...(seed !== undefined && { seed: seed >>> 0, temperature: SAMPLING_TEMPERATURE }),
      grammarEvaluationState:
        grammar &&
        new api.LlamaGrammarEvaluationState({ model: this.model, grammar: await llama.createGrammar({ grammar }) }),
    });
    for await (const token of tokens) {
      signal.throwIfAborted();
      yield token;
    }
  }
}
