import type { Message } from "../core/contracts/model.ts";
import type { Turn } from "../core/contracts/protocol.ts";
import { NO_REPLY } from "./wording.ts";

/** An assistant message without tool calls. Signed reasoning goes back only with the unchanged text of its reply. */
export function assistantMessage(text: string, own: Turn["own"]): Message {
  const native = own?.said === own?.reply.text ? own?.reply.native : undefined;
  if (native === undefined) return { role: "assistant", text: text.trim() ? text : NO_REPLY };
  return { role: "assistant", text, native, ...(own?.rebased && { rebased: true }) };
}
