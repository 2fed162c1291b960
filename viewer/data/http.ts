import { createParser } from "eventsource-parser";
import { ThoughtloopError } from "../../src/core/errors.ts";
import type { LiveEvent } from "../../src/core/record/events.ts";
import type { Receipt } from "../../src/doors/http/shapes.ts";
import { currentRoute, href } from "../route.ts";
import { recall, remember } from "./storage.ts";

/** Moves the token out of the address, so that a copied link does not carry it. No cookie: those reach every port. */
export function takeToken(): void {
  const { path, query } = currentRoute();
  const token = query.get("token");
  if (!token) return;
  remember("token", token);
  query.delete("token");
  history.replaceState(null, "", href(path, query));
}

export const runPath = (id: string, rest: string): string => `runs/${encodeURIComponent(id)}/${rest}`;

export async function send(path: string, init: RequestInit = {}): Promise<Response> {
  const url = `${location.pathname.replace(/\/?$/, "/")}api/${path}`;
  const headers = { ...init.headers, authorization: `Bearer ${recall("token") ?? ""}` };
  const response = await fetch(url, { ...init, headers }).catch((cause: unknown) => {
    throw new ThoughtloopError("offline", "The server does not answer. Start it again with: thoughtloop view", {
      cause,
    });
  });
  if (response.ok) return response;
  const { error } = await response.json().catch(() => ({}));
  throw new ThoughtloopError(error?.code ?? "http", error?.message ?? `The server answered ${response.status}.`);
}

export async function get<Value>(path: string): Promise<Value> {
  return (await send(path)).json();
}

export async function post(path: string, body: object = {}): Promise<Receipt> {
  const headers = { "content-type": "application/json" };
  return (await send(path, { method: "POST", headers, body: JSON.stringify(body) })).json();
}

/** `EventSource` cannot send the token, so the stream is read with `fetch`. */
export async function stream(
  id: string,
  afterSeq: number,
  signal: AbortSignal,
  onEvent: (event: LiveEvent) => void,
): Promise<void> {
  const response = await send(runPath(id, "stream"), { signal, headers: { "last-event-id": String(afterSeq) } });
  const parser = createParser({ onEvent: ({ data }) => onEvent(JSON.parse(data)) });
  await response.body?.pipeThrough(new TextDecoderStream()).pipeTo(new WritableStream({ write: parser.feed }));
}
