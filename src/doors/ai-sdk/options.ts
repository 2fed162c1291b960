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
  /** Cancels a turn when its request is dropped. Then `stop()` alone stops it, and so does a reload. */
  stopOnDisconnect?: boolean;
  /** Default 64 MiB, since `useChat` sends every earlier attachment again. */
  maxBodyBytes?: number;
  /** Gets each turn's work, for a host that would end it with the response. */
  waitUntil?: (work: Promise<unknown>) => void;
  /** Gets what the browser is not told, such as an error in `authenticate`. Default: `console.error`. */
  onError?: (error: unknown) => void;
}
