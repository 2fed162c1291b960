import type { ModelInfo, Price } from "../core/contracts/model.ts";
import { ThoughtloopError } from "../core/errors.ts";
import { isObject, type JsonObject } from "../core/json.ts";

export interface ModelOptions {
  /**
   * The server's address, with its `/v1`. A query string is kept, and `user:password@` becomes basic authentication.
   * Default: the provider's address.
   */
  baseUrl?: string | undefined;
  /** Sent as a bearer token, and never journaled. Default: the provider's variable, such as `ANTHROPIC_API_KEY`. */
  apiKey?: string | undefined;
  /** Whether replies are streamed. Default true. */
  stream?: boolean | undefined;
  /** The context window in tokens. Default: what the server or the price list says, if either knows. */
  contextTokens?: number | undefined;
  /**
   * How many milliseconds the server may be silent before the attempt fails as `timeout`. Keep-alives extend the wait
   * to three times this. Default 5 minutes, or 10 without streaming.
   */
  idleMs?: number | undefined;
  /** How often a request that failed with a temporary error is retried. Default 3. */
  retries?: number | undefined;
  /** US dollars for a million tokens. Overrides the price list, `THOUGHTLOOP_PRICES` and the cost that OpenRouter reports. */
  price?: Price | undefined;
  /**
   * The most tokens in one reply, reasoning included. Default: the server's limit, 32,000 for `anthropic:`, or for an
   * embedded model 8,192 beside its reasoning.
   */
  maxOutputTokens?: number | undefined;
  /**
   * How hard a reasoning model thinks. Each model accepts only some of these levels. Default: the server's, except that
   * GPT-5.1 to 5.4 get `medium` under the `thinking` protocol. A Claude model that cannot stop thinking gets `low` in
   * place of `none`. An embedded model thinks only when this is set.
   */
  effort?: "none" | "minimal" | "low" | "medium" | "high" | "xhigh" | "max" | undefined;
  /**
   * Sent only when given, since many reasoning models refuse it. Claude and GPT-5.1 to 5.4 refuse it while they think,
   * so the `auto` protocol then picks `native` for them. At 0, an embedded model decodes greedily.
   */
  temperature?: number | undefined;
  /** From 0 to 1. Sent only when given, with the same effect on `auto` as `temperature`. */
  topP?: number | undefined;
  /**
   * Whether the model accepts images and PDFs, as in `{ images: true, pdf: false }`. A model without `pdf` is sent the
   * file's text, and attaching an image for one without `images` is an error. By default, PDFs go to `anthropic:`,
   * `openai:`, `openrouter:` and the AI SDK's providers for those, Google, Azure, Bedrock and Mistral. Images go to
   * every model that is not known to be text-only.
   */
  takes?: ModelInfo["takes"];
  /** Added to every request. They override our own headers. */
  headers?: Readonly<Record<string, string>> | undefined;
  /**
   * Fields added to every request's body, such as `{ top_k: 40 }`. They override our own fields. For an AI SDK model,
   * this is its `providerOptions`.
   */
  extraBody?: JsonObject | undefined;
}

/** A language model of the AI SDK, of specification v2, v3 or v4. */
export interface AiSdkModel {
  readonly specificationVersion: string;
  readonly provider: string;
  readonly modelId: string;
  doGenerate(options: never): PromiseLike<unknown>;
  doStream(options: never): PromiseLike<unknown>;
}

const MAX_TIMER_MS = 2 ** 31 - 1;
const isText = (value: unknown): boolean => typeof value === "string";
const isCount = (value: unknown): boolean => Number.isSafeInteger(value) && (value as number) > 0;
const isAmount = (value: unknown): boolean => Number.isFinite(value) && (value as number) >= 0;
const isHeader = ([name, value]: [string, unknown]): boolean =>
  /^[\w!#$%&'*+.^`|~-]+$/.test(name) &&
  !/^(content-length|transfer-encoding)$/i.test(name) &&
  typeof value === "string" &&
  /^[\t -~]*$/.test(value);
const isTaken = ([kind, value]: [string, unknown]): boolean =>
  /^(images|pdf)$/.test(kind) && typeof value === "boolean";

export const idleOf = ({ idleMs, stream }: ModelOptions): number => idleMs ?? (stream === false ? 600_000 : 300_000);

export const setsSampling = ({ temperature, topP }: ModelOptions): boolean => (temperature ?? topP) !== undefined;

export const PRICE_SHAPE = '{ "input": 3, "output": 15 }, in US dollars for a million tokens';

export function isPrice(value: unknown): value is Price {
  if (!isObject(value)) return false;
  const { input, output, cachedInput = 0, cacheWrite = 0, above, ...unknown } = value;
  if (Object.keys(unknown).length > 0 || ![input, output, cachedInput, cacheWrite].every(isAmount)) return false;
  return above === undefined || (isObject(above) && isCount(above.tokens) && isPrice(above.price));
}

const RULES: Record<keyof ModelOptions, [accepts: (value: unknown) => boolean, expected: string]> = {
  baseUrl: [isText, "an address such as http://localhost:8000/v1"],
  apiKey: [isText, "a string"],
  stream: [(value) => typeof value === "boolean", "true or false"],
  contextTokens: [isCount, "a whole number above 0"],
  idleMs: [(value) => isCount(value) && (value as number) <= MAX_TIMER_MS, `a whole number from 1 to ${MAX_TIMER_MS}`],
  retries: [(value) => value === 0 || isCount(value), "a whole number, 0 or more"],
  price: [isPrice, `like ${PRICE_SHAPE}`],
  maxOutputTokens: [isCount, "a whole number above 0"],
  effort: [isText, 'a level such as "low" or "high"'],
  temperature: [isAmount, "a number, 0 or more"],
  topP: [(value) => isAmount(value) && (value as number) <= 1, "a number from 0 to 1"],
  takes: [(value) => isObject(value) && Object.entries(value).every(isTaken), "like { images: true, pdf: false }"],
  headers: [
    (value) => isObject(value) && Object.entries(value).every(isHeader),
    "names with one line of ASCII each, and no content-length or transfer-encoding",
  ],
  extraBody: [isObject, "an object"],
};

/** Values are left out of the messages, since one may be a key. */
export function checkOptions(options: ModelOptions): void {
  if (!isObject(options)) throw invalidOption("The model's options must be an object, such as { baseUrl }.");
  for (const [name, value] of Object.entries(options)) {
    if (!Object.hasOwn(RULES, name)) {
      throw invalidOption(`There is no model option "${name}". The options are ${Object.keys(RULES).join(", ")}.`);
    }
    const [accepts, expected] = RULES[name as keyof ModelOptions];
    if (value !== undefined && !accepts(value)) throw invalidOption(`The model option ${name} must be ${expected}.`);
  }
}

export const invalidOption = (message: string): ThoughtloopError => new ThoughtloopError("invalid-option", message);
