import type { Journal } from "../core/contracts/journal.ts";
import type { RunEvent, Verdict } from "../core/record/events.ts";
import { Recorder } from "../core/step/recorder.ts";
import { lastMark, markIn, markVerdict, openStore, type SnapshotMark } from "./copy/locate.ts";
import { UNDO } from "./test-history.ts";

/**
 * Undoes what the latest turn that changed the copy did to it, and tells the model. Each call goes one such turn
 * further back. Gives the files, or nothing if no turn is left. The files on disk change when the run resumes.
 */
export async function undoTurn(journal: Journal, runId: string): Promise<string[] | undefined> {
  return (await Recorder.claim(journal, runId)).during(async (recorder) => {
    const { events } = recorder.state;
    const [now, earlier] = [lastMark(events), marksBeforeTurns(events).at(-1)];
    if (!now || !earlier) return undefined;
    const files = openStore(now, runId)
      .between(now.snapshot, earlier.snapshot)
      .map(({ path }) => path);
    const verdicts: Verdict[] = [
      { kind: "mark", name: UNDO, data: null },
      markVerdict(earlier),
      { kind: "note", text: `The user undid your latest changes to ${files.join(", ") || "the project"}.` },
    ];
    await recorder.record(verdicts.map((verdict) => ({ type: "verdict", plugin: "workspace", verdict })));
    return files;
  });
}

/** The copy as it was before each turn that changed it, and has not been undone. */
function marksBeforeTurns(events: readonly RunEvent[]): SnapshotMark[] {
  let marks: SnapshotMark[] = [];
  let current: SnapshotMark | undefined;
  let hasChanged = false;
  for (const event of events) {
    const mark = markIn(event);
    if (event.type === "message" && !event.steer) hasChanged = false;
    else if (event.type === "verdict" && event.verdict.kind === "mark" && event.verdict.name === UNDO) {
      current = marks.pop();
      hasChanged = false;
    } else if (mark && current?.baseline !== mark.baseline) [marks, current, hasChanged] = [[], mark, false];
    else if (mark && current && mark.snapshot !== current.snapshot) {
      if (!hasChanged) marks.push(current);
      [current, hasChanged] = [mark, true];
    }
  }
  return marks;
}
