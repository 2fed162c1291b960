// The model reads a project's secrets as "[redacted]". That mark must never take their place in a file.

import type { RunView } from "../core/contracts/plugin.ts";
import { isObject } from "../core/json.ts";
import type { Call, RunEvent } from "../core/record/events.ts";
import { REDACTED } from "../text/secrets.ts";
import type { Content } from "./copy/disk.ts";
import type { Change } from "./copy/store.ts";
import type { WorkingCopy } from "./copy/working-copy.ts";
import { encodeLike, sourceOf, textIn } from "./source.ts";
import { LINE_END, MAX_TEXT_BYTES, readText } from "./tools/text-file.ts";

type Redact = (text: string) => string;

export const HOW_TO_EDIT = `${REDACTED} stands for a secret that you cannot see. Use edit_file on the text before or after it, and leave it out.`;

const PROJECT_TOOL = /^((list|search)_files|(read|edit|write|delete)_file|replace_definitions|run_(command|tests))$/;

const markedLines = (text: string): string[] => text.split(/\r?\n/).filter((line) => line.includes(REDACTED));

/** The files among one action's `changes` that have the mark in a line which none of them had before. */
export function newlyMarked(changes: readonly Change[]): Change[] {
  const known = new Set(changes.flatMap(({ before }) => markedLines(textIn(before))));
  return changes.filter(({ after }) => markedLines(textIn(after)).some((line) => !known.has(line)));
}

/** Whether the mark may stand for a secret in this run. If not, it is text like any other. */
export function meansSecret(run: RunView, { store }: WorkingCopy): boolean {
  let isInProject = false;
  for (const [path, { size }] of store.files) {
    const text = size <= MAX_TEXT_BYTES ? textIn(store.original(path)).replace(LINE_END, "\n") : "";
    if (run.redact(text) !== text) return true;
    isInProject ||= text.includes(REDACTED);
  }
  return wasShownSecret(run.state.events, isInProject);
}

/** What comes from the project may repeat a plain mark: one that a file, the user or the model had written before. */
function wasShownSecret(events: readonly RunEvent[], isInProject: boolean): boolean {
  const fromProject = new Set<string>();
  let isPlain = isInProject;
  for (const event of events) {
    const hasMark = JSON.stringify(event).includes(REDACTED);
    if (event.type === "step") {
      for (const { callId, tool } of event.calls ?? []) if (PROJECT_TOOL.test(tool)) fromProject.add(callId);
      isPlain ||= hasMark;
    } else if (event.type === "start" || (event.type === "message" && !event.steer)) {
      const history = event.type === "start" ? JSON.stringify(event.history ?? []) : "";
      if ([event, ...(event.attachments ?? [])].some(({ redacted }) => redacted) || history.includes(REDACTED))
        return true;
      isPlain ||= (event.type === "start" ? event.task : event.text).includes(REDACTED);
    } else if (hasMark) {
      const isForeign =
        event.type === "observation" ? !fromProject.has(event.callId) : ["message", "decision"].includes(event.type);
      if (isForeign || !isPlain) return true;
    }
  }
  return false;
}

/** The file with its secrets back. Nothing, unless each marked line is, but for its indentation, one line that was shown. */
export function withSecrets({ before, after }: Change, redact: Redact): Content | undefined {
  const source = after && sourceOf(after.bytes);
  if (!after || !source) return undefined;
  const shown = shownLines(textIn(before), redact);
  let isWhole = true;
  const text = source.text.replace(/\S(.*\S)?/g, (line) => {
    if (!line.includes(REDACTED)) return line;
    const [only, ...others] = new Set(shown.filter((one) => one.seen === line).map(({ real }) => real));
    isWhole &&= only !== undefined && others.length === 0;
    return only ?? line;
  });
  return isWhole ? { mode: after.mode, bytes: encodeLike(source, text) } : undefined;
}

/** Each marked line as the model saw it, and as it is. A secret may span lines. */
function shownLines(text: string, redact: Redact): { seen: string; real: string }[] {
  const shown = redact(text);
  const [first = "", ...pieces] = shown.split(REDACTED);
  let at = first.length;
  const hidden = pieces.map((piece, index) => {
    const end = index === pieces.length - 1 ? text.length - piece.length : text.indexOf(piece, at + 1);
    const value = text.slice(at, end);
    at = end + piece.length;
    return value;
  });
  const lines = markedLines(shown).map((line) => line.trim());
  return lines
    .map((seen) => ({ seen, real: seen.replaceAll(REDACTED, () => hidden.shift() ?? "") }))
    .filter(({ seen, real }) => redact(real) === seen);
}

/** Such an edit would be told that its passage is not there, though the model has just read it. */
export function quotesSecret(copy: WorkingCopy, { tool, input }: Call, redact: Redact): boolean {
  if (tool !== "edit_file" || !isObject(input) || !String(input.old).includes(REDACTED)) return false;
  try {
    const { text } = readText(copy, copy.resolve(String(input.path)));
    const shown = text.replace(LINE_END, "\n");
    return redact(shown) !== shown && !text.includes(String(input.old));
  } catch {
    return false; // The tool says what is wrong with the path.
  }
}
