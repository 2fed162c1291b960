import type { ComponentChildren, JSX } from "preact";
import { useEffect, useMemo, useState } from "preact/hooks";

/** The first screenful at once and the rest in batches, so that a long run opens as fast as a short one. */
export function useGradual<Item>(items: readonly Item[], batch = 25): Item[] {
  const [shown, setShown] = useState(batch);
  useEffect(() => {
    if (shown >= items.length) return;
    const timer = setTimeout(() => setShown(shown + batch));
    return () => clearTimeout(timer);
  }, [shown, items.length]);
  return items.slice(0, shown);
}

/** Draws again only when `keys` change. The fold changes steps in place, so their identity says nothing. */
export function Memo(props: { keys: readonly unknown[]; children: () => ComponentChildren }): JSX.Element {
  return useMemo(() => <>{props.children()}</>, props.keys);
}
