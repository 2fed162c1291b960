// What a person can do to a run. Where this server cannot carry it out, the page gives the command that does.
import type { JSX } from "preact";
import { useContext, useState } from "preact/hooks";
import { shellWord } from "../../src/text/shell-word.ts";
import { create, runPath, send } from "../data/http.ts";
import { Info } from "../data/info.ts";
import type { Trace } from "../data/trace.ts";
import { runHref } from "../route.ts";
import { save } from "../save.ts";
import { Command, DialogButton } from "../ui/controls.tsx";
import { TextForm, type Typed } from "../ui/text-form.tsx";
import { type Act, ActButton } from "./act.tsx";
import { Underway } from "./underway.tsx";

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
  async function fork({ text }: Typed): Promise<void> {
    location.assign(runHref(await create(runPath(id, "fork"), { afterStep, message: text || undefined })));
  }
  return (
    <>
      <p>A new run starts from what this one knew after step {afterStep}. This one stays as it is.</p>
      {agent ? (
        <TextForm
          name={`fork ${id}`}
          optional
          label="A message for the model (optional)"
          action="Start the fork"
          onSubmit={fork}
        />
      ) : (
        <RunCommand name="fork" id={id} flags={`--after-step ${afterStep}`} />
      )}
    </>
  );
}

export function CancelButton({ trace, act }: { trace: Trace; act: Act }): JSX.Element {
  return (
    <DialogButton icon="stopped" label="Cancel run" title="Cancel this run?">
      {(close) => (
        <>
          <p>It stops where it is. Its steps stay on the record, and what it has already done is not undone.</p>
          <Underway trace={trace} />
          <ActButton class="danger" label="Cancel the run" work={() => act("cancel").then(close)} />
        </>
      )}
    </DialogButton>
  );
}

export function ExportButton({ id }: { id: string }): JSX.Element {
  const [reasoning, setReasoning] = useState(true);
  const download = async () =>
    save(await (await send(runPath(id, `export?reasoning=${reasoning}`))).blob(), `${id}.html`);
  return (
    <DialogButton icon="download" label="Export" title="Export this run">
      {(close) => (
        <>
          <p>
            One HTML file that opens anywhere, with no server. It holds the attachments, and everything that the tools
            returned.
          </p>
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
