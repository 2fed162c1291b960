import type { ComponentChildren, JSX } from "preact";
import { Icon, type IconName } from "./icon.tsx";
import type { Tone } from "./status.tsx";
import { Text } from "./text.tsx";

export interface NoteProps {
  icon: IconName;
  tone?: Tone;
  title: ComponentChildren;
  by?: string;
  text?: string;
  children?: ComponentChildren;
}

export function Note({ icon, tone = "plain", title, by, text, children }: NoteProps): JSX.Element {
  return (
    <div class={`note ${tone}`}>
      <Icon name={icon} />
      <div>
        <strong>{title}</strong>
        {by && <span class="by">{by}</span>}
        {text && <Text text={text} />}
        {children}
      </div>
    </div>
  );
}
