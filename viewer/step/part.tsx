import type { ComponentChildren, JSX } from "preact";
import { Icon, type IconName } from "../ui/icon.tsx";

interface PartProps {
  kind: string;
  icon: IconName;
  label: string;
  aside?: ComponentChildren;
  children: ComponentChildren;
}

/** A thought, an action, an observation or an answer, on a step's thread. */
export function Part({ kind, icon, label, aside, children }: PartProps): JSX.Element {
  return (
    <div class={`part ${kind}`}>
      <span class="node">
        <Icon name={icon} />
      </span>
      <div class="part-head">
        <strong>{label}</strong>
        {aside}
      </div>
      <div class="part-body">{children}</div>
    </div>
  );
}
