import type { JSX } from "preact";
import { openActions } from "../../src/core/record/state.ts";
import { revealHidden } from "../../src/text/visible.ts";
import { isLive, statusOf, type Trace } from "../data/trace.ts";
import { useTrace } from "../data/use-trace.ts";
import { Note } from "../ui/note.tsx";
import { Input } from "../ui/text.tsx";

/** The irreversible calls that have begun and have no result, in a run and all below it. */
export function Underway({ trace }: { trace: Trace }): JSX.Element {
  const begun = openActions(trace.state).filter(({ started }) => started === "irreversible");
  const warning = isLive(statusOf(trace))
    ? "is under way, and cannot be undone. If you cancel now, its outcome is unknown: it may still take effect."
    : "had begun, and its outcome is unknown. Check whether it took effect before you do it again.";
  return (
    <>
      {begun.map(({ callId, tool, input }) => (
        <Note key={callId} icon="warn" tone="warn" title={`${revealHidden(tool)} ${warning}`}>
          <Input input={input} />
        </Note>
      ))}
      {[...trace.state.openChildren.values()].map(
        ({ runId }) => trace.children.has(runId) && <Below key={runId} id={runId} />,
      )}
    </>
  );
}

function Below({ id }: { id: string }): JSX.Element | null {
  const { value } = useTrace(id);
  return value ? <Underway trace={value} /> : null;
}
