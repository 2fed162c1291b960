import type { JSX } from "preact";
import { useKept } from "../data/use-kept.ts";
import { useSubmit } from "../data/use-load.ts";
import { Icon } from "./icon.tsx";
import { Problem } from "./states.tsx";

export interface Typed {
  text: string;
  /** As the API takes them, with `data` in base64. */
  attachments?: { name: string; mediaType: string; data: string }[];
}

interface TextFormProps {
  /** What is typed is kept under this name until it is sent. */
  name: string;
  label: string;
  action: string;
  optional?: boolean;
  /** Whether files may go with the text. */
  attaches?: boolean;
  /** One line, with the label as its placeholder. */
  inline?: boolean;
  /** If it rejects or gives `false`, the text stays. */
  onSubmit(typed: Typed): Promise<unknown>;
}

/** Enter sends it. */
export function TextForm({ name, label, action, optional, attaches, inline, onSubmit }: TextFormProps): JSX.Element {
  const [text, setText] = useKept(name, "");
  const [files, setFiles] = useKept<File[]>(`${name} files`, []);
  const { busy, error, submit } = useSubmit();
  const ready = !busy && (optional || text.trim() !== "");
  async function send(): Promise<void> {
    const attachments = attaches && files.length > 0 ? await Promise.all(files.map(attachmentOf)) : undefined;
    if ((await onSubmit({ text: text.trim(), attachments })) === false) return;
    setText("");
    if (attaches) setFiles([]);
  }
  function onSend(event: Event): void {
    event.preventDefault();
    if (ready) void submit(send);
  }
  return (
    <form class={inline ? "text-form inline" : "text-form"} onSubmit={onSend}>
      <label>
        <span class={inline ? "unseen" : undefined}>{label}</span>
        <textarea
          rows={inline ? 1 : 4}
          value={text}
          readOnly={busy}
          placeholder={inline ? label : undefined}
          onInput={(event) => setText(event.currentTarget.value)}
          onKeyDown={(event) => event.key === "Enter" && !event.shiftKey && !event.isComposing && onSend(event)}
        />
      </label>
      <div class="buttons">
        {attaches && <FilePicker files={files} onChange={setFiles} />}
        <button type="submit" class="primary" disabled={!ready}>
          {action}
        </button>
      </div>
      <Problem error={error} />
    </form>
  );
}

function FilePicker({ files, onChange }: { files: File[]; onChange(files: File[]): void }): JSX.Element {
  function add({ currentTarget: picker }: { currentTarget: HTMLInputElement }): void {
    onChange([...files, ...(picker.files ?? [])]);
    picker.value = "";
  }
  return (
    <>
      {files.map((file) => (
        <button
          type="button"
          aria-label={`Remove ${file.name}`}
          onClick={() => onChange(files.filter((other) => other !== file))}
        >
          <span class="file-name">{file.name}</span> <Icon name="close" />
        </button>
      ))}
      <label class="button attach">
        <Icon name="file" /> Attach
        <input class="unseen" type="file" multiple onChange={add} />
      </label>
    </>
  );
}

function attachmentOf(file: File): Promise<NonNullable<Typed["attachments"]>[number]> {
  return new Promise((resolve, reject) => {
    const reader = new FileReader();
    // Browsers give source files no type or a wrong one, such as a video's for .ts. The server refuses what is not text.
    const mediaType = /^(image|text)\/|\/pdf$/.test(file.type) ? file.type : "text/plain";
    reader.onload = () => resolve({ name: file.name, mediaType, data: String(reader.result).replace(/^[^,]*,?/, "") });
    reader.onerror = () => reject(new Error(`${file.name} cannot be read any more. Attach it again.`));
    reader.readAsDataURL(file);
  });
}
