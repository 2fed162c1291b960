import type { JSX } from "preact";
import { useErrorBoundary, useRef } from "preact/hooks";
import { takeToken } from "./data/http.ts";
import { Info } from "./data/info.ts";
import { bundle, source } from "./data/source.ts";
import { useLoad } from "./data/use-load.ts";
import { RunsPage } from "./list/runs-page.tsx";
import { keepPlaces } from "./place.ts";
import { href, type Route, screenOf, useRoute } from "./route.ts";
import { ComparePage } from "./run/compare.tsx";
import { RunPage } from "./run/run-page.tsx";
import { Icon } from "./ui/icon.tsx";
import { Await, Empty, Problem } from "./ui/states.tsx";
import { ThemeButton } from "./ui/theme.tsx";

// A new link in the same tab changes only the fragment.
takeToken();
addEventListener("hashchange", takeToken);
keepPlaces();

export function App(): JSX.Element {
  const route = useRoute();
  // Asked again and again, since the server may come back with another agent, or none.
  const info = useLoad(source.info, [route], bundle ? undefined : 5000);
  return (
    <>
      <header class="top">
        <a class="brand" href={href([])}>
          <span class="logo">
            <Icon name="loop" />
          </span>
          thoughtloop
        </a>
        {bundle ? (
          <span class="tag">Exported run{!bundle.reasoning && ", without reasoning"}</span>
        ) : (
          <Crumbs route={route} />
        )}
        <ThemeButton />
      </header>
      <main>
        <Await loaded={info.value ? { value: info.value } : info}>
          {(value) => (
            <Info.Provider value={value}>
              <Screen key={screenOf(route)} route={route} />
            </Info.Provider>
          )}
        </Await>
      </main>
    </>
  );
}

function Crumbs({ route }: { route: Route }): JSX.Element {
  const [section, id] = route.path;
  const list = useRef<URLSearchParams>(undefined);
  if (!section) list.current = route.query;
  return (
    <nav class="crumbs" aria-label="Breadcrumb">
      <a href={href([], section ? list.current : undefined)}>Runs</a>
      {section === "compare" ? <span>Compare</span> : id && <code>{id}</code>}
    </nav>
  );
}

function Screen({ route }: { route: Route }): JSX.Element {
  const [error] = useErrorBoundary();
  const [section, id, ...rest] = route.path;
  if (error) return <Problem error={error} />;
  if (!section)
    return bundle ? <RunPage id={bundle.id} path={[]} query={route.query} /> : <RunsPage query={route.query} />;
  if (section === "runs" && id) return <RunPage id={id} path={rest} query={route.query} />;
  if (section === "compare" && id && rest[0]) return <ComparePage ids={[id, rest[0]]} />;
  return (
    <Empty icon="search" title="There is no such page">
      <a href={href([])}>Back to the start</a>
    </Empty>
  );
}
