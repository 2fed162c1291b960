// What a worker does with one job. A job is only a hint that a run may have work to do: the journal decides.

import type { ListedRun } from "../core/contracts/journal.ts";
import { hasCode } from "../core/errors.ts";
import type { LiveEvent } from "../core/record/events.ts";
import { type Agent, hostOf, setupOf } from "../runtime/agent.ts";
import { work } from "../runtime/entries.ts";
import { ATTEMPTS, attemptsWithoutProgress, giveUp, isProgress, type Quarantine } from "./crashes.ts";
import { errorFields, type Log } from "./log.ts";

export interface JobSettings {
  log: Log;
  handBack: AbortSignal;
  quarantine: Quarantine;
  context?: (runId: string) => unknown;
}

const OWNED_DELAY_MS = 1_000;
const ERROR_DELAY_MS = 10_000;

/** Never rejects. Returns nothing if the job is finished, and otherwise the delay in ms before the next attempt. */
export async function handleJob(agent: Agent, runId: string, settings: JobSettings): Promise<number | undefined> {
  try {
    const run = await agent.journal.find(runId);
    if (!run?.detached || !["queued", "waiting", "running"].includes(run.status)) return undefined;
    return run.owned && run.status === "running" ? OWNED_DELAY_MS : await workOn(agent, run, settings);
  } catch (error) {
    if (hasCode(error, "run-not-found")) return undefined;
    if (hasCode(error, "run-owned")) return OWNED_DELAY_MS;
    const isLost = hasCode(error, "lease-lost");
    settings.log(isLost ? "warn" : "error", isLost ? "run-lost" : "run-postponed", { runId, ...errorFields(error) });
    return isLost ? OWNED_DELAY_MS : ERROR_DELAY_MS;
  }
}

async function workOn(agent: Agent, run: ListedRun, settings: JobSettings): Promise<number | undefined> {
  const { log, handBack, quarantine } = settings;
  const runId = run.id;
  const wasInterrupted = run.status === "running";
  const attempts = wasInterrupted ? attemptsWithoutProgress(await agent.journal.read(runId)) : 0;
  if (attempts >= ATTEMPTS.failed) {
    await giveUp(agent.journal, runId);
    log("error", "run-given-up", { runId, attempts });
    return 0;
  }
  const leave = attempts >= ATTEMPTS.quarantined ? await quarantine.enter() : undefined;
  const onEvent = leave && ((event: LiveEvent): void => (isProgress(event) ? leave() : undefined));
  try {
    if (handBack.aborted) return 0;
    log(wasInterrupted ? "warn" : "info", wasInterrupted ? "run-taken-over" : "run-taken", { runId, agent: run.agent });
    const startedAt = Date.now();
    const host = hostOf(agent.journal, { onEvent, context: await settings.context?.(runId) });
    const status = await work(setupOf(agent), { ...host, handBack }, runId);
    log("info", "run-left", { runId, status, ms: Date.now() - startedAt });
    return undefined;
  } finally {
    leave?.();
  }
}
