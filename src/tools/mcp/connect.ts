import { spawn } from "node:child_process";
import { existsSync } from "node:fs";
import type { Client, Transport } from "@modelcontextprotocol/client";
import { hasCode, messageOf, ThoughtloopError } from "../../core/errors.ts";
import { clip } from "../../core/json.ts";
import { within } from "../../core/wait.ts";
import { loadOptional } from "../../package/optional.ts";
import { ownManifest } from "../../package/own-package.ts";
import { redactor } from "../../text/secrets.ts";
import type { Server } from "./config.ts";

export type Listed = Awaited<ReturnType<Client["listTools"]>>["tools"][number];

export interface Connection {
  server: Server;
  client: Client;
  tools: Listed[];
  hasEnded(): boolean;
  redact(text: string): string;
  /** A failure in words, with the last that the server said on standard error. */
  explain(error: unknown): string;
  close(): Promise<void>;
}

const NEED = { for: "MCP", install: "@modelcontextprotocol/client" };
/** `npx` may have to download the server first. */
const START_MS = 60_000;

export async function connect(server: Server, signal: AbortSignal): Promise<Connection> {
  const { Client } = await loadOptional(() => import("@modelcontextprotocol/client"), NEED);
  const { version } = ownManifest();
  const client = new Client({ name: "thoughtloop", version });
  const redact = redactor(server.secrets);
  let [said, ended] = ["", false];
  const link = await linkTo(server, (text) => {
    said = (said + text).slice(-4000);
  });
  client.onclose = () => {
    ended = true;
    link.onEnded?.();
  };
  const explain = (error: unknown): string => {
    const cause = error instanceof Error && error.cause instanceof Error ? ` (${error.cause.message})` : "";
    const last = messageOf(said.trim() || " ")
      .slice(-400)
      .trim();
    const text = `${clip(messageOf(error), 400)}${cause}${last && `. It last said: ${last}`}`;
    return redact(text).replace(/\s+/g, " ").replace(/\.$/, "");
  };
  const close = async (): Promise<void> => {
    await link.beforeClose?.();
    await client.close();
  };
  try {
    await within(client.connect(link.transport), signal, START_MS);
    const tools = client.getServerCapabilities()?.tools ? await within(listTools(client), signal, START_MS) : [];
    return { server, client, tools, hasEnded: () => ended, redact, explain, close };
  } catch (cause) {
    await close();
    const why = hasCode(cause, "ENOENT") && "command" in server ? missing(server) : explain(cause);
    throw new ThoughtloopError(
      "mcp-failed",
      `The MCP server "${server.name}" did not start: ${why}. Check its entry, or set "disabled": true.`,
      { cause },
    );
  }
}

function missing({ command, cwd }: { command: string; cwd?: string }): string {
  return cwd && !existsSync(cwd) ? `there is no folder ${cwd}` : `there is no program ${command}`;
}

async function listTools(client: Client): Promise<Listed[]> {
  const tools: Listed[] = [];
  const seen = new Set<string | undefined>();
  for (let cursor: string | undefined; !seen.has(cursor); ) {
    seen.add(cursor);
    const page = await client.listTools(cursor ? { cursor } : undefined);
    tools.push(...page.tools);
    cursor = page.nextCursor;
  }
  return tools;
}

interface Link {
  transport: Transport;
  beforeClose?(): unknown;
  onEnded?(): void;
}

async function linkTo(server: Server, onStderr: (text: string) => void): Promise<Link> {
  if ("url" in server) {
    const { SSEClientTransport, StreamableHTTPClientTransport } = await import("@modelcontextprotocol/client");
    const options = { requestInit: { headers: server.headers } };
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

// Its input closes however we end, by kill -9 too. The server gets a second to notice; then it goes, with whatever a
// wrapper such as npx started.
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
