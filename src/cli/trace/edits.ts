// In a working copy, what an action changed is shown as a diff, and not as the strings of its input.
import { isObject } from "../../core/json.ts";
import type { Call } from "../../core/record/events.ts";
import { counted } from "../../text/format.ts";
import { findStore, markIn, type SnapshotMark } from "../../workspace/copy/locate.ts";
import { readablePatch } from "../../workspace/patch.ts";
import { EDITING } from "../../workspace/tools/write.ts";
import { hideSecrets } from "../terminal.ts";
import type { Row } from "./rows.ts";
import type { Edits, TreeEvent } from "./transcript.ts";

const MAX_FILES = 5;
const MAX_LINES = 40;

export function editsInCopies(): Edits {
  const marks = new Map<string, SnapshotMark>();
  return {
    abridge: (event) =>
      event.type === "step" && event.calls ? { ...event, calls: event.calls.map(withoutText) } : event,
    rowsOf(event: TreeEvent) {
      const [before, mark] = [marks.get(event.runId), markIn(event)];
      if (!mark) return [];
      marks.set(event.runId, mark);
      return before && "callId" in event ? diffRows(before, mark) : [];
    },
  };
}

function withoutText(call: Call): Call {
  const { tool, input, fault } = call;
  const isEdit = EDITING.includes(tool) && isObject(input) && !fault;
  return isEdit ? { ...call, input: { path: input.path ?? null } } : call;
}

function diffRows(before: SnapshotMark, after: SnapshotMark): Row[] {
  const changes =
    (before.baseline === after.baseline && findStore(after)?.between(before.snapshot, after.snapshot)) || [];
  const rows = changes.slice(0, MAX_FILES).map((change): Row => {
    const [, ...lines] = hideSecrets(readablePatch([change]))
      .trimEnd()
      .split(/\r?\n/);
    const hunks = lines.findIndex((line) => line.startsWith("@@"));
    const body = lines.slice(Math.max(0, hunks));
    const more = body.length > MAX_LINES ? [`… and ${counted(body.length - MAX_LINES, "more line")}`] : [];
    const name = `${JSON.stringify(change.path).slice(1, -1)}${change.before ? (change.after ? "" : " (deleted)") : " (new)"}`;
    return { label: "Changed", text: [name, ...body.slice(0, MAX_LINES), ...more].join("\n"), whole: true };
  });
  const left = changes.length - rows.length;
  return left > 0 ? [...rows, { label: "Changed", text: `… and ${counted(left, "more file")}` }] : rows;
}
