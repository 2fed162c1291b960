import type { Letter } from "../core/contracts/journal.ts";

/** The followers of runs, by run. They are called on the next tick, by when a paused run's owner has released it. */
export class Watchers {
  readonly #byRun = new Map<string, Set<() => void>>();
  readonly #due = new Set<string>();
  #seqs = new Map<string, number>();

  get size(): number {
    return this.#byRun.size;
  }

  ids(): string[] {
    return [...this.#byRun.keys()];
  }

  add(id: string, onChange: () => void): () => void {
    const listeners = this.#byRun.get(id) ?? new Set();
    const listener = (): void => onChange();
    this.#byRun.set(id, listeners.add(listener));
    return () => {
      if (listeners.delete(listener) && listeners.size === 0) this.#byRun.delete(id);
    };
  }

  notify(id: string): void {
    if (!this.#byRun.has(id)) return;
    if (this.#due.size === 0) setImmediate(() => this.#flush());
    this.#due.add(id);
  }

  /** Takes the last `seq` of each followed run, and notifies where it is not what it was. */
  compare(seqs: Map<string, number>): void {
    for (const id of this.#byRun.keys()) if (seqs.get(id) !== this.#seqs.get(id)) this.notify(id);
    this.#seqs = seqs;
  }

  #flush(): void {
    const due = [...this.#due];
    this.#due.clear();
    for (const id of due) for (const listener of this.#byRun.get(id) ?? []) listener();
  }
}

/** One lease's view of an inbox. The same letter may be offered many times, and is given once. */
export class InboxReader {
  readonly #seen = new Set<number>();
  readonly #waiting: [Letter, number][] = [];
  #deliver: ((letter: Letter, letterId: number) => void) | undefined;

  offer(letter: Letter, letterId: number): void {
    if (this.#seen.has(letterId)) return;
    this.#seen.add(letterId);
    if (this.#deliver) this.#deliver(letter, letterId);
    else this.#waiting.push([letter, letterId]);
  }

  listen(deliver: (letter: Letter, letterId: number) => void): void {
    this.#deliver = deliver;
    for (const [letter, letterId] of this.#waiting.splice(0)) deliver(letter, letterId);
  }
}
