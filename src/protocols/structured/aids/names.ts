import type { Brief } from "../../../core/contracts/protocol.ts";
import type { Prompt } from "../../../core/record/events.ts";

/** Each crutch, and the number of parameters from which a model does without it. docs/small-models.md has the evidence. */
export const AIDS = {
  examples: 1e9,
  "act-first": 1e9,
  "tool-by-words": 400e6,
  "task-values": 400e6,
  "whole-question": 400e6,
  "second-search": 400e6,
  "best-sentences": 400e6,
  "answer-spans": 400e6,
};

export type Aid = keyof typeof AIDS;

/** A model of unknown size gets none. */
export function aidsFor({ aids, tools, info: { parameters = Infinity } }: Brief): Aid[] {
  return aids && tools.length > 0 ? (Object.keys(AIDS) as Aid[]).filter((aid) => parameters < AIDS[aid]) : [];
}

export const uses = ({ aids }: Pick<Prompt, "aids">, aid: Aid): boolean => aids?.includes(aid) === true;
