// What a working copy's changes look like in the user's own folder.
import { join } from "node:path";
import type { ToolCallContent } from "@agentclientprotocol/sdk";
import type { State } from "../../core/record/state.ts";
import { findStore, lastMark } from "../../workspace/copy/locate.ts";
import type { Change } from "../../workspace/copy/store.ts";
import { textOf } from "../../workspace/source.ts";

export function diffsOf(folder: string, changes: readonly Change[]): ToolCallContent[] {
  return changes.map(({ path, before, after }) => {
    const [oldText, newText] = [before ? textOf(before.bytes) : null, after ? textOf(after.bytes) : ""];
    if (oldText !== undefined && newText !== undefined)
      return { type: "diff", path: join(folder, path), oldText, newText };
    return { type: "content", content: { type: "text", text: `${path} is binary, and has changed.` } };
  });
}

/** What a call changed, from the snapshots on either side of it. Nothing, once the copy is kept or discarded. */
export function diffsOfCall({ events }: State, callId: string): ToolCallContent[] | undefined {
  const observed = events.findLastIndex((event) => event.type === "observation" && event.callId === callId);
  const lastOwn = events.findLastIndex((event) => "callId" in event && event.callId === callId);
  const [before, after] = [lastMark(events.slice(0, Math.max(0, observed))), lastMark(events.slice(0, lastOwn + 1))];
  if (!before || !after) return undefined;
  if (before.snapshot === after.snapshot) return [];
  const store = findStore(after);
  if (!store) return undefined;
  const [old, now] = [store.changes(before.snapshot), store.changes(after.snapshot)];
  const changes = [...new Set([...old.keys(), ...now.keys()])]
    .filter((path) => JSON.stringify(old.get(path)) !== JSON.stringify(now.get(path)))
    .map((path) => ({ path, before: store.content(path, old), after: store.content(path, now) }));
  return diffsOf(store.manifest.project, changes);
}
