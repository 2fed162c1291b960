import type { JSX } from "preact";
import { useContext } from "preact/hooks";
import type { ListedRun } from "../../src/core/contracts/journal.ts";
import type { RunList } from "../../src/doors/http/shapes.ts";
import { EVAL_PATTERN } from "../../src/eval/report.ts";
import { create, get } from "../data/http.ts";
import { Info } from "../data/info.ts";
import { listedStatus } from "../data/trace.ts";
import { useKept } from "../data/use-kept.ts";
import { useLoad } from "../data/use-load.ts";
import { href, runHref, useTitle } from "../route.ts";
import { Command, DialogButton } from "../ui/controls.tsx";
import { Icon } from "../ui/icon.tsx";
import { Await, Empty } from "../ui/states.tsx";
import { TextForm, type Typed } from "../ui/text-form.tsx";
import { Filters } from "./filters.tsx";
import { RunsTable } from "./runs-table.tsx";

const PAGE = 50;

type Listing = RunList & { waiting: ListedRun[]; evaluations: ListedRun[] };

/** Waiting runs and evaluations are asked for apart, or newer runs, an evaluation's own among them, would bury them. */
async function loadRuns(query: URLSearchParams): Promise<Listing> {
  const { days, ...filter } = Object.fromEntries(query);
  if (Number(days) > 0) filter.startedAfter = String(Math.round(Date.now() - Number(days) * 86_400_000));
  // The journal does not tell these two apart: an interrupted run is a running one that has no owner.
  const { status } = filter;
  if (status === "interrupted") filter.status = "running";
  const list = (more: Record<string, string>) => get<RunList>(`runs?${new URLSearchParams({ ...filter, ...more })}`);
  const apart = !filter.status && !filter.cursor;
  const [page, waiting, evaluations] = await Promise.all([
    list({ limit: String(PAGE) }),
    apart ? list({ status: "paused", limit: "200" }).then(({ runs }) => runs) : [],
    query.size === 0 ? list({ agent: EVAL_PATTERN, limit: "3" }).then(({ runs }) => runs) : [],
  ]);
  const above = new Set([...waiting, ...evaluations].map(({ id }) => id));
  const runs = page.runs.filter((run) => !above.has(run.id) && (!status || listedStatus(run) === status));
  return { ...page, waiting, evaluations, runs };
}

export function RunsPage({ query }: { query: URLSearchParams }): JSX.Element {
  const loaded = useLoad(() => loadRuns(query), [String(query)], 2000);
  const [picked, setPicked] = useKept<string[]>("picked", []);
  const pick = (id: string) =>
    setPicked(picked.includes(id) ? picked.filter((other) => other !== id) : [...picked.slice(-1), id]);
  const { runs = [], waiting = [], evaluations = [] } = loaded.value ?? {};
  const all = [...waiting, ...evaluations, ...runs];
  const picking = { picked, onPick: pick };
  useTitle(waiting.length ? `(${waiting.length}) Runs` : "Runs");
  return (
    <>
      <div class="page-head">
        <h1>Runs</h1>
        <div class="buttons">
          {picked.length === 1 && <span class="muted">Tick one more to compare</span>}
          {picked.length === 2 && (
            <a class="button" href={href(["compare", ...picked])}>
              <Icon name="columns" /> Compare
            </a>
          )}
          <NewRun />
        </div>
      </div>
      <Filters query={query} />
      <Await loaded={loaded}>
        {({ next }) => (
          <>
            <RunsTable waiting title="Waiting for your decision" runs={waiting} {...picking} />
            <RunsTable title="Latest evaluations" runs={evaluations} {...picking} />
            <RunsTable title={all.length > runs.length ? "Other runs" : undefined} runs={runs} {...picking} />
            {all.length === 0 && !next && <NoRuns filtered={query.size > 0} />}
            <Pager query={query} next={next} />
          </>
        )}
      </Await>
    </>
  );
}

function Pager({ query, next }: { query: URLSearchParams; next: string | undefined }): JSX.Element {
  const { cursor, ...filter } = Object.fromEntries(query);
  const link = (label: string, more = {}) => (
    <a class="button" href={href([], new URLSearchParams({ ...filter, ...more }))} onClick={() => scrollTo(0, 0)}>
      {label}
    </a>
  );
  return (
    <div class="buttons pager">
      {cursor && link("Newest")}
      {next && link("Older runs", { cursor: next })}
    </div>
  );
}

function NewRun(): JSX.Element | null {
  const { agent } = useContext(Info);
  if (!agent) return null;
  const start = async ({ text, attachments }: Typed) =>
    location.assign(runHref(await create("runs", { task: text, attachments })));
  return (
    <DialogButton class="primary" icon="plus" label="New run" title={`Give ${agent.name} a task`}>
      {() => <TextForm name="task" attaches label="Task" action="Start" onSubmit={start} />}
    </DialogButton>
  );
}

function NoRuns({ filtered }: { filtered: boolean }): JSX.Element {
  const { journalFlag } = useContext(Info);
  if (filtered) {
    return (
      <Empty icon="search" title="No run matches">
        <a href={href([])}>Clear the search and filters</a>
      </Empty>
    );
  }
  return (
    <Empty icon="loop" title="No runs yet">
      <p>Start one in a terminal. It shows up here as it runs, step by step.</p>
      <Command text={`thoughtloop run "What is 17% of 2,340?" ${journalFlag ?? ""}`.trim()} />
    </Empty>
  );
}
