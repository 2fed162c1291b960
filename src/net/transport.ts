import type { LookupFunction } from "node:net";

/** Names are in lower case. */
export type Headers = Readonly<Record<string, string | string[] | undefined>>;

export interface HttpRequest {
  url: URL;
  headers: Readonly<Record<string, string>>;
  /** With a body the request is a POST. The pieces are written as they are, without a copy. */
  body?: readonly Buffer[];
  signal?: AbortSignal | undefined;
  /** The longest silence, from the start of connecting to the last byte. Beyond it the error's code is `ETIMEDOUT`. */
  idleMs: number;
  /** Decides where the connection goes. So no proxy is used, and no connection that is open already. */
  lookup?: LookupFunction | undefined;
}

/** What a transport tells of a response, never before it has returned its `Transfer`. */
export interface Listener {
  head(status: number, headers: Headers): void;
  data(chunk: Buffer): void;
  end(): void;
  fail(error: unknown): void;
}

export interface Transfer {
  destroy(): void;
  /** Lets the process exit while the rest of a response drains. */
  unref?(): void;
}

export type Transport = (request: HttpRequest, listener: Listener) => Transfer;

export const coded = (code: string, message: string): Error => Object.assign(new Error(message), { code });
