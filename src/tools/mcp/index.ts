import type { Tool as Listed } from "@modelcontextprotocol/client";
import { type Tool, type ToolParts, tool } from "../../core/contracts/tool.ts";
import { messageOf, ThoughtloopError, warn } from "../../core/errors.ts";
import { isObject, type JsonSchema } from "../../core/json.ts";
import type { Risk } from "../../core/record/events.ts";
import { warnOfUnknown } from "../../core/unknown-options.ts";
import { matchesName } from "../../text/wildcard.ts";
import { type McpConfig, readServers, type Server } from "./config.ts";
import { type Connection, connect } from "./connect.ts";
import { isSelected } from "./keys.ts";
import { partsOf } from "./result.ts";

export type { McpConfig, McpServerConfig } from "./config.ts";

export interface McpTools {
  /** Each tool is named after its server, as in `files_read_text_file`. */
  tools: Record<string, Tool<unknown>>;
  /** Stops the servers. They also stop when this process ends, even by `kill -9` (except on Windows). */
  close(): Promise<void>;
}

const DEFAULT_TIMEOUT_MS = 60_000;

/** Starts the servers of an `mcpServers` file or object. If any cannot start, none is left running. */
export async function mcpTools(
  configOrFile: string | McpConfig,
  options: {
    /** Cancels starting the servers. */
    signal?: AbortSignal;
  } = {},
): Promise<McpTools> {
  warnOfUnknown("mcpTools()", options, ["signal"]);
  const { signal = new AbortController().signal } = options;
  const servers = await readServers(configOrFile);
  const attempts = await Promise.allSettled(servers.map((server) => connect(server, signal)));
  const connections = attempts.flatMap((attempt) => (attempt.status === "fulfilled" ? [attempt.value] : []));
  const close = async (): Promise<void> =>
    void (await Promise.allSettled(connections.map((connection) => connection.close())));
  try {
    for (const attempt of attempts) if (attempt.status === "rejected") throw attempt.reason;
    const entries = connections.flatMap(toolsOf);
    const twice = entries.find(([name], at) => entries.findIndex(([other]) => other === name) < at);
    if (twice)
      throw new ThoughtloopError("invalid-mcp-config", `Two MCP tools would be named ${twice[0]}. Rename a server.`);
    return { tools: Object.fromEntries(entries), close };
  } catch (error) {
    await close();
    throw error;
  }
}

function toolsOf(connection: Connection): [string, Tool<unknown>][] {
  const { server, tools } = connection;
  const unknown = Object.keys(isObject(server.risk) ? server.risk : {}).find(
    (name) => !tools.some((listed) => listed.name === name),
  );
  if (unknown) {
    const names = tools.map(({ name }) => name).join(", ");
    throw new ThoughtloopError(
      "invalid-mcp-config",
      `The MCP server "${server.name}" has no tool "${unknown}" to set a risk for. It has: ${names}.`,
    );
  }
  for (const pattern of [...server.selection.only.flat(), ...server.selection.never]) {
    if (tools.some(({ name }) => matchesName(name, pattern))) continue;
    warn(`the MCP server "${server.name}" has no tool "${pattern}" to switch on or off. Check its spelling.`);
  }
  return tools.flatMap((listed): [string, Tool<unknown>][] => {
    if (!isSelected(listed.name, server.selection)) return [];
    const name = `${server.name}_${listed.name}`.replace(/[^\p{L}\p{N}_.-]+/gu, "_");
    try {
      return [[name, toolOf(connection, listed)]];
    } catch (error) {
      warn(`the MCP tool ${name} is left out. ${JSON.stringify(messageOf(error))}`);
      return [];
    }
  });
}

function toolOf(connection: Connection, listed: Listed): Tool<unknown> {
  const { server } = connection;
  const { timeoutMs = DEFAULT_TIMEOUT_MS } = server;
  return tool({
    description: listed.description ?? listed.title ?? listed.name,
    input: listed.inputSchema as JsonSchema,
    risk: riskOf(server, listed),
    idempotent: server.trust === true && listed.annotations?.idempotentHint === true,
    timeoutMs,
    async run(input, { signal }) {
      const subject = `the MCP server "${server.name}"`;
      if (connection.hasEnded())
        throw new Error(`${subject} has ended, so the call did not run. Go on without its tools.`);
      // The loop's deadline comes first, and cancels the request.
      const options = { signal, timeout: Math.min(timeoutMs + 1000, 2 ** 31 - 1) };
      const result = await connection.call({ name: listed.name, arguments: input }, options).catch((cause: unknown) => {
        const what = connection.hasEnded() ? "ended during the call, which may have taken effect" : "failed";
        throw new Error(`${subject} ${what}: ${connection.explain(cause)}.`, { cause });
      });
      const { text, images } = partsOf(result);
      if (result.isError) throw new Error(connection.redact(text));
      return { text: connection.redact(text), images } satisfies ToolParts;
    },
  });
}

/** Annotations are the server's own claims, so they count only where the user trusts it. */
function riskOf({ risk, trust }: Server, { name, annotations }: Listed): Risk {
  const chosen = typeof risk === "object" ? (Object.hasOwn(risk, name) ? risk[name] : undefined) : risk;
  if (chosen) return chosen;
  if (!trust) return "irreversible";
  if (annotations?.readOnlyHint) return "read";
  // A message that was sent destroys nothing, and cannot be taken back either.
  return annotations?.destructiveHint === false && annotations.openWorldHint === false ? "reversible" : "irreversible";
}
