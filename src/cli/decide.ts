// What `approve`, `deny`, `answer` and `record` share: find the call, put the decision on record, and go on where that can be done.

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
import { type JournalFlags, journalOptions, wrongCall } from "./options.ts";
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
    .argument("<id>", "the run, or the start of its id")
    .argument("[call]", "the call's id, where several wait")
    .option("--by <name>", "who decides, for the record (default: your user name)")
    .option("--no-continue", "only record the decision");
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
      // A decision needs no agent. But a flag that is wrong changes nothing.
      if (built || flags.agent || flags.model || flags.baseUrl || !isThoughtloopError(error)) throw error;
      tell(`${paint("yellow", "The run cannot go on here.")} ${hideCredentials(oneLine(error.message))}`);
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
    const state = canResume ? `To go on: ${commandLine(flags, "resume", root.id)}` : `Its status is ${root.status}.`;
    throw new ThoughtloopError("not-pending", `No call of run ${root.id} is waiting for a decision. ${state}`);
  }
  // No prefixes here: that of a call which was decided may be the start of another's id.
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
    ? `Workers go on with it. To watch: ${commandLine(flags, "show", id, "--follow")}`
    : `To go on: ${commandLine(flags, "resume", id)}`;
  tell(`The decision is on record. ${next}`);
}
