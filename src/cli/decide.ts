// What `approve`, `deny`, `answer` and `record` share: find the call, record the decision, and continue the run if possible.

import type { Command } from "commander";
import type { Journal, ListedRun } from "../core/contracts/journal.ts";
import { isThoughtloopError, ThoughtloopError } from "../core/errors.ts";
import type { Decision, Pending } from "../core/record/events.ts";
import { stateOf } from "../core/record/fold.ts";
import type { Approval } from "../core/step/setup.ts";
import { revealHidden } from "../text/visible.ts";
import { whoAmI } from "./approval.ts";
import { EXIT_CODES } from "./ending.ts";
import { commandLine, findRun, rootOf, withRuns } from "./journal.ts";
import { type JournalFlags, journalOptions, RUN_ID, wrongCall } from "./options.ts";
import { type RebuildFlags, rebuildOptions, recipeFor } from "./rebuild.ts";
import { hideCredentials, oneLine, paint, printJson, tell } from "./terminal.ts";
import { callText } from "./trace/rows.ts";
import { withAgent } from "./with-agent.ts";

export interface DecideFlags extends JournalFlags, RebuildFlags {
  by?: string;
  continue: boolean;
}

export function decideOptions(command: Command): Command {
  command
    .argument("<id>", RUN_ID)
    .argument("[call]", "the pending call's id; needed only if there are several")
    .option("--by <name>", "the name to record with the decision (default: your user name)")
    .option("--no-continue", "record the decision without continuing the run");
  return journalOptions(rebuildOptions(command));
}

export function decideCall(id: string, call: string | undefined, choice: Approval, flags: DecideFlags): Promise<void> {
  return withRuns(flags, async (journal) => {
    const root = await rootOf(journal, await findRun(journal, id));
    const pending = await pendingCall(journal, root, call, flags);
    const decision: Decision = { ...choice, callId: pending.callId, by: flags.by ?? whoAmI() };
    const staysHere = flags.continue && !(root.detached && journal.hasQueue && !flags.agent);
    if (!staysHere) return recordOnly(journal, root.id, decision, flags);

    const { runInTerminal } = await import("./run-in-terminal.ts");
    let built = false;
    try {
      await withAgent(await recipeFor(journal, root.id, flags), journal, (agent) => {
        built = true;
        tell(paint("dim", `Run ${oneLine(root.id)}: ${oneLine(revealHidden(callText(pending)))}`));
        const resumes = { journal, id: root.id };
        return runInTerminal({
          agent,
          flags,
          resumes,
          begin: (options) => agent.resume(root.id, { ...options, decisions: [decision] }),
        });
      });
    } catch (error) {
      // A decision is recorded even if the agent cannot be built, unless a flag of the user's is the cause.
      if (built || flags.agent || flags.model || flags.baseUrl || !isThoughtloopError(error)) throw error;
      tell(`${paint("yellow", "The run cannot continue here.")} ${hideCredentials(oneLine(error.message))}`);
      await recordOnly(journal, root.id, decision, flags);
      process.exitCode = EXIT_CODES.paused;
    }
  });
}

async function pendingCall(
  journal: Journal,
  root: ListedRun,
  call: string | undefined,
  flags: JournalFlags,
): Promise<Pending> {
  const { pendingOf } = await import("../core/step/approval.ts");
  const waiting = pendingOf(await stateOf(journal, root.id));
  if (waiting.length === 0) {
    const canResume = root.status === "paused" || (root.status === "running" && !root.owned);
    const state = canResume ? `To continue: ${commandLine(flags, "resume", root.id)}` : `Its status is ${root.status}.`;
    throw new ThoughtloopError("not-pending", `No call of run ${root.id} is waiting for a decision. ${state}`);
  }
  // No prefixes here: the id of a decided call may be a prefix of another's.
  const [only, ...others] = waiting.filter(({ callId }) => call === undefined || callId === call);
  if (only && others.length === 0) return only;
  const list = waiting.map(({ callId, tool }) => `${callId} (${tool})`).join(", ");
  if (only) throw wrongCall(`Several calls wait. Name one after the run's id: ${list}.`);
  throw new ThoughtloopError("not-pending", `The call ${call} is not waiting for a decision. Waiting: ${list}.`);
}

async function recordOnly(journal: Journal, id: string, decision: Decision, flags: JournalFlags): Promise<void> {
  const { decide } = await import("../runs/index.ts");
  const { pending, queued } = await decide(journal, id, [decision]);
  if (flags.json) printJson({ id, status: queued ? "queued" : "paused", decided: decision.callId, pending });
  if (pending.length > 0) tell(`Still waiting: ${pending.map(({ callId }) => callId).join(", ")}.`);
  const next = queued
    ? `A worker will continue the run. To watch: ${commandLine(flags, "show", id, "--follow")}`
    : `To continue: ${commandLine(flags, "resume", id)}`;
  tell(`The decision is recorded. ${next}`);
}
