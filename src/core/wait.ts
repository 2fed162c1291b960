/** For waits that have no deadline of their own: a model, a check, a plugin. */
export const LONGEST_WAIT_MS = 60 * 60 * 1000;
const LONGEST_TIMER_MS = 2 ** 31 - 1;

export class Timeout extends Error {}

const watchers = new WeakMap<AbortSignal, Set<() => void>>();

/** Any number of waits share one listener, since Node warns from the eleventh. Returns the way to stop watching. */
export function onAbort(signal: AbortSignal, callback: () => void): () => void {
  if (signal.aborted) {
    callback();
    return () => {};
  }
  const known = watchers.get(signal);
  const callbacks = known ?? new Set();
  if (!known) {
    watchers.set(signal, callbacks);
    signal.addEventListener("abort", () => {
      for (const each of callbacks) each();
    });
  }
  callbacks.add(callback);
  return () => callbacks.delete(callback);
}

/** A `setTimeout` that does not fire at once for a long delay. */
export function after(ms: number, callback: () => void): ReturnType<typeof setTimeout> {
  return setTimeout(callback, Math.min(Math.max(ms, 0), LONGEST_TIMER_MS));
}

export function isThenable<Value>(value: Value | PromiseLike<Value>): value is PromiseLike<Value> {
  return typeof (value as PromiseLike<Value> | undefined)?.then === "function";
}

/** Settles as `work` does, unless the signal or the deadline comes first. `work` need not obey either. */
export function within<Value>(
  work: Value | PromiseLike<Value>,
  signal: AbortSignal,
  ms = LONGEST_WAIT_MS,
): Value | Promise<Value> {
  if (!isThenable(work)) return work;
  return new Promise<Value>((resolve, reject) => {
    let unwatch: (() => void) | undefined;
    const stop = (): void => {
      unwatch?.();
      clearTimeout(timer);
    };
    const fail = (error: unknown): void => {
      stop();
      reject(error);
    };
    const timer = after(ms, () => fail(new Timeout(`no result after ${ms / 1000} s`)));
    unwatch = onAbort(signal, () => fail(signal.reason));
    work.then((value) => {
      stop();
      resolve(value);
    }, fail);
  });
}

/** `Promise.all`, but a rejection waits for the others, so that no work outlives its run. */
export function allOf<Value>(work: Promise<Value>[]): Promise<Value[]> {
  return work.length > 1 ? Promise.allSettled(work).then(() => Promise.all(work)) : Promise.all(work);
}

/** Ends early, without an error, when the signal aborts. */
export async function sleep(ms: number, signal: AbortSignal): Promise<void> {
  await Promise.allSettled([within(new Promise<never>(() => {}), signal, ms)]);
}
