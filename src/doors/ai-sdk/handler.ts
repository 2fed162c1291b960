import { ThoughtloopError } from "../../core/errors.ts";
import { isObject } from "../../core/json.ts";
import { type Agent, setupOf } from "../../runtime/agent.ts";
import { checkQueue } from "../../runtime/entries.ts";
import type { Reader } from "../conversation/reader.ts";
import type { Work } from "../conversation/work.ts";
import { jsonOf } from "../http/body.ts";
import { failureOf } from "../http/failure.ts";
import { Chat, type Shared, type User } from "./chat.ts";
import { awaitsPage, watchFromPage } from "./disconnects.ts";
import { messagesOf, type Part, partsOf } from "./messages.ts";
import type { ChatHandlerOptions } from "./options.ts";
import { chatId, intentOf, invalidRequest } from "./request.ts";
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
 * - `GET /ID` returns the chat's messages, for `useChat({ messages })`.
 * - `GET /ID/stream` serves `useChat({ resume: true })`, from any process. It streams the running or paused reply from
 *   its start, and resumes a turn that a crash interrupted. With `?always` it also streams a reply that has ended, in
 *   case the reply ended just after the page loaded the messages.
 * - `POST /ID/stop` cancels the turn at once. So does a new message.
 *
 * The journal holds the history. Only the text, files and approvals of the request's last message are read, and files
 * must be `data:` URLs. A pause becomes a tool approval request: `approval.descriptor.why` is `approval`, `question` or
 * `outcome-unknown`, and `approval.requestReason` is the question or the warnings.
 *
 * A regeneration or an edit forks the run as `ID:2`, `ID:3` and so on. The model is told which irreversible calls the
 * replaced reply made, and a new call of the same tool comes with a warning. A pattern's turn cannot be forked.
 */
export function chatHandler<Answer, Context>(
  agent: Agent<Answer, Context>,
  options: ChatHandlerOptions<Context> = {},
): (request: Request) => Promise<Response> {
  setupOf(agent);
  // An error, not a warning: a misspelt `authenticate` would open every chat to everyone.
  const unknown = Object.keys(options).find((name) => !(OPTIONS as readonly string[]).includes(name));
  if (unknown) {
    const hint = `It takes ${OPTIONS.join(", ")}. The owner and the context come from authenticate.`;
    throw new ThoughtloopError("invalid-option", `chatHandler() has no option "${unknown}". ${hint}`);
  }
  const { stopOnDisconnect = true } = options;
  if (typeof stopOnDisconnect !== "boolean" && !(typeof stopOnDisconnect === "number" && stopOnDisconnect >= 0))
    throw new ThoughtloopError("invalid-option", "stopOnDisconnect must be true, false or a number of milliseconds.");
  if (options.detach) checkQueue(agent.journal);
  const shared = { ...options, agent, working: new Map() } as Shared;
  return (request) =>
    route(shared, request).catch((error: unknown) => {
      // As plain text, since `useChat` makes the body its error's message.
      const { status, message } = failureOf(error, shared.onError ?? console.error);
      return new Response(message, { status, headers: { "x-content-type-options": "nosniff" } });
    });
}

async function route(shared: Shared, request: Request): Promise<Response> {
  const user = await userOf(shared, request);
  const [last, id] = new URL(request.url).pathname.split("/").filter(Boolean).reverse();
  const open = (given: unknown): Promise<Chat> => Chat.open(shared, chatId(given), user);
  if (request.method === "GET")
    return last === "stream" ? reconnect(shared, await open(id), request) : read(await open(last));
  if (request.method !== "POST") return new Response(null, { status: 405, headers: { allow: "GET, POST" } });
  if (last === "stop") {
    await (await open(id)).stop();
    return new Response(null, { status: 204 });
  }
  const body = await jsonOf(request, shared.maxBodyBytes ?? 2 ** 26);
  if (!isObject(body)) throw invalidRequest("The body must be a JSON object, as useChat sends it.");
  return send(shared, await open(body.id), body, request);
}

async function userOf({ authenticate }: Shared, request: Request): Promise<User> {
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

async function reconnect(shared: Shared, chat: Chat, request: Request): Promise<Response> {
  const { reader } = chat;
  const ending = reader?.state.ending;
  const isOver = ending && ending.status !== "paused" && !new URL(request.url).searchParams.has("always");
  if (!reader || (isOver && !awaitsPage(reader.state))) return new Response(null, { status: 204 });
  return reply(shared, chat, request, await chat.attach(reader, request.signal));
}

async function send(shared: Shared, chat: Chat, body: Record<string, unknown>, request: Request): Promise<Response> {
  const intent = await intentOf(body);
  const { reader } = chat;
  let sent: Part[][] | undefined;
  if (reader && intent.type === "decide") {
    await reader.refresh(reader.lastTurnStart);
    sent = await partsOf(reader, reader.turn(reader.lastTurnStart));
  }
  return reply(shared, chat, request, await chat.perform(intent, request.signal), sent);
}

function reply(shared: Shared, chat: Chat, request: Request, work: Work | undefined, sent?: Part[][]): Response {
  const reader = chat.reader as Reader;
  return streamResponse(
    {
      reader,
      work,
      sent,
      attach: () => chat.attach(reader, request.signal),
      // The work's own failure has been reported where it began.
      explain: (error) => failureOf(error, work?.isOver ? () => {} : (shared.onError ?? console.error)).message,
      onWatch: (watched, dropped) => watchFromPage(watched, dropped, shared),
    },
    request,
  );
}
