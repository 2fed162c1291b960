// What `view` and `serve` share. They differ in what they print once the server listens.
import { resolve } from "node:path";
import { type Command, InvalidArgumentError } from "commander";
import type { Journal } from "../core/contracts/journal.ts";
import { hasCode, messageOf } from "../core/errors.ts";
import type { Server } from "../doors/http/serve.ts";
import type { Agent } from "../runtime/agent.ts";
import { untilInterrupted } from "./interrupt.ts";
import {
  type JournalFlags,
  journalOptions,
  type ModelFlags,
  modelFlagsOf,
  modelOptions,
  wholeNumber,
  wrongCall,
} from "./options.ts";
import { recipeMeta } from "./recipe.ts";
import { hideCredentials, oneLine, shellWord, tell } from "./terminal.ts";
import { withAgent } from "./with-agent.ts";

const DEFAULT_PORT = 7327;

export interface ServerFlags extends JournalFlags, ModelFlags {
  agent?: string;
  port?: number;
  maxRuns?: number;
}

export function serverOptions(command: Command): Command {
  return journalOptions(modelOptions(command))
    .option("--port <n>", `the port on 127.0.0.1; 0 picks a free one (default: ${DEFAULT_PORT})`, port)
    .addHelpText("after", "\nRequests need an access token: THOUGHTLOOP_TOKEN, or a random one that is printed.");
}

function port(text: string): number {
  const value = wholeNumber(0)(text);
  if (value > 65535) throw new InvalidArgumentError("Give a port from 0 to 65535.");
  return value;
}

interface Serving {
  /** Whether another port will do, when none was asked for and the usual one is taken. */
  anyPort: boolean;
  announce(server: Server): void;
}

export async function serveUntilInterrupted(
  journal: Journal,
  flags: ServerFlags,
  { anyPort, announce }: Serving,
): Promise<void> {
  const { maxRuns } = flags;
  const modelFlags = modelFlagsOf(flags);
  const recipe = flags.agent === undefined ? undefined : { kind: "run", file: resolve(flags.agent), ...modelFlags };
  if (!recipe && Object.keys(modelFlags).length > 0) throw wrongCall("Model flags need an agent. Add --agent FILE.");
  const { serve } = await import("../doors/http/serve.ts");

  async function listen(agent?: Agent): Promise<void> {
    const options = {
      journal,
      agent,
      maxRuns,
      meta: recipe && recipeMeta(recipe),
      token: process.env.THOUGHTLOOP_TOKEN || undefined,
      journalFlag: flags.journal && `--journal ${shellWord(hideCredentials(flags.journal))}`,
      onError: (error: unknown) => tell(`error: ${hideCredentials(oneLine(messageOf(error)))}`),
    };
    const server = await serve({ ...options, port: flags.port ?? DEFAULT_PORT }).catch((error: unknown) => {
      if (anyPort && flags.port === undefined && hasCode(error, "port-in-use")) return serve(options);
      throw error;
    });
    const interrupted = untilInterrupted();
    announce(server);
    await interrupted;
    await server.close();
  }
  return recipe ? withAgent(recipe, journal, listen) : listen();
}
