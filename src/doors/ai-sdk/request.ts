// What a request from `useChat` asks for. Of its messages, only the last one's text, files and approvals are read.
import { ThoughtloopError } from "../../core/errors.ts";
import { clip, isObject, type Json } from "../../core/json.ts";
import type { Message } from "../conversation/turns.ts";

export interface Approval {
  id: string;
  approved: boolean;
  reason?: string;
  input?: Json;
}

/** A turn's place: `count` user messages after the reply with the id `after`, or after the beginning. */
export interface Place {
  after?: string;
  count: number;
}

export type Intent =
  | { type: "send"; message: Message }
  | { type: "edit"; message: Message; place: Place }
  | { type: "regenerate"; message: Message; place?: Place; messageId?: string }
  | { type: "decide"; approvals: Approval[] };

interface Sent {
  id?: unknown;
  role: string;
  parts: Record<string, unknown>[];
}

/** The types that browsers give a log, a CSV file on Windows and a TypeScript file. Binary content is still refused. */
const UNSURE_TYPES = ["", "application/octet-stream", "application/vnd.ms-excel", "video/mp2t"];

export const invalidRequest = (cause: string) => new ThoughtloopError("invalid-request", cause);

/** Stricter than a run's id, whose other characters could name a child or fork of another chat. */
export function chatId(given: unknown): string {
  if (typeof given === "string" && /^\w[\w-]{0,99}$/.test(given)) return given;
  throw invalidRequest(`A chat needs an id of up to 100 letters, digits, "_" and "-" that does not start with "-".`);
}

export async function intentOf({ messages, trigger, messageId, inputs }: Record<string, unknown>): Promise<Intent> {
  const last = Array.isArray(messages) && messages.every(isSent) ? messages.at(-1) : undefined;
  if (!last) throw invalidRequest('The body needs "messages", each with a role and parts, as useChat sends them.');
  if (last.role === "assistant") return { type: "decide", approvals: approvalsIn(last, inputs) };
  if (last.role !== "user") throw invalidRequest("The last message must be the user's, or hold their approvals.");

  const all = messages as Sent[];
  const message = await messageIn(last);
  const named = typeof messageId === "string" ? messageId : undefined;
  if (trigger === "regenerate-message") {
    // A transport may send the last message alone, which then says nothing about its place.
    return { type: "regenerate", message, messageId: named, place: all.length > 1 || named ? placeOf(all) : undefined };
  }
  return named && named === last.id ? { type: "edit", message, place: placeOf(all) } : { type: "send", message };
}

const isSent = (message: unknown): message is Sent =>
  isObject(message) &&
  typeof message.role === "string" &&
  Array.isArray(message.parts) &&
  message.parts.every(isObject);

function placeOf(messages: Sent[]): Place {
  const index = messages.findLastIndex(({ role }) => role === "assistant");
  const count = messages.slice(index + 1).filter(({ role }) => role === "user").length;
  return { after: index < 0 ? undefined : String(messages[index]?.id), count };
}

function approvalsIn({ parts }: Sent, inputs: unknown): Approval[] {
  return parts.flatMap(({ state, approval }) => {
    if (state !== "approval-responded" || !isObject(approval)) return [];
    const { id, approved, reason } = approval;
    if (typeof id !== "string" || typeof approved !== "boolean") return [];
    const input = isObject(inputs) && Object.hasOwn(inputs, id) ? (inputs[id] as Json) : undefined;
    return { id, approved, reason: typeof reason === "string" ? reason : undefined, input };
  });
}

async function messageIn({ parts }: Sent): Promise<Message> {
  const attachments = await Promise.all(parts.filter(({ type }) => type === "file").map(attachmentOf));
  const text = parts
    .flatMap(({ type, text }) => (type === "text" && typeof text === "string" ? text : []))
    .join("\n\n");
  if (text.trim()) return { text, attachments };
  if (attachments.length === 0) throw invalidRequest("The message is empty. Write something, or attach a file.");
  return { text: `Attached: ${attachments.map(({ name, mediaType }) => name ?? mediaType).join(", ")}`, attachments };
}

async function attachmentOf({ url, mediaType, filename }: Record<string, unknown>): Promise<Message["attachments"][0]> {
  const name = typeof filename === "string" ? filename : undefined;
  const unreadable = invalidRequest(
    `The file ${clip(name ?? "in the message", 100)} must be a valid data: URL. The server fetches no links.`,
  );
  if (typeof url !== "string" || !url.startsWith("data:")) throw unreadable;
  const response = await fetch(url).catch(() => Promise.reject(unreadable));
  const label = typeof mediaType === "string" ? mediaType : "";
  const type = UNSURE_TYPES.includes(label) && !/\.(pdf|png|jpe?g|gif|webp)$/i.test(name ?? "") ? "text/plain" : label;
  return { data: new Uint8Array(await response.arrayBuffer()), mediaType: type, ...(name && { name }) };
}
