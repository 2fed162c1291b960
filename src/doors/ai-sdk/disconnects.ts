// A server cannot tell `stop()` from a reload, except that after a reload the page comes back.
import type { State } from "../../core/record/state.ts";
import { after, onAbort } from "../../core/wait.ts";
import type { Work } from "../conversation/work.ts";
import type { ChatHandlerOptions } from "./options.ts";

const GRACE_MS = 3000;
/** How long a cancelled turn can still be resumed, by a slow page or one that reconnects to another process. */
const RETURN_MS = 30_000;
const BY = "a closed connection";

const connections = new WeakMap<Work, { pages: number; timer?: ReturnType<typeof after> }>();

/** Counts a page as watching `work` until `dropped` aborts. */
export function watchFromPage(work: Work, dropped: AbortSignal, { stopOnDisconnect }: ChatHandlerOptions): void {
  if (stopOnDisconnect === false) return;
  const connected = connections.get(work) ?? { pages: 0 };
  connections.set(work, connected);
  connected.pages++;
  clearTimeout(connected.timer);
  const stopSoon = (ms: number): void => {
    // Cancelling a call with side effects would leave its outcome unknown, so wait for it to finish.
    if (!work.isOver) connected.timer = after(ms, () => (work.isRunningEffect ? stopSoon(50) : void work.cancel(BY)));
  };
  onAbort(dropped, () => {
    if (stopOnDisconnect === true) void work.cancel();
    else if (--connected.pages === 0) stopSoon(stopOnDisconnect ?? GRACE_MS);
  });
}

/** Whether a disconnect cancelled the turn so recently that a page which connects now counts as a reload. */
export function awaitsPage({ ending, events }: State): boolean {
  const wasDropped = ending?.status === "stopped" && ending.report.startsWith(`Cancelled by ${BY}.`);
  return wasDropped && Date.now() - (events.at(-1)?.at ?? 0) < RETURN_MS;
}
