// How large the next request will be, kept up to date event by event.

import type { ModelInfo } from "../core/contracts/model.ts";
import { derived } from "../core/contracts/plugin.ts";
import type { RunEvent, Verdict } from "../core/record/events.ts";
import { listedTools, usesToolCalls } from "../core/record/offer.ts";
import type { State } from "../core/record/state.ts";
import { estimateTokens } from "../core/record/usage.ts";

const MESSAGE_TOKENS = 8;
const IMAGE_TOKENS = 1000;
/** What a masked observation still takes. */
const MASKED_TOKENS = 20;
const CUT = "The server may be cutting the prompt";
/** No server has a smaller window, so a lower count is only a wrong one. */
const SMALLEST_WINDOW = 500;

interface Sizes {
  /** The calls that a script waits for. The model is not shown their results. */
  unseen?: Set<string>;
  model?: string;
  prompt: number;
  /** The user's messages, which are never compacted. */
  user: number;
  /** Running totals by step, from 0: the tokens that masking leaves, and the tokens that it removes. */
  lasting: number[];
  maskable: number[];
  /** The server's count for the latest request, less our estimate of it. */
  correction: number;
  masked: number;
  /** The steps that the mask spares. */
  spared: number[];
  summarised: number;
  summary: number;
  /** Our estimate of the smallest request that the server found too long. */
  overflowedAt: number;
  /** The first request of which the server counted far less than we sent, until that is flagged. */
  cut?: { counted: number; sent: number } | "flagged";
}

const sizesOf = derived<Sizes>(
  () => ({
    prompt: 0,
    user: 0,
    lasting: [0],
    maskable: [0],
    correction: 0,
    masked: 0,
    spared: [],
    summarised: 0,
    summary: 0,
    overflowedAt: Number.POSITIVE_INFINITY,
  }),
  track,
);

export interface ContextSize {
  tokens: number;
  overflowedAt: number;
  /** The last step that is masked or summarised, and the last that is summarised. */
  hidden: number;
  summarised: number;
  /** The tokens that a mask, or a summary, through that step would remove. */
  maskSaves(throughStep: number): number;
  summarySaves(throughStep: number): number;
}

export function contextSize(state: State): ContextSize {
  const sizes = sizesOf(state);
  const { overflowedAt, summarised } = sizes;
  const hidden = Math.max(sizes.masked, summarised);
  const maskSaves = (throughStep: number) => between(sizes.maskable, hidden, throughStep);
  const summarySaves = (throughStep: number) =>
    maskSaves(throughStep) + between(sizes.lasting, summarised, throughStep);
  return { tokens: estimate(sizes) + sizes.correction, overflowedAt, hidden, summarised, maskSaves, summarySaves };
}

/** Warns, once a run, that the server seems to truncate the prompt silently, as Ollama does. */
export function cutWarning(state: State): Extract<Verdict, { kind: "flag" }> | undefined {
  const { cut } = sizesOf(state);
  if (typeof cut !== "object") return undefined;
  const advice = "Raise its context window, or give the true one as contextTokens (--context-tokens).";
  return { kind: "flag", text: `${CUT}: it counted ${cut.counted} tokens of about ${cut.sent}. ${advice}` };
}

/** An unknown window is assumed to be large. If it is smaller, the first overflow error sets the real size. */
export const windowIn = (info: ModelInfo | undefined): number => info?.contextTokens ?? 128_000;

/** About four characters a token for ASCII. Other scripts take more bytes, and more tokens in step with them. */
export function tokensIn(text: string): number {
  return estimateTokens(Buffer.byteLength(text)) + MESSAGE_TOKENS;
}

function between(totals: readonly number[], afterStep: number, throughStep: number): number {
  return Math.max(0, (totals[throughStep] ?? 0) - (totals[afterStep] ?? 0));
}

function estimate({ prompt, user, summary, lasting, maskable, masked, spared, summarised }: Sizes): number {
  const last = lasting.length - 1;
  const unmasked = spared.reduce((sum, n) => sum + (n > summarised ? between(maskable, n - 1, n) : 0), 0);
  return (
    prompt +
    user +
    summary +
    unmasked +
    between(lasting, summarised, last) +
    between(maskable, Math.max(masked, summarised), last)
  );
}

function addToLast(totals: number[], tokens: number): void {
  totals[totals.length - 1] = (totals.at(-1) ?? 0) + tokens;
}

function track(sizes: Sizes, event: RunEvent): void {
  const { lasting, maskable } = sizes;
  if (event.type === "start" || event.type === "message") {
    sizes.user += tokensIn(event.type === "start" ? event.task : event.text);
    for (const { text } of event.attachments ?? []) sizes.user += text ? estimateTokens(text.chars) : IMAGE_TOKENS;
    for (const { text } of (event.type === "start" && event.history) || []) sizes.user += tokensIn(text);
  } else if (event.type === "prompt") {
    const { model, system, examples } = event.prompt;
    const listed = usesToolCalls(event.prompt) ? listedTools(event.prompt) : [];
    sizes.prompt = tokensIn(system + JSON.stringify([examples, listed]));
    // What was learned of a server's counts and limit holds for as long as the model is the same.
    if (model !== sizes.model) Object.assign(sizes, { model, correction: 0, overflowedAt: Number.POSITIVE_INFINITY });
  } else if (event.type === "step") {
    const { reply, said = reply.text } = event;
    const counted = reply.usage?.inputTokens ?? 0;
    const sent = estimate(sizes);
    // Only upwards: a server that cuts a long prompt silently reports too few.
    sizes.correction = Math.max(0, counted - sent);
    if (counted >= SMALLEST_WINDOW && counted < sent / 2) sizes.cut ??= { counted, sent };
    const calls = reply.calls?.map((call) => call.name + call.arguments).join() ?? "";
    lasting.push((lasting.at(-1) ?? 0) + tokensIn(said + calls + (event.fault ?? "")));
    maskable.push(maskable.at(-1) ?? 0);
  } else if (event.type === "script") {
    sizes.unseen = new Set(event.calls?.map(({ callId }) => callId));
  } else if (event.type === "observation" && !sizes.unseen?.has(event.callId)) {
    const { text, images = [] } = event.observation;
    const tokens = tokensIn(text) + images.length * IMAGE_TOKENS;
    addToLast(lasting, Math.min(tokens, MASKED_TOKENS));
    addToLast(maskable, Math.max(0, tokens - MASKED_TOKENS));
  } else if (event.type === "model-error" && event.code === "context-overflow") {
    sizes.overflowedAt = Math.min(sizes.overflowedAt, estimate(sizes) + sizes.correction);
  } else if (event.type === "verdict") {
    const { verdict } = event;
    const before = estimate(sizes);
    if (verdict.kind === "note") addToLast(lasting, tokensIn(verdict.text));
    else if (verdict.kind === "flag" && verdict.text.startsWith(CUT)) sizes.cut = "flagged";
    else if (verdict.kind === "mask")
      Object.assign(sizes, { masked: verdict.throughStep, spared: verdict.exceptSteps ?? [] });
    else if (verdict.kind === "summary")
      Object.assign(sizes, { summarised: verdict.throughStep, summary: tokensIn(verdict.text) });
    // What was miscounted shrinks with the text that it belonged to.
    sizes.correction *= Math.min(1, estimate(sizes) / before);
  }
}
