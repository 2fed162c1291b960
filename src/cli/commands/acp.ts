import { resolve } from "node:path";
import type { Command } from "commander";
import type { Journal } from "../../core/contracts/journal.ts";
import { hasCode, messageOf, warn } from "../../core/errors.ts";
import type { AcpConfig } from "../../doors/acp/index.ts";
import { loadOptional } from "../../package/optional.ts";
import type { WorkspaceOptions } from "../../workspace/index.ts";
import { interruptible } from "../interrupt.ts";
import { commandLine, journalLocation, withJournal } from "../journal.ts";
import { defined, sandboxOption, wrongCall } from "../options.ts";
import { type ServedFlags, servedOptions, servedRecipe } from "../served-agent.ts";
import { type Channel, overStdio } from "../stdio.ts";

interface AcpFlags extends ServedFlags, Pick<WorkspaceOptions, "test" | "sandbox"> {
  agent?: string;
}

export function define(command: Command): void {
  command
    .description("Serve an agent to an editor, over the Agent Client Protocol")
    .option("--agent <file>", "the module that exports the agent (default: the software-engineer agent)")
    .option("--test <command>", "the test command that verifies a change (default: detected for each project)")
    .option("--no-test", "run no tests, and leave changes unverified");
  servedOptions(sandboxOption(command)).action((flags: AcpFlags) => overStdio((channel) => acp(flags, channel)));
}

async function acp(flags: AcpFlags, channel: Channel): Promise<void> {
  if (flags.agent !== undefined && (flags.test ?? flags.sandbox) !== undefined)
    throw wrongCall("--test and --sandbox are for the software-engineer agent. Remove them, or remove --agent.");
  const [{ serveAcp }, { recipeMeta }, { withAgent }] = await Promise.all([
    loadOptional(() => import("../../doors/acp/index.ts"), {
      for: "thoughtloop acp",
      install: "@agentclientprotocol/sdk@2 zod",
    }),
    import("../recipe.ts"),
    import("../with-agent.ts"),
  ]);
  const command = (...words: string[]) => commandLine({ journal: journalLocation(flags) }, ...words);
  await withJournal(flags, (journal) => {
    const serve = (agentFor: AcpConfig["agentFor"]) =>
      interruptible((signal) =>
        serveAcp({ journal, agentFor, command, context: flags.context }, { ...channel, signal }),
      );
    if (flags.agent === undefined) return serve((folder) => engineerIn(folder, flags, journal));
    const recipe = { ...servedRecipe(flags), kind: "run", file: resolve(flags.agent) };
    return withAgent(recipe, journal, (agent) => serve(async () => ({ agent, meta: recipeMeta(recipe) })));
  });
}

/** Stores the recipe of `fix`, so that `diff`, `keep` and `resume` work on its runs. */
async function engineerIn(folder: string, flags: AcpFlags, journal: Journal): ReturnType<AcpConfig["agentFor"]> {
  const [{ build, openWorkspace }, { chooseSpec }, { recipeMeta }] = await Promise.all([
    import("../fix-recipe.ts"),
    import("../choose-model.ts"),
    import("../recipe.ts"),
  ]);
  const { test, sandbox } = flags;
  // One command line serves all of an editor's projects, so one without tests cannot be refused.
  const place = await openWorkspace({ folder, test, sandbox }).catch((error: unknown) => {
    if (!hasCode(error, "no-test-command")) throw error;
    warn(`nothing will be verified. ${messageOf(error)}`);
    return openWorkspace({ folder, test: false, sandbox });
  });
  const own = { folder: place.folder, test: place.test ?? (false as const), sandbox, model: await chooseSpec(flags) };
  const recipe = defined({ ...servedRecipe(flags), kind: "fix", ...own });
  const { agent } = await build(recipe, journal, place);
  return { agent: agent.with({ limits: recipe.limits }), meta: recipeMeta(recipe) };
}
