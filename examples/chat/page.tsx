import { useChat } from "@ai-sdk/react";
import { DefaultChatTransport, generateId, lastAssistantMessageIsCompleteWithApprovalResponses } from "ai";
import { type SubmitEvent, useEffect, useRef } from "react";
import { createRoot } from "react-dom/client";
import { type ChatMessage, Message } from "./message.tsx";

declare const MODEL: string;

// The address holds the chat's id, and the server all else.
const id = new URLSearchParams(location.search).get("chat") ?? generateId();
history.replaceState(null, "", `?${new URLSearchParams({ chat: id })}`);
const api = `/api/chat/${encodeURIComponent(id)}`;

// The server has the history, so the last two messages are enough: what is new, and where it belongs.
const transport = new DefaultChatTransport<ChatMessage>({
  prepareSendMessagesRequest: ({ id, messages, trigger, messageId }) => ({
    body: { id, trigger, messageId, messages: messages.slice(-2) },
  }),
  // The reply may end between the request for the messages and this one.
  prepareReconnectToStreamRequest: () => ({ api: `${api}/stream?always` }),
});

async function stored(): Promise<ChatMessage[]> {
  const response = await fetch(api);
  if (!response.ok) throw new Error(await response.text());
  return response.json();
}

function Chat({ earlier }: { earlier: ChatMessage[] }) {
  const { messages, status, error, sendMessage, regenerate, addToolApprovalResponse } = useChat({
    id,
    transport,
    messages: earlier,
    resume: true,
    sendAutomaticallyWhen: lastAssistantMessageIsCompleteWithApprovalResponses,
  });
  const isBusy = status === "submitted" || status === "streaming";
  const last = messages.at(-1);
  const end = useRef<HTMLDivElement>(null);
  useEffect(() => void (last && end.current?.scrollIntoView()), [last]);

  function send(event: SubmitEvent<HTMLFormElement>) {
    event.preventDefault();
    const form = event.currentTarget;
    const text = String(new FormData(form).get("text"));
    const files = form.querySelector<HTMLInputElement>("[type=file]")?.files ?? undefined;
    if (isBusy || !(text.trim() || files?.length)) return;
    void sendMessage({ text, files });
    form.reset();
  }

  return (
    <>
      <header>
        <h1>Kitchen shop support</h1>
        <span>{MODEL}</span>
        <a href="/">New chat</a>
      </header>
      <main aria-live="polite">
        {messages.length === 0 && <p className="note">Ask for a refund of order 1042, or attach its receipt.</p>}
        {messages.map((message) => (
          <Message
            key={message.id}
            message={message}
            respond={message === last ? addToolApprovalResponse : undefined}
          />
        ))}
        {isBusy && <p className="note">Working…</p>}
        {error && error.message !== last?.metadata?.report && <p role="alert">{error.message}</p>}
        {last && !isBusy && (
          <button type="button" className="quiet" onClick={() => regenerate()}>
            Regenerate
          </button>
        )}
        <div ref={end} />
      </main>
      <form onSubmit={send} aria-label="New message">
        <input name="text" aria-label="Message" placeholder="Write a message" autoComplete="off" />
        {isBusy && (
          <button
            type="button"
            disabled={last?.role !== "assistant"}
            onClick={() => fetch(`${api}/stop`, { method: "POST" })}
          >
            Stop
          </button>
        )}
        {!isBusy && (
          <button type="submit" className="primary">
            Send
          </button>
        )}
        <input type="file" aria-label="Attach files" multiple />
      </form>
    </>
  );
}

const root = createRoot(document.querySelector("#app") as Element);
stored().then(
  (earlier) => root.render(<Chat earlier={earlier} />),
  (error: Error) => root.render(<p role="alert">{error.message}</p>),
);
