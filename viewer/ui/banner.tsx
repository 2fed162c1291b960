import type { ComponentChildren, JSX } from "preact";
import { Icon, type IconName } from "./icon.tsx";
import type { Tone } from "./status.tsx";

interface BannerProps {
  tone: Tone;
  icon: IconName;
  title: string;
  aside?: ComponentChildren;
  children: ComponentChildren;
}

/** How a run stands, above all its views. */
export function Banner({ tone, icon, title, aside, children }: BannerProps): JSX.Element {
  return (
    <section class={`outcome ${tone}`} aria-label="Outcome">
      <header>
        <Icon name={icon} />
        <h2>{title}</h2>
        {aside}
      </header>
      {children}
    </section>
  );
}
