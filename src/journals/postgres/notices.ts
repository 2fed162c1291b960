import type pg from "pg";
import type { Connection } from "./connection.ts";

/** `run` was appended to, `letter` was posted to, and `job` was queued. */
export type Notice = [kind: "run" | "letter" | "job", runId: string];

const CHANNEL = "thoughtloop";
const BATCH_MS = 20;

/**
 * LISTEN and NOTIFY, as hints: listeners also poll, so a lost notice only costs time.
 * They are sent in batches after their commits, because transactions that notify commit one at a time.
 */
export class Notices {
  readonly #connection: Connection;
  readonly #onNotice: (notice: Notice) => void;
  readonly #outbox = new Set<string>();
  #sending: NodeJS.Timeout | undefined;
  #listener: Promise<pg.Client> | undefined;

  constructor(connection: Connection, onNotice: (notice: Notice) => void) {
    this.#connection = connection;
    this.#onNotice = onNotice;
  }

  send(...[kind, runId]: Notice): void {
    this.#outbox.add(`${kind} ${runId.slice(0, 1000)}`);
    this.#sending ??= setTimeout(() => void this.#flush(), BATCH_MS);
  }

  /** Safe to call repeatedly: it connects only if it has no connection. */
  async listen(): Promise<void> {
    if (this.#listener) return;
    const listener = this.#connection.newClient();
    this.#listener = listener;
    const drop = (): void => {
      if (this.#listener === listener) void this.#disconnect();
    };
    try {
      const client = await listener;
      client.on("error", drop).on("end", drop);
      client.on("notification", ({ payload = "" }) => {
        const space = payload.indexOf(" ");
        this.#onNotice([payload.slice(0, space) as Notice[0], payload.slice(space + 1)]);
      });
      await client.connect();
      await client.query(`LISTEN ${CHANNEL}`);
      if (this.#listener === listener) (client as Referenced).unref();
    } catch {
      drop();
    }
  }

  async close(): Promise<void> {
    await Promise.all([this.#flush(), this.#disconnect()]);
  }

  async #disconnect(): Promise<void> {
    const listener = this.#listener;
    this.#listener = undefined;
    // Not awaited: a peer that has gone never answers.
    await listener?.then((client) => void client.end().catch(() => {})).catch(() => {});
  }

  async #flush(): Promise<void> {
    clearTimeout(this.#sending);
    this.#sending = undefined;
    const payloads = [...this.#outbox];
    this.#outbox.clear();
    if (payloads.length === 0) return;
    const sql = `SELECT count(pg_notify('${CHANNEL}', payload)) FROM unnest($1::text[]) AS payload`;
    await this.#connection.raw(sql, [payloads]).catch(() => {});
  }
}

type Referenced = pg.Client & { unref(): void };
