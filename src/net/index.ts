import { finished } from "node:stream/promises";
import { onAbort } from "../core/wait.ts";
import { type Headers, type HttpRequest, type HttpResponse, open, silence } from "./request.ts";

export { isLoopback } from "./proxy.ts";
export { type Headers, type HttpResponse, open } from "./request.ts";

/** Plain callbacks, since a promise for each chunk costs more than reading it. Whatever they throw ends the request. */
export interface HttpReceiver {
  head(status: number, headers: Headers): void;
  /** Returns true once it has all it needs: the rest is then not waited for. */
  data(chunk: Buffer): boolean;
  /** Called `TICKS_PER_IDLE` times in each `idleMs`, for deadlines of the receiver's own. */
  tick?(): void;
}

export const TICKS_PER_IDLE = 4;
const MAX_JSON_BYTES = 8_000_000;

/** Sends one request, and gives its response to `receiver` as it comes. */
export function send(request: HttpRequest, receiver: HttpReceiver): Promise<void> {
  return new Promise((resolve, reject) => {
    const { signal, idleMs } = request;
    const controller = new AbortController();
    let isSettled = false;
    const fail = (error: unknown): void => {
      isSettled = true;
      reject(Object(error).code === "UND_ERR_BODY_TIMEOUT" ? silence(idleMs) : error);
      controller.abort(error);
    };
    const notify = (callback: () => void): void => {
      try {
        if (!isSettled) callback();
      } catch (error) {
        fail(error);
      }
    };
    // The rest of a response has until the next tick to drain, which frees its connection for another request.
    const tick = () => (isSettled ? controller.abort() : notify(() => receiver.tick?.()));
    const timer = setInterval(tick, idleMs / TICKS_PER_IDLE);
    // In workerd with an older compatibility date, a timer is a number.
    timer.unref?.();
    const unwatch = signal && onAbort(signal, () => fail(signal.reason));

    const read = ({ status, headers, body }: HttpResponse): Promise<void> => {
      notify(() => receiver.head(status, headers));
      const take = (chunk: Buffer): void => {
        if (!receiver.data(chunk)) return;
        isSettled = true;
        body.socket?.unref();
        resolve();
      };
      return finished(body.on("data", (chunk: Buffer) => notify(() => take(chunk))));
    };
    open({ ...request, signal: controller.signal })
      .then(read)
      .then(resolve, fail)
      .finally(() => {
        clearInterval(timer);
        unwatch?.();
      });
  });
}

/** For probes: the JSON of a 200 response, or undefined if anything at all went wrong. */
export async function probeJson(request: HttpRequest, onStatus?: (status: number) => void): Promise<unknown> {
  const chunks: Buffer[] = [];
  let status = 0;
  let bytes = 0;
  let ticks = 0;
  try {
    await send(request, {
      head(code) {
        status = code;
        onStatus?.(code);
      },
      data(chunk) {
        bytes += chunk.length;
        if (bytes > MAX_JSON_BYTES) throw new Error("too long");
        chunks.push(chunk);
        return false;
      },
      tick() {
        if (++ticks > TICKS_PER_IDLE) throw new Error("too slow");
      },
    });
    return status === 200 ? JSON.parse(Buffer.concat(chunks).toString()) : undefined;
  } catch {
    request.signal?.throwIfAborted();
    return undefined;
  }
}
