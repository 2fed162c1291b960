import { setTimeout as sleep } from "node:timers/promises";
import type {
  Journal,
  Lease,
  Letter,
  ListedRun,
  MemoryStore,
  RunChoices,
  RunFilter,
  Write,
} from "../../core/contracts/journal.ts";
import type { RunEvent } from "../../core/record/events.ts";
import { leaseLost, runExists, runNotFound, runOwned } from "../errors.ts";
import { InboxReader, Watchers } from "../listeners.ts";
import { describeOwner, livenessOf, newOwner } from "../owner.ts";
import { comparable, parseStored, wholeCount } from "../rows.ts";
import type { Connection } from "./connection.ts";
import { postgresMemories } from "./memories.ts";
import { type Notice, Notices } from "./notices.ts";
import { Queue } from "./queue.ts";
import type { Query } from "./schema.ts";
import * as tables from "./tables.ts";

const HEARTBEAT_MS = 2_000;
const RELEASE_WAIT_MS = 50;

interface Held extends tables.Claim {
  reader: InboxReader;
}

export class PostgresJournal implements Journal {
  readonly hasQueue = true;
  readonly memories: MemoryStore;
  readonly #connection: Connection;
  readonly #notices: Notices;
  readonly #watchers = new Watchers();
  readonly #workers = new Watchers();
  /** By run. */
  readonly #held = new Map<string, Held>();
  #queue: Promise<Queue> | undefined;
  #heartbeat: NodeJS.Timeout | undefined;
  #closed = false;

  constructor(connection: Connection) {
    this.#connection = connection;
    this.#notices = new Notices(connection, (notice) => this.#onNotice(notice));
    this.memories = postgresMemories(connection);
  }

  async create(id: string, write: Write): Promise<Lease> {
    const held = { id, key: "", seq: 0, owner: newOwner(), reader: new InboxReader() };
    if (!(await this.#write(held, write))) throw runExists(id);
    return this.#lease(held);
  }

  createAll(writes: readonly Write[]): Promise<void> {
    return this.#connection.withRetries(() =>
      this.#connection.transaction(async (query) => {
        for (const write of writes) {
          const { id } = write.summary;
          if (!(await tables.writeRun(query, { id, key: "", seq: 0, owner: "" }, write))) throw runExists(id);
        }
      }),
    );
  }

  async claim(id: string): Promise<Lease> {
    const owner = newOwner();
    const held = await this.#connection.withRetries(async (query) => {
      let row = await tables.getRun(query, id);
      // A process that has just paused or queued a run releases it a round trip later.
      for (let waits = 0; waits < 10 && this.#isOwned(row) && row.status !== "running"; waits++) {
        await sleep(RELEASE_WAIT_MS);
        row = await tables.getRun(query, id);
      }
      if (row.owner !== owner) {
        this.#refuseIfOwned(row);
        if (!(await tables.takeOver(query, row, owner))) throw runOwned(id);
      }
      const held = { id, key: row.key, seq: row.seq, owner, reader: new InboxReader() };
      await readInboxes(query, [held]);
      return held;
    });
    return this.#lease(held);
  }

  read(id: string, afterSeq = 0): Promise<RunEvent[]> {
    return tables.readEvents(this.#connection.query, id, wholeCount(afterSeq));
  }

  async blob(hash: string): Promise<string | undefined> {
    const sql = "SELECT body FROM thoughtloop.blobs WHERE hash = $1";
    const [row] = await this.#connection.query<{ body: string }>(sql, [comparable(hash)]);
    return row && parseStored<string>(row.body, `Blob ${hash}`);
  }

  async find(id: string): Promise<ListedRun | undefined> {
    const row = await tables.findRun(this.#connection.query, id);
    return row && this.#listed(row);
  }

  async list(filter: RunFilter = {}): Promise<ListedRun[]> {
    return (await tables.listRuns(this.#connection.query, filter)).map((row) => this.#listed(row));
  }

  choices(): Promise<RunChoices> {
    return tables.listChoices(this.#connection.query);
  }

  letters(id: string): Promise<Letter[]> {
    return tables.readLetters(this.#connection.query, id);
  }

  async post(id: string, letter: Letter): Promise<void> {
    // The letter's id is drawn first, so that trying again cannot post it twice.
    const draw = "SELECT nextval('thoughtloop.letters_id_seq') AS id, key FROM thoughtloop.runs WHERE id = $1";
    const [drawn] = await this.#connection.query<{ id: string; key: string }>(draw, [comparable(id)]);
    if (!drawn) throw runNotFound(id);
    const sql = "INSERT INTO thoughtloop.letters OVERRIDING SYSTEM VALUE VALUES ($1, $2, $3) ON CONFLICT DO NOTHING";
    await this.#connection.query(sql, [drawn.id, drawn.key, JSON.stringify(letter)]);
    this.#notices.send("letter", id);
  }

  watch(id: string, onChange: () => void): () => void {
    this.#startHeartbeat();
    return this.#watchers.add(id, onChange);
  }

  async delete(id: string): Promise<void> {
    const family = await this.#connection.withRetries((_, again) =>
      this.#connection.transaction(async (query) => {
        const rows = await tables.lockFamily(query, id);
        if (rows.length === 0 && !again) throw runNotFound(id);
        for (const row of rows) this.#refuseIfOwned(row);
        const keys = rows.map((row) => row.key);
        await tables.deleteRuns(query, keys);
        return rows;
      }),
    );
    for (const row of family) this.#notices.send("run", row.id);
  }

  async close(): Promise<void> {
    this.#closed = true;
    clearInterval(this.#heartbeat);
    await Promise.all([...this.#held.values()].map((held) => this.#release(held)));
    await this.#queue?.then((queue) => queue.close()).catch(() => {});
    await this.#notices.close();
    await this.#connection.close();
  }

  /** For workers. `onJob` is called soon after any process queues a run. */
  async openQueue(onJob: () => void): Promise<{ queue: Queue; close(): Promise<void> }> {
    const queue = await Queue.open(this.#connection, { supervise: true });
    const stop = this.#workers.add("", onJob);
    this.#startHeartbeat();
    return { queue, close: () => queue.close().then(stop) };
  }

  /** Whether it was stored. Work for the queue commits with the events that call for it. */
  async #write(held: Held, write: Write): Promise<boolean> {
    const toWake = runToWake(write);
    const queue = toWake === undefined ? undefined : await this.#producer();
    const lastSeq = held.seq + write.events.length;
    const store = async (query: Query): Promise<string | undefined> => {
      const key = await tables.writeRun(query, held, write);
      const agent = key && toWake !== undefined ? await tables.rootAgentOf(query, toWake) : undefined;
      if (toWake !== undefined && agent !== undefined) await queue?.send(query, { runId: toWake, agent });
      return key;
    };
    const key = await this.#connection.withRetries(async (query, again) => {
      const key = await (queue ? this.#connection.transaction(store) : store(query));
      if (key || !again) return key;
      const row = await tables.findRun(query, held.id); // The attempt whose answer was lost may have committed.
      return row?.owner === held.owner && row.seq === lastSeq ? row.key : undefined;
    });
    if (!key) return false;
    Object.assign(held, { key, seq: lastSeq });
    this.#notices.send("run", held.id);
    if (queue) this.#notices.send("job", "");
    return true;
  }

  #producer(): Promise<Queue> {
    this.#queue ??= Queue.open(this.#connection, { supervise: false }).catch((error) => {
      this.#queue = undefined;
      throw error;
    });
    return this.#queue;
  }

  /** An owner without a recent heartbeat loses its run even if the process exists: it may be frozen. */
  #isOwned(row: tables.RunRow): boolean {
    return this.#held.get(row.id)?.owner === row.owner || (row.fresh && livenessOf(row.owner) !== "dead");
  }

  #refuseIfOwned(row: tables.RunRow): void {
    if (this.#isOwned(row)) throw runOwned(row.id, describeOwner(row.owner));
  }

  #listed(row: tables.RunRow): ListedRun {
    return { ...parseStored<ListedRun>(row.summary, `The summary of run ${row.id}`), owned: this.#isOwned(row) };
  }

  #lease(held: Held): Lease {
    this.#held.set(held.id, held);
    this.#startHeartbeat();
    return {
      append: async (write) => {
        if (this.#held.get(held.id) !== held || !(await this.#write(held, write))) throw leaseLost(held.id);
      },
      onLetter: (deliver) => held.reader.listen(deliver),
      release: () => this.#release(held),
    };
  }

  /** If the database cannot be told, the lease runs out by itself. */
  async #release(held: Held): Promise<void> {
    if (this.#held.get(held.id) !== held) return;
    this.#held.delete(held.id);
    const sql = "UPDATE thoughtloop.runs SET owner = '' WHERE key = $1 AND owner = $2";
    await this.#connection.raw(sql, [held.key, held.owner]).catch(() => {});
  }

  #onNotice([kind, runId]: Notice): void {
    const held = this.#held.get(runId);
    if (kind === "run") this.#watchers.notify(runId);
    else if (kind === "job") this.#workers.notify("");
    else if (held) readInboxes(this.#once, [held]).catch(() => {});
  }

  /** A query without retries, for work that the next heartbeat repeats anyway. */
  #once: Query = async (sql, values) => (await this.#connection.raw(sql, values)).rows;

  #startHeartbeat(): void {
    if (this.#heartbeat || this.#closed) return;
    const beat = (): void => void this.#beat().catch(() => {});
    this.#heartbeat = setInterval(beat, HEARTBEAT_MS).unref();
    void this.#notices.listen().then(beat);
  }

  /** Renews every lease, and polls for changes whose notices were lost. */
  async #beat(): Promise<void> {
    if (this.#closed) return;
    void this.#notices.listen();
    const leases = [...this.#held.values()];
    if (leases.length > 0) {
      await tables.renew(this.#once, leases);
      await readInboxes(this.#once, leases);
    }
    if (this.#watchers.size > 0) this.#watchers.compare(await tables.lastSeqs(this.#once, this.#watchers.ids()));
  }
}

/** The run to queue: this one if it was handed to workers, or its parent if it is a detached child that has ended. */
function runToWake({ events, summary }: Write): string | undefined {
  const last = events.findLast((event) => ["handoff", "end", "resume"].includes(event.type));
  if (last?.type === "handoff" && last.until === "worker") return summary.id;
  return last?.type === "end" && summary.detached ? summary.parentId : undefined;
}

async function readInboxes(query: Query, leases: Held[]): Promise<void> {
  const byKey = new Map(leases.map((held) => [held.key, held]));
  const sql = "SELECT id, run, body FROM thoughtloop.letters WHERE run = ANY ($1) ORDER BY id";
  for (const row of await query<{ id: string; run: string; body: string }>(sql, [[...byKey.keys()]])) {
    byKey.get(row.run)?.reader.offer(parseStored(row.body, "A letter"), Number(row.id));
  }
}
