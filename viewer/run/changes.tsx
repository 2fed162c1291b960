// What a run did to its working copy, what the tests said of it, and what has become of it.
import type { JSX } from "preact";
import { useState } from "preact/hooks";
import type { CopyStatus } from "../../src/doors/http/shapes.ts";
import { bundle, source } from "../data/source.ts";
import { isLive, statusOf, type Trace } from "../data/trace.ts";
import { useLoad } from "../data/use-load.ts";
import { Evidence } from "../step/findings.tsx";
import { DialogButton } from "../ui/controls.tsx";
import { Note, type NoteProps } from "../ui/note.tsx";
import { Await } from "../ui/states.tsx";
import { type Act, ActButton } from "./act.tsx";
import { RunCommand } from "./commands.tsx";
import { Diff } from "./diff.tsx";

const lastSnapshot = ({ state }: Trace): number | undefined =>
  state.events.findLast(
    (event) => event.type === "verdict" && event.verdict.kind === "mark" && event.verdict.name === "snapshot",
  )?.seq;

export const hasWorkingCopy = (trace: Trace): boolean => lastSnapshot(trace) !== undefined;

/** An undo comes after the ending, and leaves changes that nothing has tested. */
function isVerified({ state }: Trace): boolean {
  const last = state.events.at(-1);
  return last?.type === "end" && last.ending.status === "done" && last.ending.verified;
}

const STATES: Record<CopyStatus["state"], NoteProps> = {
  open: {
    icon: "file",
    title: "Not applied yet",
    text: "The changes are in a working copy. Your files are as they were.",
  },
  kept: { icon: "done", tone: "good", title: "Kept", text: "These changes were applied to the project." },
  discarded: { icon: "failed", title: "Discarded", text: "The working copy is gone, and the project is as it was." },
  elsewhere: {
    icon: "info",
    title: "The working copy is not here",
    text: "It is on another machine, or under another THOUGHTLOOP_HOME. Read, keep or discard it there.",
  },
};

export function Changes({ trace, act }: { trace: Trace; act: Act }): JSX.Element {
  const { id } = trace.state;
  const [settled, setSettled] = useState(0);
  // A keep or a discard, in a terminal too, leaves no event.
  const standing = useLoad(() => source.copy(id), [settled], bundle ? undefined : 3000);
  const settle: Act = (...request) => act(...request).finally(() => setSettled(settled + 1));
  return (
    <Await loaded={standing}>
      {(copy) => (
        <div class="panels">
          <div class="verdicts">
            <Note {...STATES[copy.state]}>
              {copy.state === "open" && !bundle && <Choices trace={trace} copy={copy} act={settle} />}
            </Note>
            <Verification trace={trace} />
          </div>
          {(copy.state === "open" || copy.state === "kept") && <Diff id={id} version={lastSnapshot(trace)} />}
        </div>
      )}
    </Await>
  );
}

function Verification({ trace }: { trace: Trace }): JSX.Element {
  const check = trace.state.events.findLast((event) => event.type === "check");
  // A check says nothing of what was changed after it.
  const latest = check && check.seq > (lastSnapshot(trace) ?? 0) ? check : undefined;
  const verified = isVerified(trace);
  return (
    <Note
      icon={verified ? "done" : "warn"}
      tone={verified ? "good" : "warn"}
      title={verified ? "Verified" : "Not verified"}
      text={
        latest?.problem ?? (verified || latest?.warnings ? undefined : "No run of the tests vouches for these changes.")
      }
    >
      {latest && <Evidence {...latest} />}
    </Note>
  );
}

function Choices({ trace, copy, act }: { trace: Trace; copy: CopyStatus; act: Act }): JSX.Element {
  const { id } = trace.state;
  if (isLive(statusOf(trace))) return <p class="hint">Once the run has ended, they can be kept or discarded.</p>;
  const seen = trace.state.events.length;
  return (
    <>
      {copy.writable && (
        <div class="buttons">
          <DialogButton class="primary" icon="check" label="Keep" title="Keep these changes?">
            {(close) => (
              <>
                <p>
                  They are applied to <code>{copy.folder}</code>, all or none.
                  {!isVerified(trace) && " They are not verified."}
                </p>
                <ActButton class="primary" label="Apply them" work={() => act("keep", { seen }).then(close)} />
              </>
            )}
          </DialogButton>
          <DialogButton icon="close" label="Discard" title="Discard these changes?">
            {(close) => (
              <>
                <p>The working copy is removed for good. Your files stay as they are.</p>
                <ActButton class="danger" label="Discard them" work={() => act("discard", { seen }).then(close)} />
              </>
            )}
          </DialogButton>
        </div>
      )}
      <p class="hint">
        {copy.writable ? "Or in a terminal:" : `This server may not write to ${copy.folder}. To keep or discard them:`}
      </p>
      <RunCommand name="keep" id={id} />
      <RunCommand name="discard" id={id} />
    </>
  );
}
