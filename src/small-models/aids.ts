// Which help a model gets. docs/small-models.md says what each aid does, and docs/figures.md what it gives.

import { type Constraint, isTiny } from "../core/contracts/model.ts";
import type { Brief } from "../core/contracts/protocol.ts";
import type { Prompt, RunEvent, ToolSpec } from "../core/record/events.ts";
import type { State } from "../core/record/state.ts";

const SMALL_PARAMETERS = 15e9;

export const isSmall = ({ info }: Pick<Brief, "info">): boolean =>
  info.parameters ? info.parameters < SMALL_PARAMETERS : info.local === true;
const isLocalOrSmall = (brief: Brief): boolean => brief.info.local === true || isSmall(brief);
const tinyStructured = (brief: Brief): boolean => brief.protocol === "structured" && isTiny(brief.info.parameters);
/** These aids teach and enforce one call a step, which `parallel` declines. */
const smallNative = (brief: Brief): boolean => brief.protocol === "native" && !brief.parallel && isSmall(brief);

const smallActing = (brief: Brief): boolean => smallNative(brief) || (brief.protocol === "code" && isSmall(brief));

/** Each aid, and whom it is for. */
export const AIDS = {
  examples: tinyStructured,
  "few-calls": tinyStructured,
  "act-first": (brief: Brief) => tinyStructured(brief) || smallNative(brief),
  "plain-wording": (brief: Brief) => brief.protocol !== "native" && isLocalOrSmall(brief),
  advice: smallNative,
  "worked-example": smallActing,
  "think-first": smallNative,
  "task-reminder": smallActing,
  "look-first": smallNative,
  fractions: smallNative,
  "no-retry": isLocalOrSmall,
  "hold-invented": isLocalOrSmall,
  "hold-repeated": isLocalOrSmall,
  "hold-misplaced": smallNative,
  "forget-mistakes": smallNative,
  "check-facts": smallNative,
  "thought-opening": smallNative,
  "check-arithmetic": smallNative,
  "check-claims": isLocalOrSmall,
};

export type Aid = keyof typeof AIDS;

export function aidsFor(brief: Brief): Aid[] {
  const suits = (aid: Aid): boolean => AIDS[aid](brief) && !brief.exceptAids?.includes(aid);
  return brief.aids && brief.tools.length > 0 ? (Object.keys(AIDS) as Aid[]).filter(suits) : [];
}

export const uses = (prompt: Pick<Prompt, "aids"> | undefined, aid: Aid): boolean =>
  prompt?.aids?.includes(aid) === true;

/** A plugin's mark that the task is known not to be done, as when tests fail. The next step must then be a call. */
export const UNFINISHED = "unfinished";
/** The data of that mark. It may give the tool to call, the thought's opening, and a field to write as a code block. */
export type DueCall = { tool?: string; opening?: string; codeBlock?: Constraint["codeBlock"] };

export function dueCallIn(event: RunEvent): DueCall | undefined {
  const verdict = event.type === "verdict" ? event.verdict : undefined;
  return verdict?.kind === "mark" && verdict.name === UNFINISHED ? (verdict.data as DueCall) : undefined;
}

/** The call that the next step must be, if any. A small model would write a fix in its thought, and stop there. */
export function dueCall({ events }: State): DueCall | undefined {
  for (const event of events.slice(events.findLastIndex(({ type }) => type === "step" || type === "message") + 1)) {
    if (event.type === "check" && event.by === "verify" && event.problem !== undefined) return {};
    const due = dueCallIn(event);
    if (due) return due;
  }
  return undefined;
}

/** A tool that needs only an `expression`, as the built-in one does. */
export const isCalculator = ({ input }: ToolSpec): boolean => String(input.required) === "expression";
