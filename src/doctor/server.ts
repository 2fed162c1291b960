// A server that silently drops tools or truncates a prompt is found out by the prompt tokens that it reports.

import { randomInt } from "node:crypto";
import type { Model, ModelCall, ModelInfo, ModelTool, ProtocolName, Reply } from "../core/contracts/model.ts";
import { isModelError, ModelError } from "../core/errors.ts";
import { usesToolCalls } from "../core/record/offer.ts";
import { formatNumber } from "../text/format.ts";
import type { Finding } from "./finding.ts";

const WAIT_MS = 300_000;
const GREETING = "Reply with the word OK.";
const LINE = "The tide came in and the boats rose at their moorings.\n";
const SHORT_LINES = 20;
/** Above the windows of 2,048 to 8,192 tokens that servers choose by default. */
const LONG_TOKENS = 12_000;
/** A window up to this size is overfilled on purpose. */
const SMALL_WINDOW = 16_384;

const PADDED_TOOL: ModelTool = {
  name: "tides",
  description: LINE.repeat(5),
  input: { type: "object", properties: { port: { type: "string" } } },
};

export async function ask(model: Model, call: ModelCall, text = GREETING, tools?: ModelTool[]): Promise<Reply> {
  const deadline = AbortSignal.timeout(WAIT_MS);
  const signal = AbortSignal.any([call.signal, deadline]);
  try {
    return await model.generate(
      { system: "Be brief.", messages: [{ role: "user", text }], tools },
      { ...call, signal },
    );
  } catch (error) {
    if (!deadline.aborted) throw error;
    throw new ModelError(
      "timeout",
      `${model.spec} gave no reply in ${WAIT_MS / 60_000} minutes. Check the server's log.`,
    );
  }
}

const orError = (reply: Promise<Reply>): Promise<Reply | ModelError> =>
  reply.catch((error: unknown) => (isModelError(error) ? error : Promise.reject(error)));

export async function* checkToolsArrive(
  model: Model,
  greeting: Reply,
  chosen: ProtocolName,
  call: ModelCall,
): AsyncGenerator<Finding> {
  const reply = await orError(ask(model, call, GREETING, [PADDED_TOOL]));
  // An open refusal shows when the protocols are tried.
  if (isModelError(reply) || !reply.usage || !greeting.usage) return;
  if (reply.usage.inputTokens > greeting.usage.inputTokens) return;
  const needed = usesToolCalls({ protocol: chosen });
  const fix = needed ? "Use --protocol structured or text." : `The ${chosen} protocol does not need them.`;
  const message = `The server drops tool definitions in silence: a prompt is no longer with one than without. ${fix}`;
  yield { topic: "model", level: needed ? "warning" : "ok", message };
}

export async function checkLongPrompts(model: Model, info: ModelInfo, call: ModelCall): Promise<Finding> {
  const found = (level: Finding["level"], message: string): Finding => ({ topic: "context", level, message });
  const window = info.contextTokens;
  const bare = await recall(model, 0, call);
  const short = isModelError(bare) ? bare : await recall(model, SHORT_LINES, call);
  if (isModelError(short)) return found("warning", `Long prompts could not be tried. ${short.message}`);
  const added = (short.counted ?? 0) - ((bare as Recall).counted ?? 0);
  const tokens = window && window <= SMALL_WINDOW ? Math.round(window * 1.5) : LONG_TOKENS;
  const sent = `a prompt of about ${formatNumber(tokens)} tokens`;
  const long = await recall(model, Math.ceil(tokens / (added > 0 ? added / SHORT_LINES : LINE.length / 4)), call);

  if (isModelError(long)) {
    if (long.code !== "context-overflow") return found("warning", `The server failed on ${sent}. ${long.message}`);
    return found("ok", `The server refuses ${sent} openly, so a run can compact its history and go on.`);
  }
  if (long.counted !== undefined && added > 0) {
    if (long.counted > tokens * 0.9) return found("ok", `The server read all of ${sent}.`);
    const cut = `The server cuts long prompts in silence: it read ${formatNumber(long.counted)} tokens of ${sent}.`;
    // Ollama keeps only half of its window when it cuts.
    if (window && long.counted >= window * 0.45 && window <= SMALL_WINDOW) {
      return found("warning", `${cut} Runs compact their history to stay within its window.`);
    }
    return found("problem", `${cut} ${widen(model)}, or give --context-tokens ${long.counted}.`);
  }
  if (long.recalled) return found("ok", `The model recalled the first line of ${sent}.`);
  if (!short.recalled)
    return found("warning", "Cannot tell whether long prompts are cut: the server counts no tokens.");
  const lost = `The model recalls the first line of a short prompt but not of ${sent}, so the server may cut it in silence.`;
  return found("problem", `${lost} ${widen(model)}, or give its size with --context-tokens.`);
}

const widen = ({ spec }: Model): string =>
  spec.startsWith("ollama:") ? "Start Ollama with OLLAMA_CONTEXT_LENGTH=32768" : "Give the server a larger window";

type Recall = { counted: number | undefined; recalled: boolean };

/** The number is new each time, which also keeps a prefix cache from lowering the count. */
async function recall(model: Model, lines: number, call: ModelCall): Promise<Recall | ModelError> {
  const code = String(randomInt(1000, 10_000));
  const reply = await orError(ask(model, call, `The code is ${code}.\n${LINE.repeat(lines)}What is the code?`));
  return isModelError(reply) ? reply : { counted: reply.usage?.inputTokens, recalled: reply.text.includes(code) };
}
