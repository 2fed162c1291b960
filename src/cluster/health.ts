import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { messageOf, ThoughtloopError } from "../core/errors.ts";
import type { Worker } from "./worker.ts";

/**
 * Serves `worker.health()` at `GET /health`: 200 while the worker takes runs, and 503 while it stops or has no database.
 * `host` defaults to 127.0.0.1, and port 0 picks a free port.
 */
export async function serveHealth(
  worker: Pick<Worker, "health">,
  { port, host = "127.0.0.1" }: { port: number; host?: string },
): Promise<{ port: number; close(): Promise<void> }> {
  const server = createServer((request, response) => {
    if (request.url?.split("?")[0] !== "/health") return void response.writeHead(404).end();
    const health = worker.health();
    const headers = { "content-type": "application/json", "cache-control": "no-store" };
    response.writeHead(health.status === "ok" ? 200 : 503, headers).end(JSON.stringify(health));
  });
  try {
    await once(server.listen(port, host), "listening");
  } catch (cause) {
    const message = `The health endpoint cannot listen: ${messageOf(cause)}. Choose another port or host.`;
    throw new ThoughtloopError("port-unavailable", message, { cause });
  }
  return {
    port: (server.address() as AddressInfo).port,
    async close() {
      server.close().closeAllConnections();
      await once(server, "close");
    },
  };
}
