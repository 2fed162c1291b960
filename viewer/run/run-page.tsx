import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { clip } from "../../src/core/json.ts";
import { post, runPath } from "../data/http.ts";
import { bundle } from "../data/source.ts";
import type { Trace } from "../data/trace.ts";
import { useTrace } from "../data/use-trace.ts";
import { Evaluation, isEvaluation } from "../eval/evaluation.tsx";
import { runHref, useTitle } from "../route.ts";
import { Flow } from "../step/flow.tsx";
import { Await } from "../ui/states.tsx";
import { Charts } from "./charts.tsx";
import { type Act, Composer } from "./commands.tsx";
import { Changes, hasWorkingCopy } from "./diff.tsx";
import { Outcome } from "./outcome.tsx";
import { EventList, PromptView } from "./record.tsx";
import { RunHead } from "./run-head.tsx";
import { Stepper } from "./stepper.tsx";

interface Tab {
  name: string;
  label: string;
  shown(trace: Trace): unknown;
  View(props: { trace: Trace; asked: number | undefined }): JSX.Element;
}

const hasSteps = (trace: Trace): boolean => !trace.state.start.pattern;

const TABS: Tab[] = [
  { name: "report", label: "Report", shown: isEvaluation, View: Evaluation },
  { name: "steps", label: "Step by step", shown: hasSteps, View: Stepper },
  { name: "all", label: "All steps", shown: hasSteps, View: Flow },
  { name: "runs", label: "Timeline", shown: (trace) => !hasSteps(trace) && !isEvaluation(trace), View: Flow },
  { name: "charts", label: "Charts", shown: (trace) => trace.pages.length, View: Charts },
  { name: "changes", label: "Changes", shown: hasWorkingCopy, View: Changes },
  { name: "prompt", label: "Prompt", shown: (trace) => trace.state.prompt, View: PromptView },
  { name: "events", label: "Events", shown: () => true, View: EventList },
];

export function RunPage({ id, path }: { id: string; path: string[] }): JSX.Element {
  const followed = useTrace(id, true);
  const [refusal, setRefusal] = useState<string>();
  useTitle(clip(followed.value?.state.start.task ?? id, 60));
  const act: Act = async (rest, body) => {
    const receipt = await post(runPath(id, rest), body).finally(followed.refresh);
    setRefusal(receipt.reason);
    // A decision on a child's call is recorded on its root, and that is the run that goes on.
    if (receipt.id !== id) location.assign(runHref(receipt.id));
    return receipt;
  };
  return (
    <Await loaded={followed}>
      {(trace) => {
        const tabs = TABS.filter((tab) => tab.shown(trace));
        const current = tabs.find((tab) => tab.name === path[0]) ?? (tabs[0] as Tab);
        return (
          <>
            <RunHead trace={trace} act={act} />
            {!isEvaluation(trace) && <Outcome trace={trace} act={act} refusal={refusal} />}
            <nav class="tabs" aria-label="Views of this run">
              {tabs.map((tab) => (
                <a key={tab.name} href={runHref(id, tab.name)} aria-current={tab === current ? "page" : undefined}>
                  {tab.label}
                </a>
              ))}
            </nav>
            <current.View trace={trace} asked={Math.trunc(Number(path[1])) || undefined} />
            {!bundle && ["steps", "all"].includes(current.name) && <Composer trace={trace} act={act} />}
          </>
        );
      }}
    </Await>
  );
}
