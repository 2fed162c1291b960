// Running a tool, and turning whatever comes of it into an observation. Only this file writes one.

import type { Image } from "../contracts/model.ts";
import type { Tool, ToolContext } from "../contracts/tool.ts";
import { messageOf } from "../errors.ts";
import { addBlob } from "../hash.ts";
import { asText, clip, isObject } from "../json.ts";
import type { Halt } from "../record/endings.ts";
import type { Call, EventBody, Observation, Source, Verdict } from "../record/events.ts";
import { isThenable, Timeout, within } from "../wait.ts";
import type { Run } from "./run.ts";

const DEFAULT_TIMEOUT_MS = 60_000;
/** The journal keeps this much of one output, and reads no more of an endless one. */
export const MAX_KEPT_CHARS = 4_000_000;
/** A longer result of a script's call is stored beside the events. */
const MAX_VALUE_CHARS = 64_000;
const MAX_IMAGE_CHARS = 20_000_000;

/** An observation before plugins have seen it and its large parts have been stored. */
export type Outcome = Omit<Observation, "images" | "whole" | "value" | "chars"> & { images?: Image[] };

export const NO_OUTPUT = "(no output)";
export const NEVER_BEGUN: Outcome = { text: "The run was interrupted, so this call did not run.", error: "skipped" };

/** Gives nothing if the run was interrupted: the call stays open, since nobody knows how it ended. */
export async function runTool(
  run: Run,
  tool: Tool,
  { callId }: Call,
  input: unknown,
  hasEffect: boolean,
): Promise<Outcome | undefined> {
  const startedAt = Date.now();
  const controller = new AbortController();
  const { signal } = controller;
  const context: ToolContext<never> = { signal, callId, runId: run.id, context: run.context as never, run };
  const read = (value: unknown): Outcome | Promise<Outcome> => outcomeOf(value, signal);
  try {
    const given = tool.run(input as never, context);
    const work = isThenable(given) ? Promise.resolve(given).then(read) : read(given);
    return { ...(await within(work, run.signal, tool.timeoutMs ?? DEFAULT_TIMEOUT_MS)), ms: Date.now() - startedAt };
  } catch (error) {
    controller.abort();
    if (run.signal.aborted) return undefined;
    const ms = Date.now() - startedAt;
    if (!(error instanceof Timeout)) return { text: `Error: ${messageOf(error)}`, error: "failed", ms };
    const doubt = hasEffect ? " It may still have taken effect." : "";
    return { text: `Error: the tool timed out, with ${error.message}.${doubt}`, error: "timeout", ms };
  }
}

/** A call to an agent that serves as a tool. Its answer, or its report, is the observation. */
export async function delegate(run: Run, action: Call): Promise<Halt | undefined> {
  const { callId, tool, input } = action;
  const task = isObject(input) && typeof input.task === "string" && input.task.trim() ? input.task : asText(input);
  const settled = await run.host.runChild(run, { key: callId, callId, member: tool, task });
  if (!("value" in settled)) return run.interruption ?? settled.halt;
  const { ms, sources, ...ending } = settled.value;
  if (ending.status !== "done")
    return observe(run, action, { text: `${tool} gave no answer. ${ending.report}`, error: "failed", ms });
  return observe(run, action, { ...serialised(ending.answer), ms, ...(sources.length > 0 && { sources }) });
}

function outcomeOf(value: unknown, signal: AbortSignal): Outcome | Promise<Outcome> {
  if (isObject(value) && Symbol.asyncIterator in value)
    return drain(value as AsyncIterable<unknown>, signal).then((text) => ({ text }));
  if (!isParts(value)) return serialised(value);
  const { text = "", images = [], sources = [] } = value;
  if (images.reduce((chars, { data }) => chars + data.length, 0) > MAX_IMAGE_CHARS) {
    throw new Error("the images are larger than 15 MB in all. Ask for fewer or smaller ones.");
  }
  return { text, ...(images.length > 0 && { images }), ...(sources.length > 0 && { sources }) };
}

/** Never an error: the tool has done its work, and the model would repeat a call that seemed to fail. */
function serialised(value: unknown): Outcome {
  if (typeof value === "string") return { text: value };
  try {
    const text = JSON.stringify(value, (_, each) => (typeof each === "bigint" ? String(each) : each)) ?? "";
    return { text, json: true };
  } catch (error) {
    return { text: `The tool ran, but its result cannot be shown: ${messageOf(error).split("\n")[0]}` };
  }
}

function isParts(value: unknown): value is { text?: string; images?: Image[]; sources?: Source[] } {
  if (!isObject(value)) return false;
  const { text, images, sources, ...rest } = value;
  const listOf = (list: unknown, ...keys: string[]): boolean =>
    list === undefined ||
    (Array.isArray(list) && list.every((item) => keys.every((key) => typeof item?.[key] === "string")));
  const hasText = typeof text === "string" || (text === undefined && images !== undefined);
  return (
    hasText &&
    Boolean(images || sources) &&
    Object.keys(rest).length === 0 &&
    listOf(images, "mediaType", "data") &&
    listOf(sources, "url")
  );
}

async function drain(stream: AsyncIterable<unknown>, signal: AbortSignal): Promise<string> {
  const decoder = new TextDecoder();
  let text = "";
  let pieces = 0;
  for await (const piece of stream) {
    text += piece instanceof Uint8Array ? decoder.decode(piece, { stream: true }) : asText(piece);
    if (text.length > MAX_KEPT_CHARS) return `${clip(text, MAX_KEPT_CHARS - 100)}\n[cut off: the output went on]`;
    // A stream that never waits would keep the deadline's timer from firing.
    if (++pieces % 10_000 === 0) await new Promise((resolve) => setTimeout(resolve));
    signal.throwIfAborted();
  }
  return text + decoder.decode();
}

/** Redacts an outcome, shows it to the plugins, and records it together with their verdicts. */
export async function observe(
  run: Run,
  call: Call,
  { images, json, ...outcome }: Outcome,
  causes: EventBody[] = [],
): Promise<undefined> {
  const { redact } = run.setup;
  const original = redact(outcome.text) || (images || call.parent ? "" : NO_OUTPUT);
  const observation: Observation = { ...outcome, text: original, ...(json && call.parent && { json }) };
  const blobs = new Map<string, string>();
  const store = (data: string): Promise<string> => addBlob(blobs, data);
  if (outcome.sources) {
    observation.sources = outcome.sources.map(({ title, url }) => ({
      ...(title && { title: redact(String(title)) }),
      url: redact(url),
    }));
  }
  if (images)
    observation.images = await Promise.all(
      images.map(async ({ mediaType, data }) => ({ mediaType, hash: await store(data) })),
    );

  const reshape = (verdict: Verdict): Verdict => {
    if (verdict.kind !== "reshape") return verdict;
    observation.text = verdict.text;
    return { kind: "reshape", text: "" };
  };
  const verdicts = await run.consult(
    "afterAction",
    (plugin) => plugin.afterAction?.(run, call, observation),
    call.callId,
    reshape,
  );
  if (observation.text !== original) observation.whole = await store(truncated(original));
  observation.text = truncated(observation.text);
  if (call.parent && observation.text.length > MAX_VALUE_CHARS) {
    Object.assign(observation, { value: await store(observation.text), chars: observation.text.length });
    // A slice would keep the whole text alive in memory.
    observation.text = structuredClone(clip(observation.text, MAX_VALUE_CHARS));
  }
  await run.record(
    [...causes, { type: "observation", callId: call.callId, observation }, ...verdicts],
    blobs.size > 0 ? { blobs } : undefined,
  );
}

function truncated(text: string): string {
  if (text.length <= MAX_KEPT_CHARS) return text;
  const half = MAX_KEPT_CHARS / 2;
  return `${clip(text, half)}\n[truncated, ${text.length} chars total]\n${text.slice(-half)}`;
}
