// The copy that a run works on when it starts or resumes: a new one, its last snapshot, or a fresh one after `keep`.
import type { RunView } from "../core/contracts/plugin.ts";
import { ThoughtloopError } from "../core/errors.ts";
import type { Verdict } from "../core/record/events.ts";
import type { State, Step } from "../core/record/state.ts";
import {
  closedCopy,
  createCopy,
  findStore,
  lastMark,
  markIn,
  markVerdict,
  openStore,
  restoreCopy,
  type SnapshotMark,
} from "./copy/locate.ts";
import type { WorkingCopy } from "./copy/working-copy.ts";

interface Opened {
  copy: WorkingCopy;
  mark: SnapshotMark;
  verdicts: Extract<Verdict, { kind: "mark" | "note" }>[];
}

export function openCopy({ id, state }: RunView, folder: string): Opened {
  if (state.detached) {
    throw new ThoughtloopError(
      "copy-detached",
      "A working copy stays on one machine, so workers cannot take this run. Run it where the project is.",
    );
  }
  const earlier = lastMark(state.events);
  const markedAt = state.events.findLast(markIn)?.seq ?? 0;
  const closed = earlier && closedCopy(earlier, id);
  const isNewTurn = state.history.findLast(({ type }) => type !== "note")?.type === "user";
  if (!earlier || (closed && isNewTurn)) {
    const made = createCopy(folder, id, `${id}@${state.start.at}${closed ? `+${markedAt}` : ""}`);
    // The first snapshot holds no change, and equal changes have equal ids.
    const hadChanges = earlier?.snapshot !== made.mark.snapshot;
    const fate = hadChanges ? `The user ${closed?.how} your changes so far. ` : "";
    const text = `${fate}You now work on a fresh copy of their project, which they may have changed too.`;
    return { ...made, verdicts: [markVerdict(made.mark), ...(closed ? [{ kind: "note" as const, text }] : [])] };
  }
  // It throws, with what became of the copy of the run that this one was forked from.
  if (state.fork && !closed && !findStore(earlier)) openStore(earlier, state.fork.from);
  const copy = restoreCopy(earlier, id);
  const { project } = copy.store.manifest;
  const isNewFork = (state.fork?.seq ?? 0) > markedAt;
  if (project === folder) return { copy, mark: earlier, verdicts: isNewFork ? [markVerdict(earlier)] : [] };
  throw new ThoughtloopError(
    "agent-changed",
    `Run ${id} works on ${project}, not ${folder}. Give the agent that folder.`,
  );
}

/** The steps since the files were last replaced by anything but an action: by a fresh copy, a fork or an undo. */
export function stepsOnThisCopy({ events, steps }: State): Step[] {
  const replaced = events.findLastIndex((event) => markIn(event) && !("callId" in event));
  return steps.slice(events.slice(0, replaced).filter(({ type }) => type === "step").length);
}
