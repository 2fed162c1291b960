import { ThoughtloopError } from "../core/errors.ts";
import { checkModels, withMembers } from "../core/step/setup.ts";
import { warnOfUnknown } from "../core/unknown-options.ts";
import type { PostgresJournal } from "../journals/postgres/journal.ts";
import type { Queue, RunJob } from "../journals/postgres/queue.ts";
import { comparable } from "../journals/rows.ts";
import { type Agent, setupOf } from "../runtime/agent.ts";
import { hasWorkingCopy } from "../workspace/has-copy.ts";
import { Quarantine } from "./crashes.ts";
import { handleJob, type JobSettings } from "./job.ts";
import { errorFields, type LogEntry, logTo } from "./log.ts";

export interface WorkerOptions {
  /** How many runs this worker executes at once. Paused runs and parents that wait for children use no slot. Default 10. */
  concurrency?: number;
  /**
   * How many runs of each agent, child runs included, all workers together execute at once. Give every worker the same
   * value. With it, workers fetch from the queue one at a time. Default: no limit.
   */
  maxInFlight?: number;
  /** Returns the `context` for a run's tools, which is never stored. It may be async. */
  context?: (runId: string) => unknown;
  /** Receives each log entry. Default: writes it to standard output as a line of JSON. */
  log?: (entry: LogEntry) => void;
}

export interface Health {
  status: "ok" | "no-database" | "stopping";
  /** How many runs this worker is executing. */
  running: number;
  concurrency: number;
  agents: string[];
}

export interface Worker {
  health(): Health;
  /** Takes no more runs, and requeues each one when its current step is finished. The journal stays open. */
  stop(): Promise<void>;
}

/** An agent with any answer and context types. */
type AnyAgent = Pick<Agent, "name" | "journal">;

const POLL_MS = 500;
const HEARTBEAT_MS = 2_000;
const UNREACHABLE_MS = 10_000;

const misuse = (message: string): ThoughtloopError => new ThoughtloopError("invalid-worker", message);

/** Executes the queued runs of these agents, which must share one PostgreSQL journal. A run finds its agent by `name`. */
export async function startWorker(
  agents: AnyAgent | readonly AnyAgent[],
  options: WorkerOptions = {},
): Promise<Worker> {
  warnOfUnknown("startWorker()", options, ["concurrency", "maxInFlight", "context", "log"]);
  const all = [agents].flat() as Agent[];
  check(all, options);
  const worker = new QueueWorker(all, options);
  await worker.start(all[0]?.journal as PostgresJournal);
  return worker;
}

function check(agents: readonly Agent[], options: WorkerOptions): void {
  if (agents.length === 0) throw misuse("A worker needs at least one agent.");
  for (const [index, agent] of agents.entries()) {
    const setup = setupOf(agent);
    checkModels(setup);
    if (withMembers(setup).some(hasWorkingCopy)) {
      throw misuse(`"${agent.name}" has a working copy, which stays on one machine. Run it without workers.`);
    }
    if (!("openQueue" in agent.journal)) {
      throw misuse("Workers need a PostgreSQL journal. On the command line, add: --journal postgres://…");
    }
    if (agent.journal !== agents[0]?.journal) throw misuse("A worker's agents must share one journal object.");
    if (agents.findIndex(({ name }) => name === agent.name) < index) {
      throw misuse(`Two agents are named "${agent.name}". Give each its own name.`);
    }
  }
  for (const name of ["concurrency", "maxInFlight"] as const) {
    const value = options[name] ?? 1;
    if (!Number.isInteger(value) || value < 1) throw misuse(`A worker's ${name} is a whole number, 1 or more.`);
  }
}

/** Fetches as many jobs as it has free slots. pg-boss's own `work()` would poll once for each slot. */
class QueueWorker implements Worker {
  readonly #agents: Map<string, Agent>;
  readonly #concurrency: number;
  readonly #maxInFlight: number | undefined;
  readonly #settings: JobSettings;
  readonly #stopping = new AbortController();
  readonly #jobs = new Map<RunJob, Promise<void>>();
  /** Agents that runs have asked for, and that this worker lacks. */
  readonly #missingAgents = new Set<string>();
  #lastContactAt = Date.now();
  #failing = false;
  #woken = false;
  #endSleep = (): void => {};
  #stopped: Promise<void> | undefined;

  constructor(agents: readonly Agent[], { concurrency = 10, maxInFlight, context, log }: WorkerOptions) {
    this.#agents = new Map(agents.map((agent) => [comparable(agent.name), agent]));
    this.#concurrency = concurrency;
    this.#maxInFlight = maxInFlight;
    this.#settings = { log: logTo(log), handBack: this.#stopping.signal, quarantine: new Quarantine(), context };
  }

  async start(journal: PostgresJournal): Promise<void> {
    const { queue, close } = await journal.openQueue(() => this.#wake());
    const heartbeat = setInterval(() => void this.#touch(queue), HEARTBEAT_MS);
    this.#lastContactAt = Date.now();
    const { agents, concurrency } = this.health();
    this.#settings.log("info", "worker-started", { agents, concurrency, maxInFlight: this.#maxInFlight });
    this.#stopped = this.#serve(queue).then(async () => {
      await Promise.all(this.#jobs.values());
      clearInterval(heartbeat);
      await close();
      this.#settings.log("info", "worker-stopped");
    });
  }

  health(): Health {
    const reachable = !this.#failing && Date.now() - this.#lastContactAt < UNREACHABLE_MS;
    const status = this.#stopping.signal.aborted ? "stopping" : reachable ? "ok" : "no-database";
    return { status, running: this.#jobs.size, concurrency: this.#concurrency, agents: [...this.#agents.keys()] };
  }

  async stop(): Promise<void> {
    if (!this.#stopping.signal.aborted) this.#settings.log("info", "worker-stopping", { running: this.#jobs.size });
    this.#stopping.abort();
    this.#wake();
    await this.#stopped;
  }

  async #serve(queue: Queue): Promise<void> {
    while (!this.#stopping.signal.aborted) {
      this.#woken = false;
      const free = this.#concurrency - this.#jobs.size;
      const wanted = { except: [...this.#missingAgents], maxInFlight: this.#maxInFlight };
      const jobs = free > 0 ? await this.#trackOutage(queue.fetch(free, wanted)) : [];
      for (const job of jobs ?? []) this.#jobs.set(job, this.#handle(queue, job));
      if (!this.#woken) await this.#sleep();
    }
  }

  async #handle(queue: Queue, job: RunJob): Promise<void> {
    const agent = this.#agents.get(job.data.agent);
    const delayMs = agent ? await handleJob(agent, job.data.runId, this.#settings) : this.#decline(job);
    // If this fails, the job's heartbeat stops and the queue gives it out again.
    await this.#trackOutage(delayMs === undefined ? queue.finish(job) : queue.postpone(job, delayMs));
    this.#jobs.delete(job);
    this.#wake();
  }

  /** Requeues the run at once. This worker fetches no more runs of that agent. */
  #decline({ data: { runId, agent } }: RunJob): number {
    const message = `Run ${runId} needs the agent "${agent}", and stays queued. Start a worker that has it.`;
    if (!this.#missingAgents.has(agent)) this.#settings.log("error", "agent-missing", { runId, agent, message });
    this.#missingAgents.add(agent);
    return 0;
  }

  async #touch(queue: Queue): Promise<void> {
    if (this.#jobs.size > 0) await this.#trackOutage(queue.touch([...this.#jobs.keys()]));
  }

  /** An outage is logged when it begins and when it ends. */
  async #trackOutage<Value>(call: Promise<Value>): Promise<Value | undefined> {
    try {
      const value = await call;
      if (this.#failing) this.#settings.log("info", "database-back");
      this.#failing = false;
      this.#lastContactAt = Date.now();
      return value;
    } catch (error) {
      if (!this.#failing) this.#settings.log("error", "database-lost", errorFields(error));
      this.#failing = true;
      return undefined;
    }
  }

  #wake(): void {
    this.#woken = true;
    this.#endSleep();
  }

  #sleep(): Promise<void> {
    return new Promise((resolve) => {
      const timer = setTimeout(resolve, POLL_MS);
      this.#endSleep = () => {
        clearTimeout(timer);
        resolve();
      };
    });
  }
}
