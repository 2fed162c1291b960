import { tokensOf } from "../../core/record/usage.ts";
import type { EvalProgress } from "../../eval/options.ts";
import type { Variant } from "../../eval/variants.ts";
import { counted, formatNumber, formatUsd } from "../../text/format.ts";
import { openScreen } from "../screen.ts";
import { isScreen, oneLine, paint } from "../terminal.ts";

/** A bar on a terminal, and a line at each tenth elsewhere. A variant's first error is shown at once. */
export function showProgress(
  tasks: number,
  variants: readonly Variant[],
): { onProgress(progress: EvalProgress): void; close(): void } {
  const screen = openScreen();
  const warned = new Set<string>();
  const counts = { right: 0, wrong: 0, error: 0, unfinished: 0 };
  const onProgress = ({ id, resumed, done, total, spent, latest }: EvalProgress): void => {
    if (latest) counts[latest.outcome]++;
    else {
      const names = variants.length > 1 ? ` for each of ${variants.map(({ name }) => name).join(", ")}` : "";
      const heading = resumed ? `Resuming ${id} (--fresh starts over)` : `Starting ${id}`;
      screen.write([paint("dim", oneLine(`${heading}: ${counted(tasks, "task")}${names}.`))]);
    }
    if (latest?.outcome === "error" && !warned.has(latest.variant)) {
      warned.add(latest.variant);
      screen.write([`${paint("yellow", `Error in ${oneLine(latest.variant)}:`)} ${oneLine(latest.why ?? "")}`]);
    }
    const cost = spent.usd ? formatUsd(spent.usd) : counted(tokensOf(spent), "token");
    const errors = counts.error > 0 ? `, ${counted(counts.error, "error")}` : "";
    const tally = `${formatNumber(counts.right)} right, ${formatNumber(counts.wrong)} wrong${errors}, ${cost}`;
    if (isScreen(process.stderr) || total >= 20) {
      screen.progress({
        label: isScreen(process.stderr) ? tally : "Evaluating",
        done: done - counts.unfinished,
        total,
      });
    }
  };
  return { onProgress, close: screen.close };
}
