import type { JSX } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { formatDuration, formatNumber } from "../../src/text/format.ts";
import { bundle } from "../data/source.ts";
import { gist, isOver, type Page, pageMs, statusOf, type Trace, toneOf } from "../data/trace.ts";
import { runHref } from "../route.ts";
import { Exchange } from "../step/exchange.tsx";
import { childDrawer, StepFacts } from "../step/flow.tsx";
import { Ahead, StepBody } from "../step/step.tsx";
import { CopyButton } from "../ui/controls.tsx";
import { Memo, useGradual } from "../ui/gradual.tsx";
import { Icon } from "../ui/icon.tsx";
import { ForkButton } from "./commands.tsx";

/** Without a step in the address, a finished run opens at its first step, and a fork or one that goes on at its latest. */
export function Stepper({ trace, asked }: { trace: Trace; asked: number | undefined }): JSX.Element {
  const { pages, run } = trace;
  const [follows] = useState(() => !isOver(statusOf(trace)) || trace.state.fork !== undefined);
  const [opened] = useState(pages.length);
  const latest = follows || pages.length > opened;
  const n = Math.max(1, Math.min(pages.length, asked ?? (latest ? pages.length : 1)));
  const page = pages[n - 1];
  const go = (to: number) => location.replace(runHref(run.id, "steps", Math.max(1, Math.min(pages.length, to))));
  // Whoever is at the latest step moves on with the run, however they came there, unless they hold it.
  const [held, setHeld] = useState(false);
  const seen = useRef(pages.length);
  useLayoutEffect(() => {
    if (!held && asked === seen.current && pages.length > asked) location.replace(runHref(run.id, "steps"));
    seen.current = pages.length;
  }, [pages.length]);
  const following = !held && n === pages.length;
  function toggleFollowing(): void {
    setHeld(following);
    location.replace(following ? runHref(run.id, "steps", n) : runHref(run.id, "steps"));
  }
  const [presenting, setPresenting] = useState(false);
  const position = useRef(n);
  position.current = n;
  const move = (by: number) => {
    // Keys can come faster than the address changes.
    position.current = Math.max(1, Math.min(pages.length, position.current + by));
    go(position.current);
  };
  useKeys({
    ArrowLeft: () => move(-1),
    ArrowRight: () => move(1),
    Home: () => move(-Infinity),
    End: () => move(Infinity),
    Escape: () => setPresenting(false),
  });
  if (!page) return <Ahead trace={trace} />;
  return (
    <div class={presenting ? "stepper presenting" : "stepper"}>
      <Rail trace={trace} current={n} />
      <section class="stage card" aria-label="Step">
        <header class="stage-head">
          <h2 aria-live="polite" aria-atomic="true">
            Step {formatNumber(n)} <span class="muted">of {formatNumber(pages.length)}</span>
          </h2>
          <StepFacts page={page} />
          <div class="buttons">
            {!bundle && !isOver(statusOf(trace)) && (
              <button type="button" class="quiet follow" aria-pressed={following} onClick={toggleFollowing}>
                <Icon name="eye" /> Follow
              </button>
            )}
            <CopyButton
              icon="link"
              label="Copy a link to this step"
              text={new URL(runHref(run.id, "steps", n), location.href).href}
            />
            <button
              type="button"
              class="quiet square wide-only"
              title="Present"
              aria-label="Present"
              aria-pressed={presenting}
              onClick={() => setPresenting(!presenting)}
            >
              <Icon name="screen" />
            </button>
            {!bundle && <ForkButton id={run.id} step={n} />}
            <button type="button" aria-disabled={n === 1} aria-keyshortcuts="ArrowLeft" onClick={() => move(-1)}>
              <Icon name="left" /> Previous
            </button>
            <button
              type="button"
              aria-disabled={n === pages.length}
              aria-keyshortcuts="ArrowRight"
              onClick={() => move(1)}
            >
              Next <Icon name="right" />
            </button>
          </div>
        </header>
        <div class="stage-body" key={n}>
          <StepBody trace={trace} page={page} drawChild={childDrawer(trace)} />
          {n === pages.length && <Ahead trace={trace} />}
        </div>
        <Exchange runId={run.id} page={page} />
      </section>
    </div>
  );
}

function useKeys(keys: Record<string, () => void>): void {
  useLayoutEffect(() => {
    function onKey(event: KeyboardEvent): void {
      const typing = event.target instanceof Element && event.target.closest("input, textarea, select, dialog");
      const act = keys[event.key];
      if (!act || typing || event.altKey || event.ctrlKey || event.metaKey || event.shiftKey) return;
      event.preventDefault();
      act();
    }
    addEventListener("keydown", onKey);
    return () => removeEventListener("keydown", onKey);
  });
}

function Rail({ trace, current }: { trace: Trace; current: number }): JSX.Element {
  const rail = useRef<HTMLElement>(null);
  const pages = useGradual(trace.pages, 100);
  const longest = trace.pages.reduce((ms, page) => Math.max(ms, pageMs(page)), 1);
  const drawn = pages.length >= current;
  useLayoutEffect(() => {
    const list = rail.current;
    const row = list?.querySelector<HTMLElement>("[aria-current]");
    if (!list || !row) return;
    // Not scrollIntoView, which would move the page too.
    const { top, bottom } = row.getBoundingClientRect();
    const frame = list.getBoundingClientRect();
    list.scrollTop += Math.min(0, top - frame.top - 48) + Math.max(0, bottom - frame.bottom + 48);
    if (list.contains(document.activeElement)) row.focus({ preventScroll: true });
  }, [current, drawn]);
  return (
    <nav ref={rail} class="rail" aria-label="Steps">
      <ol>
        {pages.map((page) => (
          <Memo key={page.step.n} keys={[page.after.length, page.step.n === current, longest]}>
            {() => <RailRow runId={trace.run.id} page={page} current={page.step.n === current} longest={longest} />}
          </Memo>
        ))}
      </ol>
    </nav>
  );
}

const TONE_WORDS = { bad: "Went wrong: ", warn: "Has a warning: ", good: "", plain: "" };

function RailRow({
  runId,
  page,
  current,
  longest,
}: {
  runId: string;
  page: Page;
  current: boolean;
  longest: number;
}): JSX.Element {
  const { step } = page;
  const { title, detail } = gist(step);
  const tone = toneOf(page);
  const width = (ms: number) => ({ width: `${(ms / longest) * 100}%` });
  return (
    <li>
      <a href={runHref(runId, "steps", step.n)} aria-current={current ? "step" : undefined} tabIndex={current ? 0 : -1}>
        <span class={`badge rail-number ${tone}`}>{step.n}</span>
        <span class="rail-title">
          {TONE_WORDS[tone] && <span class="unseen">{TONE_WORDS[tone]}</span>}
          {title}
        </span>
        <span class="hint">{formatDuration(pageMs(page))}</span>
        <span class="rail-detail">{detail}</span>
        <span class="rail-bar">
          <span style={width(step.ms)} />
          <span style={width(page.toolMs)} />
        </span>
      </a>
    </li>
  );
}
