import type { JSX } from "preact";
import { asText, isObject, type Json } from "../../src/core/json.ts";
import type { Pending } from "../../src/core/record/events.ts";
import { revealHidden } from "../../src/text/visible.ts";
import { bundle } from "../data/source.ts";
import type { Trace } from "../data/trace.ts";
import { useKept } from "../data/use-kept.ts";
import { useSubmit } from "../data/use-load.ts";
import { pretty } from "../format.ts";
import { runHref } from "../route.ts";
import { TracedInput } from "../step/origins.tsx";
import { Icon } from "../ui/icon.tsx";
import { Note } from "../ui/note.tsx";
import { hasHidden, Text } from "../ui/text.tsx";
import type { Act } from "./act.tsx";
import { type Edits, edited, InputEditor } from "./input-editor.tsx";

const WORDING: Record<Pending["why"], { title: string; hint: string; field: string }> = {
  approval: {
    title: "Approve this action?",
    hint: "It runs once, with exactly this input.",
    field: "Reason to deny (optional)",
  },
  "outcome-unknown": {
    title: "Did this action happen?",
    hint: "It began, and the run was cut off before its result was recorded.",
    field: "What happened, or a reason to deny",
  },
  question: { title: "The agent asks", hint: "Your answer goes to the model.", field: "Your answer" },
};

export function Approvals({ trace, pending, act }: { trace: Trace; pending: Pending[]; act: Act }): JSX.Element {
  return (
    <>
      {pending.length > 1 && (
        <p class="several">
          <strong>{pending.length} calls wait for you.</strong> Decide in any order. The run goes on when none is left.
        </p>
      )}
      {pending.map((call) => (
        <Approval key={`${call.callId} ${call.asked}`} trace={trace} pending={call} act={act} />
      ))}
    </>
  );
}

function Approval({ trace, pending, act }: { trace: Trace; pending: Pending; act: Act }): JSX.Element {
  const { tool, why, thought, flags = [], runId, callId, asked } = pending;
  const [edits, setEdits] = useKept<Edits | undefined>(`edits ${callId} ${asked}`, undefined);
  const { input, problem } = edited(pending.input, edits);
  const isEditing = edits !== undefined;
  const changed = JSON.stringify(input) !== JSON.stringify(pending.input);
  const ofChild = runId !== trace.run.id;
  const run = { id: runId, isChild: ofChild || trace.state.start.parent !== undefined };
  return (
    <section class="approval card" aria-label={`Decide on ${tool}, call ${callId}`}>
      <header>
        <Icon name="paused" />
        <h2>{WORDING[why].title}</h2>
        <span class="hint">{WORDING[why].hint}</span>
        {ofChild && (
          <a class="end" href={runHref(runId)}>
            Asked by a child run
          </a>
        )}
      </header>
      <div class="approval-body">
        {why === "question" ? (
          <Text text={revealHidden(asText(isObject(input) ? input.question : input))} whole />
        ) : (
          <div class="call">
            <code class="tool">{revealHidden(tool)}</code>
            <TracedInput run={run} call={{ ...pending, input, proposed: pending.input }} whole warns />
          </div>
        )}
        {isEditing && <InputEditor input={pending.input} edits={edits} problem={problem} onChange={setEdits} />}
        {hasHidden(input) && (
          <Note icon="warn" tone="bad" title="The input holds invisible characters, shown here as escapes" />
        )}
        {flags.map((flag) => (
          <Note key={flag} icon="flag" tone="warn" title="Flagged" text={revealHidden(flag)} />
        ))}
        {thought && (
          <div class="claim">
            <span class="hint">The model says, unchecked:</span>
            <Text text={revealHidden(thought)} />
          </div>
        )}
      </div>
      {!bundle && (
        <Choices pending={pending} act={act} input={changed ? input : undefined} blocked={problem !== undefined}>
          {why === "approval" && (
            <button type="button" onClick={() => setEdits(isEditing ? undefined : {})}>
              {isEditing ? "Undo edits" : "Edit"}
            </button>
          )}
        </Choices>
      )}
    </section>
  );
}

interface ChoicesProps {
  pending: Pending;
  act: Act;
  /** Set if it was edited. */
  input: Json | undefined;
  /** An edit cannot be read. */
  blocked: boolean;
  children: JSX.Element | false;
}

function Choices({ pending: { callId, asked, why }, act, input, blocked, children }: ChoicesProps): JSX.Element {
  const [typed, setTyped] = useKept(`words ${callId} ${asked}`, "");
  const words = typed.trim();
  const { busy, submit } = useSubmit();
  const decide = (decision: object, said = words) =>
    submit(() => act("decisions", { callId, asked, ...decision }, said));
  const button = (label: string, decision: object, { primary = false, disabled = false, said = words } = {}) => (
    <button
      type="button"
      class={primary ? "primary" : undefined}
      disabled={busy || disabled}
      // The next question may appear in the same place before the second half of a double click.
      onClick={(click) => click.detail < 2 && decide(decision, said)}
    >
      {primary && <Icon name="check" />} {label}
    </button>
  );
  const answer = { type: "answer", text: words };
  const { field } = WORDING[why];
  return (
    <footer>
      <input
        aria-label={field}
        placeholder={field}
        value={typed}
        onInput={(event) => setTyped(event.currentTarget.value)}
        onKeyDown={({ key, isComposing }) =>
          key === "Enter" && !isComposing && why === "question" && words && !busy && decide(answer)
        }
      />
      {button(why === "question" ? "Decline" : "Deny", { type: "deny", reason: words || undefined })}
      {children}
      {why === "question" && button("Answer", answer, { primary: true, disabled: !words })}
      {why === "outcome-unknown" &&
        button("Record what happened", { type: "record", observation: words }, { disabled: !words })}
      {why === "outcome-unknown" && button("Run it again", { type: "approve" }, { primary: true })}
      {why === "approval" &&
        button(
          input === undefined ? "Approve" : "Approve as edited",
          { type: "approve", input },
          { primary: true, disabled: blocked, said: input === undefined ? "" : pretty(input) },
        )}
    </footer>
  );
}
