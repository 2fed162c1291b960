// The AI SDK's own chat, without React, talking to a handler in this process.
import { Chat } from "@ai-sdk/react";
import { DefaultChatTransport, isToolUIPart, lastAssistantMessageIsCompleteWithApprovalResponses } from "ai";
import { expect } from "vitest";

const API = "http://127.0.0.1/api/chat";

export function browser(handler, { id = "chat", user = "ann" } = {}) {
  const fetch = (url, init) => handler(new Request(url, { ...init, headers: { ...init?.headers, user } }));
  const transport = new DefaultChatTransport({ api: API, fetch });
  const stored = async () => (await fetch(`${API}/${id}`)).json();
  const open = (messages = []) =>
    new Chat({ id, messages, transport, sendAutomaticallyWhen: lastAssistantMessageIsCompleteWithApprovalResponses });
  const headers = { "content-type": "application/json" };
  return {
    chat: open(),
    transport,
    stored,
    reload: async () => open(await stored()),
    get: (path) => fetch(`${API}/${path}`),
    post: (body, path = "") => fetch(API + path, { method: "POST", headers, body: JSON.stringify({ id, ...body }) }),
  };
}

export const toolParts = (chat) => chat.lastMessage.parts.filter(isToolUIPart);

/** Each message's parts, as short lines. */
export const outline = (messages) =>
  messages.map(({ parts }) =>
    parts.flatMap((part) => {
      if (isToolUIPart(part)) return `${part.type} ${JSON.stringify(part.input)} ${part.state}`;
      return part.type === "step-start" ? [] : `${part.type} ${part.text ?? part.filename ?? part.url}`;
    }),
  );

export const shown = (chat) => outline(chat.messages).at(-1);
export const until = (check) => expect.poll(check, { interval: 5, timeout: 10_000 });

/** Responds to every request, and waits for the reply that the chat then asks for. */
export async function respond(chat, ...responses) {
  const asked = toolParts(chat).filter(({ state }) => state === "approval-requested");
  expect(asked).toHaveLength(responses.length);
  let hasSent = false;
  const unwatch = chat["~registerStatusCallback"](() => (hasSent = true));
  for (const [index, response] of responses.entries())
    await chat.addToolApprovalResponse({ id: asked[index].approval.id, ...response });
  await until(() => hasSent && ["ready", "error"].includes(chat.status)).toBe(true);
  unwatch();
}
