import type { ComponentChildren, JSX } from "preact";
import { useId, useLayoutEffect, useRef, useState } from "preact/hooks";
import { useSubmit } from "../data/use-load.ts";
import { Icon, type IconName } from "./icon.tsx";
import { Problem } from "./states.tsx";

export function CopyButton(props: { text: string; label: string; icon?: IconName }): JSX.Element {
  const [copied, setCopied] = useState(false);
  async function copy(): Promise<void> {
    await navigator.clipboard.writeText(props.text);
    setCopied(true);
    setTimeout(() => setCopied(false), 1500);
  }
  return (
    <button
      type="button"
      class="quiet square"
      onClick={copy}
      aria-label={copied ? "Copied" : props.label}
      title={props.label}
    >
      <Icon name={copied ? "check" : (props.icon ?? "copy")} />
    </button>
  );
}

export function Command({ text }: { text: string }): JSX.Element {
  return (
    <div class="command">
      <code>{text}</code>
      <CopyButton text={text} label="Copy the command" />
    </div>
  );
}

/** Its content is made only once it is open. */
export function Fold(props: {
  summary: ComponentChildren;
  class?: string;
  open?: boolean;
  children: ComponentChildren;
}): JSX.Element {
  const [open, setOpen] = useState(props.open ?? false);
  return (
    <details class={`fold ${props.class ?? ""}`} open={open} onToggle={(event) => setOpen(event.currentTarget.open)}>
      <summary>
        <Icon name="right" />
        {props.summary}
      </summary>
      {open && <div class="fold-body">{props.children}</div>}
    </details>
  );
}

interface DialogButtonProps {
  label: string;
  icon: IconName;
  title: string;
  class?: string;
  children: (close: () => void) => ComponentChildren;
}

export function DialogButton(props: DialogButtonProps): JSX.Element {
  const [open, setOpen] = useState(false);
  const dialog = useRef<HTMLDialogElement>(null);
  const titleId = useId();
  const close = () => dialog.current?.close();
  useLayoutEffect(() => dialog.current?.showModal(), [open]);
  return (
    <>
      <button type="button" class={props.class} onClick={() => setOpen(true)}>
        <Icon name={props.icon} />
        {props.label}
      </button>
      {open && (
        <dialog ref={dialog} aria-labelledby={titleId} onClose={() => setOpen(false)}>
          <h2 id={titleId}>{props.title}</h2>
          {props.children(close)}
          <button type="button" class="quiet square dialog-close" aria-label="Close" onClick={close}>
            <Icon name="close" />
          </button>
        </dialog>
      )}
    </>
  );
}

interface TextFormProps {
  label: string;
  action: string;
  optional?: boolean;
  /** One line, with the label as its placeholder. */
  inline?: boolean;
  onSubmit(text: string): Promise<unknown>;
}

/** Enter sends it. The text stays if the server refuses it. */
export function TextForm({ label, action, optional, inline, onSubmit }: TextFormProps): JSX.Element {
  const [text, setText] = useState("");
  const { busy, error, submit } = useSubmit();
  const ready = !busy && (optional || text.trim() !== "");
  function send(event: Event): void {
    event.preventDefault();
    if (ready) void submit(() => onSubmit(text.trim()).then(() => setText("")));
  }
  return (
    <form class={inline ? "text-form inline" : "text-form"} onSubmit={send}>
      <label>
        <span class={inline ? "unseen" : undefined}>{label}</span>
        <textarea
          rows={inline ? 1 : 4}
          value={text}
          placeholder={inline ? label : undefined}
          onInput={(event) => setText(event.currentTarget.value)}
          onKeyDown={(event) => event.key === "Enter" && !event.shiftKey && !event.isComposing && send(event)}
        />
      </label>
      <button type="submit" class="primary" disabled={!ready}>
        {action}
      </button>
      <Problem error={error} />
    </form>
  );
}
