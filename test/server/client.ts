import { createParser } from "eventsource-parser";
import { onTestFinished } from "vitest";
import { createHandler } from "../../src/doors/http/index.ts";

export const TOKEN = "a-token-for-the-tests";

/** Calls a handler directly, with no socket. */
export function clientOf(options) {
  const errors = [];
  const handler = createHandler({ token: TOKEN, onError: (error) => errors.push(error), ...options });
  onTestFinished(() => handler.close());
  const raw = (path, { headers, ...init } = {}) =>
    handler.fetch(
      new Request(`http://localhost:7327${path}`, {
        ...init,
        headers: { authorization: `Bearer ${TOKEN}`, ...headers },
      }),
    );
  const read = async (response) => ({ status: response.status, body: await response.json() });
  const get = (path, headers) => raw(`/api${path}`, { headers }).then(read);
  const post = (path, body = {}, headers = {}) =>
    raw(`/api${path}`, {
      method: "POST",
      headers: { "content-type": "application/json", ...headers },
      body: typeof body === "string" ? body : JSON.stringify(body),
    }).then(read);
  const result = async (id) => (await get(`/runs/${id}?waitMs=30000`)).body.result;
  return { handler, raw, get, post, result, errors };
}

export async function* messagesOf(response) {
  const messages = [];
  const parser = createParser({ onEvent: ({ id, data }) => messages.push({ id, ...JSON.parse(data) }) });
  for await (const text of response.body.pipeThrough(new TextDecoderStream())) {
    parser.feed(text);
    yield* messages.splice(0);
  }
}

export async function all(messages) {
  const seen = [];
  for await (const message of messages) seen.push(message);
  return seen;
}

/** Replies that the test lets out one at a time. */
export function gated(replies) {
  const opens = [];
  const gates = replies.map(() => new Promise((resolve) => opens.push(resolve)));
  return {
    script: (_, index) => gates[index].then(() => replies[index]),
    release: (count = 1) => opens.splice(0, count).map((open) => open()),
  };
}
