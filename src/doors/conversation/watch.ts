import { onAbort, sleep } from "../../core/wait.ts";
import type { Reader } from "./reader.ts";
import type { Opening, Turn } from "./turns.ts";
import type { Work } from "./work.ts";

/** The journal's watcher tells neither of a child's events nor of an owner that has died. */
const POLL_MS = 1000;
/** Each look costs the length of the turn, so deltas are taken together. */
const BATCH_MS = 20;

/**
 * A turn as it stands, again whenever it may have changed, until nobody works on it. Without `work`, another process
 * does. A reader that is slow misses the states in between, and holds nothing up.
 */
export async function* watchTurn(
  reader: Reader,
  opening: Opening,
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
      const isLeft = work ? work.isOver : await isUnattended(reader);
      news.stored ||= isLeft;
      // A draft must not be ahead of the state.
      while (news.stored) {
        news.stored = false;
        await reader.refresh(opening);
      }
      // An ending counts here once the run is let go, so that whoever has seen it can go on at once.
      if (work && !isLeft && state.ending) continue;
      const turn = reader.turn(opening, work?.draft);
      yield turn;
      if (isLeft || turn.ending || reader.lastOpening !== opening) break;
    }
    if (work?.isOver) await work.result;
  } finally {
    clearInterval(poll);
    unwatch();
    unabort();
  }
}

async function isUnattended({ journal, state }: Reader): Promise<boolean> {
  const run = await journal.find(state.id);
  return !run?.owned && run?.status !== "queued" && run?.status !== "waiting";
}
