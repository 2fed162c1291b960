import type { Progress } from "../core/contracts/model.ts";
import { formatBytes, formatNumber } from "../text/format.ts";
import { fit } from "./layout.ts";
import { columnsOf, isScreen, oneLine, paint } from "./terminal.ts";

const FRAME_MS = 80;
const SPINNER = "⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏";
const BAR_CELLS = 20;

/** Standard error, as permanent lines above a few status lines. Only a terminal gets the status lines, and redraws them. */
export interface Screen {
  write(lines: readonly string[]): void;
  /** Shows slow work, until the next `write`. */
  progress(progress: Progress): void;
  close(): void;
}

/** `statusLines` is called for each frame. `spinner` is this frame's character. */
export function openScreen(statusLines: (spinner: string) => string[] = () => []): Screen {
  const { stderr } = process;
  let drawn = 0;
  let frame = 0;
  let working: Progress | undefined;
  let logged = "";

  const erase = (): string => {
    const codes = drawn ? `\r\x1b[${drawn}A\x1b[J` : "";
    drawn = 0;
    return codes;
  };
  const redraw = (): void => {
    const spinner = paint("cyan", SPINNER.charAt(frame++ % SPINNER.length));
    const all = working ? [`${spinner} ${progressLine(working, columnsOf(stderr) - 3)}`] : statusLines(spinner);
    const lines = all.slice(-Math.max(1, (stderr.rows || 24) - 2));
    // With wrapping off, each line takes one row whatever its width, so erasing never removes a permanent line.
    stderr.write(erase() + (lines.length ? `\x1b[?7l${lines.join("\n")}\n\x1b[?7h` : ""));
    drawn = lines.length;
  };
  const timer = isScreen(stderr) ? setInterval(redraw, FRAME_MS).unref() : undefined;

  return {
    write(lines) {
      working = undefined;
      if (lines.length) stderr.write(`${erase()}${lines.join("\n")}\n`);
    },
    progress(progress) {
      working = progress;
      const stage = `${progress.label} ${Math.floor(shareOf(progress) * 10)}`;
      if (!timer && stage !== logged) stderr.write(`${progressLine(progress, Infinity)}\n`);
      logged = stage;
    },
    close() {
      clearInterval(timer);
      if (drawn) stderr.write(erase());
    },
  };
}

/** Shows the progress of slow work outside a run. */
export async function withProgress<Value>(
  work: (onProgress: (progress: Progress) => void) => Promise<Value>,
): Promise<Value> {
  const screen = openScreen();
  try {
    return await work(screen.progress);
  } finally {
    screen.close();
  }
}

const shareOf = ({ done = 0, total }: Progress): number => (total ? Math.max(0, Math.min(1, done / total)) : 0);

function progressLine(progress: Progress, width: number): string {
  const { label, done, total, unit } = progress;
  const amount = unit === "bytes" ? formatBytes : formatNumber;
  if (done === undefined) return fit(oneLine(label), width);
  const figures = total
    ? `${Math.floor(shareOf(progress) * 100)}% (${amount(done)} of ${amount(total)})`
    : amount(done);
  const filled = Math.round(shareOf(progress) * BAR_CELLS);
  const hasBar = total && width !== Infinity && width > 72;
  const bar = hasBar ? `${paint("cyan", "━".repeat(filled))}${paint("dim", "─".repeat(BAR_CELLS - filled))} ` : "";
  return `${fit(oneLine(label), width - figures.length - (hasBar ? BAR_CELLS + 2 : 1))} ${bar}${figures}`;
}
