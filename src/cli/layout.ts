import { stripVTControlCharacters } from "node:util";

const WIDE =
  /[\p{Emoji_Presentation}\u1100-\u115f\u2e80-\ua4cf\uac00-\ud7a3\uf900-\ufaff\ufe30-\ufe6f\uff00-\uff60\uffe0-\uffe6\u{20000}-\u{3fffd}]/u;

const cellsOf = (character: string): number => (/[\p{M}\p{Cf}]/u.test(character) ? 0 : WIDE.test(character) ? 2 : 1);

/** The terminal cells that a line takes. */
export function widthOf(line: string): number {
  let width = 0;
  for (const character of stripVTControlCharacters(line)) width += cellsOf(character);
  return width;
}

/** The longest start of a line that fits. */
function head(line: string, width: number): string {
  let used = 0;
  let end = 0;
  for (const character of line) {
    used += cellsOf(character);
    if (used > width && end > 0) break;
    end += character.length;
  }
  return line.slice(0, end);
}

export function fit(line: string, width: number): string {
  return head(line, width) === line ? line : `${head(line, width - 1)}…`;
}

/** Breaks uncoloured text into lines, at spaces where there are some. */
export function wrap(text: string, width: number): string[] {
  if (width === Infinity) return text.split("\n");
  const lines: string[] = [];
  for (let rest of text.replaceAll("\t", "  ").split("\n")) {
    for (let line = head(rest, width); line !== rest; line = head(rest, width)) {
      const space = rest.lastIndexOf(" ", line.length);
      const atSpace = space > line.length / 2;
      lines.push(atSpace ? rest.slice(0, space) : line);
      rest = rest.slice(atSpace ? space + 1 : line.length);
    }
    lines.push(rest);
  }
  return lines;
}

/** Aligned rows. Cells may be coloured, except in the last column, which is cut to fit `width`. */
export function table(rows: readonly (readonly string[])[], width = Infinity): string[] {
  const widths: number[] = [];
  for (const row of rows) for (const [at, cell] of row.entries()) widths[at] = Math.max(widths[at] ?? 0, widthOf(cell));
  return rows.map((row) => {
    const padded = row.slice(0, -1).map((cell, at) => cell + " ".repeat((widths[at] ?? 0) - widthOf(cell) + 2));
    const start = padded.join("");
    return (start + fit(row.at(-1) ?? "", Math.max(16, width - widthOf(start) - 1))).trimEnd();
  });
}
