// Where the page was scrolled to, for Back and Forward. The browser would restore it before the content has loaded.
import { useLayoutEffect } from "preact/hooks";
import { currentRoute, screenOf } from "./route.ts";

/** Steps off the screen have only a guessed height, so a place is measured from the step at the top, if there is one. */
interface Place {
  step?: string;
  offset: number;
}

const topOf = (element: Element | null | undefined): number => (element ?? document.body).getBoundingClientRect().top;
const stepAt = (y: number) => document.elementFromPoint(innerWidth / 2, y)?.closest<HTMLElement>("[data-place]");

export function keepPlaces(): void {
  const places = new Map<number, Place>();
  let screen: string | undefined;
  let entry = 0;
  /** Until the user moves, the page returns here whenever more of it has loaded. */
  let wanted: Place | undefined;

  function note(): void {
    if (wanted) return;
    // The first point may lie in the gap between two steps.
    const step = stepAt(20) ?? stepAt(60);
    places.set(entry, { step: step?.dataset.place, offset: topOf(step) });
  }
  function restore(): void {
    if (!wanted) return;
    const step = wanted.step ? document.querySelector(`[data-place="${CSS.escape(wanted.step)}"]`) : document.body;
    if (step) scrollBy(0, topOf(step) - wanted.offset);
  }
  function arrive(): void {
    entry = history.state ?? Math.random();
    history.replaceState(entry, "");
    wanted = places.get(entry);
    const previous = screen;
    screen = screenOf(currentRoute());
    if (!wanted && screen !== previous) scrollTo(0, 0);
    if (!wanted) note();
    requestAnimationFrame(restore);
  }

  history.scrollRestoration = "manual";
  arrive();
  addEventListener("hashchange", arrive);
  addEventListener("scroll", note);
  for (const type of ["wheel", "pointerdown", "keydown"]) addEventListener(type, () => (wanted = undefined), true);
  new ResizeObserver(restore).observe(document.body);
}

/** While `active`, a page that is scrolled to its end stays there as it grows. */
export function useStayAtEnd(active: boolean): void {
  useLayoutEffect(() => {
    if (!active) return;
    let atEnd = false;
    let last = scrollY;
    function note(): void {
      atEnd = (atEnd && scrollY >= last) || (scrollY > 0 && scrollY + innerHeight >= document.body.scrollHeight - 80);
      last = scrollY;
    }
    const observer = new ResizeObserver(() => atEnd && scrollTo(0, document.body.scrollHeight));
    observer.observe(document.body);
    addEventListener("scroll", note);
    return () => {
      observer.disconnect();
      removeEventListener("scroll", note);
    };
  }, [active]);
}
