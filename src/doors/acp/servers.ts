// The MCP servers that an editor brings to a session.
import type { McpServer } from "@agentclientprotocol/sdk";
import { messageOf, warn } from "../../core/errors.ts";
import type { Agent } from "../../runtime/agent.ts";
import type { McpServerConfig } from "../../tools/mcp/config.ts";

const recordOf = (pairs: { name: string; value: string }[]) =>
  Object.fromEntries(pairs.map(({ name, value }) => [name, value]));

/** Their tools are irreversible, since nobody has classified them. A server that does not start is left out. */
export async function withServers(
  agent: Agent,
  servers: readonly McpServer[],
  cwd: string,
): Promise<{ agent: Agent; close(): Promise<unknown> }> {
  const attempts = servers.map(async (server) => {
    const config: McpServerConfig =
      "command" in server
        ? { command: server.command, args: server.args, env: recordOf(server.env), cwd }
        : { type: server.type, url: server.url, headers: recordOf(server.headers) };
    const { mcpTools } = await import("../../tools/mcp/index.ts");
    return mcpTools({ mcpServers: { [server.name]: config } }).catch((error: unknown) => {
      warn(`the editor's MCP server ${JSON.stringify(server.name)} is left out. ${messageOf(error)}`);
      return [];
    });
  });
  const started = (await Promise.all(attempts)).flat();
  const close = () => Promise.all(started.map((server) => server.close()));
  if (started.length === 0) return { agent, close };
  const plugin = { name: "editor", tools: Object.assign({}, ...started.map(({ tools }) => tools)) };
  return { agent: agent.with({ plugins: [...(agent.options.plugins ?? []), plugin] }), close };
}
