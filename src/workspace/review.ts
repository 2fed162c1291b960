// After each action: undoes it if it would lose a file or a secret, and flags changes to existing tests.
import type { RunView } from "../core/contracts/plugin.ts";
import { isObject } from "../core/json.ts";
import type { Call } from "../core/record/events.ts";
import { REDACTED } from "../text/secrets.ts";
import type { Change, Changes } from "./copy/store.ts";
import type { WorkingCopy } from "./copy/working-copy.ts";
import { movedOutOfSight } from "./losses.ts";
import { HOW_TO_EDIT, meansSecret, newlyMarked, withSecrets } from "./redactions.ts";
import { listOf } from "./verify/compare.ts";
import type { Protection } from "./verify/protection.ts";

interface Remark {
  /** For the model. */
  told?: string;
  /** For people. */
  flag: string;
}

const UNDONE = "This action was undone";

const pathsOf = (changes: readonly Change[]): string => listOf(changes.map(({ path }) => path));

/** `earlier` are the changes as they were before `call`. */
export function review(
  run: RunView,
  call: Call,
  copy: WorkingCopy,
  earlier: Changes,
): { changes: Changes; remarks: Remark[] } {
  const now = copy.changes();
  const made = copy.store.difference(earlier, now);
  const undo = (what: string, toModel: string, toUser: string) => {
    copy.restore(earlier);
    const told = `${UNDONE}, because ${what}. ${toModel} It had said:`;
    return { changes: earlier, remarks: [{ told, flag: `Undone: ${what}. ${toUser}` }] };
  };
  const redact = (text: string) => run.redact(text);
  const marked = newlyMarked(made);
  const isHidden = marked.length > 0 && meansSecret(run, copy);
  const restored = isHidden ? marked.map((change) => ({ ...change, whole: withSecrets(change, redact) })) : [];
  const unrestorable = restored.filter(({ whole }) => !whole);
  if (unrestorable.length > 0) {
    return undo(`it wrote ${REDACTED} into ${pathsOf(unrestorable)}`, HOW_TO_EDIT, "The model cannot see secrets.");
  }
  // A deletion that a person has approved is judged by the files alone.
  const lost = movedOutOfSight(copy, made, now, call.tool === "run_command" ? commandsUpTo(run, call) : []);
  if (lost.length > 0) {
    const what = `${pathsOf(lost)} would be lost: what git ignores, is over 32 MB, or lies outside the project's own files, is not kept`;
    const toModel = "Leave that move to the user. To only delete a file, use delete_file.";
    return undo(what, toModel, "If it belongs there, move it yourself.");
  }
  for (const { path, whole } of restored) if (whole) copy.write(path, whole);
  return { changes: isHidden ? copy.changes() : now, remarks: [] };
}

export function remarkOnTests(protection: Protection, earlier: Changes, now: Changes, isAllowed: boolean): Remark[] {
  const known = protection.edited(earlier);
  const edited = protection.edited(now).filter((path) => !known.includes(path));
  if (edited.length === 0) return [];
  const flag = `Existing tests or their data were changed in ${listOf(edited)}.`;
  return [{ flag, told: isAllowed ? undefined : "You changed existing tests. The original ones must pass too." }];
}

function commandsUpTo({ state }: RunView, { callId }: Call): string[] {
  return state.steps
    .flatMap(({ actions }) => actions)
    .filter((action) => action.tool === "run_command" && (action.callId === callId || isKept(action.observation?.text)))
    .map(({ input }) => (isObject(input) ? String(input.command) : ""));
}

const isKept = (observation: string | undefined): boolean => observation?.startsWith(UNDONE) === false;
