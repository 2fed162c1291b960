import { clip, isObject } from "../../core/json.ts";
import type { Call } from "../../core/record/events.ts";
import { counted } from "../../text/format.ts";
import { revealHidden } from "../../text/visible.ts";
import { wrap } from "../layout.ts";
import { type Paint, plain, type Style } from "../terminal.ts";

/** A labelled piece of a run. Its text is raw: `layOut` makes it safe. */
export interface Row {
  label: keyof typeof LABELS;
  text: string;
  /** The step that this row opens. */
  step?: number;
  /** Show all of it, however brief the rest. */
  whole?: boolean;
}

export interface Look {
  paint: Paint;
  columns: number;
  /** Whether long texts are cut to a few lines. */
  brief: boolean;
  /** Whether thoughts are left out. */
  hidesThoughts?: boolean;
}

/** The styles of each label, and of its text. */
const LABELS = {
  Task: ["bold", "bold"],
  Model: ["dim", "dim"],
  User: ["bold", "bold"],
  Thought: ["magenta", []],
  Thinking: ["dim", "dim"],
  Writing: ["dim", "dim"],
  Action: ["cyan", "bold"],
  Script: ["cyan", []],
  "  Call": ["cyan", []],
  "  Failed": ["red", []],
  "  Denied": ["yellow", []],
  Observation: ["green", []],
  Changed: ["blue", []],
  Error: ["red", []],
  Denied: ["yellow", []],
  Unusable: ["red", []],
  Answer: [["green", "bold"], []],
  Check: ["blue", []],
  Flag: ["yellow", "yellow"],
  Note: ["dim", "dim"],
  Retry: ["yellow", "dim"],
  Decision: ["yellow", []],
  Plan: ["blue", []],
  Ended: ["yellow", []],
} satisfies Record<string, [Style | Style[], Style | Style[]]>;

const NUMBER_CELLS = 4;
const LABEL_CELLS = 13;
const BRIEF_LINES = 8;
const BRIEF_CHARS = 400;

/** Every line after the first is indented, so that no text can be mistaken for a row of its own. */
export function layOut(row: Row, depth: number, { paint, columns, brief }: Look): string[] {
  const [labelStyle, textStyle] = LABELS[row.label];
  const margin = marginOf(depth, paint);
  const width = Math.max(16, columns - depth * 2 - NUMBER_CELLS - LABEL_CELLS - 1);
  const whole = row.text.trim();
  const text = brief && !row.whole ? clip(whole.split("\n", BRIEF_LINES).join("\n"), BRIEF_CHARS) : whole;
  const lines = plain(text)
    .split("\n")
    .flatMap((line, at) => {
      const style = row.label !== "Changed" ? textStyle : at === 0 ? "bold" : (diffStyle(line) ?? textStyle);
      return wrap(line, width).map((part) => paint(style, part));
    });
  if (text !== whole) lines.push(paint("dim", `(${counted(whole.length, "character")} in all)`));
  const number = paint("dim", `${row.step ?? ""} `.padStart(NUMBER_CELLS - 1).padEnd(NUMBER_CELLS));
  const start = number + paint(labelStyle, row.label) + " ".repeat(LABEL_CELLS - row.label.length);
  return lines.map((line, at) => margin + (at === 0 ? start : " ".repeat(NUMBER_CELLS + LABEL_CELLS)) + line);
}

export const diffStyle = (line: string): Style | undefined =>
  (({ "@": "cyan", "+": "green", "-": "red" }) as const)[line.charAt(0)];

export const marginOf = (depth: number, paint: Paint): string => (depth ? paint("dim", "│ ".repeat(depth)) : "");

export function callText({ tool, input }: Pick<Call, "tool" | "input">): string {
  const values = isObject(input)
    ? Object.entries(input).map(
        ([key, value]) => `${/^\w+$/.test(key) ? key : JSON.stringify(key)}: ${JSON.stringify(value)}`,
      )
    : [JSON.stringify(input)];
  return `${tool}(${values.join(", ")})`;
}

/** A call for a person to judge: all of it, with nothing hidden. */
export function exactCall({ tool, input }: Pick<Call, "tool" | "input">): string[] {
  const exact = (value: unknown) => revealHidden(JSON.stringify(value) ?? "");
  const name = (key: string) => (/^[\w.-]+$/.test(key) ? key : exact(key));
  if (!isObject(input)) return [name(tool), `  ${exact(input)}`];
  const fields = Object.entries(input).flatMap(([key, value]) => {
    if (typeof value !== "string" || !value.includes("\n")) return [`  ${name(key)}: ${exact(value)}`];
    const lines = revealHidden(value).split("\n");
    return [`  ${name(key)}: (${counted(lines.length, "line")})`, ...lines.map((line) => `    | ${line}`)];
  });
  return [name(tool), ...(fields.length ? fields : ["  (no input)"])];
}
