import type { JSX } from "preact";
import type { ListedRun } from "../../src/core/contracts/journal.ts";
import { tokensOf } from "../../src/core/record/usage.ts";
import { formatAge, formatDuration, formatNumber, formatUsd } from "../../src/text/format.ts";
import { listedStatus } from "../data/trace.ts";
import { compact, dateTime, shortModel } from "../format.ts";
import { runHref } from "../route.ts";
import { Icon } from "../ui/icon.tsx";
import { Pill, StatusPill } from "../ui/status.tsx";

interface Picking {
  picked: string[];
  onPick(id: string): void;
}

export function RunsTable(
  props: Picking & { title?: string; waiting?: boolean; runs: ListedRun[] },
): JSX.Element | null {
  if (props.runs.length === 0) return null;
  return (
    <section class={props.waiting ? "runs waiting" : "runs"}>
      {props.title && <h2>{props.title}</h2>}
      <div class="card">
        <table>
          <thead>
            <tr>
              <th class="pick">
                <span class="unseen">Compare</span>
              </th>
              <th>Task</th>
              <th class="status">Status</th>
              {["Steps", "Tokens", "Cost", "Time"].map((name) => (
                <th key={name} class="number wide-only">
                  {name}
                </th>
              ))}
              <th class="number when wide-only">Started</th>
            </tr>
          </thead>
          <tbody>
            {props.runs.map((run) => (
              <Row key={run.id} run={run} picked={props.picked} onPick={props.onPick} />
            ))}
          </tbody>
        </table>
      </div>
    </section>
  );
}

function Row({ run, picked, onPick }: Picking & { run: ListedRun }): JSX.Element {
  const { id, usage } = run;
  const about = [run.agent, run.model && shortModel(run.model), run.method, run.group].filter(Boolean);
  const brief = [
    formatAge(run.startedAt),
    formatDuration(run.ms),
    usage.usd !== undefined && formatUsd(usage.usd),
  ].filter(Boolean);
  return (
    <tr>
      <td class="pick">
        <input
          type="checkbox"
          aria-label={`Compare run ${id}`}
          checked={picked.includes(id)}
          onChange={() => onPick(id)}
        />
      </td>
      <td>
        <a class="row-link" href={runHref(id)} dir="auto">
          {run.task}
        </a>
        <span class="about wide-only">
          {run.forkOf && (
            <span class="tag">
              <Icon name="fork" /> Fork
            </span>
          )}
          {[...new Set(about)].join(" · ")}
        </span>
        <span class="about narrow-only">{brief.join(" · ")}</span>
      </td>
      <td class="status">
        {run.warned ? <Pill icon="warn" tone="warn" label="Warnings" /> : <StatusPill status={listedStatus(run)} />}
      </td>
      <td class="number wide-only">{run.model ? formatNumber(run.steps) : "–"}</td>
      <td class="number wide-only">{tokensOf(usage) ? compact(tokensOf(usage)) : "–"}</td>
      <td class="number wide-only">{usage.usd === undefined ? "–" : formatUsd(usage.usd)}</td>
      <td class="number wide-only">{formatDuration(run.ms)}</td>
      <td class="number muted wide-only" title={dateTime(run.startedAt)}>
        {formatAge(run.startedAt)}
      </td>
    </tr>
  );
}
