// The three ways to begin work on a chat's run, in this process or on workers.
import { requeueFor } from "../../runs/control.ts";
import { type Agent, hostOf, setupOf } from "../../runtime/agent.ts";
import { detachFork, fork } from "../../runtime/entries.ts";
import type { ExactForking } from "../../runtime/fork-events.ts";
import type { Reopening, Starting } from "../../runtime/run-events.ts";
import type { Begin } from "../conversation/work.ts";

export interface Launch {
  here: Begin;
  onWorkers(): Promise<unknown>;
}

export const starting = (agent: Agent<unknown>, task: string, given: Starting & { id: string }): Launch => ({
  here: (options) => agent.run(task, { ...options, ...given }),
  onWorkers: () => agent.start(task, given),
});

export const resuming = (agent: Agent<unknown>, id: string, given: Reopening): Launch => ({
  here: (options) => agent.resume(id, { ...options, ...given }),
  onWorkers: () => requeueFor(setupOf(agent).redact, agent.journal, id, given),
});

export const forking = (agent: Agent<unknown>, from: string, given: ExactForking & { id: string }): Launch => ({
  here: (options) => fork(setupOf(agent), hostOf(agent.journal, options), from, given),
  onWorkers: () => detachFork(setupOf(agent), agent.journal, from, given),
});
