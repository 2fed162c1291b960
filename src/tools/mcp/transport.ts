// The transport to a server: HTTP, or the stdio of a process that ends when ours does.
import { spawn } from "node:child_process";
import type { FetchLike, Transport } from "@modelcontextprotocol/client";
import { within } from "../../core/wait.ts";
import { proxyFor } from "../../net/proxy.ts";
import type { Server } from "./config.ts";

interface ServerTransport {
  transport: Transport;
  beforeClose?(): unknown;
  onEnded?(): void;
}

export async function openTransport(server: Server, onStderr: (text: string) => void): Promise<ServerTransport> {
  if ("url" in server) {
    const { SSEClientTransport, StreamableHTTPClientTransport } = await import("@modelcontextprotocol/client");
    const options = { requestInit: { headers: server.headers }, fetch: await proxiedFetch(server.url) };
    if (server.sse) return { transport: new SSEClientTransport(server.url, options) };
    const transport = new StreamableHTTPClientTransport(server.url, options);
    return {
      transport,
      beforeClose: () => Promise.allSettled([within(transport.terminateSession(), new AbortController().signal, 2000)]),
    };
  }
  const { StdioClientTransport } = await import("@modelcontextprotocol/client/stdio");
  const { command, args, env, cwd } = server;
  const transport = new StdioClientTransport({ command, args, env, cwd, stderr: "pipe" });
  transport.stderr?.on("data", (chunk) => onStderr(String(chunk)));
  let watchdog: ReturnType<typeof spawn> | undefined;
  const start = transport.start.bind(transport);
  transport.start = async () => {
    await start();
    watchdog = watch(transport.pid);
  };
  return { transport, beforeClose: () => watchdog?.stdin?.end(), onEnded: () => watchdog?.kill() };
}

async function proxiedFetch(url: URL): Promise<FetchLike | undefined> {
  const dispatcher = await proxyFor(url);
  if (!dispatcher) return undefined;
  // Node's own fetch has another version of undici, and may refuse this one's dispatcher.
  const { fetch } = await import("undici");
  return (to, init) => (fetch as unknown as FetchLike)(to, Object.assign({ dispatcher }, init));
}

// The watchdog's input closes however our process ends, even by kill -9. The server gets a second to exit. Then it is
// killed, along with whatever a wrapper such as npx started.
const WATCHDOG = `
tree() { echo "$1"; for child in $(cat /proc/"$1"/task/*/children || pgrep -P "$1"); do tree "$child"; done; }
read -r _; all=$(tree "$1"); sleep 1; kill $all && sleep 1; kill -9 $all`;

function watch(pid: number | null): ReturnType<typeof spawn> | undefined {
  if (!pid || process.platform === "win32") return undefined;
  const watchdog = spawn("/bin/sh", ["-c", WATCHDOG, "watchdog", String(pid)], {
    stdio: ["pipe", "ignore", "ignore"],
    detached: true,
  });
  watchdog.on("error", () => {}).unref();
  watchdog.stdin.on("error", () => {});
  return watchdog;
}
