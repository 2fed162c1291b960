// Starts and continues runs for requests: in this process, or through the queue where the journal has one.

import { setTimeout } from "node:timers/promises";
import type { ListedRun } from "../../core/contracts/journal.ts";
import { isThoughtloopError, ThoughtloopError } from "../../core/errors.ts";
import type { Decision, LiveEvent } from "../../core/record/events.ts";
import { stateOf } from "../../core/record/fold.ts";
import { pendingOf } from "../../core/step/approval.ts";
import { decide, requeue, requeueFor, rootOf } from "../../runs/control.ts";
import { type Agent, type DriveOptions, setupOf } from "../../runtime/agent.ts";
import type { Forking } from "../../runtime/fork-events.ts";
import type { Reopening, Starting } from "../../runtime/run-events.ts";
import { shellWord } from "../../text/shell-word.ts";
import type { Settings } from "./options.ts";
import type { Receipt } from "./shapes.ts";

type Work = (agent: Agent<unknown>, options: DriveOptions) => Promise<{ id: string }>;

export class Launcher {
  readonly #settings: Settings;
  readonly #publish: (event: LiveEvent) => void;
  readonly #inFlight = new Map<AbortController, Promise<unknown>>();
  #closed = false;

  constructor(settings: Settings, publish: (event: LiveEvent) => void) {
    this.#settings = settings;
    this.#publish = publish;
  }

  async start(request: Request, { task, ...given }: Starting & { task: string; id?: string }): Promise<Receipt> {
    const { journal, meta, maxRuns } = this.#settings;
    if (!journal.hasQueue)
      return this.#launch(request, (agent, options) => agent.run(task, { ...given, ...options, meta }));
    if ((await journal.list({ status: "queued", limit: maxRuns })).length >= maxRuns) {
      throw new ThoughtloopError(
        "too-many-runs",
        `${maxRuns} runs already wait for a worker. Try again later, or add workers.`,
      );
    }
    return { id: await this.#agent().start(task, { ...given, meta }) };
  }

  fork(request: Request, id: string, given: Forking): Promise<Receipt> {
    return this.#launch(request, (agent, options) =>
      agent.fork(id, { ...given, ...options, meta: this.#settings.meta }),
    );
  }

  async resume(request: Request, id: string, given: Reopening = {}): Promise<Receipt> {
    const { journal, agent } = this.#settings;
    // A run that was started in a process may need code that no worker has.
    if (!(await this.#whenReleased(id))?.detached || !journal.hasQueue) {
      return this.#launch(request, (agent, options) => agent.resume(id, { ...given, ...options }));
    }
    await (agent ? requeueFor(setupOf(agent).redact, journal, id, given) : requeue(journal, id, given));
    return { id };
  }

  /** The decision is recorded whether or not this server can continue the run. */
  async decide(request: Request, id: string, { asked, ...decision }: Decision & { asked?: number }): Promise<Receipt> {
    const { journal, agent } = this.#settings;
    const rootId = await rootOf(journal, id);
    await this.#whenReleased(rootId);
    const call = pendingOf(await stateOf(journal, rootId)).find(({ callId }) => callId === decision.callId);
    if (call && asked !== undefined && call.asked !== asked) {
      throw new ThoughtloopError(
        "not-pending",
        `That question about ${call.callId} was answered, and a new one is open. Look at it again.`,
      );
    }
    const { pending, queued } = await decide(journal, rootId, [decision]);
    // The run stays paused while other calls are pending, since a running run accepts no decision.
    if (queued || pending.length > 0) return { id: rootId };
    if (!agent) return this.leftToUser(rootId);
    return this.resume(request, rootId).catch((error: unknown) => {
      if (!isThoughtloopError(error)) throw error;
      return { ...this.leftToUser(rootId), reason: error.message };
    });
  }

  leftToUser(id: string): Receipt {
    return { id, command: `thoughtloop resume ${shellWord(id)} ${this.#settings.journalFlag ?? ""}`.trim() };
  }

  /** Cancels the runs in flight, which can be resumed later. */
  async close(): Promise<void> {
    this.#closed = true;
    for (const controller of this.#inFlight.keys()) controller.abort();
    await Promise.all(this.#inFlight.values());
  }

  /** An owner releases a run a moment after it records an ending, and a client that has seen the ending may be quicker. */
  async #whenReleased(id: string): Promise<ListedRun | undefined> {
    for (let tries = 1; ; tries++) {
      const run = await this.#settings.journal.find(id);
      if (!run?.owned || run.status === "running" || tries === 40) return run;
      await setTimeout(50);
    }
  }

  #agent(): Agent<unknown> {
    if (this.#settings.agent) return this.#settings.agent;
    throw new ThoughtloopError(
      "no-agent",
      "This server has no agent, so it cannot run anything. Start it with --agent FILE.",
    );
  }

  /** Settles once the run's first event is stored, or it is refused. The run continues, whatever the client does. */
  async #launch(request: Request, work: Work): Promise<Receipt> {
    const { maxRuns, onError } = this.#settings;
    const agent = this.#agent();
    const context = await this.#settings.context?.(request);
    if (this.#closed) throw new ThoughtloopError("closing", "The server is shutting down. Try again when it is back.");
    if (this.#inFlight.size >= maxRuns) {
      throw new ThoughtloopError(
        "too-many-runs",
        `The limit of ${maxRuns} runs in flight is reached. Try again when one has ended.`,
      );
    }
    return new Promise((resolve, reject) => {
      const controller = new AbortController();
      let started = false;
      const onEvent = (event: LiveEvent): void => {
        this.#publish(event);
        if (started || (event.type !== "start" && event.type !== "resume")) return;
        started = true;
        resolve({ id: event.runId });
      };
      const running = work(agent, { signal: controller.signal, context, onEvent })
        .finally(() => this.#inFlight.delete(controller))
        .then(
          ({ id }) => resolve({ id }),
          (error: unknown) => (started ? onError(error) : reject(error)),
        );
      this.#inFlight.set(controller, running);
    });
  }
}
