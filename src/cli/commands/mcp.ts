import { resolve } from "node:path";
import type { Command } from "commander";
import { loadOptional } from "../../package/optional.ts";
import { interruptible } from "../interrupt.ts";
import { commandLine, journalLocation, withJournal } from "../journal.ts";
import { type ServedFlags, servedOptions, servedRecipe } from "../served-agent.ts";
import { type Channel, overStdio } from "../stdio.ts";

interface McpFlags extends ServedFlags {
  agent: string;
  description?: string;
}

export function define(command: Command): void {
  command
    .description("Serve an agent to an MCP host as one tool, over stdio")
    .requiredOption("--agent <file>", "the module that exports the agent")
    .option(
      "--description <text>",
      "the tool description that the host's model reads (default: the agent's name and tools)",
    );
  servedOptions(command).action((flags: McpFlags) => overStdio((channel) => mcp(flags, channel)));
}

async function mcp(flags: McpFlags, channel: Channel): Promise<void> {
  const [{ serveMcp }, { recipeMeta }, { withAgent }] = await Promise.all([
    loadOptional(() => import("../../doors/mcp/index.ts"), {
      for: "thoughtloop mcp",
      install: "@modelcontextprotocol/server@2",
    }),
    import("../recipe.ts"),
    import("../with-agent.ts"),
  ]);
  const recipe = { ...servedRecipe(flags), kind: "run", file: resolve(flags.agent) };
  // The user's terminal has neither the host's folder nor its environment.
  const command = (...words: string[]) => commandLine({ journal: journalLocation(flags) }, ...words);
  await withJournal(flags, (journal) =>
    withAgent(recipe, journal, (agent) => {
      const config = {
        agent,
        description: flags.description,
        context: flags.context,
        meta: recipeMeta(recipe),
        command,
      };
      return interruptible((signal) => serveMcp(config, { ...channel, signal }));
    }),
  );
}
