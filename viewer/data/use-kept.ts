import { useState } from "preact/hooks";

const kept = new Map<string, unknown>();

/** State that outlives its component if it has a name: what the user typed, opened or ticked is there on their return. */
export function useKept<Value>(name: string | undefined, initial: Value): [Value, (value: Value) => void] {
  const [own, setOwn] = useState(initial);
  function set(value: Value): void {
    if (name) kept.set(name, value);
    setOwn(value);
  }
  return [name && kept.has(name) ? (kept.get(name) as Value) : own, set];
}
