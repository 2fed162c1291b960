// A tree search as its tree. Each node is a run of one more step, forked from the node above it.
import type { JSX } from "preact";
import { isObject } from "../../src/core/json.ts";
import { gist, isOver, type Status, type Trace } from "../data/trace.ts";
import { useChildren } from "../data/use-trace.ts";
import { runHref } from "../route.ts";
import { childProgress } from "../step/children.ts";
import { StatusPill } from "../ui/status.tsx";
import { endingOfTurn } from "./turns.ts";

interface Node {
  id: string;
  level: number;
  status: Status;
  /** The id of the node above. */
  from: string | undefined;
  score: number | undefined;
  run: Trace | undefined;
}

interface Search {
  nodes: Node[];
  /** From the winning answer up to the top. */
  path: Node[];
  /** The levels up to this one have been scored, and their best have gone on. */
  settled: number;
}

export function Tree({ trace, turn }: { trace: Trace; turn: number }): JSX.Element {
  const branches = [...childProgress(trace)].filter(([key]) => key.startsWith(`${turn}/branch-`));
  const runs = useChildren(
    trace,
    branches.map(([, { runId }]) => runId),
  );
  const scores = new Map(
    [...trace.state.marks.values()].map((mark) => (isObject(mark) ? [mark.runId, mark.score] : [mark, 0])),
  );
  const nodes = branches.map(
    ([key, { runId, status }]): Node => ({
      id: runId,
      level: Number(key.split("-")[1]),
      status,
      from: trace.children.get(runId)?.forkOf,
      score: scores.get(runId) as number | undefined,
      run: runs?.get(runId),
    }),
  );
  const won = endingOfTurn(trace.state, turn)?.status === "done";
  const answers = nodes.filter(({ status, score }) => won && status === "done" && score !== undefined);
  const path = answers.sort((a, b) => Number(b.score) - Number(a.score)).slice(0, 1);
  for (const node of path) path.push(...nodes.filter(({ id }) => id === node.from));
  const search = { nodes, path, settled: won ? Infinity : Math.max(...nodes.map(({ level }) => level)) - 1 };
  return (
    <section class="tree card">
      <header class="card-head">
        <h2>{turn > 1 ? `Search, turn ${turn}` : "Search"}</h2>
        <span class="hint">Each line is one more step. The number is its score, and higher is better.</span>
      </header>
      {/* biome-ignore lint/a11y/noNoninteractiveTabindex: a deep tree scrolls */}
      <div class="scrolls" tabIndex={0}>
        {/* A node that is not stored yet has nothing to say where it belongs. */}
        <Branches search={search} nodes={nodes.filter(({ level }) => level === 1)} />
      </div>
    </section>
  );
}

function Branches({ search, nodes }: { search: Search; nodes: Node[] }): JSX.Element | null {
  if (nodes.length === 0) return null;
  return (
    <ul>
      {nodes.map((node) => (
        <Branch key={node.id} search={search} node={node} />
      ))}
    </ul>
  );
}

function Branch({ search, node }: { search: Search; node: Node }): JSX.Element {
  const { id, level, status, score, run } = node;
  const below = search.nodes.filter(({ from }) => from === id);
  const step = run?.state.steps[level - 1];
  const { title, detail } = step ? gist(step) : { title: `Step ${level}`, detail: "" };
  const ending = run?.state.ending;
  const tookItsStep = status === "done" || (ending?.status === "stopped" && ending.limit === "steps");
  const isLeft = isOver(status) && below.length === 0 && level <= search.settled && node !== search.path[0];
  const why = score === undefined ? "Same as another" : status === "done" ? "Outscored" : "Pruned";
  return (
    <li class={search.path.includes(node) ? "winning" : isLeft ? "pruned" : undefined}>
      <a href={runHref(id, "steps", level)}>
        <span class="badge score">
          <span class="unseen">Score </span>
          {score === undefined ? "–" : +score.toFixed(2)}
        </span>
        <span class="tree-step">
          <strong>{title}</strong> {detail}
          {step?.actions[0]?.observation && (
            <span class="muted"> → {step.actions[0].observation.text.slice(0, 200)}</span>
          )}
        </span>
        {search.path.includes(node) && (
          <span class="tag good">{node === search.path[0] ? "Chosen" : "Winning path"}</span>
        )}
        {run && !tookItsStep ? <StatusPill status={status} /> : isLeft && <span class="tag">{why}</span>}
      </a>
      <Branches search={search} nodes={below} />
    </li>
  );
}
