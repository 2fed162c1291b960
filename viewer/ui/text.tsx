// Text from users, models and tools. It only ever becomes text nodes.
import type { ComponentChildren, JSX } from "preact";
import { useState } from "preact/hooks";
import { clip, isObject, type Json } from "../../src/core/json.ts";
import type { Source } from "../../src/core/record/events.ts";
import { formatNumber } from "../../src/text/format.ts";
import { revealHidden } from "../../src/text/visible.ts";
import { Icon } from "./icon.tsx";

const SHORT = { lines: 14, chars: 1400 };

const shorten = (text: string): string => text.slice(0, SHORT.chars).split("\n").slice(0, SHORT.lines).join("\n");

/** What `revealHidden` spelt out is easy to miss in a long input. */
const marked = (text: string): ComponentChildren =>
  text.split(/(⟨U\+[0-9A-F]+⟩)/).map((part, index) => (index % 2 ? <mark class="bad">{part}</mark> : part));

/** Where `value` stands in `text`, and not as a part of a longer word or number. */
function found(text: string, value: string): ComponentChildren {
  const pattern = new RegExp(`(?<![a-z0-9])(${value.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&")})(?![0-9])`, "i");
  return text.split(pattern).map((part, index) => (index % 2 ? <mark class="live found">{part}</mark> : marked(part)));
}

/** With `find`, the text is shown whole, and that value is marked in it. */
export function Text({
  text,
  mono,
  whole,
  find,
}: {
  text: string;
  mono?: boolean;
  whole?: boolean;
  find?: string;
}): JSX.Element {
  const [open, setOpen] = useState(false);
  const short = whole || find ? text : shorten(text);
  const long = text.length - short.length > 100;
  const shown = find ? found(text, find) : marked(long && !open ? clip(text, short.length + 1) : text);
  return (
    <>
      <div class={mono ? "text mono" : "text"} dir={mono ? undefined : "auto"}>
        {text ? shown : <span class="muted">(empty)</span>}
      </div>
      {long && (
        <button type="button" class="link" aria-expanded={open} onClick={() => setOpen(!open)}>
          {open ? "Show less" : `Show all ${formatNumber(text.length)} characters`}
        </button>
      )}
    </>
  );
}

interface InputProps {
  input: Json;
  /** Nothing is folded away. */
  whole?: boolean;
  /** What to put beside a field's value. An input that is no object has one field, named "". */
  about?(field: string): ComponentChildren;
}

/** A call's input, field by field, with invisible characters made visible. */
export function Input({ input, whole, about }: InputProps): JSX.Element {
  if (!isObject(input))
    return (
      <div class="valued">
        <Value value={input} whole={whole} />
        {about?.("")}
      </div>
    );
  const fields = Object.entries(input);
  if (fields.length === 0) return <p class="muted">No input</p>;
  return (
    <dl class="fields">
      {fields.map(([name, value]) => (
        <div key={name}>
          <dt>{revealHidden(JSON.stringify(name).slice(1, -1))}</dt>
          <dd class="valued">
            <Value value={value} whole={whole} />
            {about?.(name)}
          </dd>
        </div>
      ))}
    </dl>
  );
}

/** Strings keep their quotes, so that edges and types show; one of several lines gets a box instead. */
function Value({ value, whole }: { value: unknown; whole: boolean | undefined }): JSX.Element {
  const boxed = typeof value === "string" && value.includes("\n");
  const compact = JSON.stringify(value) ?? "";
  const text = boxed ? value : compact.length > 60 ? JSON.stringify(value, null, 2) : compact;
  return (
    <div class={boxed ? "boxed" : undefined}>
      <Text text={revealHidden(text)} mono whole={whole} />
    </div>
  );
}

export function hasHidden(value: unknown): boolean {
  if (typeof value === "string") return revealHidden(value) !== value;
  return typeof value === "object" && value !== null && Object.entries(value).flat().some(hasHidden);
}

export function Sources({ sources }: { sources: readonly Source[] }): JSX.Element | null {
  if (sources.length === 0) return null;
  return (
    <ul class="sources" aria-label="Sources">
      {sources.map(({ url, title }) => (
        <li key={`${url} ${title}`} title={url}>
          <WebLink url={url}>{title || url}</WebLink>
        </li>
      ))}
    </ul>
  );
}

function WebLink({ url, children }: { url: string; children: ComponentChildren }): JSX.Element {
  if (!/^https?:\/\//i.test(url)) {
    return (
      <span>
        <Icon name="file" /> {children}
      </span>
    );
  }
  return (
    <a href={url} target="_blank" rel="noopener noreferrer">
      <Icon name="link" /> {children}
    </a>
  );
}

export function Picture({ mediaType, data, alt }: { mediaType: string; data: string; alt: string }): JSX.Element {
  const type = /^image\/[\w.+-]+$/.test(mediaType) ? mediaType : "image/png";
  return <img class="picture" src={`data:${type};base64,${data}`} alt={alt} />;
}
