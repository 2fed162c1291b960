import { useLayoutEffect, useRef, useState } from "preact/hooks";
import type { LiveEvent } from "../../src/core/record/events.ts";
import { stream } from "./http.ts";
import { bundle, source } from "./source.ts";
import { addDelta, addEvent, addRecord, isLive, isOver, newTrace, statusOf, type Trace, versionOf } from "./trace.ts";
import { type Loaded, repeat, useLoad } from "./use-load.ts";

interface Followed extends Loaded<Trace> {
  refresh(): Promise<void>;
}

/**
 * A run, kept up to date. Polling notices what no event tells, such as an owner's death. Only the page's own run
 * has a stream too, since a browser allows six connections to a server over all its tabs.
 */
export function useTrace(id: string, main = false): Followed {
  const [loaded, setLoaded] = useState<Loaded<Trace>>({});
  const refresh = useRef(async () => {});
  useLayoutEffect(() => {
    const follower = follow(id, main && !bundle, setLoaded);
    refresh.current = follower.refresh;
    return follower.stop;
  }, [id]);
  return { ...loaded, refresh: () => refresh.current() };
}

/** The children with these ids, each read again when it has changed. */
export function useChildren(trace: Trace, ids: string[]): Map<string, Trace> | undefined {
  const known = useRef(new Map<string, Trace>()).current;
  const stored = ids.flatMap((id) => trace.children.get(id) ?? []);
  async function load(): Promise<Map<string, Trace>> {
    const changed = stored.filter((run) => versionOf(run) !== versionOf(known.get(run.id)?.run));
    await Promise.all(changed.map(async ({ id }) => known.set(id, newTrace(await source.run(id, 0)))));
    return known;
  }
  return useLoad(load, [stored.map(versionOf).join()]).value;
}

function follow(
  id: string,
  main: boolean,
  show: (loaded: Loaded<Trace>) => void,
): { refresh(): Promise<void>; stop(): void } {
  let trace: Trace | undefined;
  let streaming: AbortController | undefined;
  let stopped = false;

  function onEvent(event: LiveEvent): void {
    if (!trace || event.type === "progress") return;
    if (event.type !== "delta") addEvent(trace, event);
    else if (event.step > trace.pages.length) addDelta(trace, event);
    show({ value: trace });
  }

  function openStream(current: Trace): void {
    current.draft = undefined;
    streaming = new AbortController();
    const closed = () => (streaming = undefined);
    stream(id, current.state.events.length, streaming.signal, onEvent).then(closed, closed);
  }

  async function refresh(): Promise<void> {
    try {
      const record = await source.run(id, trace?.state.events.length ?? 0);
      if (stopped) return;
      trace = trace ? addRecord(trace, record) : newTrace(record);
      show({ value: trace });
      if (main && !streaming && !document.hidden && isLive(statusOf(trace))) openStream(trace);
    } catch (error) {
      if (!stopped) show({ value: trace, error });
    }
  }

  const settled = () => bundle || (!main && trace && isOver(statusOf(trace)));
  const stopPolling = repeat(refresh, () => (settled() ? undefined : 1500));
  const closeStream = () => streaming?.abort();
  document.addEventListener("visibilitychange", closeStream);
  return {
    refresh,
    stop() {
      stopped = true;
      stopPolling();
      closeStream();
      document.removeEventListener("visibilitychange", closeStream);
    },
  };
}
