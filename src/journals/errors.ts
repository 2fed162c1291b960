import { ThoughtloopError } from "../core/errors.ts";

export const runExists = (id: string): ThoughtloopError =>
  new ThoughtloopError("run-exists", `There is already a run ${id}. Resume it, delete it, or choose another id.`);

export function runNotFound(id: string, fix = "Check the id, and that this is the run's journal."): ThoughtloopError {
  const message =
    typeof id === "string"
      ? `There is no run ${id} in this journal. ${fix}`
      : "A run's id is a string, such as result.id.";
  return new ThoughtloopError("run-not-found", message);
}

export const runOwned = (id: string, owner = "a live process"): ThoughtloopError =>
  new ThoughtloopError("run-owned", `Run ${id} is owned by ${owner}. Wait until it ends or pauses, or cancel it.`);

export const leaseLost = (id: string): ThoughtloopError =>
  new ThoughtloopError("lease-lost", `This process no longer owns run ${id}, and wrote nothing. Read the run again.`);

export const journalClosed = (): ThoughtloopError =>
  new ThoughtloopError("journal-closed", "The journal is closed. Open it again.");

export const journalDamaged = (what: string): ThoughtloopError =>
  new ThoughtloopError("journal-damaged", `${what}. Restore the journal from a backup.`);

export const journalTooNew = (where: string, found: number, known: number): ThoughtloopError =>
  new ThoughtloopError(
    "journal-too-new",
    `The journal ${where} has schema ${found}, and this version knows ${known}. Upgrade thoughtloop.`,
  );
