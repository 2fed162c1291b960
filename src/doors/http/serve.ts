import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { getRequestListener } from "@hono/node-server";
import { hasCode, messageOf, ThoughtloopError } from "../../core/errors.ts";
import { createHandler } from "./handler.ts";
import type { HandlerOptions } from "./options.ts";

/** Long enough for a browser to start. */
const TICKET_MS = 60_000;

export interface ServeOptions<Answer = unknown, Context = unknown>
  extends Omit<HandlerOptions<Answer, Context>, "token" | "basePath"> {
  /** The port on `127.0.0.1`. Default: any free port. */
  port?: number;
  /** The bearer token, as in `HandlerOptions`. Default: a new random token. */
  token?: string;
}

export interface Server {
  /** Such as `http://127.0.0.1:7327`. */
  url: string;
  /** The bearer token that the API requires. */
  token: string;
  /** A link to the viewer, at a run if one is given. The link contains the token. */
  link(runId?: string): string;
  /** A link without the token that works once, within a minute. For a browser's command line, which other users can read. */
  singleUseLink(runId?: string): string;
  /** Stops listening and cancels the runs in flight, which can be resumed later. The journal stays open. */
  close(): Promise<void>;
}

/** Serves the viewer and the API, on loopback only. */
export async function serve<Answer, Context>(options: ServeOptions<Answer, Context>): Promise<Server> {
  const { port = 0, token = randomBytes(24).toString("base64url"), ...rest } = options;
  const handler = createHandler({ ...rest, token });
  const tickets = new Map<string, string>();
  const answer = (request: Request): Response | Promise<Response> => {
    const location = tickets.get(request.url);
    tickets.delete(request.url);
    return location
      ? new Response(null, { status: 303, headers: { location, "cache-control": "no-store" } })
      : handler.fetch(request);
  };
  const server = createServer(getRequestListener(answer, { overrideGlobalObjects: false }));
  try {
    await once(server.listen({ port, host: "127.0.0.1", backlog: 2048 }), "listening");
  } catch (cause) {
    if (hasCode(cause, "EADDRINUSE"))
      throw new ThoughtloopError("port-in-use", `Port ${port} is in use. Choose another.`, { cause });
    throw new ThoughtloopError("invalid-port", `Cannot listen on port ${port} (${messageOf(cause)}). Choose another.`, {
      cause,
    });
  }
  const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  const link: Server["link"] = (runId) =>
    `${url}/#/${runId ? `runs/${encodeURIComponent(runId)}` : ""}?token=${encodeURIComponent(token)}`;
  return {
    url,
    token,
    link,
    singleUseLink(runId) {
      const ticket = `${url}/?ticket=${randomBytes(24).toString("base64url")}`;
      tickets.set(ticket, link(runId));
      setTimeout(() => tickets.delete(ticket), TICKET_MS).unref();
      return ticket;
    },
    async close() {
      const closed = new Promise((resolve) => server.close(resolve));
      await handler.close();
      // Long enough for streams to send their last events, which a client that has stopped reading would never take.
      const grace = setTimeout(() => server.closeAllConnections(), 100);
      await closed;
      clearTimeout(grace);
    },
  };
}
