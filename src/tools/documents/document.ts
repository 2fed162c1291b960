import { stripVTControlCharacters } from "node:util";

export interface Document {
  /** The file's path, with `#L` and the line for a record of a JSONL file. */
  url: string;
  title: string;
  parts: Part[];
}

/** Where a part stands in its file: "slide 3" for people, and "slide=3" for after the `#` of its source. */
export interface Place {
  label: string;
  fragment: string;
}

/** Running text, or the cells of a row, each with its header. */
export type Part = ({ text: string } | { cells: string[] }) & {
  place?: Place;
  /** The name of its sheet or section, which finds it as the title does. */
  section?: string;
};

export function placeOf(steps: Record<string, string | number>): Place {
  const entries = Object.entries(steps);
  return {
    label: entries.map((step) => step.join(" ")).join(", "),
    fragment: new URLSearchParams(entries.map(([name, value]): [string, string] => [name, `${value}`])).toString(),
  };
}

export const oneLine = (text: string): string =>
  stripVTControlCharacters(text)
    .replace(/[\s\p{Cc}]+/gu, " ")
    .trim();
