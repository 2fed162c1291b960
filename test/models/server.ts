import { once } from "node:events";
import { createServer, type IncomingHttpHeaders, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { onTestFinished } from "vitest";
import type { Message, ModelRequest } from "../../src/core/contracts/model.ts";
import { createModel, type Model, type ModelOptions, tool } from "../../src/index.ts";

// biome-ignore lint/suspicious/noExplicitAny: a test reads whatever it expects of a request
export type Body = any;
export interface Seen {
  path: string;
  headers: IncomingHttpHeaders;
  raw: string;
  body: Body;
}
export type Answer = (response: ServerResponse, seen: Seen) => unknown;

/** A scripted server on loopback. POSTs get the answers in turn, the last for ever; `routes` answers by path. */
export async function serve(answers: Answer[], routes: Record<string, Answer> = {}) {
  const requests: Seen[] = [];
  let connections = 0;
  const server = createServer(async (request, response) => {
    const raw = Buffer.concat(await request.toArray()).toString();
    const seen = { path: request.url ?? "", headers: request.headers, raw, body: raw ? JSON.parse(raw) : undefined };
    const route = routes[seen.path];
    if (route || !/(completions|messages|responses)(\?|$)/.test(seen.path))
      return (route ?? json({}, 404))(response, seen);
    return answers[Math.min(requests.push(seen), answers.length) - 1]?.(response, seen);
  });
  server.on("connection", () => connections++);
  await once(server.listen(0, "127.0.0.1"), "listening");
  const close = () => {
    server.closeAllConnections();
    server.close();
  };
  onTestFinished(close);
  const { port } = server.address() as AddressInfo;
  const baseUrl = `http://127.0.0.1:${port}/v1`;
  const model = (spec = "openai-compatible:m", options: ModelOptions = {}) =>
    createModel(spec, { baseUrl, apiKey: KEY, ...options });
  return {
    baseUrl,
    port,
    requests,
    model,
    close,
    connections: () => connections,
    body: (at: number): Body => requests[at]?.body,
  };
}

export const KEY = "key-for-these-tests";

export const json =
  (value: unknown, status = 200, headers = {}): Answer =>
  (response) =>
    response.writeHead(status, { "content-type": "application/json", ...headers }).end(JSON.stringify(value));

export const refusal = (status: number, message: string, rest = {}, headers = {}) =>
  json({ error: { message, ...rest } }, status, headers);

export const frames = (events: unknown[]) =>
  events.map((event) => `data: ${typeof event === "string" ? event : JSON.stringify(event)}\n\n`).join("");

export const stream =
  (...events: unknown[]): Answer =>
  (response) =>
    response.writeHead(200, { "content-type": "text/event-stream" }).end(frames(events));

export const delta = (value: object, finish_reason: string | null = null) => ({
  choices: [{ index: 0, delta: value, finish_reason }],
});
export const fragment = (index: number | undefined, id: string | undefined, name: string | undefined, input: unknown) =>
  delta({ tool_calls: [{ index, id, function: { name, arguments: input } }] });
export const says = (content: string) => stream(delta({ content }), delta({}, "stop"), "[DONE]");
export const calls = (name: string, input: object, id = "call_1") =>
  stream(fragment(0, id, name, JSON.stringify(input)), delta({}, "tool_calls"), "[DONE]");

export const HELLO: Message = { role: "user", text: "Hello" };
export const PORT_INPUT = { type: "object", properties: { port: { type: "string" } }, required: ["port"] };
export const TIDE = { name: "tide", description: "Give the next high water.", input: PORT_INPUT };
export const PICTURE = { mediaType: "image/png", data: "aGVsbG8=" };
export const tide = tool({ ...TIDE, risk: "read", run: ({ port }) => `High water at ${port} is at noon.` });

export const live = () => ({ signal: new AbortController().signal });
export const ask = (model: Model, request: Partial<ModelRequest> = {}) =>
  model.generate({ system: "Be brief.", messages: [HELLO], ...request }, live());

/** Two calls, the first of which gave an image. */
export const WITH_IMAGE: Message[] = [
  HELLO,
  { role: "assistant", text: "", calls: ["a", "b"].map((id) => ({ id, name: "tide", arguments: "{}" })) },
  { role: "tool", id: "a", name: "tide", text: "A chart.", images: [PICTURE] },
  { role: "tool", id: "b", name: "tide", text: "No such port.", isError: true },
];
