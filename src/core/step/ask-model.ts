import type { Model, ModelCall, ModelRequest, Reply } from "../contracts/model.ts";
import { isModelError, isThoughtloopError, ModelError, messageOf } from "../errors.ts";
import { mapTexts } from "../json.ts";
import type { EventBody, EventOf, Failure, LiveEvent } from "../record/events.ts";
import type { State } from "../record/state.ts";
import { usageOf } from "../record/usage.ts";
import { sleep, within } from "../wait.ts";
import { isOutage, modelInUse } from "./fallback.ts";
import { type Budget, budgetSpent } from "./limits.ts";
import type { Setup } from "./setup.ts";

const DEFAULT_RETRIES = 3;
const THROUGH_REASONING = /^.*(?:<\/think>|<channel\|>|<\|channel\|>final<\|message\|>)/s;
/** A server that asks for a longer wait has an outage: the run ends, and can be resumed. */
const LONGEST_RETRY_WAIT_MS = 5 * 60 * 1000;
/** The same, where a fallback model can take over. */
const LONGEST_WAIT_BEFORE_FALLBACK_MS = 10_000;

/** What a request needs of its run. */
interface Asker {
  readonly id: string;
  readonly setup: Setup;
  readonly state: State;
  readonly signal: AbortSignal;
  readonly budgets: readonly Budget[];
  readonly listeners: readonly unknown[];
  record(bodies: readonly EventBody[]): Promise<void>;
  emit(event: LiveEvent): void;
  addToReport(text: string): void;
}

/** A replay tells an aside from a step by its `purpose`. */
export type AsideCall = ModelCall & { purpose?: string };

/** Known while the call is still being written, so that its deltas can name it. */
export const callIdOf = (runId: string, step: number, index: number): string => `${runId}-${step}-${index + 1}`;

/** One request, with its retries, for a step or for an aside. */
export async function askModel(
  run: Asker,
  request: ModelRequest,
  {
    step,
    purpose,
    toolNamed,
  }: { step?: number; purpose?: string; toolNamed?(written: string): string | null | undefined },
): Promise<{ reply: Reply; ms: number } | ModelError | undefined> {
  let streamed = "";
  const generate = async (model: Model, call: ModelCall): Promise<{ reply: Reply; ms: number }> => {
    streamed = "";
    const attempt = run.state.failedRequests + 1;
    if (step !== undefined && run.listeners.length > 0) {
      call.onDelta = (channel, text, { index, name } = { index: 0, name: "" }) => {
        if (channel === "text") streamed += text;
        const delta = { runId: run.id, type: "delta", step, attempt, text } as const;
        if (channel !== "input") run.emit({ ...delta, channel });
        else if (toolNamed?.(name) !== null)
          run.emit({
            ...delta,
            channel,
            text: "",
            json: text,
            callId: callIdOf(run.id, step, index),
            tool: toolNamed?.(name) ?? name,
          });
      };
    }
    const startedAt = Date.now();
    const reply = await model.generate(request, purpose === undefined ? call : ({ ...call, purpose } as AsideCall));
    return { reply: withoutKey(reply, model, run.setup), ms: Date.now() - startedAt };
  };
  const asked = await retrying(run, generate, purpose === undefined ? {} : { request: request.messages[0]?.text });
  // Someone has read it, so it stays on the record, though not as a step: the model never sees it again.
  if (!asked && streamed.trim()) run.addToReport(`The reply that was cut off: ${run.setup.redact(streamed)}`);
  return asked;
}

export async function askAside(run: Asker, purpose: string, given: string): Promise<string | undefined> {
  const { setup, state, signal } = run;
  const request = setup.redact(given);
  const textOf = ({ reply }: Pick<EventOf<"aside">, "reply">): string | undefined =>
    (reply.stop === "end" && reply.text.replace(THROUGH_REASONING, "").trim()) || undefined;
  if (state.turn.aside?.request === request) return textOf(state.turn.aside);
  if (await budgetSpent(run.budgets)) return undefined;
  const { model } = modelInUse(run);
  const asked = await askModel(run, { system: "", messages: [{ role: "user", text: request }] }, { purpose });
  if (!asked) return signal.aborted ? undefined : askAside(run, purpose, given);
  if (isModelError(asked)) return undefined;
  // There may be no prompt on record to hold this model's price, as in a run without steps of its own.
  const info = state.needsPrompt ? await model.describe?.({ signal }) : state.prompt?.info;
  const usage = usageOf(asked.reply, "", info?.price, () => request.length);
  await run.record([{ type: "aside", purpose, request, ...asked, usage }]);
  return textOf(asked);
}

/** A reply is kept as it came, unless a server has echoed its key there, as some gateways do with their errors. */
function withoutKey(reply: Reply, model: Model, { redact }: Setup): Reply {
  const keys = model.secrets?.filter((key) => redact(key) !== key) ?? [];
  const whole = keys.length > 0 ? JSON.stringify(reply) : "";
  return keys.some((key) => whole.includes(key)) ? mapTexts(reply, redact) : reply;
}

/** Gives the outcome, the last attempt's error, or nothing if the run was interrupted or fell back. */
export async function retrying<Value>(
  run: Asker,
  work: (model: Model, call: ModelCall) => Promise<Value>,
  about: { request?: string } = {},
): Promise<Value | ModelError | undefined> {
  const { redact, fallbacks } = run.setup;
  const { model, index } = modelInUse(run);
  const next = fallbacks[index];
  for (let attempt = 1; !run.signal.aborted; attempt++) {
    const call: ModelCall = {
      signal: run.signal,
      onProgress: (progress) => run.emit({ runId: run.id, type: "progress", ...progress }),
    };
    try {
      return await within(work(model, call), run.signal);
    } catch (thrown) {
      if (run.signal.aborted) break;
      const error = asModelError(thrown);
      const waitMs = error.retryAfterMs ?? Math.round(Math.min(8000, 250 * 2 ** attempt) * (1 - Math.random() / 4));
      const { code } = error;
      const isWorthTheWait = next
        ? waitMs <= LONGEST_WAIT_BEFORE_FALLBACK_MS && code !== "timeout"
        : waitMs <= LONGEST_RETRY_WAIT_MS;
      const again = error.retryable && attempt <= (model.retries ?? DEFAULT_RETRIES) && isWorthTheWait;
      const failure = { type: "model-error", attempt, code, message: redact(error.message), ...about } as const;
      if (!again && next && isOutage(error)) {
        const fallback = { type: "fallback", from: model.spec, to: next.spec, index: index + 1, code } as const;
        // Asides run concurrently, and another may have met the outage first.
        await run.record(modelInUse(run).index === index ? [failure, fallback] : [failure]);
        break;
      }
      await run.record([{ ...failure, ...(again && { waitMs }) }]);
      if (!again) return error;
      await sleep(waitMs, run.signal);
    }
  }
  return undefined;
}

function asModelError(thrown: unknown): ModelError {
  if (isModelError(thrown)) return thrown;
  return new ModelError(isThoughtloopError(thrown) ? thrown.code : "model-error", messageOf(thrown));
}

export function providerFailure(run: Asker, { code, message, retryable }: ModelError): Failure {
  return { code, message: run.setup.redact(message), provider: retryable ? "outage" : "refused" };
}
