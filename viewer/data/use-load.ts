import { useEffect, useState } from "preact/hooks";
import { messageOf } from "../../src/core/errors.ts";

export interface Loaded<Value> {
  value?: Value;
  error?: unknown;
}

/** Calls `tick` now, and then after each `everyMs()` while the page is in view. Returns the way to stop. */
export function repeat(tick: () => Promise<void>, everyMs: () => number | undefined): () => void {
  let timer: ReturnType<typeof setTimeout> | undefined;
  let stopped = false;
  const round = async (first = false): Promise<void> => {
    if (first || !document.hidden) await tick();
    const ms = everyMs();
    if (!stopped && ms) timer = setTimeout(round, ms);
  };
  void round(true);
  return () => {
    stopped = true;
    clearTimeout(timer);
  };
}

/** The last value stays while the next one loads, or fails to. */
export function useLoad<Value>(load: () => Promise<Value>, keys: readonly unknown[], everyMs?: number): Loaded<Value> {
  const [loaded, setLoaded] = useState<Loaded<Value>>({});
  useEffect(() => {
    let current = true;
    const tick = () =>
      load().then(
        (value) => void (current && setLoaded({ value })),
        (error: unknown) => void (current && setLoaded(({ value }) => ({ value, error }))),
      );
    const stop = repeat(tick, () => everyMs);
    return () => {
      current = false;
      stop();
    };
  }, keys);
  return loaded;
}

interface Submission {
  busy: boolean;
  error?: string;
  submit(work: () => Promise<unknown>): Promise<void>;
}

export function useSubmit(): Submission {
  const [status, setStatus] = useState<Omit<Submission, "submit">>({ busy: false });
  async function submit(work: () => Promise<unknown>): Promise<void> {
    setStatus({ busy: true });
    try {
      await work();
      setStatus({ busy: false });
    } catch (error) {
      setStatus({ busy: false, error: messageOf(error) });
    }
  }
  return { ...status, submit };
}
