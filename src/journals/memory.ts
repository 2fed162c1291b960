import type {
  Journal,
  Lease,
  Letter,
  ListedRun,
  RunChoices,
  RunFilter,
  RunSummary,
  Write,
} from "../core/contracts/journal.ts";
import { blobsOf, type RunEvent } from "../core/record/events.ts";
import { leaseLost, runExists, runNotFound, runOwned } from "./errors.ts";
import { InboxReader, Watchers } from "./listeners.ts";
import { choicesOf } from "./listing.ts";
import { memoryStore } from "./memory-store.ts";
import { DEFAULT_LIMIT, lastSeqAfter, searchable, wholeCount } from "./rows.ts";
import { wantedWords, wordsOf } from "./search.ts";

interface StoredRun {
  id: string;
  /** As JSON, so that what is read back is what a journal on disk would give. */
  events: string[];
  summary: RunSummary;
  words: string[];
  hashes: Set<string>;
  inbox: Map<number, Letter>;
  owner?: InboxReader;
}

const ONLY_IN_MEMORY =
  'It is in memory, so it has no runs of another process or another journal. To keep runs, give the agent journal: sqliteJournal("runs.db"), from "thoughtloop/sqlite".';

/** Keeps runs in memory until the process ends or they are deleted. */
export function memoryJournal(): Journal {
  return new MemoryJournal();
}

class MemoryJournal implements Journal {
  readonly memories = memoryStore();
  readonly #runs = new Map<string, StoredRun>();
  readonly #blobs = new Map<string, string>();
  readonly #watchers = new Watchers();
  #lastLetterId = 0;

  async create(id: string, write: Write): Promise<Lease> {
    if (this.#runs.has(id)) throw runExists(id);
    const run: StoredRun = { id, events: [], summary: write.summary, words: [], hashes: new Set(), inbox: new Map() };
    this.#store(run, write);
    this.#runs.set(id, run);
    return this.claim(id);
  }

  async claim(id: string): Promise<Lease> {
    const run = this.#get(id);
    if (run.owner) throw runOwned(id, "this process");
    const reader = new InboxReader();
    run.owner = reader;
    for (const [letterId, letter] of run.inbox) reader.offer(letter, letterId);
    return {
      append: async (write) => {
        if (run.owner !== reader) throw leaseLost(id);
        this.#store(run, write);
      },
      onLetter: (deliver) => reader.listen(deliver),
      release: async () => {
        if (run.owner === reader) run.owner = undefined;
      },
    };
  }

  async read(id: string, afterSeq = 0): Promise<RunEvent[]> {
    const { events } = this.#get(id);
    return events.slice(wholeCount(afterSeq)).map((json) => JSON.parse(json));
  }

  async blob(hash: string): Promise<string | undefined> {
    return this.#blobs.get(hash);
  }

  async find(id: string): Promise<ListedRun | undefined> {
    const run = this.#runs.get(id);
    return run && listed(run);
  }

  async list(filter: RunFilter = {}): Promise<ListedRun[]> {
    const runs = [...this.#runs.values()].reverse().sort((a, b) => b.summary.startedAt - a.summary.startedAt);
    const first = filter.cursor === undefined ? 0 : runs.indexOf(this.#get(filter.cursor)) + 1;
    const wanted = wantedWords(filter.search);
    const hasWords = ({ summary, words }: StoredRun): boolean =>
      wanted.every(
        (word) => words.some((line) => line.includes(word.folded)) || searchable(summary.task).includes(word.listed),
      );
    const matching = runs.slice(first).filter((run) => matches(run.summary, filter) && hasWords(run));
    return matching.slice(0, wholeCount(filter.limit ?? DEFAULT_LIMIT)).map(listed);
  }

  async choices(): Promise<RunChoices> {
    return choicesOf([...this.#runs.values()].map((run) => run.summary).filter((run) => run.parentId === undefined));
  }

  async letters(id: string): Promise<Letter[]> {
    return [...this.#get(id).inbox.values()];
  }

  async post(id: string, letter: Letter): Promise<void> {
    const run = this.#get(id);
    run.inbox.set(++this.#lastLetterId, letter);
    run.owner?.offer(letter, this.#lastLetterId);
  }

  watch(id: string, onChange: () => void): () => void {
    return this.#watchers.add(id, onChange);
  }

  async delete(id: string): Promise<void> {
    const family = [this.#get(id)];
    for (const parent of family) {
      if (parent.owner) throw runOwned(parent.id, "this process");
      for (const run of this.#runs.values()) if (run.summary.parentId === parent.id && run.id !== id) family.push(run);
    }
    for (const run of family) {
      this.#runs.delete(run.id);
      this.#watchers.notify(run.id);
    }
    for (const hash of family.flatMap((run) => [...run.hashes])) {
      if (![...this.#runs.values()].some((run) => run.hashes.has(hash))) this.#blobs.delete(hash);
    }
  }

  async close(): Promise<void> {
    for (const run of this.#runs.values()) run.owner = undefined;
  }

  #get(id: string): StoredRun {
    const run = this.#runs.get(id);
    if (!run) throw runNotFound(id, ONLY_IN_MEMORY);
    return run;
  }

  #store(run: StoredRun, write: Write): void {
    lastSeqAfter(run.id, write, run.events.length);
    for (const json of write.events.map((event) => JSON.stringify(event))) run.events.push(json);
    if (write.start) run.events[0] = JSON.stringify(write.start);
    run.words.push(...write.events.map(wordsOf).filter(Boolean));
    run.summary = { ...write.summary };
    for (const [hash, body] of write.blobs ?? []) {
      this.#blobs.set(hash, body);
      run.hashes.add(hash);
    }
    for (const hash of write.events.flatMap(blobsOf)) run.hashes.add(hash);
    for (const letterId of write.letterIds ?? []) run.inbox.delete(letterId);
    this.#watchers.notify(run.id);
  }
}

function listed(run: StoredRun): ListedRun {
  return { ...JSON.parse(JSON.stringify(run.summary)), owned: run.owner !== undefined };
}

function matches(run: RunSummary, filter: RunFilter): boolean {
  const equal = (["status", "agent", "model", "group"] as const).every(
    (key) => filter[key] === undefined || filter[key] === run[key],
  );
  const anyParent = filter.parentId === undefined && filter.group !== undefined;
  return (
    equal &&
    (anyParent || run.parentId === filter.parentId) &&
    run.id.startsWith(filter.idPrefix ?? "") &&
    run.startedAt > (filter.startedAfter ?? -Infinity) &&
    run.startedAt < (filter.startedBefore ?? Infinity)
  );
}
