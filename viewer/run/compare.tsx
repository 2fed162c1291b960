import type { JSX } from "preact";
import { clip } from "../../src/core/json.ts";
import { counted } from "../../src/text/format.ts";
import type { Page, Trace } from "../data/trace.ts";
import { useTrace } from "../data/use-trace.ts";
import { Expected, useMarking } from "../eval/marking.tsx";
import { pretty } from "../format.ts";
import { runHref, useTitle } from "../route.ts";
import { childDrawer, Flow, keysOf, StepFacts } from "../step/flow.tsx";
import { StepBody } from "../step/step.tsx";
import { Attachments } from "../step/stored.tsx";
import { Fold } from "../ui/controls.tsx";
import { Memo, useGradual } from "../ui/gradual.tsx";
import { Icon } from "../ui/icon.tsx";
import { Await } from "../ui/states.tsx";
import { Text } from "../ui/text.tsx";
import { difference, type Pair } from "./difference.ts";
import { Facts } from "./run-head.tsx";

export function ComparePage({ ids }: { ids: [string, string] }): JSX.Element {
  const [left, right] = [useTrace(ids[0]), useTrace(ids[1])];
  useTitle("Compare");
  const value = left.value && right.value && ([left.value, right.value] satisfies Pair);
  return (
    <>
      <div class="page-head">
        <h1>Two runs side by side</h1>
      </div>
      <Await loaded={{ value, error: left.error ?? right.error }}>{(pair) => <Comparison pair={pair} />}</Await>
    </>
  );
}

function Comparison({ pair }: { pair: Pair }): JSX.Element {
  const { shared, parted, verdict } = difference(pair);
  const longest = Math.max(...pair.map((trace) => trace.pages.length));
  const numbers = Array.from({ length: longest }, (_, index) => index + 1);
  const heads = (
    <div class="pair">
      {pair.map((trace, side) => (
        <Side trace={trace} side={side} />
      ))}
    </div>
  );
  if (pair.some((trace) => trace.state.start.pattern)) {
    return (
      <div class="panels">
        {heads}
        <div class="pair">
          {pair.map((trace) => (
            <Flow trace={trace} />
          ))}
        </div>
      </div>
    );
  }
  return (
    <div class="panels">
      {heads}
      {shared > 0 && (
        <Fold class="shared" summary={`${counted(shared, "step")} in common: the same actions and observations`}>
          <Rows pair={pair} numbers={numbers.slice(0, shared)} />
        </Fold>
      )}
      <h2 class="parting">
        <Icon name={parted ? "fork" : "check"} />
        {verdict}
      </h2>
      <Rows pair={pair} numbers={numbers.slice(shared)} />
    </div>
  );
}

const Letter = ({ side }: { side: number }): JSX.Element => <span class="letter">{side ? "B" : "A"}</span>;

function Side({ trace, side }: { trace: Trace; side: number }): JSX.Element {
  const { id, start, ending } = trace.state;
  const marking = useMarking(trace);
  return (
    <div class="card panel side">
      <h2>
        <Letter side={side} /> <a href={runHref(id)}>{clip(start.task, 160)}</a>
      </h2>
      <Facts trace={trace} />
      <Attachments files={start.attachments} />
      {ending && <Text text={ending.status === "done" ? pretty(ending.answer) : ending.report} />}
      {marking && <Expected {...marking} />}
    </div>
  );
}

function Rows({ pair, numbers }: { pair: Pair; numbers: number[] }): JSX.Element {
  return (
    <div class="flow">
      {useGradual(numbers, 10).map((n) => (
        <Memo
          key={n}
          keys={pair.map((trace) => trace.pages[n - 1] && keysOf(trace, trace.pages[n - 1] as Page).join())}
        >
          {() => (
            <div class="pair">
              {pair.map((trace, side) => (
                <Cell trace={trace} n={n} side={side} />
              ))}
            </div>
          )}
        </Memo>
      ))}
    </div>
  );
}

function Cell({ trace, n, side }: { trace: Trace; n: number; side: number }): JSX.Element {
  const page = trace.pages[n - 1];
  if (!page) return <div class="no-step wide-only">No step {n}</div>;
  return (
    <article class="flow-step">
      <header>
        <Letter side={side} />
        <a href={runHref(trace.run.id, "steps", n)}>Step {n}</a>
        <StepFacts page={page} />
      </header>
      <StepBody trace={trace} page={page} drawChild={childDrawer(trace)} />
    </article>
  );
}
