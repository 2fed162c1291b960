import type { Journal } from "../core/contracts/journal.ts";
import { hasCode, messageOf } from "../core/errors.ts";
import type { Decision, LiveEvent } from "../core/record/events.ts";
import type { Agent, Result } from "../index.ts";
import { hasWorkingCopy } from "../workspace/has-copy.ts";
import { askDecision } from "./approval.ts";
import { askLine } from "./ask.ts";
import { printEnding } from "./ending.ts";
import { interruptible } from "./interrupt.ts";
import { LivePrinter } from "./live.ts";
import type { JournalFlags } from "./options.ts";
import { isInteractive, oneLine, paint, tell } from "./terminal.ts";

interface TerminalRun {
  agent: Agent;
  flags: JournalFlags & { interactive?: boolean; context?: unknown };
  /** Calls `run`, `resume` or `fork` with these options. */
  begin(options: { signal: AbortSignal; context?: unknown; onEvent(event: LiveEvent): void }): Promise<Result>;
  /** Set when an existing run is resumed. */
  resumes?: { journal: Journal; id: string };
}

/** Takes a run to its ending at the command line: live steps, Ctrl-C, approvals, the ending and its exit code. */
export async function runInTerminal({ agent, flags, begin, resumes }: TerminalRun): Promise<Result> {
  const changes = hasWorkingCopy(agent.options) ? await import("./changes.ts") : undefined;
  const printer = new LivePrinter(changes && (await import("./trace/edits.ts")).editsInCopies());
  if (resumes) await printer.catchUp(resumes.journal, resumes.id);
  const watched = (work: TerminalRun["begin"]) =>
    interruptible((signal) => printer.watch((onEvent) => work({ signal, onEvent, context: flags.context })));
  const typed: string[] = [];
  let result = await watched(begin);
  for (;;) {
    const { id } = result;
    // The run is paused while a person thinks, so it holds no lease and loses nothing if they never answer.
    const asking = result.status === "paused" && isInteractive() ? result.pending[0] : undefined;
    const decision: Decision | undefined = asking && (await askDecision(asking));
    if (decision) {
      try {
        result = await watched((options) => agent.resume(id, { ...options, decisions: [decision] }));
      } catch (error) {
        // An invalid edit has changed nothing, so ask again.
        if (!hasCode(error, "invalid-decision")) throw error;
        tell(paint("yellow", oneLine(messageOf(error))));
      }
      continue;
    }
    printEnding(result, flags, asking);
    await changes?.offerChanges(agent.journal, result, flags);
    if (!flags.interactive || result.status === "paused") return result;
    let message = await askMessage(typed);
    while (changes && message !== undefined && /^\/\w*$/.test(message)) {
      await changes.runSlashCommand(message, agent.journal, id, flags);
      await printer.catchUp(agent.journal, id);
      message = await askMessage(typed);
    }
    if (message === undefined) {
      await changes?.remindOfChanges(agent.journal, id, flags);
      return result;
    }
    result = await watched((options) => agent.resume(id, { ...options, message }));
  }
}

/** The user's next turn, or nothing when they leave. */
export async function askMessage(history: string[] = []): Promise<string | undefined> {
  tell("");
  for (;;) {
    const line = await askLine(paint(["cyan", "bold"], "› "), history);
    if (line === undefined || /^\/(exit|quit)$/.test(line)) return undefined;
    if (line) return line;
  }
}
