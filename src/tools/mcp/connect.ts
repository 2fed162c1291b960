import { existsSync } from "node:fs";
import type { CallToolResult, Client, jsonSchemaValidator, Tool as Listed } from "@modelcontextprotocol/client";
import { hasCode, messageOf, ThoughtloopError } from "../../core/errors.ts";
import { clip } from "../../core/json.ts";
import { jsonValidator } from "../../core/validation/json-schema.ts";
import { within } from "../../core/wait.ts";
import { loadOptional } from "../../package/optional.ts";
import { ownManifest } from "../../package/own-package.ts";
import { redactor } from "../../text/secrets.ts";
import type { Server } from "./config.ts";
import { openTransport } from "./transport.ts";

export interface Connection {
  server: Server;
  tools: Listed[];
  call(...args: Parameters<Client["callTool"]>): Promise<CallToolResult>;
  hasEnded(): boolean;
  redact(text: string): string;
  /** A failure in words, with the last that the server said on standard error. */
  explain(error: unknown): string;
  close(): Promise<void>;
}

interface Session {
  client: Client;
  tools: Listed[];
  hasEnded: boolean;
  /** Whether a failure means that the server has forgotten the session, and so did nothing. */
  isLost(error: unknown): boolean;
  close(): Promise<void>;
}

const NEED = { for: "MCP", install: "@modelcontextprotocol/client" };
/** `npx` may have to download the server first. */
const START_MS = 60_000;

/** The client's own validator cannot read many patterns that servers in other languages write. */
const outputValidator: jsonSchemaValidator = {
  getValidator<Value>(schema: object) {
    const issuesOf = jsonValidator(schema);
    return (value: unknown) => {
      const errorMessage = issuesOf(value)
        ?.map((issue) => issue.join(": "))
        .join("; ");
      return errorMessage === undefined
        ? { valid: true, data: value as Value, errorMessage }
        : { valid: false, data: undefined, errorMessage };
    };
  },
};

export async function connect(server: Server, signal: AbortSignal): Promise<Connection> {
  const { ProtocolError } = await loadOptional(() => import("@modelcontextprotocol/client"), NEED);
  const redact = redactor(server.secrets);
  let stderr = "";
  const onStderr = (text: string): void => {
    stderr = (stderr + text).slice(-4000);
  };
  const explain = (error: unknown): string => {
    const cause = error instanceof Error && error.cause instanceof Error ? ` (${error.cause.message})` : "";
    const last = messageOf(stderr.trim() || " ")
      .slice(-400)
      .trim();
    const text = `${clip(messageOf(error), 400)}${cause}${last && `. It last said: ${last}`}`;
    return redact(text).replace(/\s+/g, " ").replace(/\.$/, "");
  };
  // Servers of revision 2026-07-28 may have no `initialize`. To ask each first would start every process twice.
  const start = (signal: AbortSignal): Promise<Session> =>
    openSession(server, "legacy", onStderr, signal).catch((error: unknown) => {
      if (!(error instanceof ProtocolError || [400, 404].includes(statusOf(error)))) throw error;
      return openSession(server, "auto", onStderr, signal);
    });
  let session = await start(signal).catch((cause: unknown) => {
    const why = hasCode(cause, "ENOENT") && "command" in server ? missing(server) : explain(cause);
    const message = `The MCP server "${server.name}" did not start: ${why}. Check its entry, or set "disabled": true.`;
    throw new ThoughtloopError("mcp-failed", message, { cause });
  });

  const closing = new AbortController();
  const lost: Session[] = [];
  let renewal: Promise<void> | undefined;
  /** Concurrent calls share one new session. The old one stays open for those still waiting on it. */
  const renew = async (): Promise<void> => {
    try {
      const next = await start(closing.signal);
      lost.push(session);
      session = next;
    } finally {
      renewal = undefined;
    }
  };
  const call: Connection["call"] = async (...args) => {
    const used = session;
    try {
      return await used.client.callTool(...args);
    } catch (error) {
      if (!used.isLost(error)) throw error;
      if (used === session) renewal ??= renew();
      await renewal;
      return session.client.callTool(...args);
    }
  };
  const close = async (): Promise<void> => {
    closing.abort();
    await Promise.all([...lost, session].map((each) => each.close()));
  };
  return { server, tools: session.tools, call, hasEnded: () => session.hasEnded, redact, explain, close };
}

async function openSession(
  server: Server,
  mode: "legacy" | "auto",
  onStderr: (text: string) => void,
  signal: AbortSignal,
): Promise<Session> {
  const { Client } = await import("@modelcontextprotocol/client");
  const options = { jsonSchemaValidator: outputValidator, versionNegotiation: { mode } };
  const client = new Client({ name: "thoughtloop", version: ownManifest().version }, options);
  const { transport, beforeClose, onEnded } = await openTransport(server, onStderr);
  const session: Session = {
    client,
    tools: [],
    hasEnded: false,
    // The specification says 404. Many servers follow its sample code, which says 400.
    isLost: (error) =>
      transport.sessionId !== undefined &&
      (statusOf(error) === 404 || (statusOf(error) === 400 && /session/i.test(messageOf(error)))),
    async close() {
      await beforeClose?.();
      await client.close();
    },
  };
  client.onclose = () => {
    session.hasEnded = true;
    onEnded?.();
  };
  try {
    await within(client.connect(transport), signal, START_MS);
    if (client.getServerCapabilities()?.tools) session.tools = await within(listTools(client), signal, START_MS);
    return session;
  } catch (error) {
    await session.close();
    throw error;
  }
}

const statusOf = (error: unknown): number => Object(error).status;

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
