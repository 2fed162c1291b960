import type { ComponentChildren, JSX } from "preact";
import { useId, useLayoutEffect, useRef, useState } from "preact/hooks";
import { useKept } from "../data/use-kept.ts";
import { Icon, type IconName } from "./icon.tsx";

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
  /** With a name, it is as the user left it when they come back. */
  name?: string;
  children: ComponentChildren;
}): JSX.Element {
  const [open, setOpen] = useKept(props.name, props.open ?? false);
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
