import type { JSX } from "preact";
import { useState } from "preact/hooks";
import type { Pending } from "../../src/core/record/events.ts";
import { formatOrigin } from "../../src/text/format.ts";
import { revealHidden } from "../../src/text/visible.ts";
import { bundle } from "../data/source.ts";
import { useSubmit } from "../data/use-load.ts";
import { runHref } from "../route.ts";
import { Icon } from "../ui/icon.tsx";
import { Note } from "../ui/note.tsx";
import { Problem } from "../ui/states.tsx";
import { hasHidden, Input, Text } from "../ui/text.tsx";
import type { Act } from "./commands.tsx";

export function Approval({ pending, pageId, act }: { pending: Pending; pageId: string; act: Act }): JSX.Element {
  const { tool, input, why, thought, flags = [], origins = [], runId } = pending;
  const unknown = why === "outcome-unknown";
  return (
    <section class="approval card" aria-label={`Decide on ${tool}`}>
      <header>
        <Icon name="paused" />
        <h2>{unknown ? "Did this action happen?" : "Approve this action?"}</h2>
        <span class="hint">
          {unknown
            ? "It began, and the process ended before its result was recorded."
            : "It runs once, with exactly this input."}
        </span>
        {runId !== pageId && (
          <a class="end" href={runHref(runId)}>
            Asked by a child run
          </a>
        )}
      </header>
      <div class="approval-body">
        <div class="call">
          <code class="tool">{revealHidden(tool)}</code>
          <Input input={input} whole />
        </div>
        {origins.length > 0 && (
          <ul class="origins" aria-label="Where each value came from">
            {origins.map((origin) => (
              <li key={origin.path} class={origin.from === "nowhere" ? "unknown" : undefined}>
                {revealHidden(formatOrigin(origin))}
              </li>
            ))}
          </ul>
        )}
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
      {!bundle && <Choices pending={pending} act={act} />}
    </section>
  );
}

function Choices({ pending: { callId, asked, why }, act }: { pending: Pending; act: Act }): JSX.Element {
  const [words, setWords] = useState("");
  const { busy, error, submit } = useSubmit();
  const decide = (decision: object) => (click: MouseEvent) => {
    // The next question may appear in the same place before the second half of a double click.
    if (click.detail < 2) void submit(() => act("decisions", { callId, asked, ...decision }));
  };
  const unknown = why === "outcome-unknown";
  const label = unknown ? "What happened, or a reason to deny" : "Reason to deny (optional)";
  return (
    <footer>
      <input
        aria-label={label}
        placeholder={label}
        value={words}
        onInput={(event) => setWords(event.currentTarget.value)}
      />
      <button type="button" disabled={busy} onClick={decide({ type: "deny", reason: words.trim() || undefined })}>
        Deny
      </button>
      {unknown && (
        <button
          type="button"
          disabled={busy || !words.trim()}
          onClick={decide({ type: "record", observation: words.trim() })}
        >
          Record what happened
        </button>
      )}
      <button type="button" class="primary" disabled={busy} onClick={decide({ type: "approve" })}>
        <Icon name="check" /> {unknown ? "Run it again" : "Approve"}
      </button>
      <Problem error={error} />
    </footer>
  );
}
