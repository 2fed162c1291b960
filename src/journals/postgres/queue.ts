import type { Clock, Db, Job, PgBoss } from "pg-boss";
import { hasCode } from "../../core/errors.ts";
import { loadOptional } from "../../package/optional.ts";
import { type Connection, PACKAGES } from "./connection.ts";
import { lock, type Query } from "./schema.ts";

/** One job is to work on a run until it ends, pauses, waits for children or is handed back. */
export interface JobData {
  runId: string;
  /** The name of the agent at the root of the run's family, which is the one that a worker needs. */
  agent: string;
}

export type RunJob = Job<JobData>;

const QUEUE = "runs";
const UNIQUE_VIOLATION = "23505";
const DAY = 86_400;
const SETTINGS = {
  // One active job a run, and any number waiting. Merging the waiting ones could lose a wake-up that is not yet committed.
  policy: "singleton",
  heartbeatSeconds: 10,
  expireInSeconds: DAY,
  // The worker decides when to give up on a run, because it must record that in the journal.
  retryLimit: 1_000_000,
  retentionSeconds: 3650 * DAY,
  deleteAfterSeconds: 600,
} as const;

/** pg-boss's timers must not keep alive a process that has only started a run. */
const unrefClock: Clock = {
  now: Date.now,
  setTimeout: (callback, ms) => setTimeout(callback, ms).unref(),
  setInterval: (callback, ms) => setInterval(callback, ms).unref(),
  clearTimeout: (timer) => clearTimeout(timer as NodeJS.Timeout),
  clearInterval: (timer) => clearInterval(timer as NodeJS.Timeout),
};

const within = (query: Query): Db => ({ executeSql: async (sql, values) => ({ rows: await query(sql, values) }) });

/** The pg-boss queue of runs, in the journal's own database and pool. */
export class Queue {
  readonly #connection: Connection;
  readonly #boss: PgBoss;

  private constructor(connection: Connection, boss: PgBoss) {
    this.#connection = connection;
    this.#boss = boss;
  }

  /** Workers `supervise`: they requeue jobs whose heartbeat has stopped. */
  static async open(connection: Connection, { supervise }: { supervise: boolean }): Promise<Queue> {
    const { PgBoss } = await loadOptional(() => import("pg-boss"), PACKAGES);
    return connection.withRetries(async () => {
      const boss = new PgBoss({
        db: { executeSql: (sql, values) => connection.raw(sql, values) },
        schema: "thoughtloop_queue",
        clock: unrefClock,
        supervise,
        superviseIntervalSeconds: 1,
        monitorIntervalSeconds: 1,
        maintenanceIntervalSeconds: 600,
        schedule: false,
        registerInstance: false,
        openTelemetry: { enabled: false },
      });
      boss.on("error", () => {}); // Its background work tries again, and an outage shows in our own calls.
      try {
        // Processes that start together would race to create its schema. The loser finds it there.
        await boss.start().catch((error) => (hasCode(error, UNIQUE_VIOLATION) ? boss.start() : Promise.reject(error)));
        await boss.createQueue(QUEUE, SETTINGS);
        return new Queue(connection, boss);
      } catch (error) {
        await boss.stop({ graceful: false });
        throw error;
      }
    });
  }

  /** Commits or rolls back with the transaction that `query` belongs to. */
  async send(query: Query, data: JobData, delayMs = 0): Promise<void> {
    const options = { singletonKey: data.runId, group: { id: groupOf(data.agent) }, db: within(query) };
    await this.#boss.send(QUEUE, data, delayMs ? { ...options, startAfter: delayMs / 1000 } : options);
  }

  /** `maxInFlight` counts each agent's runs over all workers, who take turns so that two cannot both see room. */
  fetch(count: number, { except, maxInFlight }: { except: string[]; maxInFlight?: number }): Promise<RunJob[]> {
    const options = { batchSize: count, ignoreGroups: except.map(groupOf) };
    if (maxInFlight === undefined) return this.#boss.fetch(QUEUE, options);
    return this.#connection.transaction(async (query) => {
      await query(lock("'take'"));
      return this.#boss.fetch(QUEUE, { ...options, groupConcurrency: maxInFlight, db: within(query) });
    });
  }

  async touch(jobs: RunJob[]): Promise<void> {
    await this.#boss.touch(QUEUE, jobs.map(attemptOf));
  }

  async finish(job: RunJob): Promise<void> {
    await this.#connection.withRetries(() => this.#boss.complete(QUEUE, attemptOf(job)));
  }

  /** Finishes the job and queues another for the same run, as one. */
  async postpone(job: RunJob, delayMs: number): Promise<void> {
    await this.#connection.withRetries(() =>
      this.#connection.transaction(async (query) => {
        await this.#boss.complete(QUEUE, attemptOf(job), null, { db: within(query) });
        await this.send(query, job.data, delayMs);
      }),
    );
  }

  async close(): Promise<void> {
    await this.#boss.stop({ graceful: false }).catch(() => {});
  }
}

const groupOf = (agent: string): string => `agent:${agent}`;

/** With the attempt named, a worker that wakes late cannot touch or finish a job that has passed to another. */
const attemptOf = ({ id, retryCount }: RunJob): { id: string; retryCount: number } => ({ id, retryCount });
