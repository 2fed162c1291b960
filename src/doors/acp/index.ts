// The Agent Client Protocol, for editors.
import { isAbsolute } from "node:path";
import { Readable, Writable } from "node:stream";
import * as acp from "@agentclientprotocol/sdk";
import type { Journal } from "../../core/contracts/journal.ts";
import { isThoughtloopError, messageOf, ThoughtloopError } from "../../core/errors.ts";
import { onAbort } from "../../core/wait.ts";
import { ownManifest } from "../../package/own-package.ts";
import { Editor } from "./editor.ts";
import { userMessageOf } from "./prompt.ts";
import { withServers } from "./servers.ts";
import { Session, type SessionParts } from "./session.ts";

export interface AcpConfig extends Pick<SessionParts, "command" | "context"> {
  journal: Journal;
  /** The agent for a session in this folder. */
  agentFor(folder: string): Promise<Pick<SessionParts, "agent" | "meta">>;
}

const AGENT_CAPABILITIES: acp.AgentCapabilities = {
  loadSession: true,
  promptCapabilities: { image: true, embeddedContext: true },
  mcpCapabilities: { http: true, sse: true },
  sessionCapabilities: { close: {} },
};

/** Serves until the editor closes `input`, or the signal aborts. Turns that are at work then are cancelled. */
export async function serveAcp(
  config: AcpConfig,
  { input, output, signal }: { input: Readable; output: Writable; signal: AbortSignal },
): Promise<void> {
  const sessions = new Map<string, { session: Session; close(): Promise<unknown> }>();

  async function open(id: string, { cwd, mcpServers }: acp.NewSessionRequest): Promise<Session> {
    if (!isAbsolute(cwd))
      throw new ThoughtloopError("invalid-request", `The cwd must be an absolute path, not ${cwd}.`);
    await close(id);
    const own = await config.agentFor(cwd);
    const served = await withServers(own.agent, mcpServers, cwd);
    const editor = new Editor(connection.client, id);
    const parts = {
      id,
      folder: cwd,
      agent: served.agent,
      meta: own.meta,
      editor,
      command: config.command,
      context: config.context,
    };
    const session = new Session({ ...parts, gone: connection.signal });
    sessions.set(id, { session, close: served.close });
    return session;
  }

  async function close(id: string): Promise<void> {
    const known = sessions.get(id);
    sessions.delete(id);
    await known?.session.cancel();
    await known?.close();
  }

  const connection = acp
    .agent({ name: "thoughtloop" })
    .onRequest("initialize", () => ({
      protocolVersion: acp.PROTOCOL_VERSION,
      agentInfo: { name: "thoughtloop", version: ownManifest().version },
      agentCapabilities: AGENT_CAPABILITIES,
    }))
    .onRequest("session/new", async ({ params }) => {
      const sessionId = crypto.randomUUID();
      await open(sessionId, params).catch(explained);
      return { sessionId };
    })
    .onRequest("session/load", async ({ params }) => {
      const { sessionId } = params;
      if (!sessions.has(sessionId) && !(await config.journal.find(sessionId)))
        throw acp.RequestError.sessionNotFound(sessionId);
      const session = await open(sessionId, params).catch(explained);
      await session.load().catch((error: unknown) => close(sessionId).then(() => explained(error)));
      return {};
    })
    .onRequest("session/prompt", async ({ params, signal }) => {
      const { session } = sessions.get(params.sessionId) ?? {};
      if (!session) throw acp.RequestError.sessionNotFound(params.sessionId);
      try {
        return { stopReason: await session.prompt(userMessageOf(params.prompt, session.folder), signal) };
      } catch (error) {
        return explained(error);
      }
    })
    .onRequest("session/close", ({ params }) => close(params.sessionId))
    .onNotification("session/cancel", ({ params }) => void sessions.get(params.sessionId)?.session.cancel())
    .connect(acp.ndJsonStream(Writable.toWeb(output), Readable.toWeb(input) as ReadableStream<Uint8Array>));

  onAbort(signal, () => connection.close());
  await connection.closed;
  await Promise.all([...sessions.keys()].map(close));
}

/** Editors show only an error's message, so the cause must be in it. */
function explained(error: unknown): never {
  const code = isThoughtloopError(error) ? error.code : "unexpected";
  throw new acp.RequestError(code.startsWith("invalid-") ? -32602 : -32603, messageOf(error), { code });
}
