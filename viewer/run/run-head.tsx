import type { JSX } from "preact";

import { spentBy } from "../../src/core/record/result.ts";
import { tokensOf } from "../../src/core/record/usage.ts";
import { reportIn } from "../../src/eval/report.ts";
import { formatAge, formatDuration, formatNumber, formatUsd } from "../../src/text/format.ts";
import { bundle } from "../data/source.ts";
import { isOver, statusOf, type Trace } from "../data/trace.ts";
import { compact, dateTime, headline, shortModel } from "../format.ts";
import { chosenAttempt } from "../patterns/reflection.ts";
import { href, runHref } from "../route.ts";
import { Attachments } from "../step/stored.tsx";
import { Fold } from "../ui/controls.tsx";
import { Icon } from "../ui/icon.tsx";
import { Pill, StatusPill } from "../ui/status.tsx";
import { Text } from "../ui/text.tsx";
import type { Act } from "./act.tsx";
import { CancelButton, ExportButton } from "./commands.tsx";

export function RunHead({ trace, act }: { trace: Trace; act: Act }): JSX.Element {
  const { id, start, fork } = trace.state;
  const title = headline(start.task);
  const parent = start.parent?.runId;
  return (
    <div class="run-head">
      {parent && id !== bundle?.id && (
        <a class="back" href={runHref(parent)}>
          <Icon name="left" /> Parent run
        </a>
      )}
      <div class="page-head">
        <h1 dir="auto">{title}</h1>
        {!bundle && (
          <div class="buttons">
            {fork && (
              <a class="button" href={href(["compare", fork.from, id])}>
                <Icon name="columns" /> Compare with original
              </a>
            )}
            {!isOver(statusOf(trace)) && !parent && <CancelButton trace={trace} act={act} />}
            <ExportButton id={id} />
          </div>
        )}
      </div>
      {title !== start.task.trim() && (
        <Fold summary="The whole task">
          <Text text={start.task} whole />
        </Fold>
      )}
      <Facts trace={trace} />
      <Attachments files={start.attachments} />
    </div>
  );
}

export function Facts({ trace }: { trace: Trace }): JSX.Element {
  const { start, prompt, fork, steps, children, ms } = trace.state;
  const usage = spentBy(trace.state);
  // An evaluation's runs are not its children, so only its report knows what they spent.
  const { tokens, usd } = reportIn(trace.state.events)?.spent ?? { tokens: tokensOf(usage), usd: usage.usd };
  const facts: [name: string, value: string | undefined, more?: string][] = [
    ["Agent", start.agent === start.pattern ? undefined : start.agent],
    ["Group", start.group],
    ["Model", prompt && shortModel(prompt.model), prompt?.model],
    [start.pattern ? "Pattern" : "Protocol", start.pattern ?? prompt?.protocol],
    start.pattern
      ? ["Runs", children.size ? formatNumber(children.size) : undefined]
      : ["Steps", formatNumber(steps.length)],
    ["Forked", fork && `after step ${fork.afterStep}`, "Tokens, cost and time count from there"],
    ["Tokens", tokens ? `${usage.estimated ? "≈ " : ""}${compact(tokens)}` : undefined],
    ["Cost", usd === undefined ? undefined : formatUsd(usd)],
    ["Time", formatDuration(ms)],
    ["Started", formatAge(trace.run.startedAt), dateTime(trace.run.startedAt)],
  ];
  return (
    <div class="facts">
      <span role="status">
        {chosenAttempt(trace.state, trace.state.turn.n)?.failure ? (
          <Pill icon="failed" tone="bad" label="Check failed" />
        ) : (
          <StatusPill status={statusOf(trace)} />
        )}
      </span>
      <dl>
        {facts.map(
          ([name, value, more]) =>
            value && (
              <div key={name} title={more}>
                <dt>{name}</dt>
                <dd>{value}</dd>
              </div>
            ),
        )}
      </dl>
    </div>
  );
}
