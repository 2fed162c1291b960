// A working copy's changes reach the editor's folder only when the user approves them.

import { messageOf } from "../../core/errors.ts";
import { counted } from "../../text/format.ts";
import { workingCopyState } from "../../workspace/diff.ts";
import { discardChanges, keepChanges, openChanges } from "../../workspace/keep.ts";
import type { Reader } from "../conversation/reader.ts";
import { diffsOf } from "./diffs.ts";
import type { Editor } from "./editor.ts";
import { textContent } from "./tool-calls.ts";

export async function offerChanges(
  { journal, state }: Reader,
  editor: Editor,
  command: (...words: string[]) => string,
  signal: AbortSignal,
): Promise<void> {
  const { id, events, ending } = state;
  if (ending?.status !== "done" || workingCopyState(events, id) !== "open") return;
  const { folder, changes } = openChanges(events, id);
  // The next prompt then gets a new copy, with what the user has edited meanwhile.
  if (changes.length === 0) return void (await discardChanges(journal, id));

  const toolCallId = `${id}-keep-${events.length}`;
  const diffs = diffsOf(folder, changes);
  const verdict = ending.verified ? "The tests pass with these changes." : "No tests have verified these changes.";
  const title = `Apply the changes to ${counted(changes.length, "file")}`;
  const call = {
    toolCallId,
    title,
    kind: "edit" as const,
    content: [...[verdict, ...(ending.warnings ?? [])].map(textContent), ...diffs],
  };
  await editor.tell({ sessionUpdate: "tool_call", ...call, status: "pending" });
  const finish = (status: "completed" | "failed", text: string) =>
    editor.tell({ sessionUpdate: "tool_call_update", toolCallId, status, content: [textContent(text), ...diffs] });
  const later = `The changes stay in the working copy. To apply them: \`${command("keep", id)}\``;
  if (!(await editor.permits(call, ["Apply", "Not now"], signal))) return finish("failed", later);
  await keepChanges(journal, id).then(
    () => finish("completed", "Applied."),
    (error: unknown) => finish("failed", `${messageOf(error)} ${later}`),
  );
}
