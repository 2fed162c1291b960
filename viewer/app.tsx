import type { JSX } from "preact";
import { useErrorBoundary, useLayoutEffect } from "preact/hooks";
import { takeToken } from "./data/http.ts";
import { Info } from "./data/info.ts";
import { bundle, source } from "./data/source.ts";
import { useLoad } from "./data/use-load.ts";
import { RunsPage } from "./list/runs-page.tsx";
import { href, type Route, useRoute } from "./route.ts";
import { ComparePage } from "./run/compare.tsx";
import { RunPage } from "./run/run-page.tsx";
import { Icon } from "./ui/icon.tsx";
import { Await, Empty, Problem } from "./ui/states.tsx";
import { ThemeButton } from "./ui/theme.tsx";

// A new link in the same tab changes only the fragment.
takeToken();
addEventListener("hashchange", () => {
  if (/[?&]token=/.test(location.hash)) location.reload();
});

export function App(): JSX.Element {
  const route = useRoute();
  const info = useLoad(source.info, []);
  const place = route.path.slice(0, route.path[0] === "compare" ? 3 : 2).join("/");
  useLayoutEffect(() => void scrollTo(0, 0), [place]);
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
        <Await loaded={info}>
          {(value) => (
            <Info.Provider value={value}>
              <Screen key={place} route={route} />
            </Info.Provider>
          )}
        </Await>
      </main>
    </>
  );
}

function Crumbs({ route }: { route: Route }): JSX.Element {
  const [section, id] = route.path;
  return (
    <nav class="crumbs" aria-label="Breadcrumb">
      <a href={href([])}>Runs</a>
      {section === "compare" ? <span>Compare</span> : id && <code>{id}</code>}
    </nav>
  );
}

function Screen({ route }: { route: Route }): JSX.Element {
  const [error] = useErrorBoundary();
  const [section, id, ...rest] = route.path;
  if (error) return <Problem error={error} />;
  if (!section) return bundle ? <RunPage id={bundle.id} path={[]} /> : <RunsPage query={route.query} />;
  if (section === "runs" && id) return <RunPage id={id} path={rest} />;
  if (section === "compare" && id && rest[0]) return <ComparePage ids={[id, rest[0]]} />;
  return (
    <Empty icon="search" title="There is no such page">
      <a href={href([])}>Back to the start</a>
    </Empty>
  );
}
