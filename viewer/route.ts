// Routes live in the fragment, so they work in an exported file and under any base path, and never reach a log.
import { useEffect, useState } from "preact/hooks";

export interface Route {
  path: string[];
  query: URLSearchParams;
}

export function currentRoute(): Route {
  const [path = "", query] = location.hash.slice(1).split("?");
  return { path: path.split("/").filter(Boolean).map(decode), query: new URLSearchParams(query) };
}

function decode(part: string): string {
  try {
    return decodeURIComponent(part);
  } catch {
    return part;
  }
}

export function href(path: readonly (string | number)[], query?: URLSearchParams): string {
  return `#/${path.map(encodeURIComponent).join("/")}${query?.size ? `?${query}` : ""}`;
}

export const runHref = (id: string, ...rest: (string | number)[]): string => href(["runs", id, ...rest]);

/** The same for all the views of one run. */
export const screenOf = ({ path }: Route): string => path.slice(0, path[0] === "compare" ? 3 : 2).join("/");

export function useRoute(): Route {
  const [route, setRoute] = useState(currentRoute);
  useEffect(() => {
    const update = () => setRoute(currentRoute());
    addEventListener("hashchange", update);
    update();
    return () => removeEventListener("hashchange", update);
  }, []);
  return route;
}

export function useTitle(title: string): void {
  useEffect(() => {
    document.title = `${title} · thoughtloop`;
  }, [title]);
}
