import type { Command } from "commander";
import type { Worker } from "../../cluster/index.ts";
import type { Agent } from "../../runtime/agent.ts";
import { journalLocation, withJournal } from "../journal.ts";
import { type ModelFlags, modelOptions, repeated, wholeNumber, wrongCall } from "../options.ts";

interface WorkerFlags extends ModelFlags {
  agent: string[];
  journal?: string;
  concurrency: number;
  maxInFlight?: number;
  healthPort?: number;
  healthHost?: string;
}

const SIGNALS = ["SIGTERM", "SIGINT"] as const;

export function define(command: Command): void {
  command
    .description("Execute the runs that are queued in a PostgreSQL journal")
    .requiredOption("--agent <file>", "a module that exports an agent; may be repeated", repeated)
    .option("--journal <url>", "a PostgreSQL URL (default: THOUGHTLOOP_JOURNAL)")
    .option("--concurrency <n>", "the most concurrent runs in this worker", wholeNumber(1), 10)
    .option("--max-in-flight <n>", "the most concurrent runs of each agent, across all workers", wholeNumber(1))
    .option("--health-port <port>", "serve GET /health on this port", wholeNumber(0))
    .option("--health-host <address>", "the address for --health-port (default: 127.0.0.1)");
  modelOptions(command).action(serve);
}

async function serve(flags: WorkerFlags): Promise<void> {
  const { isPostgresUrl } = await import("../../journals/open.ts");
  const { loadAgent } = await import("../load-agent.ts");
  if (!isPostgresUrl(journalLocation(flags))) {
    throw wrongCall("Workers need a PostgreSQL journal. Add --journal postgres://…, or set THOUGHTLOOP_JOURNAL.");
  }
  await withJournal(flags, async (journal) => {
    const agents: Agent[] = [];
    for (const file of flags.agent) agents.push(await loadAgent(file, flags, { journal }));
    await workUntilStopped(agents, flags);
  });
}

async function workUntilStopped(agents: Agent[], flags: WorkerFlags): Promise<void> {
  const { serveHealth, startWorker } = await import("../../cluster/index.ts");
  const { logTo } = await import("../../cluster/log.ts");
  const { concurrency, maxInFlight, healthPort: port, healthHost: host } = flags;
  const stopAsked = firstSignal();
  // The port is bound first, so that a worker that cannot have it takes no run.
  let worker: Worker | undefined;
  const starting = { status: "no-database" as const, running: 0, concurrency, agents: agents.map(({ name }) => name) };
  const health =
    port === undefined ? undefined : await serveHealth({ health: () => worker?.health() ?? starting }, { port, host });
  if (health) logTo()("info", "health-listening", { port: health.port });
  try {
    worker = await startWorker(agents, { concurrency, maxInFlight });
    await stopAsked;
    await worker.stop();
  } finally {
    await health?.close();
  }
}

/** A later signal ends the process at once, and other workers take its runs over. */
function firstSignal(): Promise<void> {
  let firstAt = 0;
  return new Promise((resolve) => {
    for (const signal of SIGNALS) {
      process.on(signal, () => {
        // npm passes on a signal that the terminal has already sent, so one may arrive twice.
        if (firstAt && Date.now() - firstAt > 300) process.exit(1);
        firstAt ||= Date.now();
        resolve();
      });
    }
  });
}
