// Starting, resuming and forking a run, and a worker's part. Each refuses before it writes anything, then calls the driver.

import type { Journal, RunStatus } from "../core/contracts/journal.ts";
import type { Model, ModelInfo } from "../core/contracts/model.ts";
import { ThoughtloopError } from "../core/errors.ts";
import type { Ending, Limits } from "../core/record/events.ts";
import { findState, stateOf } from "../core/record/fold.ts";
import { type Result, resultOf, statusOf } from "../core/record/result.ts";
import type { State } from "../core/record/state.ts";
import { addUsage } from "../core/record/usage.ts";
import { type Budget, checkLimits, priceUnknown } from "../core/step/limits.ts";
import type { FirstEvents } from "../core/step/recorder.ts";
import type { Host } from "../core/step/run.ts";
import { checkModels, inContext, memberAt, modelsOf, type Setup, withMembers } from "../core/step/setup.ts";
import { within } from "../core/wait.ts";
import { attach, attachToMessage } from "./attachments.ts";
import { checkOpenCalls } from "./deploys.ts";
import { drive } from "./driver.ts";
import { checkEdits } from "./edits.ts";
import { type ExactForking, forkEvents } from "./fork-events.ts";
import { historyOf, isSettled, queue, type Reopening, reopenEvents, type Starting, startEvent } from "./run-events.ts";
import { keepState } from "./state-cache.ts";

type WithId<Options> = Options & { id?: string };

const ID_ALPHABET = "0123456789abcdefghjkmnpqrstvwxyz";

/** Only a worker hands a run off, so any other run is left with an ending. */
const resultIn = (state: State): Result => resultOf(state, state.ending as Ending);

export async function run(root: Setup, host: Host, task: string, options: WithId<Starting>): Promise<Result> {
  const setup = await inContext(root, host.context);
  checkModels(setup);
  return resultIn(
    await drive(host, idOf(options), { setup, first: await firstEvents(setup, task, options, host.signal) }),
  );
}

async function firstEvents(setup: Setup, task: string, options: Starting, signal?: AbortSignal): Promise<FirstEvents> {
  const start = { ...startEvent(setup, task, options), ...historyOf(options.history, setup.redact) };
  await checkPrices(setup, start.limits, signal);
  const { attachments, blobs } = await attach(options.attachments, readerOf(setup, signal));
  return { bodies: [{ ...start, attachments }], blobs };
}

export async function resume(agent: Setup, host: Host, id: string, options: Reopening): Promise<Result> {
  const { journal } = host;
  const root = await inContext(agent, host.context);
  const left = await drive(host, id, async (state, recorder) => {
    const { parent } = state.start;
    if (parent)
      throw new ThoughtloopError("child-run", `Run ${id} is a child. Resume its root, ${parent.rootId}, or fork it.`);
    const setup = await setupFor(root, journal, state);
    const attached = await attachToMessage(options, { ...readerOf(setup, host.signal), state });
    if (isBareResume(state, options) && (await isSettled(setup, state, host.budgets))) return undefined;
    await checkOpenCalls(setup, recorder, options, journal);
    const events = reopenEvents(state, options, setup.redact, attached);
    await checkEdits(journal, state, events);
    checkModels(setup);
    await checkPrices(setup, options.limits, host.signal);
    return { setup, events, blobs: attached.blobs };
  });
  const result = resultIn(left);
  keepState(journal, left);
  return result;
}

export async function fork(agent: Setup, host: Host, id: string, options: WithId<ExactForking>): Promise<Result> {
  const plan = await forkPlan(await inContext(agent, host.context), host, id, options);
  checkModels(plan.setup);
  return resultIn(await drive(host, idOf(options), plan));
}

async function forkPlan(
  root: Setup,
  { journal, signal }: Pick<Host, "journal" | "signal">,
  id: string,
  options: ExactForking,
): Promise<{ setup: Setup; first: FirstEvents }> {
  const source = await stateOf(journal, id);
  const member = await setupFor(root, journal, source);
  // A member that now stands alone has no parent to enforce the user's budgets.
  const setup = { ...member, limits: { ...root.limits, ...member.limits } };
  const attached = await attachToMessage(options, readerOf(setup, signal));
  const first = await forkEvents(setup, journal, source, options, attached);
  await checkPrices(setup, { ...setup.limits, ...options.limits }, signal);
  return { setup, first };
}

/** Leaves a new run to workers, and gives its id. */
export async function detach(setup: Setup, journal: Journal, task: string, options: WithId<Starting>): Promise<string> {
  checkQueue(journal);
  return (await queue(journal, idOf(options), await firstEvents(setup, task, options))).id;
}

export async function detachFork(
  setup: Setup,
  journal: Journal,
  id: string,
  options: WithId<ExactForking>,
): Promise<void> {
  await queue(journal, idOf(options), (await forkPlan(setup, { journal }, id, options)).first);
}

export function checkQueue({ hasQueue }: Journal): void {
  if (hasQueue) return;
  throw new ThoughtloopError(
    "no-queue",
    "Only a PostgreSQL journal has workers to leave a run to. Use one, or run it here.",
  );
}

/** A worker's part in a queued run, a root or a child. Gives the status that it leaves. */
export function work(root: Setup, host: Host, id: string): Promise<RunStatus> {
  return drive(host, id, async (state, recorder) => {
    if (state.ending) return undefined;
    const setup = memberAt(await inContext(root, host.context), state.start.parent?.path ?? []);
    if (setup?.name !== state.start.agent) {
      throw new ThoughtloopError(
        "agent-changed",
        `Run ${id} needs the agent "${state.start.agent}". Start a worker that has it.`,
      );
    }
    await checkOpenCalls(setup, recorder, {});
    return { setup, events: [{ type: "resume" }], budgets: await ancestorBudgets(host.journal, state) };
  }).then(statusOf);
}

function idOf({ id }: { id?: string }): string {
  if (id === undefined) return Array.from({ length: 12 }, () => ID_ALPHABET[Math.floor(Math.random() * 32)]).join("");
  if (typeof id === "string" && /^\w[\w.:@-]{0,127}$/.test(id)) return id;
  throw new ThoughtloopError(
    "invalid-id",
    `"${id}" cannot be a run's id. Use up to 128 letters, digits and "_.:@-", starting with a letter or digit.`,
  );
}

/** The member of `root` that a child, or a fork of one, belongs to. For any other run, `root` itself. */
export async function setupFor(root: Setup, journal: Pick<Journal, "read">, { start, fork }: State): Promise<Setup> {
  if (start.parent) return memberAt(root, start.parent.path) ?? root;
  const source = fork && root.members.size > 0 ? await findState(journal, fork.from) : undefined;
  return source ? setupFor(root, journal, source) : root;
}

function isBareResume(state: State, { decisions = [], message, limits }: Reopening): boolean {
  const changesLimits = Object.entries(checkLimits(limits)).some(
    ([name, value]) => value !== state.limits[name as keyof Limits],
  );
  return decisions?.length === 0 && message === undefined && (!changesLimits || state.ending?.status === "done");
}

/** A cancel, or a model that cannot be reached, gives nothing, and is left for the run to report. */
async function infoOf(model: Model, signal = new AbortController().signal): Promise<ModelInfo | undefined> {
  try {
    return (await within(model.describe?.({ signal }), signal)) ?? {};
  } catch {
    return undefined;
  }
}

const readerOf = (setup: Setup, signal?: AbortSignal) => ({
  info: () => infoOf(setup.model, signal),
  redact: setup.redact,
  signal,
});

/** Refuses a `usd` limit that could not be kept. */
async function checkPrices(setup: Setup, limits: Limits | undefined, signal?: AbortSignal): Promise<void> {
  if (limits?.usd === undefined) return;
  for (const model of withMembers(setup).flatMap((member) => (member.pattern ? [] : modelsOf(member)))) {
    const info = await infoOf(model, signal);
    if (info && !info.price) throw priceUnknown(model.spec);
  }
}

/** Siblings spend on other machines, so the journal is the only place where the sum can be seen. */
async function ancestorBudgets(journal: Journal, { start }: State): Promise<Budget[]> {
  if (!start.parent) return [];
  const parent = await stateOf(journal, start.parent.runId);
  const spent: Budget["spent"] = async () => {
    const children = await journal.list({ parentId: parent.id, limit: Number.MAX_SAFE_INTEGER });
    return children.reduce((sum, child) => addUsage(sum, child.usage), parent.usage);
  };
  return [...(await ancestorBudgets(journal, parent)), { limits: parent.limits, spent }];
}
