import type { JSX } from "preact";
import { useContext } from "preact/hooks";
import { isConclusive } from "../../src/core/record/endings.ts";
import { shellWord } from "../../src/text/shell-word.ts";
import { Info } from "../data/info.ts";
import { isLive, isOver, statusOf, type Trace } from "../data/trace.ts";
import { useKept } from "../data/use-kept.ts";
import { runHref } from "../route.ts";
import { Note } from "../ui/note.tsx";
import { TextForm, type Typed } from "../ui/text-form.tsx";
import type { Act } from "./act.tsx";
import { RunCommand } from "./commands.tsx";

/** A word to a run that goes on, or a new turn for one that has ended. What is typed stays when one becomes the other. */
export function Composer({ trace, act }: { trace: Trace; act: Act }): JSX.Element | null {
  const { agent } = useContext(Info);
  const { id, start } = trace.state;
  const name = `message ${id}`;
  const [unsent] = useKept(name, "");
  if (start.pattern || start.parent) return null;
  async function followUp({ text, attachments }: Typed): Promise<boolean> {
    const sent = await act("resume", { message: text, attachments }, text);
    if (sent && location.hash.startsWith(runHref(id, "steps"))) location.replace(runHref(id, "steps"));
    return sent;
  }
  if (!isOver(statusOf(trace))) {
    const steer = ({ text }: Typed) => act("steer", { text }, text);
    return <TextForm name={name} inline label="Steer the next step" action="Steer" onSubmit={steer} />;
  }
  if (agent)
    return <TextForm name={name} inline attaches label="Send a follow-up message" action="Send" onSubmit={followUp} />;
  if (!unsent.trim()) return null;
  return (
    <div class="panels">
      <p class="hint">The run ended before this was sent. To send it as a new turn, run:</p>
      <RunCommand name="resume" id={id} flags={`--message ${shellWord(unsent.trim())}`} />
    </div>
  );
}

/** Whoever left them, and from wherever. */
export function WaitingSteers({ trace }: { trace: Trace }): JSX.Element {
  const { ending } = trace.state;
  const when = isLive(statusOf(trace))
    ? "before its next step"
    : ending && isConclusive(ending)
      ? "only if a new message is sent, and before that"
      : "when the run goes on";
  return (
    <div class="steers" role="status">
      {trace.steers.map((text) => (
        <Note icon="clock" tone="live" title="A steer waits" by={`It will reach the model ${when}`} text={text} />
      ))}
    </div>
  );
}
