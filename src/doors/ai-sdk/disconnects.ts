// A server cannot tell `stop()` from a reload, except that after a reload the page comes back.
import type { State } from "../../core/record/state.ts";
import { after, onAbort } from "../../core/wait.ts";
import type { Work } from "../conversation/work.ts";
import type { ChatHandlerOptions } from "./options.ts";

const GRACE_MS = 3000;
/** For a page that is slow, or that comes back to another process, of which this one hears nothing. */
const RETURN_MS = 30_000;
const BY = "a closed connection";

const audiences = new WeakMap<Work, { pages: number; timer?: ReturnType<typeof after> }>();

/** Counts a page as watching `work` until `dropped` aborts. */
export function watchFromPage(work: Work, dropped: AbortSignal, { stopOnDisconnect }: ChatHandlerOptions): void {
  if (stopOnDisconnect === false) return;
  const audience = audiences.get(work) ?? { pages: 0 };
  audiences.set(work, audience);
  audience.pages++;
  clearTimeout(audience.timer);
  const stopSoon = (ms: number): void => {
    // An effect that is cut short has an unknown outcome, which is too much to pay for a reload.
    if (!work.isOver) audience.timer = after(ms, () => (work.isInEffect ? stopSoon(50) : void work.cancel(BY)));
  };
  onAbort(dropped, () => {
    if (stopOnDisconnect === true) void work.cancel();
    else if (--audience.pages === 0) stopSoon(stopOnDisconnect ?? GRACE_MS);
  });
}

/** Whether the turn was stopped for want of a page so lately that one which turns up is taken for a reload. */
export function awaitsPage({ ending, events }: State): boolean {
  const wasDropped = ending?.status === "stopped" && ending.report.startsWith(`Cancelled by ${BY}.`);
  return wasDropped && Date.now() - (events.at(-1)?.at ?? 0) < RETURN_MS;
}
