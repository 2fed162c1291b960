import type { HistoryMessage } from "../../core/record/events.ts";

export interface ChatUser<Context> {
  /** The user's id. A chat opens only for the owner that began it. */
  owner: string;
  /** The `context` for whatever this request starts or continues. */
  context?: Context;
}

export interface ChatHandlerOptions<Context = unknown> {
  /**
   * Identifies the user from the request's headers. Return `undefined` to refuse the request with 401. Without this
   * option, anyone who knows a chat's id can read the chat and approve its calls.
   */
  authenticate?: (request: Request) => ChatUser<Context> | undefined | Promise<ChatUser<Context> | undefined>;
  /** Loads the earlier messages of a chat that began in another system. Called when the journal has no such chat. */
  history?: (chat: Partial<ChatUser<Context>> & { id: string }) => HistoryMessage[] | Promise<HistoryMessage[]>;
  /** Lets an approval replace a call's input, with `inputs: { [approvalId]: input }` in the request's body. Default `false`. */
  allowEdits?: boolean;
  /**
   * How many milliseconds a turn continues with no page connected, since a server cannot tell `stop()` from a reload.
   * Default 3,000. A running call with side effects finishes first. A page that reconnects within 30 seconds of the
   * cancellation resumes the turn.
   *
   * With `false`, the turn runs to its end. With `true`, it is cancelled at once, and a reload does not resume it.
   */
  stopOnDisconnect?: boolean | number;
  /**
   * Queues each turn for workers, which get the `context` from their own option. Needs a PostgreSQL journal. The page
   * then gets whole steps instead of tokens, and only the stop route or a new message cancels a turn. Default `false`.
   */
  detach?: boolean;
  /** The largest request body. Default 64 MiB, since `useChat` sends every earlier attachment again. */
  maxBodyBytes?: number;
  /** Receives a promise of each turn's end. Pass your serverless host's `waitUntil`, so a turn can outlive its response. */
  waitUntil?: (work: Promise<unknown>) => void;
  /** Receives the errors that are hidden from the browser, such as one thrown by `authenticate`. Default: `console.error`. */
  onError?: (error: unknown) => void;
}
