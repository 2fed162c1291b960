import type { Plugin, RunView } from "../core/contracts/plugin.ts";
import type { Verdict } from "../core/record/events.ts";
import { warnOfUnknown } from "../core/unknown-options.ts";
import { type ContextSize, contextSize, cutWarning, windowIn } from "./context-size.ts";
import { loadedSkills, skillsWarning } from "./context-skills.ts";
import { summaryOf } from "./context-summary.ts";
import { checkCount } from "./options.ts";

export interface ContextOptions {
  /**
   * How many of the latest steps keep their observations, unless the window is full. Default 3. Raise it for work that
   * looks far back.
   */
  keepSteps?: number;
  /**
   * Masking costs a cache miss, so it waits until it would remove this many tokens from 8 or more steps. Default: half
   * of the context window, and at least 8,000.
   */
  batchTokens?: number;
}

/** A mask or a summary, and any warning about it. */
type Compaction = Extract<Verdict, { kind: "mask" | "summary" | "flag" }>[];

const MASK = "[masked to save space]";
const BATCH = { share: 0.5, tokens: 8000, steps: 8 };
/** However many steps that is, this much of the latest output stays. */
const KEPT_TOKENS = 3000;
/** Shares of the window: where it counts as full, where compaction aims, and the least that is worth a summary. */
const FULL = 0.75;
const ROOMY = 0.5;
const WORTH_A_SUMMARY = 0.15;
/** Loaded skills are dropped only beyond this share of the window, where they would leave no room to work. */
const SKILLS = 0.7;

/** Masks old observations in batches, restarts from a summary when that is not enough, and recovers from an overflow. */
export function contextGuard(options: ContextOptions = {}): Plugin {
  warnOfUnknown("contextGuard()", options, ["keepSteps", "batchTokens"]);
  const { keepSteps = 3, batchTokens } = options;
  checkCount("contextGuard", { keepSteps, batchTokens });
  return {
    name: "context",

    beforeRequest(run) {
      const warning = cutWarning(run.state);
      const compaction = compact(run, keepSteps, batchTokens);
      return warning ? Promise.resolve(compaction).then((made) => (made ? [warning, ...made] : warning)) : compaction;
    },

    onDone: ({ state }) => cutWarning(state),

    onModelError(run, { code }) {
      if (code !== "context-overflow") return undefined;
      const size = contextSize(run.state);
      const window = Math.min(windowOf(run, size), size.tokens);
      const last = run.state.steps.length;
      // Every compaction removes something, so the retries end: at the latest when no step is left.
      return (
        makeRoom(run, size, window, keepSteps) ?? (size.summarised < last ? summary(run, last, window) : undefined)
      );
    },
  };
}

function compact(run: RunView, keepSteps: number, batchTokens?: number): Compaction | Promise<Compaction> | undefined {
  const size = contextSize(run.state);
  const window = windowOf(run, size);
  const last = run.state.steps.length;
  if (size.tokens > window * FULL) return makeRoom(run, size, window, keepSteps);

  const worthIt = batchTokens ?? Math.max(BATCH.tokens, window * BATCH.share);
  if (size.maskSaves(last) < worthIt + KEPT_TOKENS) return undefined;
  let through = last - keepSteps;
  while (through > size.hidden && size.maskSaves(last) - size.maskSaves(through) < KEPT_TOKENS) through--;
  const isBatch = through - size.hidden >= BATCH.steps && size.maskSaves(through) >= worthIt;
  return isBatch ? mask(run, through, window) : undefined;
}

function windowOf({ state }: RunView, { overflowedAt }: ContextSize): number {
  return Math.min(windowIn(state.prompt?.info), overflowedAt);
}

/** The mildest compaction that makes room. The latest step stays, since the model has not seen what came of it. */
function makeRoom(
  run: RunView,
  size: ContextSize,
  window: number,
  keepSteps: number,
): Compaction | Promise<Compaction> | undefined {
  const last = run.state.steps.length;
  const excess = size.tokens - window * ROOMY;
  const choices = [last - keepSteps, last - 1];
  const maskThrough = choices.find((step) => size.maskSaves(step) >= excess);
  if (maskThrough !== undefined) return mask(run, maskThrough, window);

  const through = choices.find((step) => size.summarySaves(step) >= excess + window * WORTH_A_SUMMARY) ?? last - 1;
  const saving = size.summarySaves(through);
  // Where the prompt itself is what fills the window, a summary would gain little over a mask.
  const beyondMask = saving - size.maskSaves(through);
  if (beyondMask >= window * WORTH_A_SUMMARY) return summary(run, through, window);
  return size.maskSaves(last - 1) >= window * WORTH_A_SUMMARY ? mask(run, last - 1, window) : undefined;
}

function mask({ state }: RunView, throughStep: number, window: number): Compaction {
  const exceptSteps = [...new Set(loadedSkills(state, throughStep, window * SKILLS).map(({ n }) => n))];
  return [
    { kind: "mask", throughStep, text: MASK, ...(exceptSteps.length > 0 && { exceptSteps }) },
    ...skillsWarning(state, throughStep, window * SKILLS),
  ];
}

async function summary(run: RunView, throughStep: number, window: number): Promise<Compaction> {
  const skills = loadedSkills(run.state, throughStep, window * SKILLS).map(
    ({ text }) => `A skill that you loaded:\n${text}`,
  );
  const text = [await summaryOf(run, throughStep, window * 0.4), ...skills].join("\n\n");
  return [{ kind: "summary", throughStep, text }, ...skillsWarning(run.state, throughStep, window * SKILLS)];
}
