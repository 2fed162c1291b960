import type { Command } from "commander";
import type { Server } from "../../doors/http/serve.ts";
import { withJournal } from "../journal.ts";
import { wholeNumber } from "../options.ts";
import { type ServerFlags, serverOptions, serveUntilInterrupted } from "../serving.ts";
import { print, printJson, tell } from "../terminal.ts";

export function define(command: Command): void {
  command
    .description("Serve an agent over HTTP: a JSON API, event streams and the viewer")
    .requiredOption("--agent <file>", "the module that exports the agent")
    .option("--max-runs <n>", "the most concurrent runs in this process (default: 16)", wholeNumber(1));
  serverOptions(command).action((flags: ServerFlags) =>
    withJournal(flags, (journal) =>
      serveUntilInterrupted(journal, flags, {
        anyPort: false,
        announce(server) {
          announce(server, flags);
          if (journal.hasQueue) tell("New runs are queued for workers. Start some with: thoughtloop worker");
        },
      }),
    ),
  );
}

/** A token that the user chose is theirs already, and stays out of the logs. */
function announce({ url, token, link }: Server, { json }: ServerFlags): void {
  const isTheirs = Boolean(process.env.THOUGHTLOOP_TOKEN);
  if (json) printJson(isTheirs ? { url } : { url, token, link: link() });
  else {
    print(`API     ${url}/api  (described at ${url}/api/openapi.json)`);
    print(`Token   ${isTheirs ? "from THOUGHTLOOP_TOKEN" : token}`);
    print(`Viewer  ${isTheirs ? `${url}/#/?token=TOKEN` : link()}`);
  }
}
