// What a person can do to a run. Where this server cannot carry it out, the page gives the command that does.
import type { JSX } from "preact";
import { useContext, useState } from "preact/hooks";
import type { Receipt } from "../../src/doors/http/shapes.ts";
import { shellWord } from "../../src/text/shell-word.ts";
import { post, runPath, send } from "../data/http.ts";
import { Info } from "../data/info.ts";
import { isLive, isOver, statusOf, type Trace } from "../data/trace.ts";
import { useSubmit } from "../data/use-load.ts";
import { runHref } from "../route.ts";
import { Command, DialogButton, TextForm } from "../ui/controls.tsx";
import { Icon } from "../ui/icon.tsx";
import { Problem } from "../ui/states.tsx";

/** Posts to this run, and brings the page up to date. */
export type Act = (path: string, body?: object) => Promise<Receipt>;

export function RunCommand({ name, id, flags }: { name: string; id: string; flags?: string }): JSX.Element {
  const { journalFlag } = useContext(Info);
  return <Command text={["thoughtloop", name, shellWord(id), flags, journalFlag].filter(Boolean).join(" ")} />;
}

export function ForkButton({ id, step }: { id: string; step: number }): JSX.Element {
  return (
    <DialogButton class="quiet" icon="fork" label="Fork" title="Fork this run">
      {() => <ForkForm id={id} step={step} />}
    </DialogButton>
  );
}

function ForkForm({ id, step }: { id: string; step: number }): JSX.Element {
  const { agent } = useContext(Info);
  const [afterStep] = useState(step); // A live run moves on while the form is open.
  async function fork(message: string): Promise<void> {
    location.assign(runHref((await post(runPath(id, "fork"), { afterStep, message: message || undefined })).id));
  }
  return (
    <>
      <p>A new run starts from what this one knew after step {afterStep}. This one stays as it is.</p>
      {agent ? (
        <TextForm optional label="A message for the model (optional)" action="Start the fork" onSubmit={fork} />
      ) : (
        <RunCommand name="fork" id={id} flags={`--after-step ${afterStep}`} />
      )}
    </>
  );
}

export function ActButton(props: { label: string; class?: string; work(): Promise<unknown> }): JSX.Element {
  const { busy, error, submit } = useSubmit();
  return (
    <>
      <button type="button" class={props.class} disabled={busy} onClick={() => submit(props.work)}>
        {props.label}
      </button>
      <Problem error={error} />
    </>
  );
}

export function CancelButton({ act }: { act: Act }): JSX.Element {
  return (
    <DialogButton icon="stopped" label="Cancel run" title="Cancel this run?">
      {(close) => (
        <>
          <p>It stops where it is. Its steps stay on the record, and what it has already done is not undone.</p>
          <ActButton class="danger" label="Cancel the run" work={() => act("cancel").then(close)} />
        </>
      )}
    </DialogButton>
  );
}

export function ExportButton({ id }: { id: string }): JSX.Element {
  const [reasoning, setReasoning] = useState(true);
  async function download(): Promise<void> {
    const file = await (await send(runPath(id, `export?reasoning=${reasoning}`))).blob();
    const link = Object.assign(document.createElement("a"), {
      href: URL.createObjectURL(file),
      download: `${id}.html`,
    });
    link.click();
    setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
  }
  return (
    <DialogButton icon="download" label="Export" title="Export this run">
      {(close) => (
        <>
          <p>One HTML file that opens anywhere, with no server. It holds everything that the tools returned.</p>
          <label class="choice">
            <input type="checkbox" checked={reasoning} onChange={() => setReasoning(!reasoning)} />
            Include thoughts, requests and raw replies
          </label>
          <ActButton class="primary" label="Download" work={() => download().then(close)} />
        </>
      )}
    </DialogButton>
  );
}

/** A word to a run that goes on, or a new turn for one that has ended. */
export function Composer({ trace, act }: { trace: Trace; act: Act }): JSX.Element | null {
  const { agent } = useContext(Info);
  const [sent, setSent] = useState<{ text: string; afterSeq: number }>();
  const status = statusOf(trace);
  const { events, start } = trace.state;
  if (start.pattern || start.parent) return null;
  if (isOver(status)) {
    if (!agent) return null;
    return (
      <TextForm
        key="turn"
        inline
        label="Send a follow-up message"
        action="Send"
        onSubmit={(message) => act("resume", { message })}
      />
    );
  }
  async function steer(text: string): Promise<void> {
    const afterSeq = events.length;
    await act("steer", { text });
    setSent({ text, afterSeq });
  }
  const unread = sent && !events.slice(sent.afterSeq).some((event) => event.type === "message");
  return (
    <>
      <TextForm key="steer" inline label="Steer the next step" action="Steer" onSubmit={steer} />
      <p class="hint receipt" role="status">
        {unread && <Icon name="clock" />}
        {unread &&
          ` “${sent.text}” will reach the model ${isLive(status) ? "before its next step" : "when the run goes on"}.`}
      </p>
    </>
  );
}
