import { setTimeout as sleep } from "node:timers/promises";
import type pg from "pg";
import { loadOptional } from "../../package/optional.ts";
import { journalClosed } from "../errors.ts";
import { displayUrl, explain } from "./failures.ts";
import { LATEST, migrate, type Prepared, type Query, versionOf } from "./schema.ts";

export interface PostgresOptions {
  /** The size of the pool. One more connection listens for changes. Default 10. */
  connections?: number;
  /** How many milliseconds a read or write is retried while the database is unreachable. Default 60,000. */
  outageMs?: number;
}

export const PACKAGES = { for: "A PostgreSQL journal", install: "pg@8 pg-boss@12" };

// A process that freezes inside a transaction must not keep its locks.
const BEGIN = "BEGIN ISOLATION LEVEL READ COMMITTED; SET LOCAL idle_in_transaction_session_timeout = '4s'";
/** A prepared statement is missing, or is there already. */
const WRONG_STATEMENTS = ["26000", "42P05"];

/** A pool that opens at first use, brings the schema up to date, retries through restarts and explains failures. */
export class Connection {
  readonly where: string;
  readonly #config: pg.PoolConfig;
  readonly #outageMs: number;
  #pool: Promise<pg.Pool> | undefined;
  #closed = false;
  #isPreparing = true;

  constructor(url: string, { connections = 10, outageMs = 60_000 }: PostgresOptions) {
    this.where = displayUrl(url);
    this.#outageMs = outageMs;
    this.#config = {
      connectionString: url,
      fallback_application_name: "thoughtloop",
      max: connections,
      connectionTimeoutMillis: 10_000,
      query_timeout: 60_000,
      keepAlive: true,
      allowExitOnIdle: true,
    };
  }

  /** One attempt, which rejects with the driver's own error. */
  async raw(sql: string | Prepared, values?: unknown[]): Promise<pg.QueryResult> {
    return (await this.#open()).query(sql, values);
  }

  /** Tries `work` until the database is back, so it must be safe to repeat. `again` says that it may have committed. */
  async withRetries<Result>(work: (query: Query, again: boolean) => Promise<Result>): Promise<Result> {
    let deadline: number | undefined;
    for (let waitMs = 50; ; waitMs = Math.min(2 * waitMs, 1000)) {
      const pool = await this.#open();
      const wasPreparing = this.#isPreparing;
      try {
        return await work(queryOn(pool, this.#isPreparing), deadline !== undefined);
      } catch (thrown) {
        // Behind a pooler in transaction mode, each transaction may get another connection, with other statements.
        if (wasPreparing && WRONG_STATEMENTS.includes(Object(thrown).code)) {
          this.#isPreparing = false;
          continue;
        }
        const error = explain(this.where, thrown);
        deadline ??= performance.now() + this.#outageMs;
        const isTransient = error.code === "journal-unavailable" || error.code === "journal-locked";
        if (!isTransient || performance.now() >= deadline) throw error;
        await sleep(waitMs);
      }
    }
  }

  query: Query = (sql, values) => this.withRetries((query) => query(sql, values));

  /** One attempt: call it inside `withRetries`. */
  async transaction<Result>(work: (query: Query) => Promise<Result>): Promise<Result> {
    return inTransaction(await this.#open(), work, this.#isPreparing);
  }

  /** A client outside the pool, not yet connected. */
  async newClient(): Promise<pg.Client> {
    return new (await loadDriver()).Client(this.#config);
  }

  async close(): Promise<void> {
    if (this.#closed) return;
    this.#closed = true;
    await this.#pool?.then((pool) => pool.end()).catch(() => {});
  }

  #open(): Promise<pg.Pool> {
    if (this.#closed) return Promise.reject(journalClosed());
    this.#pool ??= this.#connect().catch((error) => {
      this.#pool = undefined;
      throw explain(this.where, error);
    });
    return this.#pool;
  }

  async #connect(): Promise<pg.Pool> {
    const pool = new (await loadDriver()).Pool(this.#config);
    // A broken connection also fails the query that is using it, and that is where it is handled.
    pool.on("error", () => {}).on("connect", (client) => client.on("error", () => {}));
    try {
      await upgrade(pool, this.where);
      return pool;
    } catch (error) {
      await pool.end();
      throw error;
    }
  }
}

/** A replica, or a role that does not own the tables, can still read a journal of an earlier version. */
async function upgrade(pool: pg.Pool, where: string): Promise<void> {
  const found = await versionOf(queryOn(pool), where);
  if (found === LATEST) return;
  try {
    await inTransaction(pool, (query) => migrate(query, where));
  } catch (error) {
    if (found === 0 || !["journal-read-only", "journal-denied"].includes(explain(where, error).code)) throw error;
  }
}

const loadDriver = async (): Promise<typeof pg> => (await loadOptional(() => import("pg"), PACKAGES)).default;

function queryOn(target: pg.Pool | pg.PoolClient, isPreparing = false): Query {
  return async (sql, values) => {
    const { text, name } = typeof sql === "string" ? { text: sql, name: undefined } : sql;
    return (await target.query({ text, values, name: isPreparing ? name : undefined })).rows;
  };
}

async function inTransaction<Result>(
  pool: pg.Pool,
  work: (query: Query) => Promise<Result>,
  isPreparing = false,
): Promise<Result> {
  const client = await pool.connect();
  let broken = false;
  try {
    await client.query(BEGIN);
    const result = await work(queryOn(client, isPreparing));
    await client.query("COMMIT");
    return result;
  } catch (error) {
    broken = await client.query("ROLLBACK").then(
      () => false,
      () => true,
    );
    throw error;
  } finally {
    client.release(broken);
  }
}
