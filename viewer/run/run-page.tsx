import type { JSX } from "preact";
import { useEffect, useRef } from "preact/hooks";
import { clip } from "../../src/core/json.ts";
import { bundle } from "../data/source.ts";
import { isLive, statusOf, type Trace } from "../data/trace.ts";
import { useTrace } from "../data/use-trace.ts";
import { Evaluation, isEvaluation } from "../eval/evaluation.tsx";
import { Standing } from "../eval/standing.tsx";
import { useStayAtEnd } from "../place.ts";
import { runHref, useTitle } from "../route.ts";
import { Flow } from "../step/flow.tsx";
import { Sought } from "../step/origins.tsx";
import { Await } from "../ui/states.tsx";
import { type Act, useAct } from "./act.tsx";
import { Changes, hasWorkingCopy } from "./changes.tsx";
import { Charts } from "./charts.tsx";
import { Composer, WaitingSteers } from "./composer.tsx";
import { Outcome } from "./outcome.tsx";
import { EventList, PromptView } from "./record.tsx";
import { RunHead } from "./run-head.tsx";
import { Stepper } from "./stepper.tsx";

interface Tab {
  name: string;
  label: string;
  shown(trace: Trace): unknown;
  View(props: { trace: Trace; asked: number | undefined; act: Act }): JSX.Element;
}

const hasSteps = (trace: Trace): boolean => !trace.state.start.pattern;

const TABS: Tab[] = [
  { name: "report", label: "Report", shown: isEvaluation, View: Evaluation },
  { name: "steps", label: "Step by step", shown: hasSteps, View: Stepper },
  { name: "all", label: "All steps", shown: hasSteps, View: AllSteps },
  { name: "runs", label: "Timeline", shown: (trace) => !hasSteps(trace) && !isEvaluation(trace), View: Flow },
  {
    name: "charts",
    label: "Charts",
    shown: ({ pages, state }) =>
      state.start.pattern ? state.children.size > 0 : pages.length > (state.fork?.afterStep ?? 0),
    View: Charts,
  },
  { name: "changes", label: "Changes", shown: hasWorkingCopy, View: Changes },
  { name: "prompt", label: "Prompt", shown: (trace) => trace.state.prompt, View: PromptView },
  { name: "events", label: "Events", shown: () => true, View: EventList },
];

export function RunPage({ id, path, query }: { id: string; path: string[]; query: URLSearchParams }): JSX.Element {
  const followed = useTrace(id, true);
  const { act, refusal, notice } = useAct(id, followed.refresh);
  const asked = Math.trunc(Number(path[1])) || undefined;
  // Coming back from another tab leads to the step that was left.
  const lastStep = useRef(asked);
  if (path[0] === "steps") lastStep.current = asked;
  const hrefOf = ({ name }: Tab) =>
    name === "steps" && lastStep.current ? runHref(id, name, lastStep.current) : runHref(id, name);
  useTitle(clip(followed.value?.state.start.task ?? id, 60));
  useEffect(() => {
    if (query.has("value"))
      (document.querySelector("mark.found") ?? document.querySelector(".tabs"))?.scrollIntoView({ block: "center" });
  }, [query, followed.value]);
  return (
    <Await loaded={followed}>
      {(trace) => {
        const tabs = TABS.filter((tab) => tab.shown(trace));
        const current = tabs.find((tab) => tab.name === path[0]) ?? (tabs[0] as Tab);
        return (
          <Sought.Provider value={query}>
            <RunHead trace={trace} act={act} />
            {isEvaluation(trace) ? <Standing trace={trace} /> : <Outcome trace={trace} act={act} refusal={refusal} />}
            <nav class="tabs" aria-label="Views of this run">
              {tabs.map((tab) => (
                <a key={tab.name} href={hrefOf(tab)} aria-current={tab === current ? "page" : undefined}>
                  {tab.label}
                </a>
              ))}
            </nav>
            <current.View trace={trace} asked={asked} act={act} />
            <WaitingSteers trace={trace} />
            {!bundle && ["steps", "all"].includes(current.name) && <Composer trace={trace} act={act} />}
            {notice}
          </Sought.Provider>
        );
      }}
    </Await>
  );
}

function AllSteps({ trace }: { trace: Trace }): JSX.Element {
  useStayAtEnd(isLive(statusOf(trace)));
  return <Flow trace={trace} />;
}
