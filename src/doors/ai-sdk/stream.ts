// The response to a message or a reconnection. It is pulled by the page, so no run ever waits for one.
import type { UIMessageChunk } from "ai";
import type { Ending } from "../../core/record/events.ts";
import type { Reader } from "../conversation/reader.ts";
import { turnId } from "../conversation/turns.ts";
import { watchTurn } from "../conversation/watch.ts";
import type { Work } from "../conversation/work.ts";
import { Chunks } from "./chunks.ts";
import { awaitsPage } from "./disconnects.ts";
import { metadataOf, type Part, partsOf } from "./messages.ts";

const HEARTBEAT_MS = 15_000;
const HEADERS = {
  "content-type": "text/event-stream",
  "cache-control": "no-store",
  "x-vercel-ai-ui-message-stream": "v1",
  "x-accel-buffering": "no",
};

interface StreamSource {
  reader: Reader;
  work: Work | undefined;
  /** Called when the process that owned the run is gone. */
  attach(): Promise<Work | undefined>;
  /** What the page has of the reply, where it continues one. */
  sent?: Part[][];
  /** What to tell the page of an error. */
  explain(error: unknown): string;
  /** Gets each work that the page comes to watch. */
  onWatch(work: Work, dropped: AbortSignal): void;
}

export function streamResponse(source: StreamSource, request: Request): Response {
  const dropped = new AbortController();
  const frames = framesOf(source, dropped.signal);
  if (source.work) source.onWatch(source.work, dropped.signal);
  const encoder = new TextEncoder();
  const drop = (): void => {
    dropped.abort();
    void frames.return(undefined);
  };
  const body = new ReadableStream<Uint8Array>({
    async pull(controller) {
      const { value } = await frames.next();
      if (dropped.signal.aborted) return controller.error(dropped.signal.reason);
      if (value === undefined) controller.close();
      else controller.enqueue(encoder.encode(value));
    },
    cancel: drop,
  });
  if (request.signal.aborted) drop();
  else request.signal.addEventListener("abort", drop);
  return new Response(body, { headers: HEADERS });
}

async function* framesOf(source: StreamSource, signal: AbortSignal): AsyncGenerator<string, undefined> {
  const frame = (chunk: UIMessageChunk): string => `data: ${JSON.stringify(chunk)}\n\n`;
  let lastAt = Date.now();
  try {
    for await (const chunks of chunksOf(source, signal)) {
      if (chunks.length === 0 && Date.now() - lastAt < HEARTBEAT_MS) continue;
      lastAt = Date.now();
      yield chunks.map(frame).join("") || ":\n\n";
    }
  } catch (error) {
    yield frame({ type: "error", errorText: source.explain(error) });
  }
  yield "data: [DONE]\n\n";
}

async function* chunksOf(source: StreamSource, signal: AbortSignal): AsyncGenerator<UIMessageChunk[]> {
  const { reader } = source;
  const turnStart = reader.lastTurnStart;
  const chunks = new Chunks(source.sent);
  yield [{ type: "start", messageId: turnId(turnStart), messageMetadata: metadataOf(reader.state, undefined) }];
  for (let { work } = source; !signal.aborted; work = await source.attach()) {
    if (work && work !== source.work) source.onWatch(work, signal);
    let ending: Ending | undefined;
    for await (const turn of watchTurn(reader, turnStart, work, signal)) {
      // Another process has stopped it, not knowing of this page.
      if (turn.ending && awaitsPage(reader.state)) break;
      ending = turn.ending;
      yield [...chunks.update(await partsOf(reader, turn))];
    }
    if (!ending) continue;
    yield [...chunks.close(), ...lastChunks(reader, ending)];
    return;
  }
}

/** A report must not be mistaken for an answer, so it is sent as an error. */
function lastChunks({ state }: Reader, ending: Ending): UIMessageChunk[] {
  const messageMetadata = metadataOf(state, ending);
  if (ending.status === "done" || ending.status === "paused")
    return [{ type: "finish", finishReason: ending.status === "done" ? "stop" : "tool-calls", messageMetadata }];
  const isCancelled = ending.status === "stopped" && ending.reason === "cancelled";
  return [
    { type: "message-metadata", messageMetadata },
    isCancelled ? { type: "abort" } : { type: "error", errorText: ending.report },
  ];
}
