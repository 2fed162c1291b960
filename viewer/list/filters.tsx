import type { JSX } from "preact";
import { useRef } from "preact/hooks";
import type { ListedRun } from "../../src/core/contracts/journal.ts";
import { href } from "../route.ts";
import { Icon } from "../ui/icon.tsx";
import { STATUSES } from "../ui/status.tsx";

type Choice = [value: string, label: string];

const STATUS_CHOICES = Object.entries(STATUSES)
  .filter(([status]) => status !== "interrupted")
  .map(([status, { label }]): Choice => [status, label]);

const PERIODS: Choice[] = [
  ["1", "Last 24 hours"],
  ["7", "Last 7 days"],
  ["30", "Last 30 days"],
];

export function Filters({ query, runs }: { query: URLSearchParams; runs: ListedRun[] }): JSX.Element {
  // Choices add up, so that picking one agent does not take the others off the menu.
  const seen = useRef({ agent: new Set<string>(), model: new Set<string>() }).current;
  const search = useRef<HTMLInputElement>(null);
  function seenChoices(key: "agent" | "model"): Choice[] {
    for (const value of [query.get(key), ...runs.map((run) => run[key])]) if (value) seen[key].add(value);
    return [...seen[key]].sort().map((value) => [value, value]);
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
          aria-label="Search tasks"
          placeholder="Search tasks"
          value={typed ?? ""}
          onInput={(event) => set("search", event.currentTarget.value)}
        />
      </label>
      {menu("status", "Status", STATUS_CHOICES)}
      {menu("agent", "Agent", seenChoices("agent"))}
      {menu("model", "Model", seenChoices("model"))}
      {menu("days", "Time", PERIODS)}
      {query.has("group") && (
        <button type="button" title="Remove this filter" onClick={() => set("group", "")}>
          Group {query.get("group")} <Icon name="close" />
        </button>
      )}
    </search>
  );
}
