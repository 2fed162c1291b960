// Writing tokens. Tokens are read much faster than they are written, so whatever can be foreseen is
// read in a batch: text that the grammar forces, and a draft copied from earlier in the context, which is then checked.

import type { GrammarState } from "./grammar-state.ts";
import type { Sequence } from "./runtime-types.ts";

export interface Decoding {
  signal: AbortSignal;
  grammar?: GrammarState;
  /** Absent for greedy decoding. */
  sampling?: { temperature: number; topP: number; seed: number };
}

/** A prompt is read in pieces, between which it can be cancelled. */
const READ_TOKENS = 256;
/** llama.cpp multiplies this many rows at once, and the rest one by one. */
const BATCH_TOKENS = 4;
/** A draft is what last followed this many tokens. */
const MATCH_TOKENS = 4;
const LOOP_TOKENS = 512;

/** Brings `sequence` to hold exactly `tokens`, reading only what it does not hold yet. */
export async function readUpTo(sequence: Sequence, tokens: number[], signal: AbortSignal): Promise<void> {
  await sequence.adaptStateToTokens(tokens, false);
  for (let read = sequence.nextTokenIndex; read < tokens.length; read += READ_TOKENS) {
    await sequence.evaluateWithoutGeneratingNewTokens(tokens.slice(read, read + READ_TOKENS));
    signal.throwIfAborted();
  }
}

/** The tokens that follow `prompt`, until the grammar is complete or the caller stops. An end token is the caller's to see. */
export async function* decode(sequence: Sequence, prompt: number[], decoding: Decoding): AsyncGenerator<number> {
  const { signal, grammar } = decoding;
  const tokens = [...prompt];
  await sequence.adaptStateToTokens(tokens.slice(0, -1), false);
  const pieces = Math.ceil((tokens.length - sequence.nextTokenIndex) / READ_TOKENS);
  await readUpTo(sequence, tokens.slice(0, sequence.nextTokenIndex + (pieces - 1) * READ_TOKENS), signal);
  // A recurrent model cannot take back a wrong draft.
  let mayDraft = !sequence.needsCheckpoints;
  for (;;) {
    const forced = grammar?.takeForced() ?? { tokens: [], isComplete: false };
    tokens.push(...forced.tokens);
    yield* forced.tokens;
    if (forced.isComplete) return;

    const spare = BATCH_TOKENS - 1 - ((tokens.length - sequence.nextTokenIndex - 1) % BATCH_TOKENS);
    const room = Math.min(spare, sequence.contextSize - tokens.length - 1);
    const draft = mayDraft ? draftFor(tokens, forced.next, room) : [];
    const written = await (draft.length > 0 && draft.length === spare
      ? checkDraft(sequence, tokens, draft, decoding)
      : sample(sequence, tokens, decoding));
    signal.throwIfAborted();
    mayDraft = !sequence.needsCheckpoints && written.length > 0;
    tokens.push(...written);
    await sequence.adaptStateToTokens(tokens.slice(0, -1), false);
    yield* written;
  }
}

/** Up to `count` tokens that may come next: `likely`, and what followed when the text last ended in the same way. */
export function draftFor(tokens: readonly number[], likely: number | undefined, count: number): number[] {
  const known = likely === undefined ? tokens : [...tokens, likely];
  const ending = known.slice(-MATCH_TOKENS);
  let end = known.length - 1;
  while (end >= MATCH_TOKENS && !ending.every((token, i) => known[end - MATCH_TOKENS + i] === token)) end--;
  const copied = end < MATCH_TOKENS ? [] : known.slice(end, end + count);
  return [...known.slice(tokens.length), ...copied].slice(0, Math.max(0, count));
}

/** Whether the latest tokens are one passage again and again. Greedy decoding would never leave it. */
export function isLooping(written: readonly number[]): boolean {
  if (written.length < LOOP_TOKENS) return false;
  const latest = written.slice(-LOOP_TOKENS);
  for (let period = 1; period <= LOOP_TOKENS / 4; period++) {
    if (latest.every((token, i) => i < period || token === latest[i - period])) return true;
  }
  return false;
}

/** Each place has a seed of its own, so that a draft does not change what is sampled. */
function optionsAt(place: number, { sampling }: Decoding): object {
  return sampling ? { ...sampling, topK: 0, seed: (Math.imul(sampling.seed, 0x9e3779b1) + place) >>> 0 } : {};
}

async function sample(sequence: Sequence, tokens: number[], decoding: Decoding): Promise<number[]> {
  const options = { ...optionsAt(tokens.length, decoding), grammarEvaluationState: decoding.grammar?.state };
  const unread = tokens.slice(sequence.nextTokenIndex);
  for await (const token of sequence.evaluate(unread, { ...options, yieldEogToken: true })) return [token];
  throw new Error("llama.cpp sampled no token");
}

/** What the model writes, for as long as the draft foresaw it. It is nothing if the grammar refuses the first token. */
async function checkDraft(
  sequence: Sequence,
  tokens: number[],
  draft: number[],
  decoding: Decoding,
): Promise<number[]> {
  const start = sequence.nextTokenIndex;
  const input = [...tokens.slice(start), ...draft].map((token, i): number | [number, object] => {
    const place = start + i + 1;
    return place < tokens.length
      ? token
      : [token, { generateNext: { token: true, options: optionsAt(place, decoding) } }];
  });
  const written: number[] = [];
  for (const [i, result] of (await sequence.controlledEvaluate(input)).slice(tokens.length - 1 - start).entries()) {
    const token = result?.next.token;
    if (typeof token !== "number" || decoding.grammar?.accept(token) === false) break;
    written.push(token);
    if (token !== draft[i]) break;
  }
  return written;
}
