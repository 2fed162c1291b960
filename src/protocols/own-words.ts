import { clip } from "../core/json.ts";
import type { Turn } from "../core/protocol.ts";

/** Servers refuse an empty message, and some refuse two of the user's in a row. */
export const NO_REPLY = "(no reply)";

const MAX_BROKEN_REPLY_CHARS = 2000;

/** A reply that ran into the token limit would fill the context, so only its start goes back. */
export function ownWords({ reply, said }: NonNullable<Turn["own"]>): string {
  return reply.stop === "end" ? said : clip(said, MAX_BROKEN_REPLY_CHARS);
}
