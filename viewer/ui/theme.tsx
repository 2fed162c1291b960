import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { recall, remember } from "../data/storage.ts";
import { Icon } from "./icon.tsx";

const isDark = (): boolean =>
  (recall("theme") ?? (matchMedia("(prefers-color-scheme: dark)").matches && "dark")) === "dark";

/** Until the user chooses, the style sheet follows the system. */
export function applyTheme(): void {
  const chosen = recall("theme");
  if (chosen) document.documentElement.dataset.theme = chosen;
}

export function ThemeButton(): JSX.Element {
  const [dark, setDark] = useState(isDark);
  function toggle(): void {
    remember("theme", isDark() ? "light" : "dark");
    applyTheme();
    setDark(isDark());
  }
  const label = `Use the ${dark ? "light" : "dark"} theme`;
  return (
    <button type="button" class="quiet square" onClick={toggle} aria-label={label} title={label}>
      <Icon name={dark ? "sun" : "moon"} />
    </button>
  );
}
