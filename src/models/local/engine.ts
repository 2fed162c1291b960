// One loaded model. It answers one request at a time, and keeps what it has read for the next.
// Concurrent runs are safe but gain nothing, since each pushes the history of the others out of that cache.

import { stat } from "node:fs/promises";
import { isTiny, type ModelCall, type ModelRequest, type Reply } from "../../core/contracts/model.ts";
import { ModelError, messageOf } from "../../core/errors.ts";
import { cacheFolder } from "../../package/paths.ts";
import { asSeen, type Write, writeReply } from "../calls/reply.ts";
import { toGrammar } from "../calls/schema-grammar.ts";
import { type ModelOptions, setsSampling } from "../options.ts";
import { Chat, templateSource } from "./chat.ts";
import { type Decoding, decode, isLooping } from "./decoder.ts";
import { GrammarState } from "./grammar-state.ts";
import { PrefixCache, sharedLength } from "./prefix-cache.ts";
import type { LlamaModel, Runtime, Sequence } from "./runtime-types.ts";
import { StreamedText } from "./streamed-text.ts";
import { afterThinking, THINKING_TOKENS } from "./thinking.ts";

/** The memory for a context grows with its length, so a model's whole window is used only on request. */
const DEFAULT_CONTEXT_TOKENS = 16_384;
const MIN_REPLY_TOKENS = 64;
const REPLY_TOKENS = 8192;
/** A tiny model that has not ended by then is going round in circles. */
const TINY_REPLY_TOKENS = 768;
/** For a model whose file does not say how to sample it. */
const SAMPLING = { temp: 0.7, top_p: 0.95 };

/** An engine is shared by the models of one file, so each request brings its model's settings. */
type SampledRequest = ModelRequest & Pick<ModelOptions, "temperature" | "topP" | "effort" | "maxOutputTokens">;

type Parts = Pick<Engine, "model" | "chat" | "contextTokens"> & { sequence: Sequence; prefixes: PrefixCache };

export class Engine {
  readonly model: LlamaModel;
  readonly chat: Chat;
  readonly contextTokens: number;
  readonly #runtime: Runtime;
  readonly #sequence: Sequence;
  readonly #prefixes: PrefixCache;
  #queue: Promise<unknown> = Promise.resolve();

  static async load(runtime: Runtime, modelPath: string, contextTokens: number | undefined): Promise<Engine> {
    const { llama, threads, Template } = runtime;
    runtime.errors.length = 0;
    try {
      // For a CPU, llama.cpp rearranges the weights into a copy. A mapped file would stay in memory beside that.
      const model = await llama.loadModel({ modelPath, ...(!llama.gpu && { useMmap: false }) });
      const contextSize = contextTokens ?? { max: Math.min(model.trainContextSize, DEFAULT_CONTEXT_TOKENS) };
      const context = await model.createContext({ contextSize, threads, flashAttention: "auto" });
      const { size, mtimeMs } = await stat(modelPath);
      return new Engine(runtime, {
        model,
        chat: await Chat.of(new Template(templateSource(model.fileInfo.metadata.tokenizer?.chat_template)), model),
        contextTokens: Math.min(context.contextSize, contextTokens ?? Infinity),
        sequence: context.getSequence(),
        prefixes: new PrefixCache(cacheFolder("prefixes"), [runtime.folder, modelPath, size, mtimeMs].join("\n")),
      });
    } catch (cause) {
      const why = (runtime.errors[0] ?? messageOf(cause)).split("\n")[0]?.replace(/\.$/, "");
      const message = `Cannot load ${modelPath}: ${why}. It must be a whole GGUF file of a chat model that fits in memory.`;
      throw new ModelError("model-damaged", message, { cause });
    }
  }

  private constructor(runtime: Runtime, parts: Parts) {
    this.#runtime = runtime;
    this.model = parts.model;
    this.chat = parts.chat;
    this.contextTokens = parts.contextTokens;
    this.#sequence = parts.sequence;
    this.#prefixes = parts.prefixes;
  }

  get parameters(): number {
    return this.model.fileInsights.totalParameters;
  }

  generate(request: SampledRequest, call: ModelCall): Promise<Reply> {
    const reply = this.#queue.then(() => this.#reply(request, call));
    this.#queue = reply.catch(() => {});
    return reply;
  }

  /** The tokens that follow `prompt`, up to and beyond an end token: the caller stops. */
  continue(prompt: number[], decoding: Decoding): AsyncGenerator<number> {
    return decode(this.#sequence, prompt, decoding);
  }

  async #reply(asked: SampledRequest, call: ModelCall): Promise<Reply> {
    const thinkingTokens = this.chat.canThink ? THINKING_TOKENS[asked.effort ?? "none"] : 0;
    const request = { ...asked, thinks: thinkingTokens > 0 };
    const { format } = this.chat;
    if (request.tools?.length && !format) {
      const message = "This model's own way to write a call cannot be used here. Use the structured or text protocol.";
      throw new ModelError("tools-unsupported", message);
    }
    const reply = (write: Write): Promise<Reply> =>
      request.tools?.length && format
        ? writeReply(request, format, write, call)
        : write({ begun: "", grammar: request.schema && toGrammar(request.schema) }, call);
    let left = request.maxOutputTokens ?? (isTiny(this.parameters) ? TINY_REPLY_TOKENS : REPLY_TOKENS) + thinkingTokens;
    const seen = asSeen(request);
    const write: Write = async (part, call) => {
      if (left <= 0) return { text: "", stop: "length" };
      const written = await this.#write(seen, part, left, call);
      left -= written.usage?.outputTokens ?? 0;
      return written;
    };
    return request.thinks ? afterThinking(thinkingTokens, write, call, reply) : reply(write);
  }

  /** `left` is how many tokens the whole reply may still have. */
  async #write(
    request: SampledRequest,
    part: Parameters<Write>[0],
    left: number,
    { signal, onDelta }: ModelCall,
  ): Promise<Reply> {
    const { begun, grammar: source, stop = request.stop ?? [] } = part;
    signal.throwIfAborted();
    const prompt = this.chat.tokenize(request, begun);
    const room = this.contextTokens - prompt.length - 1;
    if (room < MIN_REPLY_TOKENS) {
      const message = `The request has ${prompt.length} tokens, and the model's context holds ${this.contextTokens} with its reply. Shorten the task, or raise contextTokens.`;
      throw new ModelError("context-overflow", message);
    }
    // A part with a limit of its own leaves room for the rest of the reply.
    const limit = part.limit ? Math.min(part.limit, room / 2, left) : Math.min(room, left);
    const cachedTokens = await this.#restore(request, prompt, signal);
    const usage = { inputTokens: prompt.length, cachedTokens, outputTokens: 0 };
    const grammar = source === undefined ? undefined : await GrammarState.create(this.#runtime, this.model, source);
    const text = new StreamedText(this.model, stop, (delta) => onDelta?.("text", delta));
    const written: number[] = [];
    for await (const token of this.continue(prompt, { signal, grammar, sampling: this.#sampling(request) })) {
      signal.throwIfAborted();
      usage.outputTokens = written.push(token);
      if (this.model.isEogToken(token) || text.add(token) === "stopped") break;
      if (written.length >= limit || isLooping(written)) return { text: text.end(), stop: "length", usage };
    }
    return { text: text.end(), stop: "end", usage };
  }

  /** Gives how many tokens of `prompt` need not be read. Only the agent's opening goes to disk, and nothing of a run. */
  async #restore(request: ModelRequest, prompt: number[], signal: AbortSignal): Promise<number> {
    const held = sharedLength(this.#sequence.contextTokens, prompt.slice(0, -1));
    if (request.examples === undefined) return held;
    const messages = [...request.messages.slice(0, request.examples), { role: "user" as const, text: "\0" }];
    const prefix = prompt.slice(0, sharedLength(this.chat.tokenize({ ...request, messages }), prompt.slice(0, -1)));
    return held >= prefix.length ? held : this.#prefixes.restore(this.#sequence, prefix, signal);
  }

  /** Greedy unless asked otherwise: runs can be repeated, and the model that we measure made more mistakes when sampled. */
  #sampling(request: SampledRequest): Decoding["sampling"] {
    const { temp, top_p } = { ...SAMPLING, ...this.model.fileInfo.metadata.general?.sampling };
    const { temperature = temp, topP = top_p, seed = Math.floor(Math.random() * 2 ** 31) } = request;
    const isGreedy = temperature === 0 || (request.seed === undefined && !setsSampling(request));
    return isGreedy ? undefined : { temperature, topP, seed };
  }
}
