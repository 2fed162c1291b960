import { onAbort, sleep } from "../../core/wait.ts";
import type { Reader } from "./reader.ts";
import type { Turn, TurnStart } from "./turns.ts";
import type { Work } from "./work.ts";

/** `journal.watch` reports neither a child's events nor an owner's death, so those are polled for. */
const POLL_MS = 1000;
/** Rebuilding a turn takes time in proportion to its length, so deltas are batched. */
const BATCH_MS = 20;

/**
 * Yields a turn whenever it may have changed, until it ends or loses its owner. Without `work`, the owner is another
 * process. A slow consumer skips intermediate states and never delays the run.
 */
export async function* watchTurn(
  reader: Reader,
  turnStart: TurnStart,
  work: Work | undefined,
  signal: AbortSignal,
): AsyncGenerator<Turn> {
  const { journal, state } = reader;
  const news = { stored: true, any: true, wake: (): void => {} };
  const notice = (isStored: boolean): void => {
    news.stored ||= isStored;
    news.any = true;
    news.wake();
  };
  const unwatch = work?.watch(notice) ?? journal.watch(state.id, () => notice(true));
  const unabort = onAbort(signal, () => notice(false));
  const poll = setInterval(notice, POLL_MS, !work);
  try {
    while (!signal.aborted) {
      if (!news.any) await new Promise<void>((resolve) => Object.assign(news, { wake: resolve }));
      if (!news.stored) await sleep(BATCH_MS, signal);
      news.any = false;
      const isReleased = work ? work.isOver : await isOwnerless(reader);
      news.stored ||= isReleased;
      // A draft must not be ahead of the state.
      while (news.stored) {
        news.stored = false;
        await reader.refresh(turnStart);
      }
      // Yield an ending only after the run is released, so that the client can resume it at once.
      if (work && !isReleased && state.ending) continue;
      const turn = reader.turn(turnStart, work?.draft);
      yield turn;
      if (isReleased || turn.ending || reader.lastTurnStart !== turnStart) break;
    }
    if (work?.isOver) await work.result;
  } finally {
    clearInterval(poll);
    unwatch();
    unabort();
  }
}

async function isOwnerless({ journal, state }: Reader): Promise<boolean> {
  const run = await journal.find(state.id);
  return !run?.owned && run?.status !== "queued" && run?.status !== "waiting";
}
