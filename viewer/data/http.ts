import { createParser } from "eventsource-parser";
import { hasCode, ThoughtloopError } from "../../src/core/errors.ts";
import type { LiveEvent } from "../../src/core/record/events.ts";
import type { Receipt, ServerInfo } from "../../src/doors/http/shapes.ts";
import { currentRoute, href } from "../route.ts";
import { recall, remember } from "./storage.ts";

const NO_TOKEN =
  "This page needs the server's token, which is new after a restart. Open the link that the server printed when it last started.";
/** A request that hangs, as over a sleep of the machine, would end the polling that waits for it. */
const READ_MS = 30_000;

/** Moves the token out of the address, so that a copied link does not carry it. No cookie: those reach every port. */
export function takeToken(): void {
  const { path, query } = currentRoute();
  const token = query.get("token");
  if (!token) return;
  remember("token", token);
  query.delete("token");
  history.replaceState(null, "", href(path, query));
}

let startCommand = "thoughtloop view";

export async function serverInfo(): Promise<ServerInfo> {
  const info = await get<ServerInfo>("info");
  startCommand = ["thoughtloop view", info.agent && "--agent FILE", info.journalFlag].filter(Boolean).join(" ");
  return info;
}

export const runPath = (id: string, rest: string): string => `runs/${encodeURIComponent(id)}/${rest}`;

export async function send(path: string, init: RequestInit = {}): Promise<Response> {
  const url = `${location.pathname.replace(/\/?$/, "/")}api/${path}`;
  const headers = { ...init.headers, authorization: `Bearer ${recall("token") ?? ""}` };
  const response = await fetch(url, { ...init, headers }).catch((cause: unknown) => {
    throw new ThoughtloopError(
      "offline",
      `The server does not answer. If it has stopped, start it again: ${startCommand}`,
      {
        cause,
      },
    );
  });
  if (response.ok) return response;
  if (response.status === 401) throw new ThoughtloopError("unauthorized", NO_TOKEN);
  const { error } = await response.json().catch(() => ({}));
  throw new ThoughtloopError(error?.code ?? "http", error?.message ?? `The server answered ${response.status}.`);
}

export async function get<Value>(path: string): Promise<Value> {
  return (await send(path, { signal: AbortSignal.timeout(READ_MS) })).json();
}

export async function post(path: string, body: object = {}): Promise<Receipt> {
  const headers = { "content-type": "application/json" };
  return (await send(path, { method: "POST", headers, body: JSON.stringify(body) })).json();
}

const unanswered = new Map<string, string>();

/** Starts or forks a run. The same request has the same id until it is answered, so trying again makes no second run. */
export async function create(path: string, body: object): Promise<string> {
  const request = path + JSON.stringify(body);
  const id =
    unanswered.get(request) ?? Array.from({ length: 12 }, () => Math.floor(Math.random() * 32).toString(32)).join("");
  unanswered.set(request, id);
  await post(path, { ...body, id }).catch((error: unknown) => hasCode(error, "run-exists") || Promise.reject(error));
  unanswered.delete(request);
  return id;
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
