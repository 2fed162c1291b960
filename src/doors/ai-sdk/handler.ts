import { ThoughtloopError } from "../../core/errors.ts";
import { isObject } from "../../core/json.ts";
import { type Agent, setupOf } from "../../runtime/agent.ts";
import { checkQueue } from "../../runtime/entries.ts";
import type { Reader } from "../conversation/reader.ts";
import type { Work } from "../conversation/work.ts";
import { jsonOf } from "../http/body.ts";
import { failureOf } from "../http/failure.ts";
import { Chat, type Door, type User } from "./chat.ts";
import { awaitsPage, watchFromPage } from "./disconnects.ts";
import { messagesOf, type Part, partsOf } from "./messages.ts";
import type { ChatHandlerOptions } from "./options.ts";
import { chatId, invalidRequest, wishOf } from "./request.ts";
import { streamResponse } from "./stream.ts";

const OPTIONS = [
  "authenticate",
  "history",
  "allowEdits",
  "stopOnDisconnect",
  "detach",
  "maxBodyBytes",
  "waitUntil",
  "onError",
] as const;

/**
 * The server side of the AI SDK's `useChat`. Mount it at a path and at everything below that path:
 *
 * - `POST /` takes a message, approvals or a regeneration, and streams the reply.
 * - `GET /ID` gives the chat's messages.
 * - `GET /ID/stream` streams the reply that is under way or paused, from its start. With `?always`, it streams one
 *   that has ended too, since it may have done so after the page got the messages.
 * - `POST /ID/stop` cancels it.
 */
export function chatHandler<Answer, Context>(
  agent: Agent<Answer, Context>,
  options: ChatHandlerOptions<Context> = {},
): (request: Request) => Promise<Response> {
  setupOf(agent);
  // Passed over, a misspelt `authenticate` would open every chat to everyone.
  const unknown = Object.keys(options).find((name) => !(OPTIONS as readonly string[]).includes(name));
  if (unknown) {
    const mend = `It takes ${OPTIONS.join(", ")}. The owner and the context come from authenticate.`;
    throw new ThoughtloopError("invalid-option", `chatHandler() has no option "${unknown}". ${mend}`);
  }
  const { stopOnDisconnect = true } = options;
  if (typeof stopOnDisconnect !== "boolean" && !(typeof stopOnDisconnect === "number" && stopOnDisconnect >= 0))
    throw new ThoughtloopError("invalid-option", "stopOnDisconnect must be true, false or a number of milliseconds.");
  if (options.detach) checkQueue(agent.journal);
  const door = { ...options, agent, working: new Map() } as Door;
  return (request) =>
    route(door, request).catch((error: unknown) => {
      // As plain text, since `useChat` makes the body its error's message.
      const { status, message } = failureOf(error, door.onError ?? console.error);
      return new Response(message, { status, headers: { "x-content-type-options": "nosniff" } });
    });
}

async function route(door: Door, request: Request): Promise<Response> {
  const user = await userOf(door, request);
  const [last, id] = new URL(request.url).pathname.split("/").filter(Boolean).reverse();
  const open = (given: unknown): Promise<Chat> => Chat.open(door, chatId(given), user);
  if (request.method === "GET")
    return last === "stream" ? reconnect(door, await open(id), request) : read(await open(last));
  if (request.method !== "POST") return new Response(null, { status: 405, headers: { allow: "GET, POST" } });
  if (last === "stop") {
    await (await open(id)).stop();
    return new Response(null, { status: 204 });
  }
  const body = await jsonOf(request, door.maxBodyBytes ?? 2 ** 26);
  if (!isObject(body)) throw invalidRequest("The body must be a JSON object, as useChat sends it.");
  return send(door, await open(body.id), body, request);
}

async function userOf({ authenticate }: Door, request: Request): Promise<User> {
  if (!authenticate) return {};
  const user = await authenticate(request);
  if (!user) throw new ThoughtloopError("unauthorized", "You are not signed in.");
  // Users whose id is missing by mistake would otherwise share their chats.
  if (typeof user.owner === "string" && user.owner) return user;
  throw new Error("authenticate must give { owner, context } with an owner that is text and not empty, or nothing.");
}

async function read({ reader }: Chat): Promise<Response> {
  await reader?.refresh();
  return Response.json(reader ? await messagesOf(reader) : [], { headers: { "cache-control": "no-store" } });
}

async function reconnect(door: Door, chat: Chat, request: Request): Promise<Response> {
  const { reader } = chat;
  const ending = reader?.state.ending;
  const isOver = ending && ending.status !== "paused" && !new URL(request.url).searchParams.has("always");
  if (!reader || (isOver && !awaitsPage(reader.state))) return new Response(null, { status: 204 });
  return reply(door, chat, request, await chat.attend(reader, request.signal));
}

async function send(door: Door, chat: Chat, body: Record<string, unknown>, request: Request): Promise<Response> {
  const wish = await wishOf(body);
  const { reader } = chat;
  let sent: Part[][] | undefined;
  if (reader && wish.type === "decide") {
    await reader.refresh(reader.lastOpening);
    sent = await partsOf(reader, reader.turn(reader.lastOpening));
  }
  return reply(door, chat, request, await chat.grant(wish, request.signal), sent);
}

function reply(door: Door, chat: Chat, request: Request, work: Work | undefined, sent?: Part[][]): Response {
  const reader = chat.reader as Reader;
  return streamResponse(
    {
      reader,
      work,
      sent,
      attend: () => chat.attend(reader, request.signal),
      // The work's own failure has been reported where it began.
      explain: (error) => failureOf(error, work?.isOver ? () => {} : (door.onError ?? console.error)).message,
      onWatch: (watched, dropped) => watchFromPage(watched, dropped, door),
    },
    request,
  );
}
