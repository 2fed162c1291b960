import type { HistoryMessage } from "../../core/record/events.ts";

export interface ChatUser<Context> {
  /** The user's id. A chat opens only for the owner that began it. */
  owner: string;
  /** The `context` for whatever this request starts or continues. */
  context?: Context;
}

export interface ChatHandlerOptions<Context = unknown> {
  /**
   * Says who sent a request, from its headers. Nothing refuses it with 401. Without this option, whoever knows a
   * chat's id can read it and approve its calls.
   */
  authenticate?: (request: Request) => ChatUser<Context> | undefined | Promise<ChatUser<Context> | undefined>;
  /** The earlier messages of a chat that began elsewhere. It is asked when the journal has no such chat. */
  history?: (chat: Partial<ChatUser<Context>> & { id: string }) => HistoryMessage[] | Promise<HistoryMessage[]>;
  /** Lets an approval replace a call's input, with `inputs: { [approvalId]: input }` in the request's body. */
  allowEdits?: boolean;
  /**
   * How many milliseconds a turn goes on with no page connected, as after `stop()` or during a reload. Default 3,000.
   * With `false` it goes on to its end. With `true` it is cancelled at once, and a reload does not bring it back.
   */
  stopOnDisconnect?: boolean | number;
  /**
   * Leaves each turn to workers, which get the `context` from their own option. The page then gets whole steps in place
   * of deltas, and only the stop route or a new message cancels a turn.
   */
  detach?: boolean;
  /** Default 64 MiB, since `useChat` sends every earlier attachment again. */
  maxBodyBytes?: number;
  /** Gets each turn's work, for a host that would end it with the response. */
  waitUntil?: (work: Promise<unknown>) => void;
  /** Gets what the browser is not told, such as an error in `authenticate`. Default: `console.error`. */
  onError?: (error: unknown) => void;
}
