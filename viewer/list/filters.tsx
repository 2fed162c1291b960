import type { JSX } from "preact";
import { useRef } from "preact/hooks";
import type { RunChoices } from "../../src/core/contracts/journal.ts";
import { get } from "../data/http.ts";
import { useLoad } from "../data/use-load.ts";
import { href } from "../route.ts";
import { Icon } from "../ui/icon.tsx";
import { STATUSES } from "../ui/status.tsx";

type Choice = [value: string, label: string];

const STATUS_CHOICES = Object.entries(STATUSES).map(([status, { label }]): Choice => [status, label]);

const PERIODS: Choice[] = [
  ["1", "Last 24 hours"],
  ["7", "Last 7 days"],
  ["30", "Last 30 days"],
];

export function Filters({ query }: { query: URLSearchParams }): JSX.Element {
  const { value: stored } = useLoad(() => get<RunChoices>("choices"), [], 10_000);
  const search = useRef<HTMLInputElement>(null);
  function choices(key: keyof RunChoices): Choice[] {
    const values = new Set([...(stored?.[key] ?? []), ...query.getAll(key)]);
    return [...values].sort().map((value) => [value, value]);
  }
  function set(key: string, value: string): void {
    const next = new URLSearchParams(query);
    next.delete("cursor");
    if (value) next.set(key, value);
    else next.delete(key);
    location.replace(href([], next));
  }
  const menu = (key: string, label: string, choices: Choice[]) => (
    <select aria-label={label} value={query.get(key) ?? ""} onChange={(event) => set(key, event.currentTarget.value)}>
      <option value="">Any {label.toLowerCase()}</option>
      {choices.map(([value, text]) => (
        <option key={value} value={value}>
          {text}
        </option>
      ))}
    </select>
  );
  // The address follows the keys a moment later, and must not undo those typed since.
  const typed = search.current === document.activeElement ? search.current?.value : query.get("search");
  return (
    <search class="filters">
      <label class="search">
        <Icon name="search" />
        <input
          ref={search}
          type="search"
          aria-label="Search tasks, answers and errors"
          placeholder="Search tasks, answers and errors"
          value={typed ?? ""}
          onInput={(event) => set("search", event.currentTarget.value)}
        />
      </label>
      {menu("status", "Status", STATUS_CHOICES)}
      {menu("agent", "Agent", choices("agent"))}
      {menu("model", "Model", choices("model"))}
      {choices("group").length > 0 && menu("group", "Group", choices("group"))}
      {menu("days", "Time", PERIODS)}
    </search>
  );
}
