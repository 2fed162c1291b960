import type { Journal } from "../../core/contracts/journal.ts";
import type { Message } from "../../core/contracts/model.ts";
import { blobsOf, type RunEvent } from "../../core/record/events.ts";
import { apply, fold, stateOf } from "../../core/record/fold.ts";
import { summaryOf } from "../../core/record/result.ts";
import type { State } from "../../core/record/state.ts";
import { Transcript } from "../../core/step/transcript.ts";
import { warnOfUnknown } from "../../core/unknown-options.ts";
import { asksForStep } from "../../runs/read.ts";
import { loadProtocol } from "../../runtime/protocols.ts";
import { workingCopyDiff, workingCopyState } from "../../workspace/diff.ts";
import { pageOf } from "./page.ts";
import type { Bundle, RequestChange } from "./shapes.ts";
import { withoutLocalNotes, withoutReasoning } from "./shareable.ts";

export interface ExportOptions {
  /**
   * Default `true`. With `false`, thoughts and reasoning are removed from the file's data, along with whatever may quote
   * them: requests, raw replies, a script's code, guards' messages, summaries, reports, the messages of failures, and all
   * but the first line of a child's task. A check's findings and a denial's reason are removed only if they quote the
   * start of a thought. Tool calls, their results and answers stay, and so do a pattern's plans and critiques.
   */
  reasoning?: boolean;
}

/**
 * A run as one HTML file, which needs no server and makes no connections. It includes the run's children, attachments,
 * whole tool outputs and diff, but not its `meta`. An evaluation's file has its report, but not its runs.
 */
export async function exportHtml(journal: Journal, id: string, options: ExportOptions = {}): Promise<string> {
  warnOfUnknown("exportHtml()", options, ["reasoning"]);
  const { reasoning = true } = options;
  const bundle: Bundle = { id, reasoning, runs: [], blobs: {} };
  const family = await familyOf(journal, id);
  const plain = reasoning ? undefined : withoutReasoning(family.map(({ events }) => events));
  for (const [index, { id: runId, events }] of family.entries()) {
    const shared = (plain?.[index] ?? events).map(withoutLocalNotes);
    bundle.runs.push({
      run: { ...summaryOf(fold(runId, shared)), owned: (await journal.find(runId))?.owned ?? false },
      events: shared,
      requests: reasoning ? await requestsOf(journal, runId, events) : [],
      copy: workingCopyState(events, runId),
      diff: await workingCopyDiff(journal, runId),
    });
    for (const hash of new Set(shared.flatMap(blobsOf))) bundle.blobs[hash] ??= (await journal.blob(hash)) ?? "";
  }
  return (await pageOf(bundle)).html;
}

async function familyOf(journal: Journal, id: string): Promise<State[]> {
  const family: State[] = [];
  const ids = new Set([id]);
  for (const runId of ids) {
    const state = await stateOf(journal, runId);
    family.push(state);
    for (const child of state.children.values()) if (await journal.find(child.runId)) ids.add(child.runId);
  }
  return family;
}

/** Every request for a step in one pass. Stored whole, they would grow with the square of the run's length. */
async function requestsOf(journal: Journal, id: string, events: readonly RunEvent[]): Promise<RequestChange[]> {
  const state = fold(id, events.slice(0, 1));
  const changes: RequestChange[] = [];
  let transcript: Transcript | undefined;
  let last: { messages?: readonly Message[]; length: number; rest?: string } = { length: 0 };
  for (const event of events.slice(1)) {
    if (asksForStep(event) && state.prompt && !state.needsPrompt) {
      if (!transcript?.isCurrent)
        transcript = new Transcript(state, state.prompt, await loadProtocol(state.prompt.protocol), journal);
      const { messages, ...rest } = await transcript.request();
      const kept = messages === last.messages ? last.length : 0;
      const restText = JSON.stringify(rest);
      changes.push({
        seq: event.seq,
        kept,
        messages: messages.slice(kept),
        rest: restText === last.rest ? undefined : rest,
      });
      last = { messages, length: messages.length, rest: restText };
    }
    apply(state, event);
  }
  return changes;
}
